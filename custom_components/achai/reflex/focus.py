"""Narrows what a sentence can mean, above all if it names no device: "close it", "too dark"."""

import re
from collections.abc import Sequence
from collections.abc import Set as AbstractSet

from ..agent.gist import Focus
from ..agent.messages import AssistantMessage, Message, UserMessage
from ..home.index import Home
from ..home.kinds import KINDS, members
from ..home.sparing import not_named
from ..home.target import SLOTS
from . import Parsed, ParseResult
from .actions import Action
from .calls import implied_domain
from .gist import Mood, Part, read_parts
from .last_turn import History, calls_in
from .naming import Naming, controlled, has_unknown_noun
from .slips import gives_value, may_order

_MOST_TURNS_BACK = 3
_QUESTION = re.compile(r"(?:^|(?<=[.!?。！？\n]))[^.!?。！？\n]*[?？]")
_LET_LIGHT_IN = ("light", "window_covering", "shutter", "awning")


def read_focus(
    home: Home,
    naming: Naming,
    parts: Sequence[Part],
    history: History,
    result: ParseResult | None,
    *,
    follows: bool,
) -> Focus:
    """Return a sentence's focus. If it `follows`, the parser's result rests on the last turn."""
    parsed = result if isinstance(result, Parsed) else Parsed(())
    spared = _spared(home, naming, parts, history) - parsed.ids
    subjects: AbstractSet[str]
    if parsed.read or follows:
        subjects, together = parsed.read or parsed.ids, True
    elif subjects := _meant_by_pronoun(home, naming, parts, history):
        subjects = subjects - spared or subjects
        together = subjects == _acted_on(history[-1]) and any(p.has("them") for p in parts)
    else:
        subjects, together = _meant_by_complaint(home, parts) - spared, False
    wishes = [part for part in parts if part.mood not in (Mood.REMARK, Mood.GREETING)]
    if parsed.ids:
        values = [bool(arguments.keys() - SLOTS) for _, arguments in parsed.calls]
    else:
        values = [*map(_sets_value, wishes)]
    moods = {part.mood for part in parts} - {Mood.GREETING}
    return Focus(
        frozenset(subjects) or None,
        together,
        frozenset(spared - subjects),
        only_asks=bool(parsed.read) or moods == {Mood.QUESTION},
        is_single=len(parsed.calls) == 1 or _is_one_order(parts, wishes),
        way=_way(wishes[0]) if len(wishes) == 1 else "",
        sets_value=bool(values) and all(values),
    )


def _is_one_order(parts: Sequence[Part], wishes: Sequence[Part]) -> bool:
    if [part.mood for part in wishes] != [Mood.COMMAND]:
        return False
    others = [part for part in parts if part is not wishes[0]]
    if not all(any(word.spans for word in part.words) for part in others):
        return False  # "… and sing."
    return not any(part.has("name", "kind", "condition", "condition_end") for part in others)


def _sets_value(part: Part) -> bool:
    is_step = bool(_way(part)) and part.has("amount") and not part.act
    return is_step or (gives_value(part) and (part.mood is Mood.COMMAND or may_order(part)))


def _way(part: Part) -> str:
    spans = [span for word in part.words for span in word.spans if span.has("direction")]
    ways = {span.tags["direction"] for span in spans}
    is_firm = not any(span.has("adjective", "quantity", "complaint") for span in spans)
    is_order = part.mood is Mood.COMMAND or may_order(part)
    return ways.pop() if len(ways) == 1 and is_firm and is_order else ""


def _spared(home: Home, naming: Naming, parts: Sequence[Part], history: History) -> set[str]:
    """Return what must be named, and is not: by the sentence, or by the turn that it leans on."""
    said = tuple(key for part in parts for word in part.words for key in word.key)
    spared = not_named(home.catalog, said)
    for last in history[-1:]:
        spared -= _asked_about(naming, last)
        if _names_nothing(parts) and isinstance(last[0], UserMessage):
            spared -= _acted_on(last) | naming.by_name(naming.read(last[0].text))
    return spared


def _names_nothing(parts: Sequence[Part]) -> bool:
    """Return whether a sentence has no device and no place. "Switch it off" has no switch."""
    return not any(
        word.has("name", "kind", "place", "here", "house", "all", "other", "relation")
        or (word.has("part") and all(span.has("part") for span in word.spans))
        for part in parts
        for word in part.words
        if not any(word is verb for verb in part.verbs)
    )


