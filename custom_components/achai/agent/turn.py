"""One turn in progress."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .effects import Effect
from .encoding import Json
from .gist import Gist
from .messages import Call, Message
from .model import Usage
from .policy import Policy
from .receipts import Receipt, ReceiptStatus
from .request import ChatKey, Request
from .storage import Chat, Checkpoint, Fork, Replaced
from .tokens import TokenBudget
from .tool import Result
from .toolbox import Toolbox
from .trace import Trace

HA_SENTENCES = "sentence"
"""The name of the reflex for Home Assistant's own sentences."""
BY_REFLEX = "reflex"
BY_MODEL = "model"
BY_LIMITED_MODEL = "limited_model"
"""On receipts only. Such a model is not resumed after a yes, as the yes carries no limits."""


@dataclass(slots=True)
class Calls:
    """The gate's record of a turn's tool calls."""

    results: list[Result] = field(default_factory=list)
    receipts: dict[str, Receipt] = field(default_factory=dict)
    recordings: list[asyncio.Task[None]] = field(default_factory=list)
    """The writes of outcomes to receipts. The turn does not end before them."""
    approved: dict[str, Receipt] = field(default_factory=dict)
    """The receipts that have just been approved, by the id of the call that runs each."""
    questions: dict[str, str] = field(default_factory=dict)
    """By receipt id, the questions that waiting calls have worded themselves."""
    unplanned: int = 0
    """How many calls of tools with effects failed before they had a plan."""
    held: list[tuple[Effect, int]] = field(default_factory=list)
    """The effects of the calls that contradicted the sentence, each with its round."""
    round: int = 0
    """How many replies with calls the model has given."""
    before_fallback: frozenset[str] = frozenset()
    """The ids of the receipts from before another model took over. It may repeat none of them."""
    replaced: Replaced | None = None
    """What earlier versions of this turn did. None of it is repeated without a yes."""
    asks_to_repeat: bool = False
    """A call waits because an earlier version made it too."""
    overruled: Callable[[], set[str]] = set
    """Returns the devices that later commands have set. This turn leaves them alone."""

    @property
    def waiting(self) -> list[Receipt]:
        """Return the calls that wait for an approval."""
        return [r for r in self.receipts.values() if r.status is ReceiptStatus.WAITING]


@dataclass(slots=True)
class Fit:
    """How the chat fitted into the model's window. Both are None if no model was asked."""

    budget: TokenBudget | None = None
    checkpoint: Checkpoint | None = None
    """The compression that was needed, if any. It is stored with the turn."""


@dataclass(slots=True)
class Turn:
    """One request, and all that has come of it so far."""

    key: ChatKey
    request: Request
    chat: Chat
    toolbox: Toolbox
    policy: Policy
    messages: list[Message]
    """This turn's messages, the user's first."""
    history: list[tuple[Message, ...]]
    """The earlier turns in the model's window."""
    outside: bool = False
    """The context holds outside text: text that nobody in the home wrote, or made from such."""
    handled_by: str = BY_REFLEX
    gist: Gist = field(default_factory=Gist)
    """What code understood of a sentence that a model is answering."""
    on_small_model: bool = False
    """The model that answers is a small one, which is not trusted to take a hint."""
    calls: Calls = field(default_factory=Calls)
    fit: Fit = field(default_factory=Fit)
    fork: Fork | None = None
    """Where the turn belongs, if that is not at the end of its chat."""
    usage: Usage = field(default_factory=Usage)
    trace: Trace = field(default_factory=Trace)
    data: Json | None = None
    """The reply as data, if the request has a structure."""
    keywords: str = ""
    """English keywords for the sentence, if it is in a language that has none of its own."""
    streamed: str = ""
    """What has been sent of the message that is being written."""
    footnote: str = ""
    """Follows the reply, and names its sources. No model sees it, as a small one would copy it."""
    interrupted: bool = False
    """It has stopped the turns before it."""
    failure: str | None = None
    """Why the turn failed: a key of `[failure]` in `replies.toml`."""

    @property
    def distrusted(self) -> bool:
        """Return whether the calls now being made may come from outside text."""
        return self.request.outside or (self.outside and self.handled_by == BY_MODEL)


@dataclass(frozen=True, slots=True)
class Match:
    """What to do about a request without a model: calls to make, a reply, or a failure."""

    calls: tuple[Call, ...] = ()
    reply: Callable[[Sequence[Result]], str] | None = None
    """Makes the reply from the results. Without one, the reply is made from the receipts."""
    sure: bool = True
    """If False, this is only used when the agent has no model to give the sentence to."""
    failure: str | None = None
    or_model: bool = False
    """If its call fails before anything is done, the sentence goes to the model."""


class ReadGist(Protocol):
    """Reads the gist of a turn's sentence."""

    def __call__(self, turn: Turn, *, resumes: bool) -> Gist:
        """Return it. If the turn `resumes` after a yes, it is that of the sentence before."""


@dataclass(frozen=True, slots=True)
class Citation:
    """What a model's reply rests on."""

    footnote: str
    """Names the sources, or is empty if the reply does so itself."""
    sources: Sequence[Json]


type Citer = Callable[[Turn], Awaitable[Citation | None]]
type Reflex = Callable[[Turn], Awaitable[Match | None]]
