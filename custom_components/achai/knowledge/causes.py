"""Why a document or a change was refused."""

from ..agent.causes import CauseError, Causes

__all__ = ["CAUSES", "CauseError", "stored_cause"]

CAUSES = Causes(__file__)


def stored_cause(texts: dict[str, str], key: str = "unread") -> CauseError:
    """Return an error that was kept or passed on as a text in each language."""
    return CauseError(key, {"en": "{en}", "zh": "{zh}"}, texts)
