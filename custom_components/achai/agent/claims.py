"""Keep a model from saying that it did something when nothing ran, or only a part did.

Whether something should have run is known from the turn: the sentence was a command, or calls
failed. The words in each language's `claims.toml` then only tell an honest reply from a claim:

- `claims` ("done") say so by themselves. So does one of the `doers` ("I have") with one of the
  `deeds` ("turned") right after it, or with one of the `late_deeds` later in the sentence.
- `promises` ("I will remind you") count as such a deed: only a call can make them true.
- `entries` ("added") are deeds only from a small model. A large one says them of its own text too.
- `assents` ("OK") say so only if the reply neither asks nor has one of the `refusals`.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from ..language import FALLBACK
from ..language.loading import Loaded, Scope
from ..language.text import has_han, words
from .messages import AssistantMessage, Call, ToolMessage
from .receipts import ReceiptStatus
from .repeats import DONE_IN_TURN
from .turn import Turn

type Words = tuple[str, ...]

_SENTENCE = re.compile(r".+?(?:[.!?](?=\s|$)|[。！？\n]|$)", re.DOTALL)
_CLAUSE_END = re.compile(r"[,.!;:，。！；：\n—]")
_QUESTION_MARKS = ("?", "？")
_RAN = (ReceiptStatus.SUCCEEDED, ReceiptStatus.UNKNOWN)
_LONGEST_OPENING = 200


@dataclass(frozen=True, slots=True)
class _Wording:
    claims: frozenset[Words]
    deeds: frozenset[Words]
    deeds_told: frozenset[Words]
    late_doers: frozenset[Words]
    late_deeds: frozenset[Words]
    assents: frozenset[Words]
    refusals: frozenset[Words]
    writing: frozenset[Words]


def _read(table: dict[str, str], *, small: bool) -> _Wording:
    def phrases(key: str) -> frozenset[Words]:
        return frozenset(filter(None, map(words, table.get(key, "").split(","))))

    doers, deeds, late = map(phrases, ("doers", "deeds", "late_deeds"))
    if small:
        entries = phrases("entries")
        deeds, late = (deeds, late | entries) if late else (deeds | entries, late)
    told = phrases("promises").union(doer + deed for doer in doers for deed in deeds)
    others = map(phrases, ("assents", "refusals", "writing"))
    return _Wording(phrases("claims"), deeds, told, doers if late else frozenset(), late, *others)


def _read_all(files: dict[str, dict[str, str]]) -> dict[tuple[str, bool], _Wording]:
    return {(code, s): _read(file, small=s) for code, file in files.items() for s in (False, True)}


_WORDINGS = Loaded("claims", _read_all, Scope.STORED)


def _wording(language: str, text: str, *, small: bool = False) -> _Wording | None:
    """Return the words for a text, which is Chinese or not whatever the request's language."""
    code = language.lower()[:2]
    return _WORDINGS().get(("zh" if has_han(text) else FALLBACK if code == "zh" else code, small))


def asks_for_text(turn: Turn) -> bool:
    """Return whether the user asks for a story, a translation or the like."""
    text = turn.request.text
    wording = _wording(turn.request.language, text)
    return bool(wording and _has(words(text[:1000]), wording.writing))


def is_deed(language: str, said: Words) -> bool:
    """Return whether a word tells of something done, as "opened" does."""
    wording = _wording(language, "")
    return bool(wording and said in wording.deeds)


def has_acted(turn: Turn) -> bool:
    """Return whether a call with an effect has succeeded in this turn, or may have."""
    return any(receipt.status in _RAN for receipt in turn.calls.receipts.values())


def _has_just_failed(turn: Turn) -> bool:
    """Return whether a call of the last round failed, and was not just held or done before."""
    last = takewhile(lambda m: not isinstance(m, AssistantMessage), reversed(turn.messages))
    errors = (m.data.get("error") for m in last if isinstance(m, ToolMessage) and m.error)
    failed = sum(error != DONE_IN_TURN for error in errors)
    return failed > sum(held_in == turn.calls.round for _, held_in in turn.calls.held)


