"""YAML as plain data: no tags, no endless aliases, and "off" or "22:30" stay text."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...language import TranslatedError

_DEEPEST = 16
_MOST_CHARACTERS = 200_000
"""With every alias written out."""
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"true": True, "false": False, "null": None}
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
_INDENT = re.compile(r"^[ \t\u3000]+", re.MULTILINE)
_AS_SPACES = str.maketrans({"\t": "    ", "\u3000": "  "})


class NotYamlError(ValueError):
    """The text breaks YAML's syntax."""

    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem)
        self.line: int = mark.line + 1 if mark else 1


def indented_by_spaces(text: str) -> str:
    """Replace the tabs and odd spaces that editors and web pages put in."""
    text = text.replace("\u00a0", " ")
    return _INDENT.sub(lambda indent: indent[0].translate(_AS_SPACES), text)


def parse_yaml(text: str) -> Any:
    """Return the value. Raise `NotYamlError`, or `TranslatedError` for a bomb."""
    try:
        events = yaml.parse(indented_by_spaces(text), _LOADER)
        builder = _Builder(events)
        values = [builder.value(e, 0) for e in events if isinstance(e, yaml.NodeEvent)]
    except (yaml.YAMLError, ValueError) as err:
        if isinstance(err, NotYamlError):
            raise
        problem = getattr(err, "problem", None) or getattr(err, "reason", "unreadable")
        raise NotYamlError(problem, getattr(err, "problem_mark", None)) from None
    if len(values) > 1:
        raise NotYamlError("found a second document", None)
    return values[0] if values else None


class _Builder:
    """Works on events, so that it can stop before a bomb has cost anything."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._deepest = 0

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise NotYamlError("found an undefined alias", event.start_mark)
            value, size, height = self._anchors[event.anchor]
            self._spend(size, depth + height)
            return value
        before = self._size
        self._spend(1 + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - before, self._deepest - depth)
        return value

    def _mapping(self, start: Any, depth: int) -> Any:
        found: dict[str, Any] = {}
        bare = False
        for event in self._children():
            key, item = str(self.value(event, depth + 1)), next(self._events)
            if key in found:  # The first would be lost in silence.
                raise NotYamlError(f"found the key {key} twice", event.start_mark)
            found[key] = self.value(item, depth + 1)
            bare = isinstance(item, yaml.ScalarEvent) and not item.value and not item.style
        # To YAML, a slot without quotes is a mapping.
        return f"{{{key}}}" if start.flow_style and bare and len(found) == 1 else found

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _spend(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > _MOST_CHARACTERS or depth > _DEEPEST:
            raise TranslatedError("skills", "yaml_bomb")


def _plain(text: str) -> Any:
    """Take for a number only what loses nothing by it: version 1.10 is not 1.1."""
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return _WORDS.get(text.lower(), text)
