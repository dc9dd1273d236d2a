"""What the agent needs from a reflex."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from .messages import Call
from .tool import Result
from .turn import Turn


@dataclass(frozen=True, slots=True)
class Match:
    """A sentence, read without a model."""

    calls: tuple[Call, ...] = ()
    reply: Callable[[Sequence[Result]], str] | None = None
    """Words the reply. Where it gives none, the receipts are read out."""
    sure: bool = True
    """If not, it is a question or an excuse, and a model should have the sentence instead."""
    trouble: str | None = None


type Reflex = Callable[[Turn], Awaitable[Match | None]]
