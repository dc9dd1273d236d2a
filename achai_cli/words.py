"""The client's texts, in the language of the locale."""

import locale
import os
import tomllib
from pathlib import Path

# A checkout and an installed package both have the integration's folder beside this one.
_FOLDER = Path(__file__).parents[1] / "custom_components/achai/language"
_TEXTS: dict[str, dict[str, str]] = {
    path.parent.name: tomllib.loads(path.read_text("utf-8")) for path in _FOLDER.glob("*/cli.toml")
}
_FALLBACK = _TEXTS["en"]


def say(key: str, /, **values: object) -> str:
    """Return one text, filled in. One that the language lacks comes in English."""
    return (_texts_of_locale().get(key) or _FALLBACK[key]).format(**values)


def in_any_language(key: str) -> set[str]:
    """Return the words that all languages list under a key."""
    return {word for texts in _TEXTS.values() for word in texts.get(key, "").split()}


def _texts_of_locale() -> dict[str, str]:
    named = map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and spells the language out.
    name = (next(filter(None, named), None) or locale.setlocale(locale.LC_CTYPE)).lower()
    fitting = (t for t in _TEXTS.values() if name.startswith(tuple(t["locales"].split())))
    return next(fitting, _FALLBACK)
