"""The Gemini API on loopback, which refuses what the real one refuses."""

import base64
import json
import re

from google.genai import types
from pydantic import ValidationError

from tests.vendor_server import Body, Seen, VendorServer

STAND_IN = "skip_thought_signature_validator"
USAGE = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 60,
    "candidatesTokenCount": 7,
    "thoughtsTokenCount": 3,
    "totalTokenCount": 110,
}

_CHAT = re.compile(r"/v1beta/models/([^/]+):streamGenerateContent")
_STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
_FIELDS = {
    "generationConfig": types.GenerationConfig,
    "systemInstruction": types.Content,
    "tools": types.Tool,
    "contents": types.Content,
}
# The SDK's `Schema` has more, which only Vertex AI takes.
_KEYWORDS = {
    *("type", "description", "enum", "format", "minimum", "maximum", "minItems", "maxItems"),
    *("items", "properties", "required", "nullable"),
}


def listed(name, method="generateContent"):
    """Return an entry of the list of models."""
    return {
        "name": f"models/{name}",
        "inputTokenLimit": 1_048_576,
        "supportedGenerationMethods": [method],
    }


def chunk(*parts, finish=None):
    """Return one chunk of a stream."""
    candidate = {"content": {"role": "model", "parts": list(parts)}, "index": 0}
    event = {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100}}
    if finish:
        event = {"candidates": [candidate | {"finishReason": finish}], "usageMetadata": USAGE}
    types.GenerateContentResponse.model_validate_json(json.dumps(event))
    return event


class GeminiServer(VendorServer):
    provider = "gemini"
    base_path = "/v1beta"

    def __init__(self, api_key=None):
        super().__init__(api_key)
        self.pages = {"/v1beta/models": Body({"models": [listed("test-model")]})}
        self.model = ""
        self.signatures = {}
        """The model that made each."""

    def sign(self):
        signature = base64.b64encode(b"\xfb\xff signed %d" % len(self.signatures)).decode()
        self.signatures[signature] = self.model
        return signature

    def is_chat(self, request):
        if found := _CHAT.fullmatch(request.path):
            self.model = found[1]
        return bool(found) and request.method == "POST" and dict(request.query) == {"alt": "sse"}

    def key_of(self, request):
        return request.headers.get("x-goog-api-key")

    def error(self, status, message, headers=None, details=()):
        if status == 401:
            status, message = 400, "API key not valid. Please pass a valid API key."
        error = {"code": status, "message": message, "status": _STATUSES.get(status, "UNAVAILABLE")}
        return Body({"error": error | {"details": list(details)}}, status, headers=headers or {})

    def error_event(self, message):
        return self.error(503, message).content

    def overflow(self):
        return self.error(
            400,
            "The input token count exceeds the maximum number of tokens allowed (1048576).",
        )

    def frame(self, event):
        return f"data: {json.dumps(event)}\r\n\r\n".encode()

    def events(self, say, body):
        parts = [{"text": say.thinking, "thought": True}] if say.thinking else []
        parts += [{"text": p} for p in re.findall(r"[!-~]+\s*|.{1,2}", say.text, re.DOTALL)]
        calls = [{"functionCall": {"name": name, "args": args}} for name, args in say.calls]
        last = {"text": ""}
        (calls[0] if calls else last)["thoughtSignature"] = self.sign()
        return [*map(chunk, parts + calls), chunk(last, finish="MAX_TOKENS" if say.cut else "STOP")]

    def seen(self, body):
        system = body.get("systemInstruction", {"parts": []})
        seen = Seen(
            system="".join(part["text"] for part in system["parts"]),
            tools=[declared["name"] for declared in _declarations(body)],
            structure=body["generationConfig"].get("responseJsonSchema"),
        )
        for content in body["contents"]:
            role = "user" if content["role"] == "user" else "assistant"
            for part in content["parts"]:
                if call := part.get("functionCall"):
                    seen.messages.append(("call", call["name"], call["args"]))
                elif result := part.get("functionResponse"):
                    seen.messages.append(("result", result["response"]))
                elif picture := part.get("inlineData"):
                    seen.pictures.append(picture["data"])
                elif part["text"] and not part.get("thought"):
                    seen.messages.append((role, part["text"]))
        return seen

    def flaws(self, body):
        try:
            for key, value in body.items():
                for item in value if isinstance(value, list) else [value]:
                    _FIELDS[key].model_validate_json(json.dumps(item))
        except (KeyError, ValidationError) as err:
            yield f"The request does not fit the SDK's types: {err}"
            return
        config = body.get("generationConfig", {})
        if config.get("thinkingConfig", {}).keys() >= {"thinkingBudget", "thinkingLevel"}:
            yield "You can set only one of a budget and a level."
        if "responseJsonSchema" in config and config.get("responseMimeType") != "application/json":
            yield "A response schema needs the mime type application/json."
        for declared in _declarations(body):
            yield from declaration_flaws(declared)
        yield from _history_flaws(body["contents"])
        for content in body["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and "thoughtSignature" not in calls[0]:
                yield "Function call is missing a thought_signature in functionCall parts."
            for part in content["parts"]:
                signature = part.get("thoughtSignature", STAND_IN)
                if signature != STAND_IN and self.signatures.get(signature) != self.model:
                    yield "Corrupted thought signature."


def _declarations(body):
    return [one for tool in body.get("tools", []) for one in tool["functionDeclarations"]]


def declaration_flaws(declared):
    """Yield what Gemini would refuse in a tool."""
    types.FunctionDeclaration.model_validate_json(json.dumps(declared))
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.:-]{0,63}", declared["name"]):
        yield "Invalid function name."
    for key in ("parameters", "parametersJsonSchema"):
        if key in declared:
            types.Schema.model_validate(declared[key])
            if declared[key].get("type") != "object":
                yield "The parameters should be of type OBJECT."
            yield from _schema_flaws(declared[key], typed=key == "parameters")


