"""Estimate a model's token counts without its tokenizer."""

import json
import math
import string
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from .encoding import encode
from .messages import AssistantMessage, Message, ToolMessage, UserMessage
from .model import Model, Prompt, ToolSpec

_REPLY_TOKENS = 1024
_USABLE = 0.95
_AROUND_A_MESSAGE = " " * 20  # Five tokens, for the role and the marks around it.
_A_PICTURE = " " * 4000  # A thousand tokens. Vendors take from a quarter of that to a little more.
_PROSE = (string.ascii_letters + " ").encode()
_NOT_ASCII = bytes(range(128, 256))
# A count beyond these multiples of our guess is no tokenizer's: a proxy made it up.
_LOWEST_RATE, _HIGHEST_RATE = 0.4, 4.0
_SAMPLES = 12
_PULL = 0.0005
"""How firmly a rate stays at 1 until the counts say otherwise."""


def spec_text(spec: ToolSpec) -> str:
    """Encode a tool only to measure it. `encode` is too slow for every tool of every request."""
    shown = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"), skipkeys=True, default=str)


class TokenCounter:
    """Estimates ASCII and other scripts separately, and fits each rate to the server's counts.

    Tokenizers agree on English, but take from half a token to three for a Chinese character.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rates = (1.0, 1.0)
        self._samples: deque[tuple[float, float, float]] = deque(maxlen=_SAMPLES)
        self._too_much: tuple[float, float] | None = None

    @property
    def ceiling(self) -> float:
        """Return what to stay under, if the server's window has proved smaller than declared."""
        if self._too_much is None:
            return math.inf
        return self._too_much[0] * self._rates[0] + self._too_much[1] * self._rates[1]

    def lower_ceiling(self, refused: Prompt, share: float) -> None:
        """Stay under a share of a refused request. It is kept as a guess, as rates may change."""
        if self.prompt(refused) * share < self.ceiling:
            narrow, wide = _guess(_prompt_text(refused))
            self._too_much = (narrow * share, wide * share)

    def usable_tokens(self, window: int | None = None) -> float:
        """Return what a request may take, leaving some for the reply and for our own error."""
        window = window or self._model.context_tokens
        return (window - min(self._model.max_tokens or _REPLY_TOKENS, window // 4)) * _USABLE

    def text(self, text: str) -> float:
        """Count a text."""
        narrow, wide = _guess(text)
        return narrow * self._rates[0] + wide * self._rates[1]

    def messages(self, messages: Iterable[Message]) -> float:
        """Count messages."""
        return self.text("".join(map(_message_text, messages)))

    def prompt(self, prompt: Prompt) -> float:
        """Count a request. For the last one that the server counted, this is its count."""
        return self.text(_prompt_text(prompt))

    def start_of(self, text: str, tokens: float) -> str:
        """Return as much of a text as fits, and at least one character."""
        while len(text) > 1 and (size := self.text(text)) > tokens:
            text = text[: max(1, int(len(text) * tokens / size * 0.98))]
        return text

    def learn(self, prompt: Prompt, counted: int) -> None:
        """Take in the server's count of a request."""
        if any(isinstance(m, UserMessage) and m.pictures for m in prompt.messages):
            return  # What a picture costs says nothing of the rates for text.
        narrow, wide = _guess(_prompt_text(prompt))
        guess = narrow + wide
        if not _LOWEST_RATE * guess <= counted <= _HIGHEST_RATE * guess:
            return
        self._samples.append((narrow / guess, wide / guess, counted / guess))
        # Least squares in two unknowns, then scaled to agree with the newest count.
        nn = ww = ny = wy = _PULL
        nw = 0.0
        for n, w, y in self._samples:
            nn, ww, nw, ny, wy = nn + n * n, ww + w * w, nw + n * w, ny + n * y, wy + w * y
        rates = [
            min(max(top / (nn * ww - nw * nw), _LOWEST_RATE), _HIGHEST_RATE)
            for top in (ny * ww - wy * nw, wy * nn - ny * nw)
        ]
        scale = counted / (narrow * rates[0] + wide * rates[1])
        self._rates = (rates[0] * scale, rates[1] * scale)


class TokenBudget(NamedTuple):
    """The tokens that the prompt's fixed part leaves for a chat, and their counter."""

    counter: TokenCounter
    tokens: float
    request: float
    """What a whole request may take. An agent may have a smaller window than its model."""


def _guess(text: str) -> tuple[float, float]:
    """Estimate the tokens of ASCII and of other text. Digits and punctuation cost more."""
    data = text.encode(errors="replace")
    others = data.translate(None, _PROSE)
    marks = len(others.translate(None, _NOT_ASCII))
    return (len(data) - len(others)) / 4 + marks * 0.7, (len(others) - marks) / 3


def _message_text(message: Message) -> str:
    match message:
        case UserMessage():
            text = message.content + _A_PICTURE * len(message.pictures)
        case AssistantMessage():
            calls = (_AROUND_A_MESSAGE * 2 + c.tool + encode(c.arguments) for c in message.calls)
            text = message.text + message.thinking + "".join(calls)
        case ToolMessage():
            text = _AROUND_A_MESSAGE + encode(message.data)
    return _AROUND_A_MESSAGE + text


def _prompt_text(prompt: Prompt) -> str:
    parts = (*map(spec_text, prompt.tools), *map(_message_text, prompt.messages))
    return _AROUND_A_MESSAGE + prompt.system + "".join(parts)
