"""What the loop needs from a language model."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol

from .encoding import Json
from .messages import AssistantMessage, Message


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as a model is shown it."""

    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Prompt:
    """One request to a model."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    structure: Json | None = None
    """An object's JSON Schema, which the reply's text is to follow. It never comes with tools."""
    brief: bool = field(default=False, compare=False)
    """Somebody waits for a short reply, so one whose calls run on is cut."""
    most_repeats: int = field(default=0, compare=False)
    """If not 0, a reply that makes one call more often than this is ended there."""
    resized: Callable[[bool], Awaitable[Prompt]] | None = field(
        default=None, compare=False, repr=False
    )
    """Returns this request for a model that is, or is not, small. For one that takes over."""
    on_send: Callable[[str, bytes], None] | None = field(default=None, compare=False, repr=False)
    """Called as each request goes out, with the model's name and the body (no codes or images)."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens as the server counted them. `input_tokens` includes the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True, slots=True)
class Thinking:
    """A chunk of the model's reasoning. It is never spoken."""

    text: str


@dataclass(frozen=True, slots=True)
class Text:
    """A chunk of the reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Completion:
    """The whole reply. It ends a stream, and is the only place where calls appear."""

    message: AssistantMessage
    usage: Usage = Usage()
    wrote_call: bool = False
    """The model wrote a tool call as text. That text was held back, and is not in `message`."""
    took_over: bool = False
    """The fallback model gave this reply."""
    cut: bool = False
    """It hit a length limit, so its text is incomplete."""
    refused_call: str = ""
    """Why the server refused a call that the model wrote. The call is not in `message`."""
    refused_tools: tuple[tuple[str, str], ...] = ()
    """The tools that this model cannot be shown, each with the server's reason."""
    discarded: Usage = Usage()
    """The tokens of an earlier try that held only thinking. They are not in `usage`."""

    @property
    def whole_lines(self) -> str:
        """Return the text without a last line that was cut. Cut JSON has no whole part."""
        text = self.message.text
        return text if not self.cut else "" if "{" in text else text.rpartition("\n")[0]


class Fault(StrEnum):
    """Why a model gave no whole reply."""

    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    CUT_OFF = "cut_off"
    AUTH = "auth"
    QUOTA = "quota"
    RATE_LIMIT = "rate_limit"
    OVERFLOW = "overflow"
    UNKNOWN_MODEL = "unknown_model"
    REJECTED = "rejected"
    SERVER = "server"
    BUDGET = "budget"


class ModelError(Exception):
    """A request to a model failed. The message never holds a key."""

    def __init__(self, fault: Fault, detail: str = "") -> None:
        super().__init__(f"{fault}: {detail}" if detail else str(fault))
        self.fault = fault
        self.detail = detail


class Model(Protocol):
    """A language model behind some wire protocol."""

    @property
    def context_tokens(self) -> int:
        """Return the size of its window."""

    @property
    def max_tokens(self) -> int | None:
        """Return the user's limit on a reply, if there is one."""

    @property
    def vision(self) -> bool:
        """Return whether it can be sent pictures."""

    async def is_small(self) -> bool:
        """Return whether it has so few parameters that it needs a shortlist of tools."""

    def stream(self, prompt: Prompt) -> AsyncGenerator[Thinking | Text | Completion]:
        """Yield chunks and then one `Completion`, or raise `ModelError`.

        Closing the generator, or cancelling its consumer, closes the request.
        """
