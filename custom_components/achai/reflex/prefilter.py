"""Rules out, in a fraction of hassil's time, a sentence that none of HA's templates can match.

It compares letters and digits only, and lets any stretch of text pass for a number or a wildcard.
So it passes some sentences that hassil then refuses, and stops none that hassil would take.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from hassil.expression import (
    Alternative,
    Expression,
    Group,
    ListReference,
    Permutation,
    RuleReference,
    Sentence,
    TextChunk,
)
from hassil.intents import IntentData, Intents, TextSlotList
from hassil.util import normalize_for_matching, remove_skip_words

from ..ha_compat.assist import fold_case
from ..home.catalog import letters

type _Clause = frozenset[str]
"""Fragments, one of which a sentence must have."""

_DEEPEST_RULE = 24
_letters = lru_cache(maxsize=8192)(letters)


class Prefilter:
    """For one language. Making one parses every template, so do it off the event loop."""

    def __init__(self, intents: Intents) -> None:
        self.intents = intents
        self._templates: dict[frozenset[_Clause], list[tuple[IntentData, Sentence]]] = {}
        for data in (data for intent in intents.intents.values() for data in intent.data):
            rules = intents.expansion_rules | data.expansion_rules
            for sentence in data.sentences:
                clauses = sentence.get_required_clauses(rules)
                needs = frozenset(frozenset(map(letters, clause)) for clause in clauses)
                self._templates.setdefault(needs, []).append((data, sentence))
        self._clauses = set[_Clause]().union(*self._templates)
        self._fragments = set[str]().union(*self._clauses)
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

    def passes(self, spelling: str, names: Mapping[str, Collection[str]]) -> bool:
        """Return whether a template might match. `names` has the letters of each list's values."""
        walk = _Walk(self.intents, spelling, names)
        return any(walk.fits(*template) for template in self._likely(spelling))

    def _likely(self, spelling: str) -> Iterator[tuple[IntentData, Sentence]]:
        present = {fragment for fragment in self._fragments if fragment in spelling}
        met = {clause for clause in self._clauses if not clause.isdisjoint(present)}
        for needs, templates in self._templates.items():
            if needs <= met:
                yield from templates


class _Walk:
    """Matches a template against a text. A set of positions in the text is a bit mask."""

    def __init__(self, intents: Intents, text: str, names: Mapping[str, Collection[str]]) -> None:
        self._intents, self._text, self._names = intents, text, names
        self._everywhere = (2 << len(text)) - 1
        self._starts: dict[str, int] = {"": self._everywhere}
        self._after_rule: dict[tuple[str, int], int] = {}

    def fits(self, data: IntentData, template: Sentence) -> bool:
        return bool(self._after(template.expression, 1, data, 0) >> len(self._text))

    def _after(self, part: Expression, at: int, data: IntentData, depth: int) -> int:
        """Return where `part` can end, if it starts at one of the positions `at`."""
        if isinstance(part, TextChunk):
            return self._after_text(_letters(part.text), at)
        if isinstance(part, Alternative):
            return self._after_any(part.items, at, data, depth)
        if isinstance(part, Group):
            for item in part.items:
                choice = part.items if isinstance(part, Permutation) else (item,)
                if not (at := self._after_any(choice, at, data, depth)):
                    break
            return at
        if isinstance(part, RuleReference) and depth < _DEEPEST_RULE:
            return self._after_named_rule(part.rule_name, at, data, depth + 1)
        if isinstance(part, ListReference) and depth < _DEEPEST_RULE:
            return self._after_list(part.list_name, at, data, depth + 1)
        return self._onwards(at)

    def _after_any(
        self, parts: Collection[Expression], at: int, data: IntentData, depth: int
    ) -> int:
        ends = 0
        for part in parts:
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
            return self._after_any([value.text_in for value in values.values], at, data, depth)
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
