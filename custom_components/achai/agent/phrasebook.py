"""Replies that are made without a model, from `language/<code>/replies.toml`, and yes or no."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain

from ..language import FALLBACK, code_of, dialect_of, is_spoken, table, tables
from ..language.basics import basic_answers
from ..language.formats import HOME
from ..language.loading import SCRIPTS, Files, Loaded, Scope, any_of, entries, language_asked_in
from ..language.text import FOLDED_HAN, fold, singular
from .effects import Effect, Observed
from .encoding import Json

_MOST_NAMES = 3
_SIMPLIFIED = frozenset(FOLDED_HAN.values())
_OWNER = re.compile(r"['’]s\b|s['’] ")
# The names of these are titles: "Activated Reading Light".
_TITLED = ("automation.", "scene.", "script.")
_FORM = {Observed.CHANGED: "did", Observed.ALREADY: "already", Observed.CHANGING: "doing"}


@dataclass(frozen=True, slots=True)
class Phrasebook:
    """The fixed replies of one language."""

    language: str
    """Its dialect, as `dialect_of` gives it."""
    data: Json

    def say(self, key: str, section: str = "say", /, **values: object) -> str:
        """Return one sentence."""
        return _capitalised(self.data[section][key].format(**values))

    def say_of(self, count: int, key: str, section: str, /, **values: object) -> str:
        """Return a sentence about this many names."""
        values["is"] = self.data["joints"]["is" if count == 1 else "are"]
        return _capitalised(_by_number(self.data[section], key, count).format(**values))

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

    def named(self, name: str, *, common: bool = False) -> str:
        """Return a name as it stands in a sentence: "the Desk Lamp", but "Robby", "Tom's Lamp"."""
        rules, said = self.data["names"], name.casefold().split()
        is_common = said and (common or singular(said[-1]) in rules["nouns"].split())
        if not is_common or said[0] in rules["determiners"].split() or _OWNER.search(name):
            return name
        return str(rules["common"].format(name=name))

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
            "names": self.names(group),
            "value": self._value(value),
            "is": self.data["joints"]["is" if len(group) == 1 else "are"],
        }
        form = _FORM.get(observed, observed.value)
        if form not in forms and observed in (Observed.SENT, Observed.ALREADY):
            form = "did"
        if form in forms:
            text = _by_number(forms, form, len(group))
        else:
            text = _by_number(self.data["observed"], observed.value, len(group))
        return _capitalised(text.format(**values, what=forms["do"].format(**values)))

    def names(self, group: Sequence[Effect]) -> str:
        """Name the targets, or count them if they are many."""
        if len(group) <= _MOST_NAMES:
            return self.join([self._name(effect) for effect in group])
        return self.count(effect.target for effect in group)

    def _name(self, effect: Effect) -> str:
        is_thing = "." in effect.target and not effect.target.startswith(_TITLED)
        return self.named(effect.name) if is_thing else effect.name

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


def _by_number(forms: dict[str, str], key: str, count: int) -> str:
    return forms.get(f"{key}_many", forms[key]) if count > 1 else forms[key]


def _capitalised(text: str) -> str:
    """Put the first letter in upper case, also after the "¿" that opens a question."""
    at = int(text.startswith(("¿", "¡")))
    return text[:at] + text[at : at + 1].upper() + text[at + 1 :]


def _phrasebook(dialect: str) -> Phrasebook:
    return Phrasebook(dialect, table(dialect, "replies"))


ENGLISH = _phrasebook(FALLBACK)


def phrasebook_in(language: str) -> Phrasebook:
    """Return the phrasebook for a language tag, or the English one if there is none."""
    return _phrasebook(dialect_of(language))


def phrasebook_for(text: str, language: str) -> Phrasebook:
    """Return the phrasebook for the script of `text`, and where that does not tell, `language`."""
    return _phrasebook(_dialect_for(text, language, HOME.country))


@lru_cache(maxsize=16)
def _dialect_for(text: str, language: str, _country: str) -> str:
    own, dialect = code_of(language), dialect_of(language)
    for code in sorted(SCRIPTS, key=lambda code: code != own):
        script = SCRIPTS[code]
        if re.search(script["letters"], text):
            if language.startswith(tuple(script.get("except_languages", ()))):
                return dialect
            if "except_letters" in script and re.search(script["except_letters"], text):
                return dialect_of(FALLBACK) if own == code else dialect
            if own == code and dialect != code:
                return dialect
            return "zh-Hant" if code == "zh" and _is_traditional(text) else code
    has_latin_words = len(re.findall("[a-z]+", fold(text))) > 1
    return dialect_of(FALLBACK) if has_latin_words and own in SCRIPTS else dialect


def _is_traditional(text: str) -> bool:
    traditional = sum(ord(letter) in FOLDED_HAN for letter in text)
    return traditional > sum(letter in _SIMPLIFIED for letter in text)


def _bare(text: str) -> str:
    return re.sub(r"[\s.,!¡。、~،।·-]", "", fold(text))


class _Answers:
    """The ways to say yes, no and stop."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._yes, self._no, self.stop = map(self._pattern, ("yes", "no", "stop"))

    def _phrases(self, key: str) -> list[str]:
        found = chain(*entries(self._files, "answers", key))
        return sorted((re.escape(_bare(each)) for each in found), key=len, reverse=True)

    def _pattern(self, kind: str) -> re.Pattern[str]:
        answer, courtesy = any_of(self._phrases(kind)), any_of(self._phrases("courtesy"))
        return re.compile(f"(?:{courtesy}){{0,2}}(?:{answer})(?:{answer}|{courtesy}){{0,4}}")

    def read(self, bare: str, question: str) -> bool | None:
        for words in self._files.values():
            yes = words.get("answers", {}).get("yes")
            for ending, echoes in words.get("yes_to", {}).items():
                for echo in map(
                    _bare, echoes if yes and fold(question).endswith(fold(ending)) else ()
                ):
                    if echo in bare and self._yes.fullmatch(bare.replace(echo, _bare(yes[0]))):
                        return True
        return True if self._yes.fullmatch(bare) else False if self._no.fullmatch(bare) else None


