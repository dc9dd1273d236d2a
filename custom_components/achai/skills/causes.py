"""Why a skill did not load, or was not saved."""

from ..problems import Causes

CAUSES = Causes(__file__)
