"""The record of each call that has, or would have had, an effect."""

from dataclasses import dataclass, replace
from enum import StrEnum

from .effects import Effect, Level
from .encoding import Json, plain
from .request import GROUP, ChatKey

WITHDRAWN = "Withdrawn, as its chat moved on before anybody had answered."
"""The error of a call that was denied by an undo or a change of version, and not by a no."""


class ReceiptStatus(StrEnum):
    """Where a call stands."""

    WAITING = "waiting"
    STARTED = "started"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DENIED = "denied"
    EXPIRED = "expired"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Receipt:
    """One call, written before it runs and again after."""

    id: str
    time: float
    agent: str
    caller: str
    chat_id: int
    request_id: str
    handled_by: str
    tool: str
    arguments: Json
    effects: tuple[Effect, ...]
    level: Level
    status: ReceiptStatus
    approval_id: str | None = None
    expires: float | None = None
    error: str | None = None
    sender: str | None = None
    """In a group chat: the id of the user who asked."""
    verdict: str | None = None
    """`approved:` or `denied:`, then the admin's user id, which an automation lacks."""

    @property
    def targets(self) -> list[str]:
        """Return what the call acts on."""
        return list(dict.fromkeys(effect.target for effect in self.effects))

    @property
    def is_personal(self) -> bool:
        """Return whether it comes from a person's own chat, or from a group's."""
        return self.caller.startswith("user:") or self.caller == GROUP

    def for_household(self) -> Receipt:
        """Return it without the arguments and the error, if they are personal."""
        return replace(self, arguments={}, error=None) if self.is_personal else self

    def as_dict(self) -> Json:
        """Return the receipt as actions give it."""
        waiting = self.status is ReceiptStatus.WAITING
        return ({"approval_id": self.approval_id} if waiting else {}) | {
            "id": self.id,
            "request_id": self.request_id,
            "tool": self.tool,
            "arguments": self.arguments,
            "targets": self.targets,
            "status": self.status.value,
            "level": self.level.value,
            "effects": [
                plain({"target": e.target, "action": e.action, "observed": e.observed})
                for e in self.effects
            ],
            "error": self.error,
        }

    def as_event(self, agent_id: str | None) -> Json:
        """Leave out the arguments and the error, as every user can listen to events."""
        public = {k: v for k, v in self.as_dict().items() if k not in ("arguments", "error")}
        for shown, effect in zip(public["effects"], self.effects, strict=True):
            shown["verb"] = effect.verb
        return public | {"agent_id": agent_id}


@dataclass(frozen=True, slots=True)
class Approval:
    """An approval, as read from one of its receipts and that receipt's chat."""

    id: str
    receipt_id: str
    status: str
    expires: float
    request_id: str
    chat: ChatKey | None
    """None once the chat has been cleared."""
    last_words: str
    """The chat's newest message, which shows its language."""
    sender: str | None
