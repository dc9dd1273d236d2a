"""Reflexes for devices: sentences become tool calls with no model.

`parser.py` is the entry point. A sentence goes through these steps:

1. `lexicon.py` splits it into tokens, and gives words their tags.
2. `lattice.py` finds every span that a word, name, place or number can fill, and yields the
   readings that cover the whole sentence, cheapest first. If there are none, `sounds.py` offers
   corrections for what was misheard. In a language with a `[grammar]`, `inflection.py` matches
   plurals, cases and compounds with the home's names.
3. `commands.py` and `questions.py` each try a reading. A command is split into clauses and noun
   phrases (`clauses.py`), each clause's words become an `Action` (`actions.py`), its noun phrases
   become entities (`targets.py`), and the two become calls (`calls.py`).
   A question is answered (`answers.py`) from the entities that can tell (`evidence.py`).
4. A reading ends in one of the results below, or in `NoParseError`. The cheapest reading with a
   result wins, unless an equally cheap one has a different result.

`followups.py` reads "a bit more" and "and the hall too" against `last_turn.py`. `strict.py` is a
second reflex, for HA's own sentences. `times.py` and `days.py` serve the features' reflexes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..agent.encoding import Json
from ..agent.tool import Result
from ..home.catalog import Entity


class NoParseError(Exception):
    """This reading is no command or question. Another reading may be."""


class NoDeviceError(NoParseError):
    """The reading is well formed, but about a device that the home lacks."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """The calls to make, each a tool and its arguments, and for a question how to answer."""

    calls: tuple[tuple[str, Json], ...]
    reply: Callable[[Sequence[Result]], str] | None = field(default=None, compare=False)
    ids: frozenset[str] = field(default=frozenset(), compare=False)
    """The entities that a command moves."""
    left_on: frozenset[str] = field(default=frozenset(), compare=False)
    """The entities that "everything off" spared without being told to."""
    read: frozenset[str] = field(default=frozenset(), compare=False)
    """The entities that answer a question."""


@dataclass(frozen=True, slots=True)
class Ambiguous:
    """Several devices fit, and one was meant."""

    candidates: tuple[Entity, ...]


@dataclass(frozen=True, slots=True)
class Unsupported:
    """The device that was meant cannot do it."""

    entity: Entity


type ParseResult = Parsed | Ambiguous | Unsupported
