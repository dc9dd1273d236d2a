"""What one feature may need of another. `Shared.find` returns the features that follow each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from homeassistant.core import Context

from ...agent.effects import Effect
from ...agent.encoding import Json
from ...agent.policy import Objection
from ...agent.receipts import Approval, Receipt
from ...agent.request import Caller, ChatKey, Request, Verdict
from ...agent.toolbox import ToolSource
from ...agent.turn import Reflex
from ...home.index import HomeIndex
from .feature import AgentSettings
from .messages import Message, MessageReceipt, Recipient


@runtime_checkable
class ChatPlatform(Protocol):
    """Has chats that can be written to unasked, as bots do."""

    async def tell(self, key: ChatKey, text: str, *, after_reply: bool = False) -> bool:
        """Write to a chat if it is one of its own, and return whether that was delivered."""

    def tell_soon(self, key: ChatKey, text: str) -> None:
        """Do the same in the background."""

    async def has_private_chat(self, user_id: str) -> bool:
        """Return whether a user is paired, and can be written to in private."""

    async def tell_user(self, user_id: str, text: str) -> bool:
        """Write to one of a user's private chats, and return whether that was delivered."""

    def group_has_memory(self, key: ChatKey) -> bool:
        """Return whether this is a group of its own that may use the household's memory."""

    def open_chats(self) -> None:
        """Begin to answer messages, as the agents' entities now exist."""

    async def stop(self) -> None:
        """Take no more messages."""


@runtime_checkable
class Delivery(Protocol):
    """Takes messages to people and rooms."""

    async def send(self, message: Message, wait: float = 0) -> MessageReceipt:
        """Store a message and begin to deliver it. Wait so many seconds at most for the outcome."""

    async def find(self, name: str, kind: Literal["person", "area"] | None = None) -> Recipient:
        """Return whom a name means, or raise a `TranslatedError` that asks who is meant."""

    def check_reachable(self, to: Recipient) -> None:
        """Raise `TranslatedError` for a room in which nothing can speak."""

    def sender_name(self, caller: Caller) -> str:
        """Return who a caller's messages are from."""

    async def receipt(self, key: str) -> MessageReceipt | None:
        """Return what became of a message."""

    async def withdraw(self, key: str) -> None:
        """Stop delivering a message, end its buttons, and take its notification away."""

    def open_keys(self) -> set[str]:
        """Return the keys of the messages that are under way, or have buttons on a phone."""

    async def mark_chat_seen(self, chat_id: int) -> None:
        """Record that a chat's owner has opened it."""


@runtime_checkable
class ButtonOwner(Protocol):
    """Sends messages that have buttons."""

    async def button_pressed(self, message: Message, button_id: str, user_id: str) -> None:
        """Act on a press, if the message's `topic` is its own."""


@runtime_checkable
class Publisher(Protocol):
    """Has a connection to an MQTT broker."""

    async def publish(self, topic: str, payload: str) -> None:
        """Send a message, or raise `TranslatedError`."""


@runtime_checkable
class ApprovalQueue(Protocol):
    """Holds the calls that wait for an admin."""

    @property
    def waiting_count(self) -> int:
        """Return how many approvals wait."""

    async def waiting(self) -> list[tuple[Approval, list[Receipt]]]:
        """Return them, each with its calls."""

    async def settle(self, verdict: Verdict, context: Context) -> Json:
        """Approve or deny one."""

    def recount(self) -> None:
        """Count the waiting approvals again, after a change to a chat dropped some."""


@runtime_checkable
class Objector(Protocol):
    """Has the gate refuse some effects, whoever asks for them or approves them."""

    async def objections(self, request: Request, effects: Sequence[Effect]) -> list[Objection]:
        """Return those of a call's effects that must not happen."""


@runtime_checkable
class CallKeeper(Protocol):
    """Keeps tool calls to make later."""

    async def rename_tools(self, old: str, new: str) -> None:
        """Follow the tools whose names began with `old`, and now begin with `new`."""


@runtime_checkable
class RuleNames(Protocol):
    """Keeps rules. The request id of a rule's receipts is `rule:{its id}:…`."""

    def rule_words(self, id_: str, caller: Caller, language: str) -> str | None:
        """Describe a rule, unless it is gone or not the caller's to see."""


@runtime_checkable
class ToolWatcher(Protocol):
    """Records what the home's tools do, so that it can be undone."""

    def watching(self, source: ToolSource) -> ToolSource:
        """Return the same tools, watched."""


@runtime_checkable
class AgentChoices(Protocol):
    """Has things among which an agent's form lets the user choose."""

    def choices(self) -> dict[str, list[str]]:
        """Return their names, by the form's field."""


@runtime_checkable
class SkillFiles(Protocol):
    """Has skills, whose folders may hold scripts."""

    def skill_files(self, name: str, agent: AgentSettings | None) -> tuple[str, dict[str, Path]]:
        """Return a skill's normalised name, and its files by relative path. This blocks.

        There are no files if the skill does not exist, or if `agent` does not have it.
        """


@runtime_checkable
class CommandReader(Protocol):
    """A feature with commands of its own that may be delayed: "add milk in 5 minutes"."""

    def command_reflex(self, index: HomeIndex) -> Reflex:
        """Return the reflex that reads them."""
