"""What a turn tells its channel while it runs."""

from dataclasses import dataclass, field
from enum import StrEnum

from .encoding import Json, plain
from .messages import Call, ToolMessage
from .model import Text, Thinking, Usage
from .receipts import Receipt, ReceiptStatus
from .tool import Result


class Status(StrEnum):
    """How a turn ended."""

    DONE = "done"
    NEEDS_APPROVAL = "needs_approval"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Called:
    """These calls go to the gate now."""

    calls: tuple[Call, ...]


@dataclass(frozen=True, slots=True)
class Returned:
    """A call has its result."""

    message: ToolMessage


@dataclass(frozen=True, slots=True)
class Break:
    """The text so far is not the reply. What follows is a new message."""


@dataclass(frozen=True, slots=True)
class Answer:
    """The end of a turn."""

    speech: str
    status: Status
    handled_by: str
    conversation_id: str
    request_id: str
    receipts: tuple[Receipt, ...] = ()
    results: tuple[Result, ...] = ()
    usage: Usage = field(default_factory=Usage)
    trouble: str | None = None
    data: Json | None = None

    @property
    def approval_id(self) -> str | None:
        """Return the approval that the turn ended by asking for."""
        waiting = (r.approval_id for r in self.receipts if r.status is ReceiptStatus.WAITING)
        return next(waiting, None)

    def as_dict(self) -> Json:
        """Return the response of `achai.ask`."""
        response = {
            "speech": self.speech,
            "status": self.status.value,
            "handled_by": self.handled_by,
            "conversation_id": self.conversation_id,
            "request_id": self.request_id,
            "replayed": False,
            "receipts": [receipt.as_dict() for receipt in self.receipts],
            "usage": plain(self.usage),
        }
        return response | {"approval_id": self.approval_id} if self.approval_id else response


type Event = Thinking | Text | Called | Returned | Break