def _schema_flaws(schema, *, typed):
    kind, properties = schema.get("type"), schema.get("properties", {})
    if "anyOf" in schema:
        if len(schema) > 1:
            yield "When using any_of, it must be the only field set."
    elif extra := schema.keys() - _KEYWORDS:
        yield f"Unknown name {extra}: Cannot find field."
    elif typed and (not kind or (kind == "object" and not properties)):
        yield "A type is required, and properties should be non-empty for OBJECT type."
    if kind == "array" and "items" not in schema:
        yield "items: missing field."
    if "enum" in schema and (kind != "string" or not all(schema["enum"])):
        yield "enum: only allowed for STRING type, and cannot be empty."
    if schema.get("format", "enum") not in ("enum", "date-time"):
        yield "only 'enum' and 'date-time' are supported for STRING type."
    if not properties.keys() >= {*schema.get("required", [])}:
        yield "required: property is not defined."
    items = [schema["items"]] if "items" in schema else []
    for inner in (*properties.values(), *schema.get("anyOf", []), *items):
        yield from _schema_flaws(inner, typed=typed)


def _history_flaws(contents):
    if not contents or contents[-1]["role"] != "user":
        yield "Please ensure that requests end with a user role."
    waiting, last_role = [], None
    for content in contents:
        parts = content["parts"]
        if not parts or {"text": ""} in parts:
            yield "contents.parts must not be empty."
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        if [(r.get("id"), r["name"]) for r in results] != waiting or 0 < len(results) < len(parts):
            yield "The function response parts must match the function call parts."
        if any('"$ref":' in json.dumps(result) for result in results):
            yield "The referenced name does not match to a display_name."
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        if calls and last_role != "user":
            yield "A function call turn comes after a user turn or a function response turn."
        waiting, last_role = [(c.get("id"), c["name"]) for c in calls], content["role"]
