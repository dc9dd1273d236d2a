"""Write a chat as Anthropic's messages.

A thinking block is valid only for the model, instructions, tools and messages that preceded it.
Summaries, tools that come and go, and pictures that are sent once all change those. So each reply's
thinking is kept with a seal of what preceded it, and is left out once the seal no longer fits.
"""

import hashlib
import re
from collections.abc import Sequence

from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ..history import FILLER, well_formed
from ..names import wire_name
from ..wire import as_object, as_objects, as_text, dump
from .dialect import Dialect, is_thinking

_ACCEPTED_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Chat:
    """The messages of one request. `head` is all that comes before them."""

    def __init__(
        self, head: Json, messages: Sequence[Message], vendor_id: str, dialect: Dialect
    ) -> None:
        self.messages: list[Json] = []
        self.began_unthinking = False
        """The turn is under way, and its first reply has no thinking that can be sent."""
        self._vendor_id = vendor_id
        self._dialect = dialect
        self._unsealed = [head]
        self._digest = hashlib.sha256()
        self._ids: dict[str, str] = {}
        self._taken_ids: set[str] = set()

        opening: list[Json] = []
        for message in well_formed(messages):
            if isinstance(message, UserMessage):
                opening = []
                self._add("user", _said(message))
            elif isinstance(message, ToolMessage):
                self._add("user", [self._result(message)])
            else:
                if not self.messages:
                    self._add("user", [_text(FILLER)])
                blocks = self._reply(message)
                opening = opening or blocks
                self._add("assistant", blocks)
        if not self.messages or self.messages[-1]["role"] != "user":
            self._add("user", [_text(FILLER)])  # A closing reply would be refused as a prefill.
        self.began_unthinking = bool(opening) and not is_thinking(opening[0])

    def seal(self) -> str:
        """Return a digest of all that is written so far. A chat with no thinking never pays."""
        for part in self._unsealed:
            self._digest.update(dump(part))
        self._unsealed.clear()
        return self._digest.hexdigest()[:32]

    def _add(self, role: str, blocks: list[Json]) -> None:
        if not self.messages or self.messages[-1]["role"] != role:
            self.messages.append({"role": role, "content": []})
        self.messages[-1]["content"] += blocks
        self._unsealed.append({role: blocks})

    def _reply(self, message: AssistantMessage) -> list[Json]:
        calls = [
            {
                "type": "tool_use",
                "id": self._id(call.id),
                "name": wire_name(call.tool),
                "input": plain(call.arguments),
            }
            for call in message.calls
        ]
        own = as_object(message.opaque.get(self._vendor_id))
        blocks = as_objects(own.get("blocks"))
        if blocks and own.get("seal") == self.seal() and self._still_fit(blocks, message):
            return [calls.pop(0) if block.get("type") == "tool_use" else block for block in blocks]
        return [_text(message.text), *calls] if message.text.strip() else calls

    def _still_fit(self, blocks: list[Json], message: AssistantMessage) -> bool:
        """Return whether the reply is as it came, as text that was held back must stay out."""
        text = "".join(as_text(block.get("text")) for block in blocks)
        return (
            "".join(text.split()) == "".join(message.text.split())
            and sum(block.get("type") == "tool_use" for block in blocks) == len(message.calls)
            and all(self._dialect.takes(block) for block in blocks if is_thinking(block))
        )

    def _id(self, call_id: str) -> str:
        """Return an id that is acceptable and new. Other servers' may be neither."""
        fitted = call_id
        while fitted in self._taken_ids or not _ACCEPTED_ID.fullmatch(fitted):
            seed = f"{len(self._taken_ids)} {fitted}".encode(errors="replace")
            fitted = f"toolu_{hashlib.sha256(seed).hexdigest()[:24]}"
        self._taken_ids.add(fitted)
        self._ids[call_id] = fitted
        return fitted

    def _result(self, message: ToolMessage) -> Json:
        block: Json = {
            "type": "tool_result",
            "tool_use_id": self._ids[message.call_id],
            "content": encode(message.data),
        }
        return block | {"is_error": True} if message.error else block


def _said(message: UserMessage) -> list[Json]:
    pictures: list[Json] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": picture.media_type, "data": picture.base64},
        }
        for picture in message.pictures
    ]
    return [*pictures, _text(message.content)]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
