"""The reflex for "call the corner lamp Bob" and "stop calling it Bob"."""

import re
import unicodedata
from collections.abc import Iterator

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.turn import Match, Turn
from ...home.catalog import Entity, Role
from ...home.index import Home, HomeIndex
from ...home.kinds import KIND_NAMED
from ...home.resolver import lookup
from ...language.loading import Loaded, any_of, entries
from ...language.text import has_han, words
from .names import Names
from .tools import ADD, REMOVE, is_command_word, taught

_LONGEST = 120
_PUNCTUATION = re.compile(r"[\s.,!。、~]+")
_QUOTES = "\"'“”‘’「」 "


class _Sentences:
    """The patterns of `names.toml`."""

    def __init__(self, files: dict[str, Json]) -> None:
        self._parts = entries(files, "sentences")
        self.cue, self.everyone = self._any_of("cue"), self._any_of("everyone")
        self.no_name, self.article = self._any_of("no_name"), self._any_of("article")
        self.teach, self.drop = self._whole("teach"), self._whole("drop")

    def _any_of(self, key: str) -> re.Pattern[str]:
        return re.compile(
            any_of(parts[key] for parts in self._parts if key in parts), re.IGNORECASE
        )

    def _whole(self, key: str) -> list[re.Pattern[str]]:
        return [
            re.compile(
                parts.get("before", "") + sentence.format(**parts) + parts.get("after", ""),
                re.IGNORECASE,
            )
            for parts in self._parts
            for sentence in parts.get(key, ())
        ]


_SENTENCES = Loaded("names", _Sentences)


class NameReflex:
    """Acts only where the sentence names exactly one device."""

    def __init__(self, index: HomeIndex, names: Names) -> None:
        self._index, self._names = index, names

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call, or nothing if the sentence is not ours."""
        request = turn.request
        if len(request.text) > _LONGEST or not _SENTENCES().cue.search(request.text):
            return None
        text = _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", request.text))
        text, everyone = _SENTENCES().everyone.subn("", text)
        text, home = " ".join(text.split()), self._index.view(request.caller)
        for found in filter(None, (sentence.fullmatch(text) for sentence in _SENTENCES().drop)):
            for said, name in _splits(found):
                known = taught(home, self._names, request, name)
                if known and (not said or _device(home, said) == known[0].entity):
                    return Match((Call(REMOVE, {"name": name}),))
        for found in filter(None, (sentence.fullmatch(text) for sentence in _SENTENCES().teach)):
            for said, name in _splits(found):
                if not (entity := _device(home, said)):
                    continue
                # "Call the vacuum back" and "call the boiler engineer" teach nothing.
                may_phone = "both" in found.groupdict() and not everyone
                if _SENTENCES().no_name.search(name) or (may_phone and is_command_word(name)):
                    return None
                if may_phone and entity.role is Role.PRESENCE:
                    return None
                ask = may_phone and not name[0].isupper() and entity.role is not Role.LIGHT
                arguments = {"device": entity.id, "name": name, "everyone": bool(everyone)}
                return Match((Call(ADD, arguments | {"ask": ask}),))
        return None


def _splits(found: re.Match[str]) -> Iterator[tuple[str, str]]:
    """Yield each way to read a device and a name, the longest device first."""
    groups = found.groupdict()
    if (both := groups.get("both")) is None:
        pairs = [(groups.get("device") or "", groups["name"])]
    else:
        cuts = [at for at in range(len(both) - 1, 0, -1) if both[at] == " " or has_han(both[at])]
        pairs = [(both[:at], both[at:]) for at in cuts]
    return ((device, name.strip(_QUOTES)) for device, name in pairs if name.strip(_QUOTES))


def _device(home: Home, said: str) -> Entity | None:
    """Return the one device that the words name in full, or by its room and what it is."""
    catalog, said = home.catalog, _SENTENCES().article.sub("", said)
    if not (key := words(said)) or key in catalog.places_named:
        return None
    found = lookup(catalog, said)
    if key not in catalog.named:
        is_kind = any(key[at:] in KIND_NAMED() for at in range(len(key)))
        found = found if is_kind or all(e.keys[-1][-1] == key[-1] for e in found) else []
    if len(found) > 1 and home.here:
        found = [entity for entity in found if entity.area_id in home.here.area_ids]
    return found[0] if len(found) == 1 else None
