"""The tokenizer, and the tags of the words of the languages that are heard.

Under `[words]` in `language/<code>/parser.toml`, a key is a set of tags and its value lists the
phrases that have them. A phrase under several keys has several meanings. A tag may have a value,
as in `act=on`, and the value `*` is the phrase itself.

Words that change nothing
- `filler` may stand anywhere, `prefix` at the start of a clause and `suffix` at its end.
- A prefix may be a `wake_word`. One marked `self` ("I need to") may be the speaker's own plan.
- A `closing` filler ("吧") never comes before a noun. A word marked `apart` ("morning") needs a
  pause after it, and one that `needs` some acts or directions ("a sec") goes with no other.

Mood
- `request` ("please") shows that something is wanted. A `past` word ("turned", "了") needs one.
- `question` is a question mark or the like. A `question_particle` ("吗") rules a command out,
  unless a `modal` ("can you") makes the question a request.
- After `ensure` ("make sure"), a state is what is wanted.
- A sentence that starts with a `subject` word ("the") is a statement, unless it is a request or
  a `complaint` ("too loud").

Actions and values
- `act` is what to do. A `verb` ("set", "turn") says nothing by itself.
- `direction` is up or down. If it is `vertical` ("higher"), it is clear for a temperature too.
- An act marked `particle` ("out"), and a direction marked `adjective`, are no commands alone.
- An act marked `lights` means a room's lights if only the room is named: "allume la cuisine".
- A verb marked `starts` turns on a light, TV, fan or air conditioner by itself: "mets la télé".
- An act that `fits` a kind is for no other: "ausfahren" opens an awning, but not a blind.
- A `transitive` act ("关上") is about the last device even when it is said alone.
- `electric` marks a word for switching power: "关掉", but not "close".
- A direction marked `quantity` ("more") yields to another: "dim it a bit more".
- `again` and `also` refer to the last turn. `floor` is what a vacuum cleans.
- `setting`, `unit`, `level`, `amount`, `colour` and `mode` say what is set, and to what, with
  `measure` ("level"), `to`, `at` and `by` before a number. A unit marked `before` precedes its
  number, and an amount marked `after` follows its verb.
- A preposition marked `hour` also gives a time, so the bare number of "um 7" may be no value.

Word order, in a language with a `[grammar]`
- A `final` word ("aus") may follow its target with no verb before it. Before an article, a noun or
  a value it is a preposition, and no action. An `infinitive` may stand on either side.
- An `idiom` ("zieh … aus") is a verb and a particle that together are no command.

Targets
- `all`, `here`, `house`, `it` and `them` are targets, with `the`, `in` and `of` between them.
- `other` is the last devices' neighbour, and `everything` all that can safely be switched off.
- An `all` that `resumes` ("都") sums up things that were already named.
- A `pair` is exactly two, `some` is indefinite, and `wholly` may also mean "all the way".
- `and` joins, and an exception runs from `except` to `except_end`.
- An `owner` ("her") is the person whose room was just spoken of.
- `one` and `ordinal` answer "Which fan?".

Questions
- `is`, `what`, `whether`, `which`, `count`, `any` and `or` ask. An `aside` ("still") is skipped.
  One marked `having` ("does … have") needs a setting, as "does it open?" asks for no state.
- `state`, `items`, `weather`, `wet`, `today`, `indoors` and `outside` say what about.
- `people` asks about persons, and `everyone` about all of them. A `target` is what was set.
- After "is `there`", "a" means "any".
- A word marked `last` ends a question, and is a negation anywhere else.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ..home.catalog import Words
from ..home.kinds import KIND_NAMED
from ..language.grammar import GRAMMAR, Grammar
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
_SILENT = frozenset('"“”„«»‘()「」-‐–—_/~¡')
_GAP = "…"
_MOST_CLITICS = 2


class Token(NamedTuple):
    """A folded word, a Chinese character, or a mark. An English word is in the singular."""

    key: str
    plural: bool = False
    clipped: bool = False
    """It ends in 's, which is "is" unless a noun follows."""


def tokenize(text: str) -> tuple[Token, ...]:
    """Split a sentence. Every pause is a comma, and none is kept at either end."""
    grammar = GRAMMAR()
    tokens = _tokens(text, grammar)
    if grammar and grammar.clitics:
        return tuple(Token(word) for token in tokens for word in _without_clitics(token.key))
    return tokens


