"""Regular expressions that are kept in language files.

Such a file has up to three kinds of table:

- `[patterns]`: what the code asks for by key. Each is one expression or a list, tried in order.
  Named groups carry the meaning, and the English file says which groups each key may have.
- `[rules]`: shared parts, which a pattern or another rule includes as `{name}`.
- `[words.name]`: words and what they mean. `{name}` matches any one of them.

hassil's templates would be easier to write, but take some thirty times as long to decline a
sentence, and these patterns are tried on sentences that are meant for other reflexes.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Self

from .loading import Files, Loaded, any_of

_REFERENCE = re.compile(r"\{([a-z_]+)\}")


class Patterns:
    """The patterns and words of one or more languages' files, taken together."""

    def __init__(self, *files: Mapping[str, Any], flags: int = re.NOFLAG) -> None:
        """Compile only the cue. Call `compiled` or `async_compile` before using the others."""
        self.files, self._flags = files, flags
        self.cue = re.compile(any_of(file["cue"] for file in files if "cue" in file))
        """A quick first test for lower-cased text. With IGNORECASE it would be far slower."""
        self.words: dict[str, dict[str, Any]] = defaultdict(dict)
        for file in files:
            for name, words in file.get("words", {}).items():
                self.words[name] |= words
        self._compiled: dict[str, list[re.Pattern[str]]] | None = None

    def compiled(self) -> Self:
        """Compile the patterns, which is too slow for the event loop."""
        found: dict[str, list[re.Pattern[str]]] = {}
        for file in self.files:
            for key, sources in file.get("patterns", {}).items():
                for source in [sources] if isinstance(sources, str) else sources:
                    expanded = self._expand(source, file.get("rules", {}))
                    found.setdefault(key, []).append(re.compile(expanded, self._flags))
        self._compiled = found
        return self

    async def async_compile(self) -> None:
        """Compile the patterns in a thread, unless that is done."""
        if self._compiled is None:
            await asyncio.get_running_loop().run_in_executor(None, self.compiled)

    def __getitem__(self, key: str) -> list[re.Pattern[str]]:
        """Return a key's patterns. A language may leave out any key."""
        if self._compiled is None:
            return self.compiled()[key]
        return self._compiled.get(key, [])

    def fullmatches(self, key: str, text: str) -> Iterator[dict[str, str]]:
        """Yield the non-empty groups of each pattern that matches the whole text."""
        for pattern in self[key]:
            if match := pattern.fullmatch(text):
                yield groups_of(match)

    def matches(self, key: str, text: str) -> bool:
        """Return whether any pattern matches the whole text."""
        return next(self.fullmatches(key, text), None) is not None

    def search(self, key: str, text: str) -> re.Match[str] | None:
        """Return a match of the first pattern that is found anywhere in the text."""
        for pattern in self[key]:
            if match := pattern.search(text):
                return match
        return None

    def _expand(self, source: str, rules: Mapping[str, str]) -> str:
        def replacement(reference: re.Match[str]) -> str:
            if (name := reference[1]) in rules:
                return f"(?:{self._expand(rules[name], rules)})"
            if name not in self.words:
                raise ValueError(f"There is no rule or word table named {name}: {source}")
            longest_first = sorted(self.words[name], key=len, reverse=True)
            return f"(?:{'|'.join(map(re.escape, longest_first))})"

        return _REFERENCE.sub(replacement, source)


def groups_of(match: re.Match[str]) -> dict[str, str]:
    """Return a match's named groups, without those that matched nothing."""
    return {name: text for name, text in match.groupdict().items() if text}


def patterns_of(topic: str, flags: int = re.NOFLAG) -> Loaded[Patterns]:
    """Declare a topic's patterns, of the languages that are heard together."""
    return Loaded(topic, lambda files: Patterns(*files.values(), flags=flags).compiled())


def patterns_by_language(topic: str, *, on_cue: bool = False) -> Loaded[list[Patterns]]:
    """Declare a topic's patterns, with each language that is heard apart from the others.

    With `on_cue`, which suits what a home seldom says, they wait for `compile_if_cued`.
    """

    def build(files: Files) -> list[Patterns]:
        each = [Patterns(file) for file in files.values()]
        return each if on_cue else [patterns.compiled() for patterns in each]

    return Loaded(topic, build)


async def compile_if_cued(languages: list[Patterns], text: str) -> bool:
    """Return whether lower-cased text has any of these languages' cues, and if so compile them."""
    if not any(patterns.cue.search(text) for patterns in languages):
        return False
    for patterns in languages:
        await patterns.async_compile()
    return True
