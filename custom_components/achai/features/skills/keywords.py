"""Find the skills that a sentence points to."""

import math
from collections import defaultdict
from collections.abc import Iterable

from ...language.text import terms, words
from .skill import Skill

_MOST_CHARACTERS = 400
_COMMON = frozenset(
    words(
        "a about all also an and any are as ask asks at be by can could do does for from get has "
        "have how if in into is it its me my need no not of off on or our please set should "
        "skill some that the their them then there this to turn up use used user using want was "
        "we what when where which who will with would you your"
    )
) | frozenset("一下 一个 什么 使用 可以 帮我 技能 怎么 我们 用户 用于 这个 需要".split())


class Keywords:
    """A cue is some terms that must all be in the sentence. Rare cues count for more."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        self._cues: dict[str, dict[frozenset[str], list[str]]] = {}
        for skill in skills:
            for cue in filter(None, _cues_of(skill)):
                self._cues.setdefault(max(cue), {}).setdefault(cue, []).append(skill.name)

    def rank(self, text: str) -> list[str]:
        """Return names, the likeliest first."""
        if len(text) > _MOST_CHARACTERS:
            text = f"{text[: _MOST_CHARACTERS // 2]} {text[-_MOST_CHARACTERS // 2 :]}"
        said = terms(text)
        scores = defaultdict[str, float](float)
        for term in sorted(said):
            for cue, names in self._cues.get(term, {}).items():
                for name in names if cue <= said else ():
                    scores[name] += math.sqrt(len(cue)) / len(names)
        return sorted(scores, key=lambda name: (-scores[name], name))


def _cues_of(skill: Skill) -> set[frozenset[str]]:
    cues = {frozenset(terms(keyword)) for keyword in (skill.name, *skill.keywords)}
    if skill.keywords:  # Its description names things, such as lights, that it is not about.
        return cues
    # One letter or Chinese character is too common a thing to share.
    found = terms(f"{skill.name} {skill.description}") - _COMMON
    return cues | {frozenset({term}) for term in found if len(term) > 1}
