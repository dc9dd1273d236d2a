"""Google's Gemini API.

The same history always gives the same request bytes, so that Google can cache the prompt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote

import aiohttp

from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage
from ...agent.model import Fault, ModelError, Prompt, ToolSpec
from ..model import ModelInfo, StreamedModel
from ..reply import Reply
from ..request import (
    FILLER,
    RefusedParts,
    system_with_structure,
    well_formed,
    wire_name,
)
from ..request import Declarations as Declarations
from ..transport import Response as Response
from ..transport import Transport as Transport
from ..transport import json_events as json_events
from ..vendors import Settings
from ..wire import as_count, as_models, as_object, as_objects, as_text
from .reply import SIGNATURE, ContentReply
from .schemas import declare

_SHOWN: Json = {"includeThoughts": True}
_BUDGET_ON = (_SHOWN | {"thinkingBudget": -1},)
_BUDGET_OFF = ({"thinkingBudget": 0}, {"thinkingBudget": 128})  # Pro takes no less.
_LEVEL_ON = tuple(_SHOWN | {"thinkingLevel": level} for level in ("MEDIUM", "HIGH"))
_LEVEL_OFF = ({"thinkingLevel": "MINIMAL"}, {"thinkingLevel": "LOW"})

# What Gemini takes in place of a signature, on a call that it did not make.
_STAND_IN = "skip_thought_signature_validator"

_FIRST_PAGE = "models?pageSize=1000"
_MAX_PAGES = 10
# These generate content too, but it is sound or pictures.
_NO_CHAT = re.compile(r"-(tts|image|transcribe)\b")


@dataclass(frozen=True, slots=True)
class Dialect:
    """The optional fields that requests to one model use. See `AnyDialect`."""

    switches: tuple[Json, ...]
    """Ways to switch thinking on or off. The first is sent, and dropped if it is rejected."""
    temperature: float | None
    refused: RefusedParts = field(default_factory=RefusedParts)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return what Google documents. An alias may stand for an older model than it seems."""
        budgets: tuple[Json, ...] = _BUDGET_ON if settings.thinking else _BUDGET_OFF
        levels: tuple[Json, ...] = _LEVEL_ON if settings.thinking else _LEVEL_OFF
        older = settings.model.startswith("gemini-2")
        return cls(budgets if older else levels + budgets, settings.temperature)

    def accepts(self, part: Json | str) -> bool:
        """Return whether a signature or a schema has not been refused."""
        return part not in self.refused

    def corrected(self, error: str, body: Json) -> Self | None:
        """Return a dialect that avoids the server's `error` about `body`, if there is one."""
        error = error.lower()
        config = body["generationConfig"]
        if re.search(r"thought.?signature", error):
            parts = [part for content in body["contents"] for part in content["parts"]]
            return self._without([part.get("thoughtSignature") for part in parts])
        if "temperature" in config and "temperature" in error:
            return replace(self, temperature=None)
        if "responseJsonSchema" in config and re.search(r"schema|json mode|mime", error):
            return self._without([config["responseJsonSchema"]])
        if self.switches and re.search(r"thinking|budget", error):
            return replace(self, switches=self.switches[1:])
        return None

    def _without(self, parts: list[object]) -> Self:
        return replace(self, refused=self.refused.plus(parts))


class Gemini(StreamedModel[Dialect]):
    """A model behind `streamGenerateContent`."""

    _dialect_type = Dialect

    def __init__(self, session: aiohttp.ClientSession, settings: Settings) -> None:
        model = settings.model.removeprefix("models/")
        super().__init__(session, replace(settings, model=model))
        self._path = f"models/{model}:streamGenerateContent?alt=sse"

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return the models that can chat."""
        models = {}
        path = _FIRST_PAGE
        for _ in range(_MAX_PAGES):
            page = as_object(await self._transport.get(path))
            if path == _FIRST_PAGE and not isinstance(page.get("models"), list):
                raise ModelError(Fault.UNREACHABLE, "the address gives no list of models")
            for model in as_models(page.get("models")):
                name = as_text(model.get("name")).removeprefix("models/")
                methods = model.get("supportedGenerationMethods")
                generates = not isinstance(methods, list) or "generateContent" in methods
                if name and generates and not _NO_CHAT.search(name):
                    vision = (
                        name.startswith("gemini-") or None
                    )  # The list does not say; these all do.
                    models[name] = ModelInfo(as_count(model.get("inputTokenLimit")), vision)
            if not (token := as_text(page.get("nextPageToken"))):
                break
            path = f"{_FIRST_PAGE}&pageToken={quote(token, safe='')}"
        return models

    def _headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self._settings.api_key} if self._settings.api_key else {}

    def _declare(self, tool: ToolSpec) -> Json:
        return declare(tool)

    def _reply(self, prompt: Prompt) -> Reply:
        return ContentReply(prompt, self._settings.vendor.id, self._settings.model)

    def _body(self, prompt: Prompt, dialect: Dialect) -> Json:
        config: Json = {}
        if dialect.switches:
            config["thinkingConfig"] = dialect.switches[0]
        if self._settings.max_tokens:
            config["maxOutputTokens"] = self._settings.max_tokens
        if dialect.temperature is not None:
            config["temperature"] = dialect.temperature
        system = prompt.system
        if prompt.structure is not None and dialect.accepts(prompt.structure):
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
                role, parts = "user", _user_content(message)
            elif isinstance(message, ToolMessage):
                role, parts = "user", [_result(message)]
            else:
                role, parts = "model", self._model_content(message, dialect)
            if type(message) is not last:
                contents.append({"role": role, "parts": []})
            contents[-1]["parts"] += parts
            last = type(message)
        filler = {"role": "user", "parts": [{"text": FILLER}]}
        if not contents or contents[0]["role"] == "model":
            contents.insert(0, filler)
        return [*contents, filler] if last is AssistantMessage else contents

    def _model_content(self, message: AssistantMessage, dialect: Dialect) -> list[Json]:
        calls = [self._call(call, dialect) for call in message.calls]
        if calls:  # Of parallel calls, only the first is signed.
            calls[0].setdefault(SIGNATURE, _STAND_IN)
        parts = as_objects(self._vendor_fields(message.opaque).get("parts"))
        if parts and _can_replay(parts, message, dialect):
            return [calls.pop(0) if "functionCall" in part else part for part in parts]
        return [{"text": message.text}, *calls] if message.text.strip() else calls

    def _call(self, call: Call, dialect: Dialect) -> Json:
        called = {"id": call.id, "name": wire_name(call.tool), "args": plain(call.arguments)}
        part: Json = {"functionCall": called}
        signature = as_text(self._vendor_fields(call.opaque).get(SIGNATURE))
        return part | {SIGNATURE: signature} if signature and dialect.accepts(signature) else part

    def _vendor_fields(self, opaque: Json) -> Json:
        """Return this model's fields only, as another cannot read its signatures."""
        vendor_fields = as_object(opaque.get(self._settings.vendor.id))
        return vendor_fields if vendor_fields.get("model") == self._settings.model else {}


def _can_replay(parts: list[Json], message: AssistantMessage, dialect: Dialect) -> bool:
    """Return whether the stored parts can be sent back. Filtered text must stay out."""
    text = "".join(as_text(part.get("text")) for part in parts if not part.get("thought"))
    return (
        text.strip() == message.text
        and sum("functionCall" in part for part in parts) == len(message.calls)
        and all(dialect.accepts(part[SIGNATURE]) for part in parts if SIGNATURE in part)
    )


def _user_content(message: UserMessage) -> list[Json]:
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
