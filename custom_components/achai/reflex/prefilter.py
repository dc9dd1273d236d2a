"""Finds, in a fraction of hassil's time, the few of HA's templates that a sentence may match.

It compares letters and digits only, and lets any stretch of text pass for a number or a wildcard.
So it passes some templates that hassil then refuses, and stops none that hassil would take.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from hassil.expression import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
    Sentence,
    Sequence,
    TextChunk,
)
from hassil.intents import Intent, IntentData, Intents, TextSlotList
from hassil.util import normalize_for_matching, remove_skip_words

from ..agent.pacing import paced
from ..ha_compat.assist import fold_case
from ..home.catalog import letters

type _Clause = frozenset[str]
"""Fragments, one of which a sentence must have."""

_DEEPEST_RULE = 24
_letters = lru_cache(maxsize=8192)(letters)


class Prefilter:
    """For one language. Making one parses every template, so do it off the event loop.

    It keeps none of them parsed until a sentence needs it. Together they are up to 140,000 objects,
    enough to set off a full garbage collection, which stops all of HA.
    """

    def __init__(self, intents: Intents) -> None:
        self.intents = intents
        self._templates: list[tuple[str, IntentData, int]] = []
        self._needing: dict[int, list[int]] = {}
        """The templates, by the clauses that they need. A set of clauses is a bit mask."""
        bits: dict[_Clause, int] = {}
        for name, intent in intents.intents.items():
            for data in intent.data:
                rules = intents.expansion_rules | data.expansion_rules
                for at, sentence in enumerate(copy(data).sentences):  # A cached property.
                    needs = 0
                    for clause in sentence.get_required_clauses(rules):
                        needs |= bits.setdefault(frozenset(map(letters, clause)), 1 << len(bits))
                    self._needing.setdefault(needs, []).append(len(self._templates))
                    self._templates.append((name, data, at))
        self._met_by: dict[str, int] = {}
        for clause, bit in bits.items():
            for fragment in clause:
                self._met_by[fragment] = self._met_by.get(fragment, 0) | bit
        self._parsed = _Parsed({}, {})
        self._skipped = [fold_case(word.strip()) for word in intents.skip_words]

    def spellings(self, text: str) -> set[str]:
        """Return the letters of each form in which hassil tries a sentence."""
        text = normalize_for_matching(text).text
        forms, folded = [text], fold_case(text)
        if any(word in folded for word in self._skipped):
            skip, joined = self.intents.skip_words, self.intents.settings.ignore_whitespace
            for start, end in ((True, True), (True, False), (False, True)):
                forms.append(remove_skip_words(text, skip, joined, start, end))
        return set(map(letters, forms))

    async def narrowed(
        self, spellings: Iterable[str], names: Mapping[str, Collection[str]]
    ) -> Intents | None:
        """Return only the templates that might match. `names` has the letters of lists' values."""
        fitting: set[int] = set()
        for spelling in spellings:
            walk = _Walk(self.intents, spelling, names, self._parsed)
            async for number in paced(self._likely(spelling)):
                _, data, at = self._templates[number]
                if walk.fits(data, data.sentences[at]):
                    fitting.add(number)
        intents: dict[str, list[IntentData]] = {}
        for name, data, at in (self._templates[n] for n in sorted(fitting)):
            vars(alone := copy(data))["sentences"] = [data.sentences[at]]
            intents.setdefault(name, []).append(alone)
        kept = {name: Intent(name, blocks) for name, blocks in intents.items()}
        return replace(self.intents, intents=kept) if kept else None

    def _likely(self, spelling: str) -> Iterator[int]:
        met = 0
        for fragment, clauses in self._met_by.items():
            if fragment in spelling:
                met |= clauses
        for needs, templates in self._needing.items():
            if needs & met == needs:
                yield from templates


class _Choice:
    """Alternatives, with the plain words apart, as most are, and most are not in the sentence."""

    def __init__(self, parts: Iterable[Expression]) -> None:
        self.words: list[str] = []
        self.others: list[Expression] = []
        for part in parts:
            chunks = part.items if type(part) is Sequence else [part]
            texts = [_letters(chunk.text) for chunk in chunks if isinstance(chunk, TextChunk)]
            if len(texts) == len(chunks):
                self.words.append("".join(texts))
            else:
                self.others.append(part)


