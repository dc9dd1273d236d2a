"""The `[keywords]` of all topics, which a tool refers to and a sentence is compared with."""

import re
import tomllib
from functools import cache

from . import FALLBACK, source, topics
from .loading import Loaded, Scope, derived, entries, languages_heard

_TABLE = re.compile(r"^\[keywords\](.*\n(?:[^\[\n].*\n?|\n)*)", re.MULTILINE)
_REFERENCE = re.compile(r"\{\w+\.\w+\}")


@cache
def _entries(code: str) -> dict[str, str]:
    """Parse only that table of each file, and return its entries by their references."""
    found = ((topic, _TABLE.search(source(code, topic))) for topic in topics())
    return {
        f"{{{topic}.{key}}}": words
        for topic, match in found
        if match
        for key, words in tomllib.loads(match[1]).items()
    }


_HEARD: Loaded[list[dict[str, str]]] = derived(lambda: list(map(_entries, languages_heard())))


def keyword_list(topic: str, key: str, scope: Scope = Scope.SENTENCE) -> Loaded[list[str]]:
    """Declare the words of one entry, for code that compares them itself."""
    return Loaded(topic, lambda files: " ".join(entries(files, "keywords", key)).split(), scope)


def spelled_out(keywords: str, *, with_english: bool = False) -> str:
    """Replace each reference with its words in the languages that are heard."""
    heard = _HEARD()
    if with_english and FALLBACK not in languages_heard():
        heard = [*heard, _entries(FALLBACK)]
    return _REFERENCE.sub(lambda key: " ".join(each.get(key[0], "") for each in heard), keywords)
