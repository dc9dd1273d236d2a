"""A verb: one of Assist's device tools, as a typed function from a state to a step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from homeassistant.core import State

from ..steps import Step

type Percent = Annotated[int, {"minimum": 0, "maximum": 100}]
type Change = Annotated[int, {"minimum": -100, "maximum": 100}]
type VerbFunction = Callable[..., Step | None]


class OutOfRangeError(ValueError):
    """The device has this setting, but not this value."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(f"it can be set from {low:g} to {high:g}")
        self.low, self.high = low, high


@dataclass(frozen=True, slots=True)
class Verb:
    """A device tool. Its function returns the step for an entity, or None if that cannot do it."""

    name: str
    step: VerbFunction
    domains: frozenset[str]
    """What it is for. It may also work on other entities, when they are named."""
    core: bool
    """It is always shown to a model. Others have `[keywords]` in each language's `devices.toml`."""
    shown: tuple[str, ...]
    """The arguments that a model is told of. It may pass the others too."""
    single: bool
    """If a call names no device or place, pick one instead of asking: "pause" needs no name.

    The pick is a device in an `active` state, or else the one in the speaker's room.
    """
    active: frozenset[str]
    """Where several devices fit, prefer those in these states: "pause" prefers "playing"."""
    needs: str = ""
    """The argument that a model is told is required, such as `position`.

    A call may give another of the verb's arguments instead, such as `position_step`, but not none.
    """


def verb(
    name: str,
    domains: str,
    shown: str,
    *,
    core: bool = False,
    single: bool = False,
    active: str = "",
    needs: str = "",
) -> Callable[[VerbFunction], Verb]:
    """Make a verb. Lists are words with spaces between."""
    return lambda function: Verb(
        name,
        function,
        frozenset(domains.split()),
        core,
        tuple(shown.split()),
        single or bool(active),
        frozenset(active.split()),
        needs,
    )


def has(state: State, feature: int) -> bool:
    """Return whether the entity supports a feature."""
    return bool(int(state.attributes.get("supported_features") or 0) & feature)


def is_in(*states: str) -> Callable[[State], bool]:
    """Match any of these states."""
    return lambda state: state.state in states


def near(attribute: str, wanted: float, tolerance: float) -> Callable[[State], bool]:
    """Match a number, which a device may round to its own steps."""

    def reached(state: State) -> bool:
        value = state.attributes.get(attribute)
        return isinstance(value, int | float) and abs(value - wanted) <= tolerance

    return reached


def equals(attribute: str, wanted: object) -> Callable[[State], bool]:
    """Match an attribute exactly."""
    return lambda state: state.attributes.get(attribute) == wanted


def check_range(value: float, low: float | None, high: float | None) -> None:
    """Refuse a value outside the device's limits."""
    if low is not None and high is not None and not low <= value <= high:
        raise OutOfRangeError(low, high)


def choice(state: State, attribute: str, wanted: str) -> str | None:
    """Return the device's own spelling of one of its options."""
    options = state.attributes.get(attribute) or ()
    alike = (str(o) for o in options if str(o).casefold() == wanted.casefold().strip())
    return next(alike, None)