def _english_abroad() -> _Answers:
    """Return the English answers that mean nothing else in another language."""
    own = tables("agent", [FALLBACK])[FALLBACK]["answers"]
    return _Answers({FALLBACK: {"answers": own | {"yes": own["yes_anywhere"]}}})


_ENGLISH_ABROAD = _english_abroad()
_ANSWERS = Loaded("agent", _Answers, Scope.STORED)


@cache
def _basic_answers(dialect: str) -> _Answers:
    return _Answers({dialect: {"answers": basic_answers(dialect)}})


def _answers() -> tuple[_Answers, ...]:
    """Return the answers that count in the request's language, its own first."""
    if is_spoken(dialect := dialect_of(language_asked_in() or FALLBACK)):
        return _ANSWERS(), _ENGLISH_ABROAD
    return _basic_answers(dialect), _ENGLISH_ABROAD


def yes_or_no(text: str, question: str = "") -> bool | None:
    """Read a plain yes or no. A question mark, or any other word, makes it neither."""
    bare, heard = _bare(text), _answers()
    if code_of(phrasebook_for(question, language_asked_in() or FALLBACK).language) in SCRIPTS:
        heard += (_ANSWERS(),)  # The question was in a script, whatever the request's language.
    readings = (answers.read(bare, question) for answers in heard)
    return next((reading for reading in readings if reading is not None), None)


def is_stop(text: str) -> bool:
    """Return whether the sentence only tells the agent to stop."""
    bare = _bare(text)
    return bare in _PLAIN_STOPS or any(
        a.stop.fullmatch(bare) for a in (_ANSWERS(), _ENGLISH_ABROAD)
    )


def word_list(files: Files, key: str) -> list[str]:
    """Return one of the `[lists]` of `agent.toml`, joined over these languages."""
    return [*chain(*entries(files, "lists", key))]


# Stopping does no harm, so one such phrase with nothing around it is heard in any language.
_PLAIN_STOPS = frozenset(map(_bare, chain(*entries(tables("agent"), "answers", "stop"))))
