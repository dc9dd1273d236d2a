"""Why a file or a command was refused."""

from ..problems import Causes

CAUSES = Causes(__file__)
