"""Why a user's file could not be read."""

from ..agent.causes import Causes

CAUSES = Causes(__file__)
