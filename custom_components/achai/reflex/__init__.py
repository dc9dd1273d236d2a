"""Sentences to tool calls, with no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..agent.encoding import Json
from ..agent.tool import Result
from ..home.catalog import Entity


class UnreadError(Exception):
    """These pieces make no command or question. Another reading may."""


class AbsentError(UnreadError):
    """They do make one, but about a device that the home lacks."""


@dataclass(frozen=True, slots=True)
class Understood:
    """The calls to make, each a tool and its arguments."""

    calls: tuple[tuple[str, Json], ...]
    reply: Callable[[Sequence[Result]], str] | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Unclear:
    """Several devices fit, and one was meant."""

    candidates: tuple[Entity, ...]


@dataclass(frozen=True, slots=True)
class Unable:
    """The device that was meant cannot do it."""

    entity: Entity


type Outcome = Understood | Unclear | Unable
