"""Tells how many items a text is, and which item of a list it means."""

import re
from collections.abc import Sequence

from homeassistant.components.todo import TodoItem, TodoItemStatus

from ...language.grammar import GRAMMAR
from ...language.patterns import patterns_of
from ...language.text import singular
from ...reflex.lexicon import blocked, keys_of
from ..base.sentences import Said

PATTERNS = patterns_of("lists")

_QUOTED = re.compile(r'["“「]([^"“”「」]+)["”」]')


def is_open(item: TodoItem) -> bool:
    """Return whether it is still to be done."""
    return item.status != TodoItemStatus.COMPLETED


def same_as(text: str, items: Sequence[TodoItem]) -> list[TodoItem]:
    """Return the items that differ from it only by case, article or plural, the best first."""
    key = _key(text, "article")
    found = [item for item in items if _key(item.summary or "", "article") == key]
    return sorted(found, key=lambda item: (not is_open(item), item.summary != text))


def meant_by(text: str, items: Sequence[TodoItem]) -> TodoItem | None:
    """Return the item that a text names. "Milk" is "Buy 2 litres of milk", but not "Oat milk"."""
    if found := same_as(text, items) or [item for item in items if item.uid == text]:
        return found[0]
    key = _key(text, "article")
    found = [item for item in items if _key(item.summary or "", "before_thing") == key]
    found = [*filter(is_open, found)] or found
    return found[0] if len(found) == 1 else None


def _key(text: str, skipped: str) -> tuple[str, ...]:
    said = Said.of(text)
    keys = keys_of(said.trimmed(PATTERNS()[skipped]).folded.replace("&", " and "))
    keys = tuple(map(singular, keys)) if GRAMMAR() else keys
    # The singular of "tomatoes" is "tomatoe", and that of "cookies" is "cooky".
    return tuple(re.sub("(?<=o)e$", "", re.sub("ie$", "y", key)) for key in keys) or (said.folded,)


def split(said: Said, items: Sequence[TodoItem], *, shopping: bool) -> list[str]:
    """Return the items in a text, or none if it holds more than items, as "milk tomorrow" does.

    Quotes, and then what the list already has, say what is one item. Words decide the rest.
    """
    if quoted := _QUOTED.fullmatch(said.text):
        return [quoted[1].strip()] if quoted[1].strip() else []
    if same_as(said.text, items):
        return [said.text]
    parts, start = [], 0
    joints = sorted(
        (joint for pattern in PATTERNS()["joint"] for joint in pattern.finditer(said.folded)),
        key=re.Match.start,
    )
    for at, joint in enumerate(joints, 1):
        end = joints[at].start() if at < len(joints) else None
        left, right = said.part(start, joint.start()), said.part(joint.end(), end)
        found = same_as(said.part(start, end).text, items)
        if joint.groupdict().get("comma") or not (found or _are_one(left, right, items, shopping)):
            parts.append(left)
            start = joint.end()
    parts.append(said.part(start))
    if not all(_is_item(part.folded) for part in parts):
        return []
    texts = [part.trimmed(PATTERNS()["vague_amount"]).text.strip('"“”「」') for part in parts]
    return list({_key(text, "article"): text for text in texts}.values())


def _are_one(left: Said, right: Said, items: Sequence[TodoItem], shopping: bool) -> bool:
    """Judge the "and" between two parts."""
    if not left.folded:
        return True
    if same_as(left.text, items) and same_as(right.text, items):
        return False
    if PATTERNS().search("one_thing", f"{left.folded} + {right.folded}"):
        return True
    # "Water filter" and "paint brushes" are no tasks on a shopping list.
    task = "clear_task" if shopping else "task"
    if not PATTERNS().search(task, left.folded):
        return False
    # "Call mum and dad" and "wash and dry the car" are one, unlike "call mum and pay the rent".
    return not PATTERNS().search(task, right.folded) or PATTERNS().matches(
        "verb_alone", left.folded
    )


def _is_item(text: str) -> bool:
    keys = keys_of(text)
    return bool(keys) and not blocked(keys) and not PATTERNS().search("no_item", text)
