"""Which devices the words of a half-understood sentence may name. It errs towards too many."""

from collections.abc import Iterable, Iterator, Sequence

from ..home.catalog import Entity
from ..home.expand import all_members
from ..home.kinds import KINDS, members
from .clauses import NOUNS
from .gist import Part, Word, read_words
from .lexicon import tokenize
from .places import ROOM_WORDS
from .targets import TargetResolver

# People use the words of a family for one another.
_FAMILIES = (
    ("curtain", "blind", "window_covering", "shutter", "awning", "window"),
    ("player", "music", "speaker", "tv"),
    ("thermostat", "air_conditioner", "temperature"),
    ("door", "lock"),
    ("humidifier", "dehumidifier", "humidity"),
    ("valve", "water", "sprinkler"),
)
LISTS = ("todo", "calendar")
ONLY_READ = ("sensor", "binary_sensor", "weather", "person", "device_tracker", *LISTS)
# These serve a room without being in it.
_SERVES_ROOMS = frozenset(
    "climate water_heater humidifier vacuum lawn_mower valve scene script automation".split()
)
_LONGEST_TEXT = 40


class Naming:
    """Finds what words may name, in one caller's view of the home."""

    def __init__(self, targets: TargetResolver) -> None:
        self._targets, self._home = targets, targets.home

    def read(self, text: str) -> list[Word]:
        """Return the first words of a text, such as a reply."""
        return read_words(self._home.catalog, tokenize(text)[:_LONGEST_TEXT])

    def by_name(self, words: Sequence[Word]) -> set[str]:
        """Return the devices whose whole name is among the words."""
        spans = (span for word in words for span in word.spans if span.has("name"))
        return set[str]().union(*map(self._targets.ids_of, spans))

    def is_among(self, entity: Entity, ids: set[str] | frozenset[str]) -> bool:
        """Return whether it is one of them, a member of one, or a group of nothing else."""
        if entity.id in ids:
            return True
        hass, known = self._home.hass, self._home.catalog.entities
        inside = all_members(hass, entity.id) & known.keys()
        return bool(inside and inside <= ids) or any(
            entity.id in all_members(hass, id_) for id_ in ids
        )

    def devices(self, part: Part) -> set[str] | None:
        """Return every device that a part may mean, or None if it does not plainly name any."""
        if part.has("relation", "other", "everything") and not part.has("name", "kind", "place"):
            return None
        if part.has("relation") or has_unknown_noun(part.words):
            return None
        found, is_plain = set[str](), False
        for run in _runs(part):
            ids = self._matching(run)
            is_named = any(word.has("name", "kind", "place") for word in run)
            is_plain |= is_named and bool(controlled(ids))
            found |= ids
        return found if is_plain else None

    def _matching(self, run: Sequence[Word]) -> set[str]:
        """Return what neighbouring nouns and places match together, or failing that, apart."""
        catalog = self._home.catalog
        nouns = [self.ids(word) for word in run if not word.has("place")]
        places = [self.ids(word) for word in run if word.has("place")]
        things = set.intersection(*nouns) or set.union(*nouns) if nouns else set()
        if not places:
            return things
        there = set.union(*places)
        if any(word.has("name", "kind") for word in run if not word.has("place")):
            nowhere = things & catalog.in_area.get(None, set())
            robots = things & members(catalog, KINDS["robot"])
            return things & there | nowhere | robots if things & there else things or there
        absent = _SERVES_ROOMS - {id_.partition(".")[0] for id_ in there}
        return there.union(things, *(catalog.in_domain.get(domain, ()) for domain in absent))

    def ids(self, word: Word) -> set[str]:
        """Return every device that a word may mean."""
        catalog, ids = self._home.catalog, set[str]()
        for span in word.spans:
            if span.has(*NOUNS, "place") and not (span.has("part") and word.has("place")):
                ids |= self._targets.ids_of(span)
            if span.kind:
                family = next((f for f in _FAMILIES if span.kind.id in f), ())
                ids.update(*(members(catalog, KINDS[kind]) for kind in family))
            # "Kitchen Light" is also a way to say "the light in the kitchen".
            elif span.has("name") and len(span.key) > 1:
                ids |= self._read_apart(span.key)
        return ids

    def _read_apart(self, name: tuple[str, ...]) -> set[str]:
        catalog = self._home.catalog
        kinds = [k for k in KINDS.values() for key in k.words if name[-len(key) :] == key]
        places = [p for end in range(len(name)) for p in catalog.places_named.get(name[:end], ())]
        return catalog.ids_in(places) & set[str]().union(*(members(catalog, k) for k in kinds))


def controlled(ids: Iterable[str]) -> set[str]:
    """Return those that can be told to do something, unlike sensors and lists."""
    return {id_ for id_ in ids if id_.partition(".")[0] not in ONLY_READ}


def _runs(part: Part) -> Iterator[list[Word]]:
    """Yield the nouns and places that no unknown word stands between."""
    run: list[Word] = []
    for word in (*part.words, Word(())):
        is_verb = any(word is verb for verb in part.verbs)
        # A word of the language that is also in some name, such as "the" or "on", names nothing.
        is_common = any(not span.has(*NOUNS, "place") for span in word.spans)
        if not is_verb and (word.has("name", "kind", "place") or (word.spans and not is_common)):
            run.append(word)
        elif not word.spans and run:
            yield run
            run = []


def has_unknown_noun(words: Sequence[Word]) -> bool:
    """Match "the thing by the TV", but not "the damn light" or "the heater in the study"."""
    for at, word in enumerate(words[:-1]):
        if word.has("the") and (not words[at + 1].spans or words[at + 1].has("items", "one")):
            known = [later for later in words[at + 2 :] if later.spans]
            is_placed = known and known[0].has("in") and any(w.has("place") for w in known[:3])
            is_first = not any(earlier.has("name", "kind") for earlier in words[:at])
            if is_first and not is_placed and not (known and known[0].has(*NOUNS, "place")):
                return True
    return False


def absent_room(words: Sequence[Word]) -> str:
    """Return a word for a room that this home lacks, as in "the attic fan", if no other is said."""
    if any(word.has("place", "name") for word in words):
        return ""
    return next((" ".join(w.key) for w in words if not w.spans and w.key in ROOM_WORDS()), "")
