"""Why a document or a change was refused."""

from ..problems import CauseError, Causes

CAUSES = Causes(__file__)


def stored_cause(texts: dict[str, str]) -> CauseError:
    """Return the error that a document keeps as a text in each language."""
    return CauseError("unread", {"en": "{en}", "zh": "{zh}"}, texts)
