"""The sentences that code speaks. Each language's are data, in `language/`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..language import table
from ..language.text import fold, has_han
from .effects import Effect, Observed
from .encoding import Json

_MOST_NAMES = 3
_KANA = re.compile("[ぁ-ヿ]")
_FORM = {Observed.CHANGED: "did", Observed.ALREADY: "already", Observed.CHANGING: "doing"}


@dataclass(frozen=True, slots=True)
class Phrasebook:
    """One language."""

    language: str
    data: Json

    def say(self, key: str, section: str = "say", /, **values: object) -> str:
        """Return one sentence."""
        return _capitalised(self.data[section][key].format(**values))

    def word(self, section: str, key: str) -> str:
        """Translate a word of HA's, such as a state. One that we lack is said as it is."""
        return str(self.data[section].get(key, key.replace("_", " ")))

    def join(self, items: Sequence[str], last: str = "and") -> str:
        """Return "a, b and c"."""
        joints: dict[str, str] = self.data["joints"]
        return joints[last].join(filter(None, (joints["comma"].join(items[:-1]), *items[-1:])))

    def sentences(self, sentences: Iterable[str]) -> str:
        """Put sentences one after another, each once."""
        return str(self.data["joints"]["sentence"].join(dict.fromkeys(filter(None, sentences))))

    def count(self, entity_ids: Iterable[str]) -> str:
        """Return "4 lights"."""
        domains, counts = [id_.partition(".")[0] for id_ in entity_ids], self.data["counts"]
        form = counts.get(domains[0] if len(set(domains)) == 1 else "", counts["other"])
        return str(form.format(count=len(domains)))

    def intention(self, effects: Iterable[Effect], *, values: bool = True) -> str:
        """Return "unlock Front Door". Every target is named, as someone is to approve it."""
        clauses = [
            self.data["verbs"][verb]["do"].format(
                names=self.join([effect.name for effect in group]),
                value=self._value(value) if values else "…",
            )
            for (verb, value, _), group in _grouped(effects).items()
        ]
        return self.join(clauses, "then")

    def report(self, effects: Iterable[Effect]) -> str:
        """Say what was observed."""
        return self.sentences(
            self._report(verb, value, observed, group)
            for (verb, value, observed), group in _grouped(effects).items()
            if observed
        )

    def _report(self, verb: str, value: str, observed: Observed, group: list[Effect]) -> str:
        forms = self.data["verbs"][verb]
        values = {
            "names": self._names(group),
            "value": self._value(value),
            "is": self.data["joints"]["is" if len(group) == 1 else "are"],
        }
        form = forms.get(_FORM.get(observed, observed.value))
        if form is None and observed in (Observed.SENT, Observed.ALREADY):
            form = forms["did"]
        text = form or self.data["observed"][observed.value]
        return _capitalised(text.format(**values, what=forms["do"].format(**values)))

    def _names(self, group: list[Effect]) -> str:
        if len(group) <= _MOST_NAMES:
            return self.join([effect.name for effect in group])
        return self.count(effect.target for effect in group)

    def _value(self, value: str) -> str:
        known: dict[str, str] = self.data["values"]
        colour, _, percent = value.rpartition(" ")
        if colour in known and percent.endswith("%"):
            return f"{known[colour]} {percent}"
        return known.get(value, value)


def _grouped(effects: Iterable[Effect]) -> dict[tuple[str, str, Observed | None], list[Effect]]:
    groups: dict[tuple[str, str, Observed | None], list[Effect]] = {}
    for effect in effects:
        groups.setdefault((effect.verb, effect.value, effect.observed), []).append(effect)
    return groups


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


ENGLISH, CHINESE = (Phrasebook(code, table(code, "replies")) for code in ("en", "zh"))


def phrasebook_in(language: str) -> Phrasebook:
    """Return that of a language, which is English for all but Chinese."""
    return CHINESE if language.startswith("zh") else ENGLISH


@lru_cache(maxsize=16)
def phrasebook_for(text: str, language: str) -> Phrasebook:
    """Answer in the language that was used, whatever the pipeline is set to."""
    if has_han(text):
        return ENGLISH if language.startswith("ja") or _KANA.search(text) else CHINESE
    wordy = len(re.findall("[a-z]+", fold(text))) > 1
    return ENGLISH if wordy else phrasebook_in(language)


def _answers(kind: str) -> re.Pattern[str]:
    def any_of(key: str) -> str:
        found = [re.sub(r"\W", "", p) for b in (ENGLISH, CHINESE) for p in b.data["answers"][key]]
        return "|".join(sorted(found, key=len, reverse=True))

    answer, courtesy = any_of(kind), any_of("courtesy")
    return re.compile(f"(?:{courtesy}){{0,2}}(?:{answer})(?:{answer}|{courtesy}){{0,4}}")


_YES, _NO = _answers("yes"), _answers("no")


def yes_or_no(text: str) -> bool | None:
    """Read a plain yes or no. A question mark, or any other word, makes it neither."""
    bare = re.sub(r"[\s.,!。、~]", "", fold(text))
    return True if _YES.fullmatch(bare) else False if _NO.fullmatch(bare) else None
