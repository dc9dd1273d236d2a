"""Write a request. The same history always gives the same bytes, so Google can cache it."""

from collections.abc import Sequence

from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ...agent.model import Prompt
from ..declarations import Declarations
from ..history import FILLER, well_formed
from ..names import wire_name
from ..settings import Settings
from ..structure import system_with_structure
from ..wire import as_object, as_objects, as_text
from .dialect import Dialect
from .schemas import declare

_SIGNATURE = "thoughtSignature"
# What Gemini takes in place of a signature, on a call that it did not make.
_STAND_IN = "skip_thought_signature_validator"


class Requests:
    """Writes the requests to one model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = Declarations(declare)

    def body(self, prompt: Prompt, dialect: Dialect) -> Json:
        """Return the body that asks for a reply to `prompt`."""
        config: Json = {}
        if dialect.switches:
            config["thinkingConfig"] = dialect.switches[0]
        if self._settings.max_tokens:
            config["maxOutputTokens"] = self._settings.max_tokens
        if dialect.temperature is not None:
            config["temperature"] = dialect.temperature
        system = prompt.system
        if prompt.structure is not None and dialect.takes(prompt.structure):
            config["responseMimeType"] = "application/json"
            config["responseJsonSchema"] = prompt.structure
        else:
            system = system_with_structure(prompt)

        body: Json = {"generationConfig": config}
        if system.strip():
            body["systemInstruction"] = {"parts": [{"text": system}]}
        if prompt.tools:
            body["tools"] = [{"functionDeclarations": self._tools.of(prompt.tools)}]
        return body | {"contents": self._contents(prompt.messages, dialect)}

    def _contents(self, messages: Sequence[Message], dialect: Dialect) -> list[Json]:
        """Keep a step's results together, and apart from what the user says next."""
        contents: list[Json] = []
        last: type[Message] | None = None
        for message in well_formed(messages):
            if isinstance(message, UserMessage):
                role, parts = "user", _said(message)
            elif isinstance(message, ToolMessage):
                role, parts = "user", [_result(message)]
            else:
                role, parts = "model", self._reply(message, dialect)
            if type(message) is not last:
                contents.append({"role": role, "parts": []})
            contents[-1]["parts"] += parts
            last = type(message)
        filler = {"role": "user", "parts": [{"text": FILLER}]}
        if not contents or contents[0]["role"] == "model":
            contents.insert(0, filler)
        return [*contents, filler] if last is AssistantMessage else contents

    def _reply(self, message: AssistantMessage, dialect: Dialect) -> list[Json]:
        calls = [self._call(call, dialect) for call in message.calls]
        if calls:  # Of parallel calls, only the first is signed.
            calls[0].setdefault(_SIGNATURE, _STAND_IN)
        parts = as_objects(self._own(message.opaque).get("parts"))
        if parts and _still_fit(parts, message, dialect):
            return [calls.pop(0) if "functionCall" in part else part for part in parts]
        return [{"text": message.text}, *calls] if message.text.strip() else calls

    def _call(self, call: Call, dialect: Dialect) -> Json:
        called = {"id": call.id, "name": wire_name(call.tool), "args": plain(call.arguments)}
        part: Json = {"functionCall": called}
        signature = as_text(self._own(call.opaque).get(_SIGNATURE))
        return part | {_SIGNATURE: signature} if signature and dialect.takes(signature) else part

    def _own(self, opaque: Json) -> Json:
        """Return this model's fields only, as another cannot read its signatures."""
        own = as_object(opaque.get(self._settings.vendor.id))
        return own if own.get("model") == self._settings.model else {}


def _still_fit(parts: list[Json], message: AssistantMessage, dialect: Dialect) -> bool:
    """Return whether the reply is as it came, as text that was held back must stay out."""
    text = "".join(as_text(part.get("text")) for part in parts if not part.get("thought"))
    return (
        text.strip() == message.text
        and sum("functionCall" in part for part in parts) == len(message.calls)
        and all(dialect.takes(part[_SIGNATURE]) for part in parts if _SIGNATURE in part)
    )


def _said(message: UserMessage) -> list[Json]:
    pictures: list[Json] = [
        {"inlineData": {"mimeType": picture.media_type, "data": picture.base64}}
        for picture in message.pictures
    ]
    return [*pictures, {"text": message.content}]


def _result(message: ToolMessage) -> Json:
    response = plain(message.data)
    if '"$ref":' in (text := encode(response)):  # Gemini would look for an attached file.
        response = {"error" if message.error else "output": text}
    elif message.error and "error" not in response:
        response = {"error": response}
    name = wire_name(message.tool)
    return {"functionResponse": {"id": message.call_id, "name": name, "response": response}}