class _Parsed(NamedTuple):
    """The parts of templates in a form that is quick to walk, by their `id`."""

    choices: dict[int, _Choice]
    steps: dict[int, list[str | Expression]]


class _Walk:
    """Matches a template against a text. A set of positions in the text is a bit mask."""

    def __init__(
        self,
        intents: Intents,
        text: str,
        names: Mapping[str, Collection[str]],
        parsed: _Parsed,
    ) -> None:
        self._intents, self._text, self._names, self._parsed = intents, text, names, parsed
        self._everywhere = (2 << len(text)) - 1
        self._starts: dict[str, int] = {"": self._everywhere}
        self._after_rule: dict[tuple[str, int], int] = {}

    def fits(self, data: IntentData, template: Sentence) -> bool:
        return bool(self._after(template.expression, 1, data, 0) >> len(self._text))

    def _after(self, part: Expression, at: int, data: IntentData, depth: int) -> int:
        """Return where `part` can end, if it starts at one of the positions `at`."""
        if type(part) is Sequence:
            return self._after_each(part, at, data, depth)
        if isinstance(part, Alternative):
            return self._after_any(part, at, data, depth)
        if isinstance(part, TextChunk):
            return self._after_text(_letters(part.text), at)
        if isinstance(part, Permutation):
            for _ in part.items:
                at = at and self._after_any(part, at, data, depth)
            return at
        if isinstance(part, RuleReference) and depth < _DEEPEST_RULE:
            return self._after_named_rule(part.rule_name, at, data, depth + 1)
        if isinstance(part, ListReference) and depth < _DEEPEST_RULE:
            return self._after_list(part.list_name, at, data, depth + 1)
        return self._onwards(at)

    def _after_each(self, of: Sequence, at: int, data: IntentData, depth: int) -> int:
        if (steps := self._parsed.steps.get(id(of))) is None:
            parts = (_letters(p.text) if isinstance(p, TextChunk) else p for p in of.items)
            steps = self._parsed.steps[id(of)] = [part for part in parts if part != ""]
        for step in steps:
            if isinstance(step, str):
                at = self._after_text(step, at)
            else:
                at = self._after(step, at, data, depth)
            if not at:
                break
        return at

    def _after_any(self, of: Group | TextSlotList, at: int, data: IntentData, depth: int) -> int:
        if (choice := self._parsed.choices.get(id(of))) is None:
            parts = of.items if isinstance(of, Group) else (value.text_in for value in of.values)
            choice = self._parsed.choices[id(of)] = _Choice(parts)
        ends, text = 0, self._text
        for word in choice.words:
            if word in text:
                ends |= self._after_text(word, at)
        for part in choice.others:
            ends |= self._after(part, at, data, depth)
        return ends

    def _after_named_rule(self, name: str, at: int, data: IntentData, depth: int) -> int:
        rule = data.expansion_rules.get(name) or self._intents.expansion_rules.get(name)
        if rule is None:
            return self._onwards(at)
        if data.expansion_rules or data.slot_lists:  # The rule may mean something else here.
            return self._after(rule.expression, at, data, depth)
        if (name, at) not in self._after_rule:
            self._after_rule[name, at] = self._after(rule.expression, at, data, depth)
        return self._after_rule[name, at]

    def _after_list(self, name: str, at: int, data: IntentData, depth: int) -> int:
        if name in self._names and name not in data.slot_lists:
            ends = 0
            for spelling in self._names[name]:
                ends |= self._after_text(spelling, at)
            return ends
        values = data.slot_lists.get(name) or self._intents.slot_lists.get(name)
        if isinstance(values, TextSlotList):
            return self._after_any(values, at, data, depth)
        return self._onwards(at)

    def _after_text(self, text: str, at: int) -> int:
        if (starts := self._starts.get(text)) is None:
            starts, found = 0, -1
            while (found := self._text.find(text, found + 1)) >= 0:
                starts |= 1 << found
            self._starts[text] = starts
        return (at & starts) << len(text)

    def _onwards(self, at: int) -> int:
        """Return every position from the first of `at` on, as a wildcard may end anywhere."""
        return self._everywhere & -(at & -at)
