"""Names and descriptions for a model, in a bounded number of bytes."""

from collections.abc import Iterable, Sequence

from .skill import Skill

_FIXED_BYTES = 660
_NOTE_BYTES = 228
"""80 tokens."""
_LINE_BYTES = 170
_SHORTEST_LINE = 100
_MOST_NOTED = 2
_INTRO = "Skills. If one fits the request, load it first with skill__call:"
_MORE = "There are more: skill__call finds them by keyword."
_NOTE = "Skills that may fit:"


def fixed_listing(skills: Sequence[Skill]) -> tuple[str, frozenset[str]]:
    """Return the system prompt's part, and the names in it."""
    if not skills:
        return "", frozenset()
    room = _FIXED_BYTES - len(_INTRO)
    if len(lines := _lines(skills, room, _LINE_BYTES)) < len(skills):
        lines = _lines(skills, room, _SHORTEST_LINE)
    if len(lines) < len(skills):
        lines = _lines(skills, room - len(_MORE) - 1, _SHORTEST_LINE)
    more = [_MORE] * (len(lines) < len(skills))
    return "\n".join([_INTRO, *lines.values(), *more]), frozenset(lines)


def noted_listing(skills: Sequence[Skill]) -> str:
    """Return the turn's part, for the first few of these."""
    if not (best := skills[:_MOST_NOTED]):
        return ""
    room = _NOTE_BYTES - len(_NOTE)
    lines = _lines(best, room, room // len(best) - 1)
    return "\n".join([_NOTE, *lines.values()]) if lines else ""


def line_of(skill: Skill, most_bytes: int = _LINE_BYTES) -> str:
    """Return the whole name, and as much of the description as fits."""
    name, text = f"{skill.name}: ", skill.description.encode()
    if len(text) <= (room := most_bytes - len(name.encode())):
        return name + skill.description
    return f"{name}{text[: max(room - 3, 0)].decode(errors='ignore')}…"


def _lines(skills: Iterable[Skill], room: int, each: int) -> dict[str, str]:
    lines = {}
    for skill in skills:
        line = line_of(skill, each)
        if (room := room - len(line.encode()) - 1) < 0:
            break
        lines[skill.name] = line
    return lines
