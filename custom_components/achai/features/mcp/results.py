"""Turn a call's result into what a model can read. A large one makes this slow."""

import base64
import json
from contextlib import suppress

from ...agent.encoding import Json, encode
from ...agent.tool import Result
from ..base.results import Illustrated, ReturnedImage
from .redaction import Redactor

# Under the gate's own limit, whose cut would be of JSON and not of the text.
_MOST_BYTES = 7000
_MOST_IMAGES = 10
_LONGEST_PARSED = 1_000_000  # JSON inside a text has passed no limit on its values.


def read_result(raw: Json, redactor: Redactor) -> Result:
    """Return the text and the structured content, with a line for each part that is neither."""
    content = raw.get("content")
    blocks = content if isinstance(content, list) else [content] * (content is not None)
    texts = [text for block in blocks if (text := _text_of(block))]
    structured = raw.get("structuredContent")
    if structured is not None:  # Servers repeat it as text, for older clients.
        texts = [text for text in texts if not _repeats(text, structured)]
    text, structured = redactor.text("\n".join(texts)), redactor.json(structured)
    failed = raw.get("isError") is True
    key = "error" if failed else "result"
    data: Json = {key: text or ("The tool failed." if failed else "Done, with no output.")}
    if structured is not None:
        if text or failed:
            data["data"] = structured
        else:  # A plain value comes wrapped in just this way.
            wrapped = isinstance(structured, dict) and structured.keys() == {key}
            data = structured if wrapped else {key: structured}
    if len(text) > _MOST_BYTES or len(encode(data).encode()) > _MOST_BYTES:
        whole = "\n".join(filter(None, [text, "" if structured is None else encode(structured)]))
        data = {key: _start_of(whole), "note": f"Cut: the whole has {len(whole)} characters."}
    if images := tuple(filter(None, map(_image_of, blocks)))[:_MOST_IMAGES]:
        return Illustrated(data, error=failed, images=images)
    return Result(data, error=failed)


def _image_of(block: object) -> ReturnedImage | None:
    with suppress(ValueError):
        match block:
            case {"type": "image", "data": str(data)}:
                return ReturnedImage(base64.b64decode(data))
            case {"resource": {"blob": str(data), "mimeType": str(kind)}} if "image/" in kind:
                return ReturnedImage(base64.b64decode(data))
    return None


def _text_of(block: object) -> str:
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "resource", "resource": {"text": str(text)} as resource}:
            return f"[{_label(resource)}]\n{text}"
        case {"type": "resource", "resource": {"blob": str(blob)} as resource}:
            if str(resource.get("mimeType")).startswith(("text/", "application/json")):
                with suppress(ValueError):
                    return f"[{_label(resource)}]\n{base64.b64decode(blob).decode()}"
            return f"[A file that cannot be shown: {_label(resource)}, {_size(blob)}]"
        case {"type": "resource_link", **link}:
            return f"[Link: {_label(link)}]"
        case {"type": str("image" | "audio" as kind), "data": str(data), **rest}:
            return f"[{kind.title()}, not shown here: {_label(rest)}, {_size(data)}]"
    return "[A part that cannot be shown]"


def _label(part: object) -> str:
    assert isinstance(part, dict)
    values = (part.get(key) for key in ("name", "uri", "mimeType", "description"))
    return ", ".join(v for v in values if isinstance(v, str) and not v.startswith("data:"))


def _size(encoded: str) -> str:
    return f"{len(encoded) * 3 // 4:,} bytes"


def _repeats(text: str, structured: object) -> bool:
    forms: list[object] = [text]
    if len(text) <= _LONGEST_PARSED:
        with suppress(ValueError, RecursionError):
            forms.append(json.loads(text))
    return any(structured in (form, {"result": form}) for form in forms)


def _start_of(text: str) -> str:
    start = text[:_MOST_BYTES]
    while (size := len(encode(start).encode())) > _MOST_BYTES:
        start = start[: len(start) * _MOST_BYTES // size - 1]
    return start
