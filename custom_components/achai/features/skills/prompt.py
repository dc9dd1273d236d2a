"""List skills for a model in a bounded number of bytes, and rank them by keyword."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...language.loading import Scope, derived
from ...language.text import singular, terms
from ...language.tool_words import keyword_list
from .skill import Skill

_FIXED_BYTES = 660
_NOTE_BYTES = 228  # 80 tokens.
_LINE_BYTES = 170
_MIN_LINE_BYTES = 100
_MAX_IN_NOTE = 2
_INTRO = "Skills. If one fits the request, load it first with skill__call:"
_MORE = "There are more: skill__call finds them by keyword."
_NOTE = "Skills that may fit:"
_MAX_CHARACTERS = 400  # Of a sentence, half from each end.
_COMMON = keyword_list("skills", "stop_words", Scope.NAMES)
_STOP_WORDS = derived(lambda: frozenset(map(singular, _COMMON())))


def system_prompt_part(skills: Sequence[Skill]) -> tuple[str, frozenset[str]]:
    """List as many skills as fit in the system prompt. Return the text, and their names."""
    if not skills:
        return "", frozenset()
    budget = _FIXED_BYTES - len(_INTRO)
    if len(lines := _lines(skills, budget, _LINE_BYTES)) < len(skills):
        lines = _lines(skills, budget, _MIN_LINE_BYTES)
    if len(lines) < len(skills):
        lines = _lines(skills, budget - len(_MORE) - 1, _MIN_LINE_BYTES)
    more = [_MORE] * (len(lines) < len(skills))
    return "\n".join([_INTRO, *lines.values(), *more]), frozenset(lines)


def turn_note(skills: Sequence[Skill]) -> str:
    """List the first few skills, to be added to the user's message."""
    if not (best := skills[:_MAX_IN_NOTE]):
        return ""
    budget = _NOTE_BYTES - len(_NOTE)
    lines = _lines(best, budget, budget // len(best) - 1)
    return "\n".join([_NOTE, *lines.values()]) if lines else ""


def line_of(skill: Skill, max_bytes: int = _LINE_BYTES) -> str:
    """Return the whole name, and as much of the description as fits."""
    name, text = f"{skill.name}: ", skill.description.encode()
    if len(text) <= (budget := max_bytes - len(name.encode())):
        return name + skill.description
    return f"{name}{text[: max(budget - 3, 0)].decode(errors='ignore')}…"


def _lines(skills: Iterable[Skill], budget: int, each: int) -> dict[str, str]:
    lines = {}
    for skill in skills:
        line = line_of(skill, each)
        if (budget := budget - len(line.encode()) - 1) < 0:
            break
        lines[skill.name] = line
    return lines


class KeywordIndex:
    """A keyword matches if all its terms are in the sentence. Rare ones score higher."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        self._keywords: dict[str, dict[frozenset[str], list[str]]] = {}
        for skill in skills:
            for keyword in filter(None, _keywords_of(skill)):
                self._keywords.setdefault(max(keyword), {}).setdefault(keyword, []).append(
                    skill.name
                )

    def rank(self, text: str) -> list[str]:
        """Return names, the likeliest first."""
        if len(text) > _MAX_CHARACTERS:
            text = f"{text[: _MAX_CHARACTERS // 2]} {text[-_MAX_CHARACTERS // 2 :]}"
        said = terms(text)
        scores = defaultdict[str, float](float)
        for term in sorted(said):
            for keyword, names in self._keywords.get(term, {}).items():
                for name in names if keyword <= said else ():
                    scores[name] += math.sqrt(len(keyword)) / len(names)
        return sorted(scores, key=lambda name: (-scores[name], name))


def _keywords_of(skill: Skill) -> set[frozenset[str]]:
    declared = {frozenset(terms(keyword)) for keyword in (skill.name, *skill.keywords)}
    if skill.keywords:  # Its description names things, such as lights, that it is not about.
        return declared
    # A single letter or Chinese character would match too many sentences.
    found = terms(f"{skill.name} {skill.description}") - _STOP_WORDS()
    return declared | {frozenset({term}) for term in found if len(term) > 1}
