"""Read a skill's YAML as plain data, and check the shape of that data.

PyYAML parses it, but the values are built here. `yaml.safe_load` would turn `off` into False,
`22:30` into 1350 and `1.10` into 1.1, drop a repeated key, and expand aliases without limit.
"""

import re
from typing import Any

import yaml

from ...agent.encoding import Json
from ...language import TranslatedError

_MAX_DEPTH = 16
_MAX_CHARACTERS = 200_000  # With every alias expanded.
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
    """Return the value. Raise `NotYamlError`, or `TranslatedError` if it is too deep or large."""
    text, depth = indented_by_spaces(text), 0
    try:
        # Check the depth first: `compose` recurses in C, where too deep a text crashes Python.
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH + 1:
                raise TranslatedError("skills", "yaml_bomb")
        root = yaml.compose(text, _LOADER)
    except (yaml.YAMLError, ValueError) as err:
        problem = getattr(err, "problem", None) or getattr(err, "reason", "unreadable")
        raise NotYamlError(problem, getattr(err, "problem_mark", None)) from None
    size = 0

    def build(node: yaml.Node, depth: int) -> Any:
        nonlocal size
        size += 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if size > _MAX_CHARACTERS or depth > _MAX_DEPTH:
            raise TranslatedError("skills", "yaml_bomb")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _unquoted(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [build(item, depth + 1) for item in node.value]
        found: Json = {}
        for key_node, item in node.value:
            if (key := str(build(key_node, depth + 1))) in found:
                raise NotYamlError(f"found the key {key} twice", key_node.start_mark)
            found[key] = build(item, depth + 1)
        # YAML reads an unquoted `{slot}` as a mapping with one empty value.
        is_slot = len(found) == 1 and found[key] == "" and not item.style
        return f"{{{key}}}" if is_slot and getattr(node, "flow_style", False) else found

    return root and build(root, 0)


def _unquoted(text: str) -> Any:
    """Convert to a number only if it prints back the same, so that version 1.10 stays text."""
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return _WORDS.get(text.lower(), text)


def as_mapping(value: object, what: str, keys: str) -> Json:
    """Check that a mapping has only these keys. Phrases act, so a typo is refused, not ignored."""
    known = ", ".join(keys.split())
    if not isinstance(value, dict):
        raise TranslatedError("skills", "not_mapping", what=what, keys=known)
    if unknown := value.keys() - set(keys.split()):
        raise TranslatedError("skills", "unknown_key", what=what, key=min(unknown), keys=known)
    return value


def as_list(value: object, key: str, most: int) -> list[Any]:
    """Return a list of at most `most` items. A single value counts as a list of one."""
    items = value if isinstance(value, list) else [] if value in (None, "") else [value]
    if len(items) > most:
        raise TranslatedError("skills", "over_limit", key=key, limit=most)
    return items


def as_text(value: object, key: str) -> str:
    """Return text, which YAML may have taken for a number."""
    if type(value) not in (str, int, float):
        raise TranslatedError("skills", "bad_value", key=key)
    return str(value).strip()
