"""Reading "remember that …", "correction: …" and "forget that …" with no model."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ...language.loading import derived
from ...language.text import fold, words
from .store import MemoryItem
from .wording import (
    content_words,
    is_first_person,
    is_negative,
    meaningful,
    pattern,
    patterns,
    people_in,
    subject_of,
    topic_of,
    word_list,
)

_LONGEST = 500

_REMEMBER = patterns("remember")
_FOR_EVERYONE = pattern("for_everyone")
_PERHAPS_FOR_EVERYONE = pattern("perhaps_for_everyone")
_TASK = pattern("task")
_NO_FACT = pattern("no_fact")
_ENDING = pattern("ending", form="(?:{})?[.。!！ ]*$")
_POLITE_ORDER = pattern("polite_order")
_QUESTION = pattern("question")

_PLAIN_CORRECTION = pattern("plain_correction")
_CORRECTION = pattern("plain_correction", "correction")
_NOT_THE_OLD = patterns("not_the_old")
_DENIAL = pattern("denial")
_CHANGED = pattern("changed")
_HINT_OF_CORRECTION = pattern("hint_of_correction")

_FORGET = patterns("forget")
_PERHAPS_NO_ORDER = pattern("perhaps_no_order")
_ERASES = pattern("erase")
_NO_ORDER_TO_ERASE = pattern("no_order_to_erase")
_AROUND_A_NAME = derived(lambda: content_words(" ".join(word_list("around_a_name"))))


@dataclass(frozen=True, slots=True)
class NewFact:
    """Something to remember."""

    text: str
    for_household: bool
    sure: bool
    """False if the user may want a reminder instead, or may mean it for the household."""


def read_remember(sentence: str) -> NewFact | None:
    """Return the fact that follows "remember that", in the user's own words."""
    bare = _bare(sentence)
    if not (found := _first(form.fullmatch(bare) for form in _REMEMBER())):
        return None
    text, at_end = _FOR_EVERYONE().subn("", found["text"].strip())
    if not _is_fact(text):
        return None
    doubt = _TASK().search(fold(text)) or _PERHAPS_FOR_EVERYONE().search(fold(text))
    return NewFact(text, bool(found["all"] or found["also"] or at_end), sure=not doubt)


@dataclass(frozen=True, slots=True)
class Correction:
    """A sentence that is phrased as a correction."""

    text: str
    denied: str
    """The value that it calls wrong, if it names one."""
    is_plain: bool
    """It opens with words such as "correction:", so it is a fact even if it replaces none."""


def read_correction(sentence: str) -> Correction | None:
    """Return the fact as it should be."""
    bare = _bare(sentence)
    if cue := _CORRECTION().match(bare):
        bare = bare[cue.end() :]
    if new_fact := read_remember(bare):
        bare = new_fact.text
        if inner := _CORRECTION().match(bare):
            cue, bare = inner, bare[inner.end() :]
    not_the_old = _first(form.search(bare) for form in _NOT_THE_OLD())
    text = bare[: not_the_old.start()] if not_the_old else bare
    if not (cue or not_the_old or (new_fact and _CHANGED().search(fold(text)))) or not _is_fact(
        text
    ):
        return None
    is_plain = bool(cue and _PLAIN_CORRECTION().match(cue[0]))
    return Correction(text, not_the_old["old"] if not_the_old else "", is_plain)


def corrected(
    correction: Correction, facts: Sequence[MemoryItem], speaker: str
) -> list[MemoryItem]:
    """Return the facts that a correction may mean."""
    text, denied = correction.text, content_words(correction.denied)
    if is_first_person(text):
        facts = [fact for fact in facts if fact.speaker == speaker and is_first_person(fact.text)]
    facts = [fact for fact in facts if fact.text != text]
    if denied:  # The fact must have the old value, and nothing that the sentence lacks.
        said = denied | content_words(text)
        return [
            fact
            for fact in facts
            if denied < content_words(fact.text) <= said and not is_negative(fact.text)
        ]
    subject = subject_of(text)
    return [fact for fact in facts if subject and subject_of(fact.text) == subject]


