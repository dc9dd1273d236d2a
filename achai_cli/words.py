"""The client's own words, in the language of the locale."""

import locale
import os
import tomllib
from importlib.resources import files

_TEXTS: dict[str, dict[str, str]] = tomllib.loads(
    files("achai_cli").joinpath("words.toml").read_text("utf-8")
)


def language() -> str:
    """Return the language as Home Assistant names it."""
    named = map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and spells the language out.
    name = next(filter(None, named), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh-Hans" if name.lower().startswith(("zh", "chinese")) else "en"


def say(key: str, /, **values: object) -> str:
    """Return one text, filled in."""
    return _TEXTS[key][language()[:2]].format(**values)
