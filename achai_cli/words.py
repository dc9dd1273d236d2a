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


def answers(key: str) -> set[str]:
    """Return the words under a key: the locale's, and those of English and Chinese."""
    languages = (_texts_of_locale(), _FALLBACK, _TEXTS["zh"])
    return {word for texts in languages for word in texts.get(key, "").split()}


def _texts_of_locale() -> dict[str, str]:
    named = map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and spells the language out.
    name = (next(filter(None, named), None) or locale.setlocale(locale.LC_CTYPE)).lower()
    fitting = (t for t in _TEXTS.values() if name.startswith(tuple(t["locales"].split())))
    return next(fitting, _FALLBACK)
