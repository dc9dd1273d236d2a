"""The sentences and errors of this folder."""

from ..problems import Causes

CAUSES = Causes(__file__)
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def say(key: str, language: str, /, **values: object) -> str:
    """Return a sentence, or a part of one."""
    return CAUSES(key, **values).text(language)
