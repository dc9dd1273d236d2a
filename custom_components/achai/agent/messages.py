"""The messages that a chat is made of."""

import random
import string
from collections.abc import Iterable
from dataclasses import dataclass, field

from .encoding import Json

_ID_CHARACTERS = string.ascii_letters + string.digits


def new_call_id() -> str:
    """Return an id of nine letters and digits, the one shape that every vendor accepts."""
    return "".join(random.choices(_ID_CHARACTERS, k=9))  # noqa: S311  It is no secret.


@dataclass(frozen=True, slots=True)
class Call:
    """A request to run one tool."""

    tool: str
    arguments: Json = field(default_factory=dict)
    id: str = field(default_factory=new_call_id)
    broken: bool = False
    """The model's arguments were no JSON object. They are dropped, and the call never runs."""
    opaque: Json = field(default_factory=dict)
    """What the provider needs back unchanged, such as a thought signature."""


@dataclass(frozen=True, slots=True)
class Picture:
    """An image that has been scaled down for a model."""

    name: str
    media_type: str
    base64: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Document:
    """The text of an attached file."""

    name: str
    text: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class UserMessage:
    """What the user said."""

    text: str
    notes: str = ""
    """What is added for the model: the time, the speaker's area, live states."""
    tools: tuple[str, ...] = ()
    """The tools beyond the core ones that the model was shown for this sentence."""
    pictures: tuple[Picture, ...] = ()
    """Sent during their own turn only, and never stored."""
    attachments: tuple[str, ...] = ()
    """The names of the files that came with it."""
    outside: bool = False
    """Its turn holds outside text, or a reply that a model wrote with some in its context."""

    @property
    def content(self) -> str:
        """Return the message as a model reads it."""
        return "\n\n".join(part for part in (self.notes, self.text) if part)


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    """What a model or a reflex said and called."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    thinking: str = ""
    opaque: Json = field(default_factory=dict)
    """What the provider needs back unchanged."""
    thinking_seconds: float = field(default=0.0, compare=False)
    sources: list[Json] = field(default_factory=list)
    """The passages that a reply rests on. A model does not see this."""


@dataclass(frozen=True, slots=True)
class ToolMessage:
    """The result of one call."""

    call_id: str
    tool: str
    data: Json
    error: bool = False
    targets: tuple[str, ...] = ()
    """The entities that the call was about. A model does not see this."""


type Message = UserMessage | AssistantMessage | ToolMessage


def has_outside_text(turns: Iterable[Iterable[Message]]) -> bool:
    """Return whether any of these turns holds outside text, or a reply made from it."""
    return any(isinstance(m, UserMessage) and m.outside for turn in turns for m in turn)
