"""Why an attachment was refused."""

from ..agent.causes import Causes

CAUSES = Causes(__file__)
