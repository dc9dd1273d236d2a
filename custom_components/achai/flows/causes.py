"""Why a form was refused."""

from ..problems import Causes

CAUSES = Causes(__file__)
