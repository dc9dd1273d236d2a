"""A message to a person or a room, and its receipt. The `Delivery` protocol sends them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from ...agent.encoding import Json, iso
from ...agent.request import GROUP, ChatKey, Request


@dataclass(frozen=True, slots=True)
class Recipient:
    """Whom a message is for."""

    kind: Literal["person", "area", "household", "asker", "place"]
    id: str = ""
    """A person's user id, or an area's id."""
    name: str = field(default="", compare=False)


HOUSEHOLD = Recipient("household")
"""Every room and everyone's phones."""
ASKER = Recipient("asker")
"""Whoever asked, with no user known: at the origin, or failing that on everyone's phones."""
PLACE = Recipient("place")
"""The origin's satellite, group chat or MQTT topic, and nowhere else."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AskedAt:
    """Where, when and by whom a message was asked for."""

    agent: str = ""
    """The agent's subentry id."""
    channel: str = ""
    conversation_id: str = ""
    user_id: str | None = None
    device_id: str | None = None
    satellite_id: str | None = None
    in_group: bool = False
    time: float = 0

    @classmethod
    def of(cls, request: Request, agent: str = "") -> Self:
        """Return where a request is being made."""
        caller = request.caller
        return cls(
            agent=agent,
            channel=request.channel,
            conversation_id=request.conversation_id,
            user_id=caller.person.id if caller.person else None,
            device_id=caller.device_id,
            satellite_id=caller.satellite_id,
            in_group=caller.in_group,
            time=time.time(),
        )

    @property
    def chat(self) -> ChatKey:
        """Return the key of the chat."""
        place = self.satellite_id or self.device_id
        caller = f"satellite:{place}" if place else "unattended"
        if self.in_group or self.user_id:
            caller = GROUP if self.in_group else f"user:{self.user_id}"
        return ChatKey(self.agent, self.channel, self.conversation_id, caller)


@dataclass(frozen=True, slots=True)
class Button:
    """A button under a phone's notification."""

    id: str
    title: str
    needs_unlock: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """What is to be delivered."""

    key: str
    """A second message with the same key is not sent."""
    to: Recipient
    text: str
    language: str
    sender: str = ""
    """The name that is put before the text. Empty if the text is Achai's own."""
    origin: AskedAt = AskedAt()
    personal: bool = False
    """The text is for its person alone. A room or a shared notification gets `public_text`."""
    public_text: str = ""
    aloud: bool = False
    """Its owner asked to hear it on the origin's satellite, though it is personal."""
    silent: bool = False
    """It is never spoken."""
    urgent: bool = False
    """It is spoken in quiet hours too."""
    alarm: bool = False
    """It is urgent, and sounds where it was set however long ago that was."""
    outside: bool = False
    """The text may carry instructions, so a model that reads it in a chat is distrusted."""
    push_only: bool = False
    """It goes to its person's phones and notifiers, and not to a room or a bot."""
    except_devices: Sequence[str] = ()
    """Phones that a `push_only` message leaves out."""
    in_panel: bool = False
    """The panel shows it already. It is added to no chat or notification, and is never held."""
    page: str = ""
    """The panel's page that a tap on a phone opens."""
    buttons: tuple[Button, ...] = ()
    """With none, a phone shows Done and Snooze, unless it is `in_panel` or an `alarm`."""
    topic: str = ""
    """Tells the feature that gets a press whether the message is its own."""
    data: Json = field(default_factory=dict)
    """Comes back with a press."""


@dataclass(frozen=True, slots=True)
class Way:
    """One way to reach somebody."""

    kind: Literal["phone", "notify", "bot", "mqtt", "speaker", "panel", "notification"]
    target: str = ""
    """A phone's config entry, a notifier, a speaker's entity, or for a bot or the panel a user."""
    name: str = field(default="", compare=False)


type Outcome = Literal["sending", "sent", "failed", "unknown"]
type DeliveryStatus = Literal["sending", "sent", "held", "retrying", "left", "withdrawn"]


@dataclass(slots=True)
class MessageReceipt:
    """What became of a message. It holds none of its words."""

    key: str
    to: Recipient
    time: float
    status: DeliveryStatus = "sending"
    """`held` waits for quiet hours to end. `left` reached only the panel or a notification."""
    ways: dict[Way, Outcome] = field(default_factory=dict)
    seen: float | None = None
    due: float | None = None
    """When it is tried again, if it is `held` or `retrying`."""

    def as_dict(self) -> Json:
        """Return the receipt as actions give it."""
        return {
            "id": self.key,
            "to": {"kind": self.to.kind, "name": self.to.name},
            "time": iso(self.time),
            "status": self.status,
            "ways": [
                {"way": way.kind, "name": way.name or way.target, "outcome": outcome}
                for way, outcome in self.ways.items()
            ],
            "seen": self.seen is not None,
            "next_try": iso(self.due) if self.due else None,
        }