def _tokens(text: str, grammar: Grammar | None) -> tuple[Token, ...]:
    tokens: list[Token] = []
    if "¿" in text:
        text = text.replace("¿", " ") + "?" * ("?" not in text)
    text = grammar.fold(text) if grammar else fold(_APOSTROPHE_S.sub(f"s{_CLIPPED}", text))
    for match in _TOKEN.finditer(_INITIALS.sub(lambda found: found[0].replace(".", " "), text)):
        if word := match["word"]:
            key = word if grammar else singular(word)
            tokens.append(Token(key, key != word))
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
    """Read phrases with commas between them, each in every way that it may be typed."""
    if (grammar := GRAMMAR()) is None:
        return filter(None, map(keys_of, text.split(",")))
    return (
        tuple(part for word in key for part in _without_clitics(word)) if grammar.clitics else key
        for key in _typed(text, grammar)
    )


def _typed(text: str, grammar: Grammar) -> Iterator[Words]:
    """Spell out each `a|b`, and add the forms without accents. "Si" (if) is never "sí" (yes)."""
    for phrase in text.split(","):
        for words in product(*(word.split("|") for word in phrase.split())) if phrase else ():
            forms = [
                [form for form in grammar.forms(key) if form == key or form not in _NEVER_MEANT()]
                for key, *_ in _tokens(" ".join(words), grammar)
            ]
            yield from product(*forms) if forms else ()


def _listed() -> Iterator[tuple[str, str]]:
    """Yield each phrase under `[words]`, as it is written, after its tags."""
    for words in entries(PARSER_FILES(), "words"):
        for meaning, text in words.items():
            yield from ((meaning, phrase) for phrase in text.split(","))


def _tags(meaning: str, key: Words) -> Tags:
    tags = (tag.replace("*", "_".join(key)).partition("=") for tag in meaning.split())
    return {name: value for name, _, value in tags}


def _lexicon() -> dict[Words, list[Tags]]:
    found: dict[Words, list[Tags]] = {(COMMA,): [{"and": "", "comma": ""}, {"filler": ""}]}
    for meaning, phrase in _listed():
        for key in () if _GAP in phrase else phrases_in(phrase):
            if (tags := _tags(meaning, key)) not in found.setdefault(key, []):
                found[key].append(tags)
    return found


def _separable_verbs() -> dict[str, dict[str, list[Tags]]]:
    found: dict[str, dict[str, list[Tags]]] = {}
    for meaning, phrase in _listed():
        for key in phrases_in(phrase.replace(_GAP, " ")) if _GAP in phrase else ():
            found.setdefault(key[0], {}).setdefault(key[-1], []).append(_tags(meaning, key))
    return found


class _Clitics:
    """The verbs that a pronoun may be joined to, and the words that only look like that."""

    def __init__(self) -> None:
        self.hosts: set[str] = set()
        self.whole = {word for key in KIND_NAMED() for word in key}
        if (grammar := GRAMMAR()) is None or not grammar.clitics:
            return
        for meaning, phrase in _listed():
            is_verb = not _tags(meaning, ()).keys().isdisjoint(("verb", "act", "direction"))
            for key in _typed(phrase, grammar):
                if len(key) == 1:
                    self.whole.add(key[0])
                if is_verb or (len(key) == 1 and "request" in meaning):
                    self.hosts.add(key[0])


def _without_clitics(word: str) -> Words:
    """Split "apágamela" into "apaga me la". The accent is only there for the longer word."""
    grammar, known = GRAMMAR(), _CLITICS()
    assert grammar
    splits: list[Words] = [(grammar.bare(word),)]
    for _ in range(0 if word in known.whole else _MOST_CLITICS):
        splits = [
            (stem.removesuffix(clitic), clitic, *rest)
            for stem, *rest in splits
            for clitic in grammar.clitics
            if stem.endswith(clitic)
        ]
        for split in splits:
            if split[0] in known.hosts and len(split[0]) > 2:
                return split
    return (word,)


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


_NEVER_MEANT = derived(
    lambda: {
        fold(word).strip() for word in ",".join(entries(PARSER_FILES(), "blockers")).split(",")
    }
)
_CLITICS = derived(_Clitics)
SEPARABLE_VERBS = derived(_separable_verbs)
"""What a verb means together with each particle."""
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