def corrects_outright(sentence: str, old: str, new: str, *, is_at_hand: bool) -> bool:
    """Return whether a sentence leaves no doubt that the old fact is wrong.

    Either it denies the very words that the new fact drops, as in "not Leeds, York", or it is
    phrased as a correction and `is_at_hand`: the turn just before told or showed the old fact.
    """
    folded, known = fold(sentence[:_LONGEST]), content_words(old)
    dropped = known - content_words(new)
    for denial in _DENIAL().finditer(folded):
        clause = re.split(r"[,.;!?。]", folded[denial.end() :])[0]
        denied = takewhile(known.__contains__, meaningful(clause))
        if dropped.intersection(denied) and not _QUESTION().search(folded):
            return True
    if not is_at_hand:
        return False
    correction = read_correction(sentence)
    return not correction.denied if correction else bool(_CORRECTION().match(_bare(sentence)))


def hints_at_correction(sentence: str) -> bool:
    """Guess whether a sentence says that something was wrong, or has changed."""
    return bool(_HINT_OF_CORRECTION().search(fold(sentence)) or read_correction(sentence))


def asks_to_erase(
    sentence: str, entry: MemoryItem, facts: Sequence[MemoryItem], *, is_at_hand: bool
) -> bool:
    """Return whether a sentence plainly orders this memory erased, and no other.

    `is_at_hand` says that it is the one memory of the turn before, which "that" would mean.
    """
    folded = fold(sentence)
    if not _ERASES().search(folded) or _NO_ORDER_TO_ERASE().search(folded):
        return False
    if not surely_erases(sentence):
        return False
    if not (named := content_words(_ERASES().sub(" ", folded)) - _AROUND_A_NAME()):
        return is_at_hand

    def fit(text: str) -> tuple[int, bool, bool]:
        found = content_words(text) - _AROUND_A_NAME()
        return len(named & found), is_negative(text) == is_negative(sentence), found == named

    own = fit(entry.text)
    if 2 * own[0] <= len(named) or people_in(entry.text) - people_in(sentence):
        return False
    if not (topic_of(entry.text) - _AROUND_A_NAME()) <= named and not is_first_person(entry.text):
        return False
    rivals = (fact for fact in facts if fact.digest != entry.digest and fact.text != entry.text)
    return all(fit(rival.text) < own for rival in rivals)


def read_forget(sentence: str) -> str | None:
    """Return the words that name what is to be forgotten."""
    bare = _bare(sentence)
    found = _first(form.fullmatch(bare) for form in _FORGET())
    return found["text"] if found and content_words(found["text"]) else None


def surely_erases(sentence: str) -> bool:
    """Return False for what may mean "I forgot the …" or "never mind the …"."""
    return not _PERHAPS_NO_ORDER().search(sentence)


def fitting(named: str, facts: list[MemoryItem], speaker: str) -> list[MemoryItem]:
    """Return the facts that have all of these words, and say the same of the same person."""
    wanted, is_mine = content_words(named), is_first_person(named)
    found = [
        fact
        for fact in facts
        if wanted <= content_words(fact.text)
        and is_negative(fact.text) == is_negative(named)
        and (not is_mine or (is_first_person(fact.text) and fact.speaker == speaker))
    ]
    if same := [fact for fact in found if content_words(fact.text) == wanted]:
        # "Bob owes Ann" is not "Ann owes Bob".
        found = [fact for fact in same if _in_order(fact.text, wanted) == _in_order(named, wanted)]
    # One word of a long fact is too little to erase it by.
    is_slight = len(found) == 1 and 3 * len(wanted) <= len(content_words(found[0].text))
    return [] if is_slight else found


def _first(matches: Iterable[re.Match[str] | None]) -> re.Match[str] | None:
    return next(filter(None, matches), None)


def _is_fact(text: str) -> bool:
    return len(words(text)) > 1 and bool(content_words(text)) and not _NO_FACT().search(fold(text))


def _in_order(text: str, wanted: Collection[str]) -> list[str]:
    return [word for word in words(text) if word in wanted]


def _bare(sentence: str) -> str:
    """Return the sentence without its ending, or nothing if it is a question."""
    if len(sentence) > _LONGEST:
        return ""
    sentence = " ".join(sentence.split())
    if _POLITE_ORDER().match(sentence):
        sentence = sentence.removesuffix("?")
    bare = _ENDING().sub("", sentence, count=1)
    return "" if _QUESTION().search(fold(bare)) else bare
