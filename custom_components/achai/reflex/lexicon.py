"""The tokenizer, and the tags of the words of the languages that are heard.

Under `[words]` in `language/<code>/parser.toml`, a key is a set of tags and its value lists the
phrases that have them. A phrase under several keys has several meanings. A tag may have a value,
as in `act=on`, and the value `*` is the phrase itself.

Words that change nothing
- `filler` may stand anywhere, `prefix` at the start of a clause and `suffix` at its end.
- A prefix may be a `wake_word`. One marked `self` ("I need to") may be the speaker's own plan.

Mood
- `request` ("please") shows that something is wanted. A `past` word ("turned", "了") needs one.
- `question` is a question mark or the like. A `question_particle` ("吗") rules a command out,
  unless a `modal` ("can you") makes the question a request.
- A sentence that starts with a `subject` word ("the") is a statement, unless it is a request or
  a `complaint` ("too loud").

Actions and values
- `act` is what to do. A `verb` ("set", "turn") says nothing by itself.
- `direction` is up or down. If it is `vertical` ("higher"), it is clear for a temperature too.
- An act marked `particle` ("out"), and a direction marked `adjective`, are no commands alone.
- `electric` marks a word for switching power: "关掉", but not "close".
- A direction marked `quantity` ("more") yields to another: "dim it a bit more".
- `again` and `also` refer to the last turn. `floor` is what a vacuum cleans.
- `setting`, `unit`, `level`, `amount`, `colour` and `mode` say what is set, and to what, with
  `measure` ("level"), `to`, `at` and `by` before a number. A unit marked `before` precedes its
  number, and an amount marked `after` follows its verb.

Targets
- `all`, `here`, `house`, `it` and `them` are targets, with `the`, `in` and `of` between them.
- `other` is the last devices' neighbour, and `everything` all that can safely be switched off.
- An `all` that `resumes` ("都") sums up things that were already named.
- A `pair` is exactly two, `some` is indefinite, and `wholly` may also mean "all the way".
- `and` joins, and an exception runs from `except` to `except_end`.
- `one` and `ordinal` answer "Which fan?".

Questions
- `is`, `what`, `whether`, `which`, `count`, `any` and `or` ask. An `aside` ("still") is skipped.
- `state`, `items`, `weather`, `wet`, `today`, `indoors` and `outside` say what about.
- `people` asks about persons, and `everyone` about all of them. A `target` is what was set.
- After "is `there`", "a" means "any".
- A word marked `last` ends a question, and is a negation anywhere else.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..home.catalog import Words
from ..language.loading import Files, Loaded, Scope, derived, entries
from ..language.text import WORD, fold, singular

COMMA = ","

_APOSTROPHE_S = re.compile(r"(?<=[a-z])['’]s\b", re.IGNORECASE)
_CLIPPED = "\ue000"  # Stands in for the apostrophe, which folding drops.
# The marks of "22,5", "-5" and ".5" are kept as tokens that no word list has.
_TOKEN = re.compile(
    r"(?P<colour>#[0-9a-f]{6}(?![0-9a-z]))|"
    rf"(?P<word>{WORD.pattern})|(?P<sign>(?<=\d),(?=\d)|(?<![a-z\d])[-.](?=\d))|(?P<mark>\S)"
)
# The dots of "A.C." are no pauses.
_INITIALS = re.compile(r"(?<![a-z.])[a-z](?:\.[a-z])+(?![a-z])\.?")
_PAUSES = frozenset(",.!;。")
_SILENT = frozenset('"“”‘()「」-–—_/~')


class Token(NamedTuple):
    """A folded, singular word, a Chinese character, or a mark."""

    key: str
    plural: bool = False
    clipped: bool = False
    """It ends in 's, which is "is" unless a noun follows."""


def tokenize(text: str) -> tuple[Token, ...]:
    """Split a sentence. Every pause is a comma, and none is kept at either end."""
    tokens: list[Token] = []
    text = fold(_APOSTROPHE_S.sub(f"s{_CLIPPED}", text))
    for match in _TOKEN.finditer(_INITIALS.sub(lambda found: found[0].replace(".", " "), text)):
        if word := match["word"]:
            tokens.append(Token(singular(word), singular(word) != word))
        elif match[0] == _CLIPPED and tokens:
            tokens[-1] = tokens[-1]._replace(clipped=True)
        elif match["sign"]:
            tokens.append(Token("±"))
        elif match[0] in _PAUSES:
            if tokens and tokens[-1].key != COMMA:
                tokens.append(Token(COMMA))
        elif match[0] not in _SILENT:
            tokens.append(Token(match[0]))
    return tuple(tokens[:-1] if tokens and tokens[-1].key == COMMA else tokens)


def keys_of(text: str) -> tuple[str, ...]:
    """Return the keys of a text's tokens."""
    return tuple(token.key for token in tokenize(text))


type Tags = dict[str, str]

PARSER_FILES: Loaded[Files] = Loaded("parser", dict)


def phrases_in(text: str) -> Iterator[Words]:
    """Read phrases with commas between them."""
    return filter(None, map(keys_of, text.split(",")))


def _lexicon() -> dict[Words, list[Tags]]:
    found: dict[Words, list[Tags]] = {(COMMA,): [{"and": "", "comma": ""}, {"filler": ""}]}
    for words in entries(PARSER_FILES(), "words"):
        for meaning, text in words.items():
            for key in phrases_in(text):
                tags = (tag.replace("*", "_".join(key)).partition("=") for tag in meaning.split())
                found.setdefault(key, []).append({name: value for name, _, value in tags})
    return found


def word_list(name: str) -> Loaded[frozenset[Words]]:
    """Declare the phrases under a key of `parser.toml`."""
    return derived(lambda: frozenset(phrases_in(",".join(entries(PARSER_FILES(), name)))))


def _synonyms() -> dict[Words, tuple[Words, ...]]:
    return {
        key: tuple(other for other in phrases_in(line) if other != key)
        for lines in entries(PARSER_FILES(), "synonyms")
        for line in lines.splitlines()
        for key in phrases_in(line)
    }


def _words_for_outside(files: Files) -> list[Words]:
    lists = (item for words in entries(files, "words") for item in words.items())
    return [key for tags, text in lists if "outside" in tags.split() for key in phrases_in(text)]


LEXICON, SYNONYMS = derived(_lexicon), derived(_synonyms)
OUTSIDE_IN_NAMES = Loaded("parser", _words_for_outside, Scope.NAMES)
_BLOCKERS = word_list("blockers")


def covered(keys: Words, phrases: frozenset[Words]) -> set[int]:
    """Return the positions at which a sentence has any of some short phrases."""
    return {
        position
        for start in range(len(keys))
        for end in range(start + 1, min(start + 3, len(keys)) + 1)
        if keys[start:end] in phrases
        for position in range(start, end)
    }


def blocked(keys: Words) -> set[int]:
    """Return the positions of the negations, conditions and times in a sentence."""
    return covered(keys, _BLOCKERS())