def _meant_by_pronoun(
    home: Home, naming: Naming, parts: Sequence[Part], history: History
) -> set[str]:
    """Return what the "it" or "them" of a command stands for, or nothing if that is open."""
    orders = [part for part in parts if part.mood is Mood.COMMAND]
    if not orders or not _names_nothing(parts) or not all(map(_is_about_pronoun, orders)):
        return set()
    # In "it's freezing, turn it up", the remark says what is meant.
    if any(
        p.has("complaint") or (not p.is_known and p.words[1:])
        for p in parts
        if p.mood is not Mood.COMMAND
    ):
        return set()
    for messages in reversed(history[-_MOST_TURNS_BACK:]):
        if (ids := _spoken_of(naming, messages)) is not None:
            ids |= _asked_about(naming, history[-1])
            return _able(ids & home.catalog.entities.keys(), orders)
    return set()


def _is_about_pronoun(part: Part) -> bool:
    says_what = part.act or part.has_value or part.has("direction")
    return bool(says_what) and part.has("it", "them") and not has_unknown_noun(part.words)


def _able(ids: set[str], orders: Sequence[Part]) -> set[str]:
    """Keep those that the orders can be for. After the lamp, "make it warmer" is not about it."""
    domains = {
        implied_domain(
            Action(
                part.act,
                part.acts,
                setting=min(part.values("setting"), default=""),
                colour=min(part.values("colour"), default=""),
            )
        )
        for part in orders
    }
    ids = controlled(ids)
    return ids if "" in domains else {id_ for id_ in ids if id_.partition(".")[0] in domains}


def _acted_on(messages: Sequence[Message]) -> set[str]:
    """Return the targets of a turn's calls, other than its lookups."""
    results = (result for _, result in calls_in(messages))
    return {id_ for r in results if not r.tool.endswith("GetLiveContext") for id_ in r.targets}


def _asked_about(naming: Naming, messages: Sequence[Message]) -> set[str]:
    """Return the devices in the questions of a turn's reply, as in "Shall I close the blind?"."""
    reply = messages[-1].text if isinstance(messages[-1], AssistantMessage) else ""
    words = naming.read(" ".join(_QUESTION.findall(reply[-400:])))
    return naming.by_name(words) or set[str]().union(
        *(naming.ids(w) for w in words if w.has("kind"))
    )


def _spoken_of(naming: Naming, messages: Sequence[Message]) -> set[str] | None:
    """Return what a turn moved or else was about, or None if it was mere talk, such as "thanks"."""
    if ids := _acted_on(messages):
        return ids
    said, reply = messages[0], messages[-1]
    words = naming.read(said.text if isinstance(said, UserMessage) else "")
    parts = read_parts(words)
    looked_at = {id_ for _, result in calls_in(messages) for id_ in result.targets}
    told = naming.by_name(naming.read(reply.text if isinstance(reply, AssistantMessage) else ""))
    asked = controlled(naming.by_name(words)) or set[str]().union(
        *(naming.devices(part) or () for part in parts)
    )
    if not (asked or told or calls_in(messages)) and _names_nothing(parts):
        return None
    # Of "Which lights are on?", the answer tells which.
    options = (told & asked, looked_at & asked, asked, told, looked_at)
    return next(filter(None, map(controlled, options)), set())


def _meant_by_complaint(home: Home, parts: Sequence[Part]) -> set[str]:
    """Return the lights and blinds of the room that a sentence only calls too dark or bright."""
    words = [word for part in parts for word in part.words]
    if any(part.mood not in (Mood.REMARK, Mood.GREETING) for part in parts):
        return set()
    settings = {value for w in words if w.has("complaint") for value in w.values("setting")}
    if settings != {"brightness"} or any(word.has("name", "kind") for word in words):
        return set()
    places = [span.place for word in words for span in word.spans if span.place]
    if not places and home.here and all(part.is_known for part in parts):
        places = [home.here]
    kinds = set[str]().union(*(members(home.catalog, KINDS[kind]) for kind in _LET_LIGHT_IN))
    return kinds & home.catalog.ids_in(places)
