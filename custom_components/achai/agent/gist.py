"""What code understood of a sentence that went to a model, to check the model's work against."""

from collections.abc import Sequence
from dataclasses import dataclass

from .effects import Effect
from .messages import Call


@dataclass(frozen=True, slots=True)
class Doubt:
    """Why a model's call contradicts the sentence."""

    reason: str
    """For the model, with what to do instead."""
    meant: Call | None = None
    """The call that the sentence asks for, if every word was understood."""


@dataclass(frozen=True, slots=True)
class Focus:
    """What a small model need not be shown, as the sentence cannot mean it."""

    subjects: frozenset[str] | None = None
    """The only entities that it can be about, where its words alone do not show them."""
    together: bool = False
    """It means all the subjects, and not one of them."""
    spared: frozenset[str] = frozenset()
    """The indicators, child locks and the like that it does not name."""
    only_asks: bool = False
    is_single: bool = False
    """It gives one order, and its other words name no device."""
    way: str = ""
    """The direction that its one order plainly says: up or down."""
    sets_value: bool = False
    """Switching on or opening is not what it asks for."""


class Gist:
    """This one has understood nothing, so it doubts nothing. `reflex/doubts.py` has the other."""

    is_command = False
    """The sentence plainly tells a device to do something, whatever its state."""
    may_be_command = False
    """It has a word of a command, though what it asks for is unclear."""
    is_question = False
    """It only asks or greets."""
    is_request = False
    """It starts as a polite order does, as with "could you", whatever mark it ends in."""
    is_small_talk = False
    """It greets or thanks, and at most adds a remark that is not about the home."""
    is_brief = False
    """It needs no long reply: it is a greeting, or only commands."""
    times = 3
    """How often in a row the same call may be meant, as for "skip two songs"."""

    async def doubt(self, tool: str, effects: Sequence[Effect]) -> Doubt | None:
        """Return why a call with these effects is not what was asked for, if it is not."""
        return None

    def focus(self) -> Focus:
        """Return what is known of the sentence's devices, for a small model."""
        return Focus()

    async def advice(self) -> str:
        """Tell a model which calls the sentence still asks for, if that is known."""
        return ""

    def tells_of_outcome(self, reply: str) -> bool:
        """Return whether a reply says that things are as the command asked, though they are not."""
        return False

    def is_about_command(self, reply: str) -> bool:
        """Return whether a reply speaks of the command's devices or action."""
        return False

    def is_met(self) -> bool:
        """Return whether the devices are already as the command asks."""
        return False
