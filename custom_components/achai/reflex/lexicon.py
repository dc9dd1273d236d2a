"""Every language's words, in one table. Scripts do not collide, so a sentence may mix them.

A phrase in `words/` has one or more meanings, and a meaning is a set of tags:

- `fill` may stand anywhere, `lead` at the start of a clause and `tail` at its end.
  A lead marked `called` is somebody's name, and one marked `self` may be the speaker's own plan.
- `request` shows that something is wanted, which a `done` word ("turned", "了") needs.
  `may` makes a request of a question, which `query` ("吗") needs. `ask` is a question mark.
- `do` is a verb that says nothing itself. An `act` marked `particle`, and a `way` marked
  `adjective`, are no commands alone. `powers` marks a word for electricity: "关掉", but not
  "close". `again` points back to the last turn.
- `way` is up or down. With `height` it is plain what it means for a temperature.
- `setting`, `unit`, `level`, `amount`, `colour` and `mode` say what is set, and to what.
- `all`, `here`, `house`, `it` and `them` are targets, with `the`, `in` and `of` between them.
  A `pair` is exactly two, and a sentence that starts with a `subject` word is about something.
- `is`, `what`, `whether`, `which`, `count`, `any`, `state`, `sky` and `aside` make questions.
  A word marked `last` ends one, and is a negation anywhere else.

A value of `*` is the phrase itself.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from ..agent.encoding import Json
from ..home.catalog import Words
from .tokens import COMMA, keys_of

type Tags = dict[str, str]

# Read on import, which HA does off the event loop.
LANGUAGES: dict[str, Json] = {
    path.stem: tomllib.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("words").glob("*.toml"))
}


def phrases_in(text: str) -> Iterator[Words]:
    """Read phrases with commas between them."""
    return filter(None, map(keys_of, text.split(",")))


def _meanings() -> dict[Words, list[Tags]]:
    table: dict[Words, list[Tags]] = {(COMMA,): [{"and": "", "comma": ""}, {"fill": ""}]}
    for language in LANGUAGES.values():
        for meaning, text in language["words"].items():
            for key in phrases_in(text):
                tags = (tag.replace("*", "_".join(key)).partition("=") for tag in meaning.split())
                table.setdefault(key, []).append({name: value for name, _, value in tags})
    return table


def _listed(name: str) -> frozenset[Words]:
    return frozenset(key for words in LANGUAGES.values() for key in phrases_in(words.get(name, "")))


MEANINGS = _meanings()
NEVER, THINGS, NOT_IN_ITEMS = _listed("never"), _listed("things"), _listed("not_in_items")


def covered(keys: Words, phrases: frozenset[Words]) -> set[int]:
    """Return the positions at which a sentence has any of some short phrases."""
    return {
        position
        for start in range(len(keys))
        for end in range(start + 1, min(start + 3, len(keys)) + 1)
        if keys[start:end] in phrases
        for position in range(start, end)
    }


def forbidden(keys: Words) -> set[int]:
    """Return the positions of the negations, conditions and times in a sentence."""
    return covered(keys, NEVER)