class Claims:
    """Watches one reply of a model, and holds back its text while that may be a false claim."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._text, self._passed = turn, "", 0
        calls, request = turn.calls, turn.request
        ran = calls.replaced or has_acted(turn)
        # A question may be about what an earlier turn did, and a program's prompt about anything.
        asks = request.text.rstrip().endswith(_QUESTION_MARKS) and not turn.gist.is_request
        may_tell = turn.gist.is_question or asks
        self._failed = bool(calls.unplanned or calls.receipts)
        self._is_due = not ran and not request.structure and (turn.gist.is_command or self._failed)
        self._is_partial = not request.structure and has_acted(turn) and _has_just_failed(turn)
        self._waits = self._is_due or self._is_partial
        self._is_watched = self._waits or not (
            ran or may_tell or request.needs_model or asks_for_text(turn)
        )

    def feed(self, chunk: str) -> str:
        """Return the text that may be spoken now.

        If an action is due or has failed, the whole reply waits. If one may be due, its first
        sentence does. Any other waits only while its first words could still become a claim.
        """
        self._text += chunk
        if self._is_watched and not self._waits and self._opens_with_claim(whole=False) is False:
            self._is_watched = False
        return "" if self._is_watched else self.rest()

    def rest(self) -> str:
        """Return what has not been passed on."""
        rest, self._passed = self._text[self._passed :], len(self._text)
        return rest

    def is_false(self, text: str, calls: tuple[Call, ...]) -> bool:
        """Judge the whole reply. Before calls, "OK, turning it off" is no claim."""
        if not self._is_watched or not (wording := self._wording(text)):
            return False
        self._text, gist = self._text or text, self._turn.gist
        if self._is_partial:
            said = _without(words(text), wording.assents, wording.refusals)
            is_claim = _claims(said, wording) or gist.tells_of_outcome(text)
            return is_claim and not calls and not _has(said, wording.refusals)
        if not self._is_due or (gist.is_met() and not self._failed):
            return bool(self._opens_with_claim(whole=True))
        is_honest = bool(calls)
        for sentence in map(str.strip, _SENTENCE.findall(text)):
            said = _without(words(sentence), wording.assents, wording.refusals)
            if _has(said, wording.refusals):
                return False  # What follows explains it: "I can't. It has been turned off."
            asks = sentence.endswith(_QUESTION_MARKS)
            is_honest |= asks
            # "Done, anything else?" claims too.
            told = "".join(_CLAUSE_END.split(sentence)[:-1]) if asks else sentence
            if _claims(words(told), wording) or (not calls and gist.tells_of_outcome(told)):
                return True
        assents = _has(words(text), wording.assents)
        return not is_honest and (assents or gist.is_about_command(text))

    def _wording(self, text: str) -> _Wording | None:
        return _wording(self._turn.request.language, text, small=self._turn.on_small_model)

    def _opens_with_claim(self, *, whole: bool) -> bool | None:
        """Return whether the reply begins with a claim, or None if it is too early to tell."""
        text = self._text[:_LONGEST_OPENING]
        if not (wording := self._wording(text)):
            return False
        whole |= len(text) == _LONGEST_OPENING
        if self._turn.gist.may_be_command:  # Speech waits for the end of a sentence anyway.
            sentences = (s for s in _SENTENCE.finditer(text) if words(s[0]) not in wording.assents)
            first = next(sentences, None)
            if not whole and (first is None or first.end() == len(text)):
                return None
            said = words(first[0] if first else "")
            if _has(said, wording.deeds_told) and not _has(said, wording.refusals):
                return True
        clauses = _CLAUSE_END.split(text)
        for at, said in enumerate(map(words, clauses), 1):
            if said in wording.claims and (whole or at < len(clauses)):
                return True
            if _starts(said, wording.deeds_told):
                return True
            is_late = _starts(said, wording.late_doers)
            if is_late and _has(said, wording.late_deeds) and not _has(said, wording.refusals):
                return True
            if at == len(clauses) and not whole:
                start = " ".join(said)
                known = (
                    *wording.claims,
                    *wording.deeds_told,
                    *wording.assents,
                    *wording.late_doers,
                )
                may_grow = is_late or any(" ".join(k).startswith(start) for k in known)
                return None if may_grow else False
            if said and said not in wording.assents:
                break
        return False


def _claims(said: Words, wording: _Wording) -> bool:
    late = _has(said, wording.late_deeds)
    return late or _has(said, wording.claims) or _has(said, wording.deeds_told)


def _starts(said: Words, phrases: frozenset[Words]) -> bool:
    return any(said[:end] in phrases for end in range(1, min(len(said), 8) + 1))


def _has(said: Words, phrases: frozenset[Words]) -> bool:
    return any(_starts(said[at : at + 8], phrases) for at in range(len(said)))


def _without(said: Words, phrases: frozenset[Words], holding: frozenset[Words]) -> Words:
    """Drop the phrases that hold one of the others, as "no problem" holds "no"."""
    text = f" {' '.join(said)} "
    for phrase in phrases:
        if _has(phrase, holding):
            text = text.replace(f" {' '.join(phrase)} ", " ")
    return tuple(text.split())
