"""The sentences and errors of this folder."""

from ...language import translate

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def say(key: str, language: str, /, **values: object) -> str:
    """Return a sentence, or a part of one."""
    return translate("schedule", key, language, **values)
