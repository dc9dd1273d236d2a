"""A request to an agent: who asks, and which kind of request it is."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from homeassistant.auth.models import User
from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import Context
from homeassistant.helpers import llm
from homeassistant.util.ulid import ulid_now

from .effects import Effect
from .encoding import Json
from .messages import Call, Document, Message, Picture
from .phrasebook import Phrasebook, phrasebook_for

MAX_TEXT_CHARACTERS = 32_000
GROUP = "group"
"""The key of whoever writes in a group chat, as they all share it."""
SCHEDULE = "schedule"
"""The channel of delayed commands and scheduled prompts."""


class GroupContext(Context):
    """The context of a turn in a group chat.

    HA hands one context object down through every script that a call starts. An action of ours
    that gets this one knows that its answer is for a group, whichever user the context names.
    """

    __slots__ = ("has_memory",)

    def __init__(self, context: Context, *, has_memory: bool) -> None:
        super().__init__(context.user_id, context.parent_id, context.id)
        self.origin_event = context.origin_event
        self.has_memory = has_memory


@dataclass(frozen=True, slots=True)
class Caller:
    """A person, a voice satellite, a member of a group chat, or nobody."""

    user: User | None = None
    device_id: str | None = None
    satellite_id: str | None = None
    in_group: bool = False
    """Others read along. The user's permissions apply, but their personal data is out of reach."""
    has_memory: bool = True

    @property
    def person(self) -> User | None:
        """Return the logged-in person, unless this is a group chat or a system user."""
        if self.in_group or self.user is None or self.user.system_generated:
            return None
        return self.user

    @property
    def attended(self) -> bool:
        """Return whether somebody is there to answer a question."""
        return bool(self.person or self.satellite_id or self.device_id)

    @property
    def key(self) -> str:
        """Return what chats and request ids are scoped to."""
        if self.in_group:
            return GROUP
        if self.person:
            return f"user:{self.person.id}"
        place = self.satellite_id or self.device_id
        return f"satellite:{place}" if place else "unattended"

    @property
    def is_admin(self) -> bool:
        """Return whether this is an admin in private, who may see everybody's data."""
        return bool(self.person and self.person.is_admin)

    @property
    def read_only(self) -> bool:
        """Return whether this is a user who may change nothing that the household shares."""
        return not self.may(POLICY_CONTROL)

    def bind(self, context: Context) -> Context:
        """Return a context that carries this caller's restrictions into the scripts it starts."""
        if self.in_group or not self.has_memory:
            return GroupContext(context, has_memory=self.has_memory)
        return context

    def may(self, policy: str, entity_id: str | None = None) -> bool:
        """Apply HA's permissions to one entity, or with none named, to all of them."""
        if self.user is None or self.user.permissions.access_all_entities(policy):
            return True
        return entity_id is not None and self.user.permissions.check_entity(entity_id, policy)


class ChatKey(NamedTuple):
    """Names a chat. With the caller in it, guessing an id opens nobody else's."""

    agent: str
    channel: str
    conversation_id: str
    caller: str


@dataclass(frozen=True, slots=True)
class Sentence:
    """The request's text is read: as an answer to a waiting question, by a reflex or by a model."""

    earlier: tuple[tuple[Message, ...], ...] = ()
    """Turns of this chat that the channel answered without the agent."""
    approval_id: str | None = None
    """The one approval that the text says yes or no to, if it comes from a button."""
    may_confirm: bool = True
    """False if the channel cannot be sure that a yes is meant for the chat's waiting question."""
    outside: bool = False
    """A model wrote the text with outside text in its context, as for a scheduled prompt."""


@dataclass(frozen=True, slots=True)
class StoredCall:
    """A given call is made as it stands. The request's text only labels it in the chat."""

    call: Call
    granted: tuple[Effect, ...] = ()
    """Effects that were approved earlier. The call runs only if it still has exactly these."""
    outside: bool = False
    """The call was written by a model that may have read anything."""


