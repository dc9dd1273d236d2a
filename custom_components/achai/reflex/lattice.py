"""A lattice of all that a sentence's words may mean."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ..home.catalog import Catalog, Place, Words, with_phrase
from ..home.kinds import KIND_NAMED, KINDS, Kind
from ..language.grammar import GRAMMAR
from ..language.loading import derived
from ..language.text import has_han
from .inflection import Nouns, as_heard, synonyms_in
from .lexicon import COMMA, LEXICON, SEPARABLE_VERBS, Tags, Token, blocked, covered, word_list
from .numbers import number_at, respellings
from .places import STOREYS, floors_called, places_holding

# A span's cost. Fewer and longer spans are cheaper. A whole name beats a word of the language,
# which beats a kind. "Kitchen lights" is a place and a kind before it is the "Kitchen Light".
_NAME, _WORD, _KIND, _PART, _PLURAL_OF_NAME = 9, 10, 11, 18, 25
_LONGEST_SPAN = 16
_MOST_TOKENS = 48
_MOST_PIECES = 24
_AFTER_A_PARTICLE = frozenset({"and", "suffix", "question", "except", "in", "to", "at", "by"})
# Few languages keep these apart as English does: "Rollo", "persiana", "store".
_STAND_INS = {"blind": "shutter", "shutter": "blind"}
_SPECIFIC_DEVICES = word_list("specific_devices")
# Words such as "what's" and "let's", whose 's is a part of the word.
_CONTRACTIONS = derived(
    lambda: {key[-1] for key, tags in LEXICON().items() if {"what", "prefix"} & tags[0].keys()}
)


@dataclass(slots=True)  # Not frozen, which makes one five times as slow to build.
class Span:
    """A run of tokens, with one meaning that it may have.

    Besides the lexicon's tags there are `name`, `part` (of a name), `kind`, `place` and `number`.
    """

    end: int
    """The position of the token after its last."""
    cost: int
    tags: Tags
    key: Words = ()
    plural: bool = False
    kind: Kind | None = None
    place: Place | None = None
    rest: tuple[Span, ...] = ()
    """If it is the first piece of a compound, the other pieces. Its cost includes theirs."""

    def has(self, *tags: str) -> bool:
        """Return whether it has any of the tags."""
        return tags[0] in self.tags if len(tags) == 1 else not self.tags.keys().isdisjoint(tags)


type Reading = Sequence[Span]
"""One path through the lattice: spans that cover the sentence from end to end."""


def tags_of(spans: Reading) -> set[str]:
    """Return every tag that any of the spans has."""
    return {tag for span in spans for tag in span.tags}


class Lattice:
    """The spans that start at each token."""

    def __init__(
        self,
        catalog: Catalog,
        tokens: Sequence[Token],
        misheard: frozenset[int] = frozenset(),
        *,
        gaps: bool = False,
    ) -> None:
        """Read the tokens. Those at `misheard` were corrected, so only a name may hold them.

        With `gaps`, reading goes on after an unknown word.
        """
        self._catalog, self._tokens = as_heard(catalog), tokens
        self._keys = keys = tuple(token.key for token in tokens)
        self._nouns = Nouns(self._catalog, keys[:_MOST_TOKENS]) if GRAMMAR() else None
        self._separated = _separated(keys[:_MOST_TOKENS])
        self._respellings = tuple(respellings(keys))
        self._blocked, self._specific = blocked(keys), covered(keys, _SPECIFIC_DEVICES())
        self._at: list[list[Span]] = [[] for _ in keys]
        reachable = {0}
        for start in range(len(keys)):
            if (gaps or start in reachable) and len(keys) <= _MOST_TOKENS:
                self._at[start] = [
                    span
                    for span in self._spans(start)
                    if self._fits(start, span)
                    and (misheard.isdisjoint(range(start, span.end)) or _may_be_misheard(span))
                ]
                reachable.update(span.end for span in self._at[start])
        self.reach = max(reachable)
        """How many words, from the first, can be accounted for."""

    def spans_at(self, start: int) -> Sequence[Span]:
        """Return the spans that start at a token."""
        return self._at[start]

    def readings(self) -> Iterator[tuple[int, Reading]]:
        """Yield each reading with its cost, the cheapest first."""
        size = len(self._keys)
        rest: list[float] = [math.inf] * size + [0]
        for start in reversed(range(size)):
            rest[start] = min((p.cost + rest[p.end] for p in self._at[start]), default=math.inf)
        # Among equals the latest comes first, so each reading is finished before the next.
        queue: list[tuple[float, int, int, tuple[Span, ...]]] = [(rest[0], 0, 0, ())]
        order = 0
        while queue and queue[0][0] < math.inf:
            _, _, cost, spans = heapq.heappop(queue)
            if (start := spans[-1].end if spans else 0) == size:
                yield cost, spans
                continue
            for span in self._at[start]:
                order -= 1
                spent = cost + span.cost
                longer = (*spans, span, *span.rest)
                heapq.heappush(queue, (spent + rest[span.end], order, spent, longer))

    def _fits(self, start: int, span: Span) -> bool:
        """Return whether the words around a span allow this meaning."""
        # A particle may end a filler: "ferme la porte à clé".
        if self._separated and not self._separated.keys().isdisjoint(
            range(start + 1, span.end - span.has("filler"))
        ):
            return False
        if span.has("name", "part", "place"):
            return True
        # "开大灯" is not "开大" and "灯".
        if not self._specific.isdisjoint(range(start, span.end)):
            return False
        if "apart" in span.tags and self._keys[span.end : span.end + 1] != (COMMA,):
            return False
        # "It turns off" is no command.
        if start and span.has("verb", "act", "direction") and self._tokens[start].plural:
            return False
        # In "Robby's cleaning" and "the lamp's at 20%", the 's is a verb.
        after_is = (
            start
            and self._tokens[start - 1].clipped
            and self._keys[start - 1] not in _CONTRACTIONS()
        )
        return not after_is or span.has(
            "kind", "here", "setting", "state", "question", "and", "filler", "complaint"
        )

    def _spans(self, start: int) -> Iterator[Span]:
        keys, lexicon = self._keys, LEXICON()
        if meanings := self._separated.get(start):
            yield from (Span(start + 1, _WORD, tags, (keys[start],)) for tags in meanings)
            return
        if number := number_at(keys, start):
            yield Span(number[1], _WORD, {"number": str(number[0])})
        if keys[start][0] == "#" and keys[start][1:]:
            yield Span(start + 1, _WORD, {"colour": keys[start]})
        ends = range(start + 1, min(start + _LONGEST_SPAN, len(keys)) + 1)
        for end in ends:
            for tags in lexicon.get(key := keys[start:end], ()):
                yield Span(end, _WORD, tags, key, self._tokens[end - 1].plural)
        if self._nouns:
            yield from self._inflected(self._nouns, start, ends)
        else:
            yield from self._as_written(start, ends)
        if not self._nouns or has_han(keys[start]):
            yield from self._parts(start)

    def _as_written(self, start: int, ends: range) -> Iterator[Span]:
        """Yield the kinds, places and entities that start at a token."""
        keys, catalog = self._keys, self._catalog
        named, places, spelt = catalog.named, catalog.places_named, _places_by_letters(catalog)
        kinds, synonyms, storeys = KIND_NAMED(), synonyms_in(catalog), STOREYS()
        for end in ends:
            key, plural = keys[start:end], self._tokens[end - 1].plural
            if kind := kinds.get(key):
                yield Span(end, _KIND, {"kind": ""}, key, plural, kind)
            spellings = [key]
            for other in self._respellings:
                if other[start:end] not in spellings:
                    spellings.append(other[start:end])
            for spelling in spellings:
                if spelling in named or spelling in places or "".join(spelling) in spelt:
                    yield from self._named(spelling, end, plural=plural)
            if key in storeys and not places_holding(catalog, key):
                for floor in floors_called(catalog, key):
                    yield Span(end, _WORD + 1, {"place": ""}, key, place=floor)
            if key in synonyms and not is_in_a_name(catalog, key):
                yield from self._synonyms(key, end, plural=plural)

    def _inflected(self, nouns: Nouns, start: int, ends: range) -> Iterator[Span]:
        """Yield the same, and the parts of names, in a language with a grammar."""
        for end in ends:
            if not (noun := nouns.between(start, end)):
                return
            links = nouns.links_between(start, end)
            yield from self._things(noun.key, end, plural=noun.plural, links=links)
            if end == start + 1 and start not in self._blocked and not has_han(noun.key[0]):
                yield from self._pieces(noun.key, end, plural=noun.plural, whole=True)

    def _things(self, key: Words, end: int, *, plural: bool, links: int = 0) -> Iterator[Span]:
        """Yield the kinds, places and entities that some words name, as a grammar splits them."""
        if kind := KIND_NAMED().get(key):
            yield Span(end, _KIND, {"kind": ""}, key, plural, kind)
            if other := _STAND_INS.get(kind.id):
                yield Span(end, _KIND + 2, {"kind": ""}, key, plural, KINDS[other])
        for spelling in dict.fromkeys((key, *respellings(key))):
            for span in self._named(spelling, end, plural=plural):
                # "Les lampes du salon" must stay cheaper as a kind, a link and a place.
                is_stretched = span.cost == _PLURAL_OF_NAME
                yield replace(span, cost=span.cost + links * _WORD) if is_stretched else span
        if key in synonyms_in(self._catalog) and not places_holding(self._catalog, key):
            # A "Badlicht" does not stop "Bad" from meaning the "Badezimmer".
            is_taken = is_in_a_name(self._catalog, key)
            spans = self._synonyms(key, end, plural=plural)
            yield from (span for span in spans if span.place or not is_taken)

    def _pieces(self, key: Words, end: int, *, plural: bool, whole: bool) -> Iterator[Span]:
        """Yield a word as a part of a name, and a compound as each run of things in it."""
        assert self._nouns
        catalog = self._catalog
        for size in range(1, len(key) + 1):
            first, is_last = key[:size], size == len(key)
            spans: list[Span] = []
            if not (whole and is_last):  # `_spans` has the whole word already.
                spans += self._things(first, end, plural=plural and is_last)
                settings = (tags for tags in LEXICON().get(first, ()) if tags.keys() == {"setting"})
                spans += (Span(end, _WORD, tags, first) for tags in settings if is_last)
            if size == 1:
                costs = dict.fromkeys(self._nouns.others(key[0]), _PART + 1)
                costs |= dict.fromkeys((key[0], *(each[0] for each in respellings(first))), _PART)
                spans += (
                    Span(end, cost, {"part": ""}, (word,), plural and is_last)
                    for word, cost in costs.items()
                    if word in catalog.with_word or word in catalog.places_with_word
                )
            if is_last:
                yield from spans
            elif spans:
                rests = self._pieces(key[size:], end, plural=plural, whole=False)
                for rest in islice(rests, _MOST_PIECES):
                    for span in spans:
                        yield replace(span, cost=span.cost + rest.cost, rest=(rest, *rest.rest))

    def _synonyms(self, said: Words, end: int, *, plural: bool) -> Iterator[Span]:
        """Yield what the home calls by another word. A "Pressure Washer" is no washing machine."""
        catalog = self._catalog
        for key in synonyms_in(catalog)[said]:
            yield from self._named(key, end, plural=plural)
            names = [entity.keys for entity in catalog.get(with_phrase(catalog, key))]
            places = [place.keys for place in places_holding(catalog, key)]
            leads = (any(name[: len(key)] == key for name in keys) for keys in names + places)
            if names and all(leads):
                yield Span(end, _PART, {"part": ""}, key, plural)

    def _named(self, key: Words, end: int, *, plural: bool) -> Iterator[Span]:
        """Yield the places and the entities that have exactly this name."""
        catalog = self._catalog
        places = (
            catalog.places_named.get(key) or _places_by_letters(catalog).get("".join(key)) or []
        )
        for place in places:
            yield Span(end, _WORD, {"place": ""}, key, place=place)
        # A device that is called "Light" is one light among the others.
        if (ids := catalog.named.get(key)) and key not in KIND_NAMED():
            cost = _PART if places else _NAME
            names = catalog.entities[next(iter(ids))].names
            is_plural = self._nouns.is_plural if self._nouns else lambda name: name[-1:] in "sS"
            if plural and not any(map(is_plural, names)):
                cost = _PLURAL_OF_NAME
            yield Span(end, cost, {"name": ""}, key, plural)

    def _parts(self, start: int) -> Iterator[Span]:
        """Yield a word of some name, or two or more Chinese characters of one."""
        catalog, keys = self._catalog, self._keys
        if start in self._blocked:
            return
        if not has_han(keys[start]):
            for word in dict.fromkeys(spelling[start] for spelling in (keys, *self._respellings)):
                if word in catalog.with_word or word in catalog.places_with_word:
                    yield Span(start + 1, _PART, {"part": ""}, (word,), self._tokens[start].plural)
            return
        for end in range(start + 2, min(start + _LONGEST_SPAN, len(keys)) + 1):
            key = keys[start:end]
            if key in _SPECIFIC_DEVICES() or (
                end - 1 not in self._blocked and is_in_a_name(catalog, key)
            ):
                yield Span(end, _PART, {"part": ""}, key)
            elif len(key) > 2:  # No longer span can match, as no specific device has a longer word.
                return


def _separated(keys: Words) -> dict[int, list[Tags]]:
    """Find separable verbs, as in "schließ die Tür ab". The verb gets the meaning of both words."""
    verbs, found = SEPARABLE_VERBS(), dict[int, list[Tags]]()
    for start, verb in enumerate(keys if verbs else ()):
        for at in range(start + 1, len(keys)) if verb in verbs else ():
            if keys[at] in verbs[verb] and _ends_a_clause(keys[at + 1 :]):
                found |= {start: verbs[verb][keys[at]], at: [{"filler": ""}]}
                break
            meanings = LEXICON().get(keys[at : at + 1], ())
            if keys[at] in verbs or any("verb" in tags for tags in meanings):
                break
    return found


def _ends_a_clause(following: Words) -> bool:
    """Tell a particle by what follows it. Before an article or a noun, it is a preposition."""
    while following:
        phrases = [following[:end] for end in range(1, min(len(following), 4) + 1)]
        meanings = [(len(key), tags) for key in phrases for tags in LEXICON().get(key, ())]
        if any(not _AFTER_A_PARTICLE.isdisjoint(tags) for _, tags in meanings):
            return True
        if not (fillers := [size for size, tags in meanings if "filler" in tags]):
            return False
        following = following[max(fillers) :]
    return True


def is_in_a_name(catalog: Catalog, key: Words) -> bool:
    """Return whether these words stand side by side in the name of an entity or a place."""
    if all(word in catalog.with_word for word in key) and with_phrase(catalog, key, first=True):
        return True
    return key[-1] in catalog.places_with_word and bool(places_holding(catalog, key))


def _may_be_misheard(span: Span) -> bool:
    if has_han("".join(span.key)):
        return len(span.key) > 1 and span.has("name", "place", "kind")
    return span.has("name", "place", "kind", "part")


def _places_by_letters(catalog: Catalog) -> dict[str, list[Place]]:
    """Index places by their letters alone, for "bed room" and "livingroom"."""
    if "places by letters" not in catalog.derived:
        named = catalog.places_named.items()
        catalog.derived["places by letters"] = {
            "".join(key): places for key, places in named if "".join(key).isalpha()
        }
    spelt: dict[str, list[Place]] = catalog.derived["places by letters"]
    return spelt
