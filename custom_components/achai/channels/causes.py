"""Why a request was refused."""

from ..problems import Causes

CAUSES = Causes(__file__)
