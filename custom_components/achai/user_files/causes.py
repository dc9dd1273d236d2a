"""Why a user's file could not be read."""

from ..problems import Causes

CAUSES = Causes(__file__)
