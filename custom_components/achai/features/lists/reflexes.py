"""Sentences about lists that need no model. Their words are in each language's `lists.toml`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from homeassistant.helpers import entity_registry as er

from ...agent.effects import Observed
from ...agent.messages import Call, ToolMessage
from ...agent.phrasebook import Phrasebook, phrasebook_for
from ...agent.tool import Result
from ...agent.turn import Match, Turn
from ...ha_compat.todo import todo_items
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...home.verbs import ADD_ITEM, COMPLETE_ITEM, REMOVE_ITEM
from ...language.patterns import Patterns
from ...language.text import fold, one_line, words
from ...reflex.parser import LONGEST_SENTENCE, chosen_by, question_about
from ...reflex.targets import TargetResolver
from ..base.sentences import Said, among, last_turn, named, open_question, unless_model
from .items import PATTERNS, is_open, meant_by, split
from .tools import CLEAR, GET_ITEMS, say

_SHOPPING, _TASKS = "shopping", "tasks"
_SHOPPING_PLATFORMS = frozenset({"bring", "ourgroceries", "picnic", "shopping_list"})
_EDITS = (ADD_ITEM, COMPLETE_ITEM, REMOVE_ITEM)
_MOST_SPOKEN = 20
_MOST_AT_ONCE = 20

type _Lists = list[Entity]


class ListReflex:
    """Takes a sentence only if every word but the items' is understood."""

    def __init__(self, index: HomeIndex) -> None:
        self._index = index

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the calls, a question, or None."""
        request, text = turn.request, turn.request.text
        if len(text) > LONGEST_SENTENCE:
            return None
        question = open_question(turn)
        if not PATTERNS().cue.search(text.lower()) and not question:
            return None
        home = self._index.view(request.caller)
        if "todo" not in home.catalog.in_domain:
            return None
        if question and (match := _answered(turn, home, *question)):
            return match
        reader = _Reader(home, request.phrases, recent=_added_to(turn))
        if several := _several(reader, text):
            return several
        result = reader.read(text)
        if isinstance(result, list):
            return unless_model(question_about(home, request.phrases, result))
        return result


def _several(reader: _Reader, text: str) -> Match | None:
    """Take several commands, as lines or joined by "and", if each is clear by itself."""
    parts = []
    for line in filter(str.strip, text.splitlines()):
        said, start = Said.of(line), 0
        joints = (m.span() for p in PATTERNS()["next_command"] for m in p.finditer(said.folded))
        for end, after in sorted(joints):
            parts.append(said.part(start, end).text)
            start = after
        parts.append(said.part(start).text)
    if len(parts) < 2:
        return None
    calls: list[Call] = []
    for part in parts:
        match = reader.read(part)
        if not isinstance(match, Match) or not match.calls or match.calls[0].tool not in _EDITS:
            return None
        calls += match.calls
    return Match(tuple(calls)) if len(calls) <= _MOST_AT_ONCE else None


def _answered(turn: Turn, home: Home, said: str, asked: str) -> Match | None:
    """If this sentence answers our "Which list?", read the previous one with that choice."""
    text, phrases = turn.request.text, phrasebook_for(said, turn.request.language)
    lists = _Reader(home, phrases).read(said)
    if not isinstance(lists, list) or asked != question_about(home, phrases, lists):
        return None
    chosen = {entity.id for entity in _lists_named(home, text)}
    chosen = set(chosen_by(TargetResolver(home), text, lists)) or chosen
    result = _Reader(home, phrases, chosen=frozenset(chosen)).read(said)
    return result if isinstance(result, Match) else None


def _added_to(turn: Turn) -> frozenset[str]:
    added = (m for m in last_turn(turn) if isinstance(m, ToolMessage) and m.tool == ADD_ITEM)
    return frozenset(target for message in added for target in message.targets)


def _meaning(name: str) -> frozenset[str]:
    """Return a name's telling words, with "groceries" as "shopping" and without "my" or "list"."""
    return _meaning_by(PATTERNS(), name)


@lru_cache(maxsize=256)
def _meaning_by(patterns: Patterns, name: str) -> frozenset[str]:
    text = fold(name)
    for sort in (_SHOPPING, _TASKS):
        for pattern in patterns[sort]:
            text = pattern.sub(f" {sort} ", text)
    for pattern in (*patterns["list_noun"], *patterns["around_name"]):
        text = pattern.sub(" ", text)
    return frozenset(words(text))


def _is_shopping(home: Home, entity: Entity) -> bool:
    entry = er.async_get(home.hass).async_get(entity.id)
    return any(_SHOPPING in _meaning(name) for name in entity.names) or bool(
        entry and entry.platform in _SHOPPING_PLATFORMS
    )


