"""Find the phrases that a whole sentence fits."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from ...home.catalog import Catalog
from ...language import TranslatedError
from ...problems import Problem
from .phrases import Phrase, Wording
from .sentence import LONGEST_SENTENCE, Sentence, read_sentence, without_end
from .skill import Skill
from .slots import Filling, NamedSlot


class Fit(NamedTuple):
    """One reading of a sentence."""

    skill: Skill
    phrase: Phrase
    fillings: dict[str, Filling]

    @property
    def out_of_range(self) -> NamedSlot | None:
        """Return a slot whose number is too low or too high."""
        slots = self.phrase.slots
        return next((slots[n] for n, f in self.fillings.items() if not slots[n].allows(f)), None)


class _Entry(NamedTuple):
    skill: Skill
    phrase: Phrase
    wording: Wording
    words: frozenset[str]
    looseness: int
    """0 with no slots, 1 with typed ones, and 2 with free text."""


class Matcher:
    """Files each wording under its rarest word, so that most sentences are compared with none."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        entries = [_entry(s, p, w) for s in skills for p in s.phrases for w in p.wordings]
        counts = Counter(word for entry in entries for word in entry.words)
        self._by_word: dict[str, list[_Entry]] = {}
        self.clashes: list[Problem] = []
        owners: dict[object, Skill] = {}
        for entry in entries:
            self._by_word.setdefault(min(entry.words, key=counts.__getitem__), []).append(entry)
            if (other := owners.setdefault(entry.wording.shape, entry.skill)) is not entry.skill:
                cause = TranslatedError(
                    "skills", "same_phrase", other=other.name, sentence=entry.wording.text
                )
                self.clashes.append(Problem(entry.skill.name, cause))

    def fits(self, text: str, names: Container[str], catalog: Callable[[], Catalog]) -> list[Fit]:
        """Return the different readings by the most exact wordings of those skills."""
        if len(text) > LONGEST_SENTENCE or not self._by_word:
            return []
        sentence = read_sentence(without_end(text))
        said = frozenset(sentence.keys)
        found: dict[int, list[Fit]] = {}
        for entry in (entry for word in said for entry in self._by_word.get(word, ())):
            if entry.words <= said and entry.skill.name in names:
                slots = entry.phrase.slots.values()
                defaults = {slot.name: slot.default for slot in slots if slot.default}
                for fillings in _divide(entry.wording.parts, sentence, 0, catalog()):
                    fit = Fit(entry.skill, entry.phrase, defaults | fillings)
                    if fit not in (alike := found.setdefault(entry.looseness, [])):
                        alike.append(fit)
                    if len(alike) > 1 and sum(not fit.out_of_range for fit in alike) > 1:
                        break
        best = found[min(found)] if found else []
        return [fit for fit in best if not fit.out_of_range] or best[:1]


def _entry(skill: Skill, phrase: Phrase, wording: Wording) -> _Entry:
    words = frozenset(part for part in wording.parts if isinstance(part, str))
    types = {part.slot.type for part in wording.parts if not isinstance(part, str)}
    return _Entry(skill, phrase, wording, words, bool(types) + ("text" in types))


def _divide(
    parts: tuple[str | NamedSlot, ...], sentence: Sentence, at: int, catalog: Catalog
) -> Iterator[dict[str, Filling]]:
    """Yield each way in which the parts take up all the rest of the sentence."""
    keys = sentence.keys
    for index, part in enumerate(parts):
        if isinstance(part, str):
            if at == len(keys) or keys[at] != part:
                return
            at += 1
            continue
        rest = parts[index + 1 :]
        last = int(min(len(keys) - len(rest), at + part.slot.most_pieces))
        for end in range(at + 1 if rest else max(at + 1, len(keys)), last + 1):
            if rest and isinstance(rest[0], str) and keys[end] != rest[0]:
                continue
            if filling := part.fill(sentence, at, end, catalog):
                for others in _divide(rest, sentence, end, catalog):
                    yield {part.name: filling} | others
        return
    if at == len(keys):
        yield {}
