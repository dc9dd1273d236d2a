"""Commands about a list's items, the one place where a sentence has free text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ..home.verbs import lists
from ..language.text import fold
from . import Ambiguous, NoParseError, Parsed, ParseResult
from .clauses import LINKS, NOUNS, TARGETS, parse_noun_phrase, strip_filler
from .lattice import Lattice
from .lexicon import LEXICON, WORD_LISTS, blocked, covered, keys_of, tokenize, word_list
from .targets import TargetResolver

_VERBS = {"add": lists.add_item, "remove": lists.remove_item, "complete": lists.complete_item}
# Either may hold the word that joins them: "add go to gym to my to do list".
_PATTERNS = [
    (_VERBS[act], re.compile(pattern.format(item=item, list=name) + r"[\s.!?。]*$"))
    for language in WORD_LISTS
    for act, patterns in language["lists"].items()
    for pattern in patterns
    for item, name in (
        ("(?P<item>.+?)", "(?P<list>.+?)"),
        ("(?P<item>.*[^.!?。])", "(?P<list>.+?)"),
    )
]
_AND = re.compile("|".join(language["item_and"] for language in WORD_LISTS))
_COMMAS = re.compile("|".join(language["item_comma"] for language in WORD_LISTS))
_NOT_IN_ITEMS = word_list("not_in_items")
_GRAMMAR = frozenset({"it", "them", "the", "all", "filler", "suffix", "items"})
_MOST_READINGS = 20


def read_list_command(
    targets: TargetResolver, text: str, chosen: frozenset[str]
) -> ParseResult | None:
    """Return the calls, if every word but the item's is understood."""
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
            return Ambiguous(tuple(entities))
        slots = targets.slots(entities, [])
        return Parsed(tuple((verb.name, slots | {"item": item}) for item in items))
    return None


def _lists(targets: TargetResolver, text: str) -> Iterator[set[str]]:
    """Yield the to-do lists that each reading of the text names."""
    readings = Lattice(targets.home.catalog, tokenize(text)).readings()
    for _, reading in islice(readings, _MOST_READINGS):
        with suppress(NoParseError):
            core = strip_filler(reading)
            phrase = parse_noun_phrase(core)
            is_target = all(span.has(*TARGETS, *LINKS) for span in core) and phrase.has(*NOUNS)
            if is_target and (ids := targets.matching(phrase, ["todo"])):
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
    is_grammar = any(not _GRAMMAR.isdisjoint(tags) for tags in LEXICON.get(keys, ()))
    return bool(keys) and not (is_grammar or blocked(keys) or covered(keys, _NOT_IN_ITEMS))
