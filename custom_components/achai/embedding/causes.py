"""Why a model gave no vectors."""

from ..problems import Causes

CAUSES = Causes(__file__)
