"""Why a document or a change was refused."""

from ..problems import Causes

CAUSES = Causes(__file__)
