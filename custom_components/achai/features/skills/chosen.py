"""The skills that one agent has."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...agent.turn import Match, Turn
from ...home.catalog import Catalog
from ...home.index import HomeIndex
from ...language.text import words
from .index_text import fixed_listing, noted_listing
from .library import Enabled, SkillLibrary
from .reflexes import rehearsed
from .skill import Skill

_ROUTINES = frozenset({"automation", "button", "input_boolean", "input_button", "scene", "script"})


@dataclass(frozen=True, slots=True)
class _Choice:
    enabled: Enabled
    names: frozenset[str]
    for_model: dict[str, Skill]
    listing: str
    listed: frozenset[str]


class ChosenSkills:
    """A context source, and with `match`, a reflex."""

    def __init__(
        self, library: SkillLibrary, names: Sequence[str] | None, index: HomeIndex
    ) -> None:
        self._library, self._index = library, index
        self._wanted = None if names is None else frozenset(names)
        self._last: _Choice | None = None

    @property
    def for_model(self) -> dict[str, Skill]:
        """Return those that a model may load, by name."""
        return self._choice().for_model

    def get(self, name: str) -> Skill | None:
        """Return one of them, even if it has only phrases."""
        choice = self._choice()
        return choice.enabled.skills[name] if name in choice.names else None

    def search(self, text: str) -> list[Skill]:
        """Return those for a model that some text points to, the likeliest first."""
        choice = self._choice()
        return [
            choice.for_model[n] for n in choice.enabled.keywords.rank(text) if n in choice.names
        ]

    def fixed(self, turn: Turn) -> str:
        """List as many as fit."""
        return self._choice().listing

    async def notes(self, turn: Turn) -> str:
        """List those of the rest that the sentence points to."""
        choice = self._choice()
        if len(choice.listed) == len(choice.for_model):
            return ""
        found = self.search(turn.request.text)
        return noted_listing([skill for skill in found if skill.name not in choice.listed])

    async def match(self, turn: Turn) -> Match | None:
        """Return the calls of the one phrase that the whole sentence fits."""
        choice, request = self._choice(), turn.request

        def catalog() -> Catalog:
            return self._index.view(request.caller).catalog

        if len(fits := choice.enabled.matcher.fits(request.text, choice.names, catalog)) != 1:
            return None
        if fits[0].skill.bundled and _names_a_routine(request.text, catalog()):
            return None
        return await rehearsed(turn, fits[0])

    def _choice(self) -> _Choice:
        enabled = self._library.enabled
        if self._last is None or self._last.enabled is not enabled:
            names = frozenset(
                n for n in enabled.skills if self._wanted is None or n in self._wanted
            )
            for_model = {n: s for n, s in enabled.skills.items() if n in names and s.for_model}
            self._last = _Choice(enabled, names, for_model, *fixed_listing([*for_model.values()]))
        return self._last


def _names_a_routine(text: str, catalog: Catalog) -> bool:
    """Tell whether the home has its own "Good Night", which is then likelier meant than ours."""
    said = words(text)
    stretches = (said[start:end] for end in range(len(said) + 1) for start in range(end))
    named = (id_ for stretch in stretches for id_ in catalog.named.get(stretch, ()))
    return any(catalog.entities[id_].domain in _ROUTINES for id_ in named)
