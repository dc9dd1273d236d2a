"""One turn in progress."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from .encoding import Json
from .messages import Call, Message
from .model import Usage
from .receipts import Receipt, ReceiptStatus
from .request import ChatKey, Request
from .storage import Chat, Checkpoint, Fork, Replaced
from .tokens import TokenBudget
from .tool import Plan, Result, Tool
from .toolbox import Toolbox
from .trace import Trace

BY_REFLEX = "reflex"
BY_MODEL = "model"
BY_LIMITED_MODEL = "limited_model"
"""On a receipt only. After a yes such a model does not go on, as its limits would be gone."""


@dataclass(slots=True)
class Turn:
    """Everything that one request has brought about so far."""

    key: ChatKey
    request: Request
    chat: Chat
    toolbox: Toolbox
    messages: list[Message]
    """This turn's messages, the user's first."""
    history: list[tuple[Message, ...]]
    """The earlier turns in the model's window."""
    judge: Callable[[Tool, Json, Plan, bool], Plan] = lambda _tool, _arguments, plan, _wraps: plan
    """Puts the admins' levels on a plan, given whether it wraps other calls."""
    outside: bool = False
    """Text that nobody in the home wrote, or a reply or summary made from it, is in context."""
    handled_by: str = BY_REFLEX
    results: list[Result] = field(default_factory=list)
    unresolved: int = 0
    """How many calls that were to have an effect got no further than their plan."""
    receipts: dict[str, Receipt] = field(default_factory=dict)
    approved: dict[str, Receipt] = field(default_factory=dict)
    """The receipts that the user has just said yes to, by the id of the call that runs each."""
    inherited: frozenset[str] = frozenset()
    """The receipts that there were when another model took over. None of them is repeated."""
    fork: Fork | None = None
    """Where the turn belongs, if that is not at the end of its chat."""
    replaced: Replaced | None = None
    """What earlier versions of this turn did. None of it is repeated without a yes."""
    asks_again: bool = False
    """A call waits because of that."""
    checkpoint: Checkpoint | None = None
    """The compression that this turn needed in order to fit. It is stored with the turn."""
    room: TokenBudget | None = None
    """What the model's window had left for the chat, if a model was asked."""
    usage: Usage = field(default_factory=Usage)
    data: Json | None = None
    """The reply, once it has fitted the request's structure."""
    trace: Trace = field(default_factory=Trace)
    failure: str | None = None
    """Why the turn fell short: a key of the phrasebooks' `failure`."""

    @property
    def distrusted(self) -> bool:
        """Return whether the calls now being made may come from outside text."""
        return self.request.outside or (self.outside and self.handled_by == BY_MODEL)

    @property
    def waiting(self) -> list[Receipt]:
        """Return the calls that wait for an approval."""
        return [r for r in self.receipts.values() if r.status is ReceiptStatus.WAITING]


@dataclass(frozen=True, slots=True)
class Match:
    """A sentence, read without a model."""

    calls: tuple[Call, ...] = ()
    reply: Callable[[Sequence[Result]], str] | None = None
    """Words the reply. Where it gives none, the receipts are read out."""
    sure: bool = True
    """If not, it is a question or an excuse, and a model should have the sentence instead."""
    failure: str | None = None


type Reflex = Callable[[Turn], Awaitable[Match | None]]