def _lists_named(home: Home, name: str) -> _Lists:
    if found := named(home, "todo", name, _meaning):
        return found
    wanted, tasks = _meaning(name), _meaning(_TASKS)
    if wanted == {_SHOPPING}:
        return [e for e in named(home, "todo", "", _meaning) if _is_shopping(home, e)]
    if wanted > tasks:  # HA calls every list a to-do list, as in "the garden to-do list".
        return named(home, "todo", name, lambda text: _meaning(text) - tasks)
    return []


@dataclass(frozen=True, slots=True)
class _Reader:
    """Reads one sentence. Its methods return a match, the lists to ask about, or None."""

    home: Home
    phrases: Phrasebook
    chosen: frozenset[str] = frozenset()
    recent: frozenset[str] = frozenset()
    """The lists that the last turn added to."""

    def read(self, text: str) -> Match | _Lists | None:
        said = Said.of(text).trimmed(PATTERNS()["courtesy"])
        acts: dict[str, Callable[[_Lists, Said], Match | _Lists | None]] = {
            "clear_done": partial(self._clear, only_done=True),
            "clear": partial(self._clear, only_done=False),
            "count": partial(self._look, self._count),
            "read": partial(self._look, self._listing),
            "read_done": partial(self._look, self._done, status="completed"),
            "has": self._has,
            "need_to": self._need_to,
            "add": self._add,
            "complete": partial(self._take, COMPLETE_ITEM),
            "remove": partial(self._take, REMOVE_ITEM),
        }
        for key, act in acts.items():
            for match in filter(None, (p.fullmatch(said.folded) for p in PATTERNS()[key])):
                for lists, item in self._readings(said, match):
                    if result := act(among(lists, self.chosen), item):
                        return result
        return None

    def _readings(self, said: Said, match: re.Match[str]) -> Iterator[tuple[_Lists, Said]]:
        """Yield the lists and the item. Both may hold "to", so each place to part them is tried."""
        found = match.groupdict()
        pairs = [(said.group(match, "list"), said.group(match, "item"))]
        for key in ("item_to_list", "item_from_list", "item_on_list"):
            if (both := said.group(match, key)).text:
                pairs = [
                    (both.part(joint.end()), both.part(0, joint.start()))
                    for pattern in PATTERNS()[key]
                    for joint in pattern.finditer(both.folded)
                ]
        for name, item in pairs:
            if found.get("again"):
                lists = self.home.catalog.get(self.recent & self.home.catalog.entities.keys())
            elif name.text:
                lists = self._named(name.folded, needs_noun=bool(found.get("other_uses")))
            elif found.get("tasks"):
                lists = [e for e in _lists_named(self.home, "") if not _is_shopping(self.home, e)]
            else:
                lists = _lists_named(self.home, _SHOPPING if found.get("buy") else "")
            if lists:
                yield lists, item

    def _named(self, name: str, *, needs_noun: bool) -> _Lists:
        """Without "list" or the like, a name must be whole, and the verb be of no other use."""
        lists = _lists_named(self.home, name)
        if any(PATTERNS().search(key, name) for key in ("list_noun", _SHOPPING, _TASKS)):
            return lists
        wanted = _meaning(name)
        whole = [entity for entity in lists if wanted in map(_meaning, entity.names)]
        return whole if wanted and not needs_noun else []

    def _split(self, entity: Entity, item: Said) -> list[str]:
        items = todo_items(self.home.hass, entity.id)
        texts = split(item, items, shopping=_is_shopping(self.home, entity))
        return texts if len(texts) <= _MOST_AT_ONCE else []

    def _add(self, lists: _Lists, item: Said) -> Match | _Lists | None:
        if not (texts := self._split(lists[0], item)):
            return None
        if len(lists) > 1:
            return lists
        calls = tuple(Call(ADD_ITEM, self._slots(lists[0]) | {"item": text}) for text in texts)
        return Match(calls, partial(self._added, lists[0], texts))

    def _added(self, entity: Entity, texts: list[str], results: Sequence[Result]) -> str:
        """Say how the text was parted. After any trouble, the receipts say what happened."""
        effects = [effect for result in results for effect in result.effects]
        if len(effects) != len(texts) or not all(e.observed and e.observed.worked for e in effects):
            return ""
        there = [effect.value for effect in effects if effect.observed is Observed.ALREADY]
        new = [text for text in texts if text not in there]
        joined = [text for text in new if PATTERNS().search("joint", text.lower())]
        if len(new) < 2 and not joined:
            return ""
        items = self.phrases.data["joints"]["comma"].join(new) if joined else self.phrases.join(new)
        key = "added_as_one" if len(new) == 1 else "added_several"
        sentences = [self._say(key, entity, items=items, count=len(new))]
        if there:
            sentences.append(self._say("had_already", entity, items=self.phrases.join(there)))
        return self.phrases.sentences(sentences)

    def _take(self, tool: str, lists: _Lists, item: Said) -> Match | _Lists | None:
        """Remove or tick off. Of several lists, the one that has the items is meant."""
        having = {e: texts for e in lists if (texts := self._on_list(e, item))}
        if len(having) > 1:
            return list(having)
        for entity, texts in having.items():
            return Match(tuple(Call(tool, self._slots(entity) | {"item": text}) for text in texts))
        if len(lists) > 1 or self.home.state(lists[0]).state == "unavailable":
            return None
        items = todo_items(self.home.hass, lists[0].id)
        if not (missing := [t for t in self._split(lists[0], item) if not meant_by(t, items)]):
            return None
        reply = self._say("not_there", lists[0], item=self.phrases.join(missing, "or"))
        return unless_model(reply, understood=False)

    def _on_list(self, entity: Entity, item: Said) -> list[str]:
        items, texts = todo_items(self.home.hass, entity.id), self._split(entity, item)
        return texts if all(meant_by(text, items) for text in texts) else []

    def _clear(self, lists: _Lists, _: Said, *, only_done: bool) -> Match | _Lists:
        if len(lists) > 1:
            return lists
        name = self._slots(lists[0])["name"]
        return Match((Call(CLEAR, {"name": name, "only_done": only_done}),))

    def _look(
        self,
        answer: Callable[[Entity, list[str]], str],
        lists: _Lists,
        _: Said,
        status: str = "needs_action",
    ) -> Match | _Lists:
        if len(lists) > 1:
            return lists

        def reply(results: Sequence[Result]) -> str:
            if results[0].error:
                return ""
            return answer(lists[0], [one_line(i.get("summary")) for i in results[0].data["items"]])

        arguments = {"todo_list": self._slots(lists[0])["name"], "status": status}
        return Match((Call(GET_ITEMS, arguments),), reply)

    def _count(self, entity: Entity, texts: list[str]) -> str:
        count = self._say("item" if len(texts) == 1 else "items", entity, count=len(texts))
        return self._say("count" if texts else "empty", entity, count=count)

    def _listing(self, entity: Entity, texts: list[str]) -> str:
        return self._say("listing" if texts else "empty", entity, items=self._joined(entity, texts))

    def _done(self, entity: Entity, texts: list[str]) -> str:
        return self._say(
            "done" if texts else "none_done", entity, items=self._joined(entity, texts)
        )

    def _has(self, lists: _Lists, item: Said) -> Match | _Lists | None:
        """Answer "is milk on the list?". "Oat milk" is neither yes nor no, so it is read out."""
        if len(wanted := self._split(lists[0], item)) != 1:
            return None
        key = set(words(Said.of(wanted[0]).trimmed(PATTERNS()["article"]).text))

        def answer(entity: Entity, texts: list[str]) -> str:
            if not (alike := [text for text in texts if key <= set(words(text))]):
                return self._say("has_not", entity, item=wanted[0])
            is_same = any(key == set(words(text)) for text in alike)
            return self._say(
                "has" if is_same else "listing", entity, items=self._joined(entity, alike)
            )

        return self._look(answer, lists, item)

    def _need_to(self, lists: _Lists, verb: Said) -> Match | _Lists | None:
        """Answer "who do I need to call?" with the open items that have the verb."""

        def fitting(texts: Sequence[str]) -> list[str]:
            return [text for text in texts if set(words(verb.text)) <= set(words(text))]

        having = [
            entity
            for entity in lists
            if fitting(
                [i.summary or "" for i in todo_items(self.home.hass, entity.id) if is_open(i)]
            )
        ]
        if not having:
            return None
        return self._look(lambda entity, texts: self._listing(entity, fitting(texts)), having, verb)

    def _joined(self, entity: Entity, texts: list[str]) -> str:
        if len(texts) > _MOST_SPOKEN:
            more = self._say("more", entity, count=len(texts) - _MOST_SPOKEN + 1)
            texts = [*texts[: _MOST_SPOKEN - 1], more]
        return self.phrases.join(texts)

    def _slots(self, entity: Entity) -> dict[str, str]:
        """Name a list as a model would, unless that would also name another."""
        is_unique = entity.keys and len(self.home.catalog.named[entity.keys[0]]) == 1
        return {"name": entity.name if is_unique else entity.id}

    def _say(self, key: str, entity: Entity, **values: object) -> str:
        return say(self.home, self.phrases, key, entity, **values)
