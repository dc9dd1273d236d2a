"""Commands about a list's items, the one place where a sentence has free text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ..home.verbs import lists
from ..language.text import fold
from . import Outcome, Unclear, Understood, UnreadError
from .clauses import GLUE, NOUNS, TARGETS, mention_in, without_courtesy
from .lattice import Lattice
from .lexicon import LANGUAGES, MEANINGS, NOT_IN_ITEMS, covered, forbidden, keys_of, tokens_of
from .targets import Targets

_VERBS = {"add": lists.add_item, "remove": lists.remove_item, "complete": lists.complete_item}
# Either may hold the word that joins them: "add go to gym to my to do list".
_PATTERNS = [
    (_VERBS[act], re.compile(pattern.format(item=item, list=name) + r"[\s.!?。]*$"))
    for language in LANGUAGES.values()
    for act, patterns in language["lists"].items()
    for pattern in patterns
    for item, name in (
        ("(?P<item>.+?)", "(?P<list>.+?)"),
        ("(?P<item>.*[^.!?。])", "(?P<list>.+?)"),
    )
]
_COMMAS = re.compile(r"\s*[,、]\s*(?:and\s+)?")
_AND = re.compile(r"\s+and\s+|和")
_GRAMMAR = frozenset({"it", "them", "the", "all", "fill", "tail", "items"})
_MOST_READINGS = 20


def read_list_command(targets: Targets, text: str, chosen: frozenset[str]) -> Outcome | None:
    """Return the calls, if all but the item is accounted for."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    folded = "".join(low if len(low := fold(letter)) == 1 else letter for letter in text)
    for verb, pattern in _PATTERNS:
        if not (match := pattern.search(folded)):
            continue
        ids = next(_lists(targets, f"{folded[: match.start()]} {match['list']}"), None)
        if not ids or not (items := _items(text[slice(*match.span("item"))])):
            continue
        entities = targets.home.catalog.get(ids & chosen or ids)
        if len(entities) > 1:
            return Unclear(tuple(entities))
        slots = targets.slots(entities, [])
        return Understood(tuple((verb.name, slots | {"item": item}) for item in items))
    return None


def _lists(targets: Targets, text: str) -> Iterator[set[str]]:
    readings = Lattice(targets.home.catalog, tokens_of(text)).readings()
    for _, reading in islice(readings, _MOST_READINGS):
        with suppress(UnreadError):
            core = without_courtesy(reading)
            mention = mention_in(core)
            is_target = all(piece.has(*TARGETS, *GLUE) for piece in core) and mention.has(*NOUNS)
            if is_target and (ids := targets.fitting(mention, ["todo"])):
                yield ids


def _items(text: str) -> list[str]:
    """Split "tea, rice and eggs". With no comma, "salt and pepper" may be one item or two."""
    items = _COMMAS.split(text.strip(' "“”'))
    if len(items) > 1:
        items[-1:] = _AND.split(items[-1])
    elif _AND.search(text):
        return []
    return items if all(map(is_item, items)) else []


def is_item(text: str) -> bool:
    """Return whether free text is an item alone: not "it", "milk tomorrow" or "牛奶了吗"."""
    keys = keys_of(text)
    is_grammar = any(not _GRAMMAR.isdisjoint(tags) for tags in MEANINGS.get(keys, ()))
    return bool(keys) and not (is_grammar or forbidden(keys) or covered(keys, NOT_IN_ITEMS))