@dataclass(frozen=True, slots=True)
class ApiCall(StoredCall):
    """A call from a rule, or from another agent through the LLM API. It is one-off."""


class Verdict(NamedTuple):
    """An admin's decision, or the expiry, settles an approval that waits in the chat."""

    approval_id: str
    outcome: Literal["approved", "denied", "expired"]


class Redo(NamedTuple):
    """A stored turn is regenerated, from the same or from edited text."""

    turn_id: int
    keep: bool
    """Whether the old version is kept. If not, it is erased once the new one is complete."""
    edited: bool
    seen: frozenset[int] = frozenset()
    """The turns that the user has seen. If any other follows the old version, nothing is erased."""


@dataclass(frozen=True, slots=True)
class Task:
    """A program asks a model for one answer, as an AI Task does."""

    api: llm.API | None = None
    """The LLM API whose tools the task may use."""


type Kind = Sentence | StoredCall | Verdict | Redo | Task


@dataclass(frozen=True, slots=True)
class Limits:
    """How a caller restricts one request."""

    timeout: float | None = None
    read_only: bool = False
    tools: tuple[str, ...] | None = None
    """The names or namespaces of the tools that may be used. None allows all."""
    skipped: frozenset[str] = frozenset()
    """The entities that a command leaves out. The gate sets it, to plan a call without them."""


@dataclass(frozen=True, slots=True)
class Structure:
    """The shape of the data that an answer must hold."""

    schema: Json
    check: Callable[[Json], object]
    """Raises `probatio.Invalid` for what JSON Schema cannot express, such as a real date."""


@dataclass(frozen=True, slots=True)
class Request:
    """One thing asked of an agent."""

    text: str
    caller: Caller
    channel: str
    conversation_id: str
    language: str
    context: Context
    agent_id: str
    """The agent's conversation entity."""
    kind: Kind = field(default_factory=Sentence)
    id: str = field(default_factory=ulid_now)
    arrived: float = field(default_factory=lambda: time.time())  # noqa: PLW0108  Clocks get faked.
    """When it came in, which may be long before its turn starts."""
    instructions: str = ""
    """Extra instructions for this turn, such as a pipeline's `extra_system_prompt`."""
    attachments: tuple[Picture | Document, ...] = ()
    structure: Structure | None = None
    limits: Limits = Limits()
    set_by: Caller | None = None
    """Who arranged an unattended request. It lacks their rights, but what binds them binds it."""

    @property
    def call(self) -> Call | None:
        """Return the call, if this is a `StoredCall`."""
        return self.kind.call if isinstance(self.kind, StoredCall) else None

    @property
    def earlier(self) -> tuple[tuple[Message, ...], ...]:
        """Return the turns that the channel answered without the agent, if any."""
        return self.kind.earlier if isinstance(self.kind, Sentence) else ()

    @property
    def outside(self) -> bool:
        """Return whether the request itself may have been made from outside text."""
        return isinstance(self.kind, Sentence | StoredCall) and self.kind.outside

    @property
    def one_off(self) -> bool:
        """Return whether a program asks. It cannot confirm, and no messages are read or stored."""
        return isinstance(self.kind, Task | ApiCall)

    @property
    def limited(self) -> bool:
        """Return whether it may use fewer tools than its agent has."""
        return self.limits.read_only or self.limits.tools is not None

    @property
    def attended(self) -> bool:
        """Return whether somebody can answer a question."""
        return self.caller.attended and not self.one_off

    @property
    def needs_model(self) -> bool:
        """Return whether a reflex would miss part of what is asked."""
        return bool(self.attachments or self.structure or self.one_off)

    @property
    def phrases(self) -> Phrasebook:
        """Return the fixed replies in this caller's language."""
        return phrasebook_for(self.text, self.language)

    def chat_key(self, agent: str) -> ChatKey:
        """Return the key of the chat with the agent that has this subentry id."""
        return ChatKey(agent, self.channel, self.conversation_id, self.caller.key)
