"""Tool results that need more than JSON: long texts in pages, images, and spoken errors."""

from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from ...agent.encoding import Json, encode
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, ToolError, as_tool_errors

PAGE_BYTES = 6000
LOOK = "picture__look"
PREFIX = "returned:"


def start_of(text: str, most_bytes: int) -> str:
    """Return the start of a text that takes at most `most_bytes` as JSON."""
    while (size := len(encode(text).encode())) > most_bytes:
        text = text[: len(text) * most_bytes // size]
    return text


def page_of(key: str, text: str, offset: int) -> Json:
    """Return as much of a text as fits in a result."""
    if offset and offset >= len(text):
        raise ToolError(f"The text ends at offset {len(text)}.")
    page = start_of(text[offset : offset + PAGE_BYTES], PAGE_BYTES)
    if offset + len(page) == len(text):
        return {key: page}
    if (line_end := page.rfind("\n")) > len(page) // 2:
        page = page[: line_end + 1]
    return {key: page, "note": f"There is more. Call again with offset={offset + len(page)}."}


@dataclass(frozen=True)
class ReturnedImage:
    """An image as a server sent it."""

    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Illustrated(Result):
    """A result that came with images. They are never stored."""

    images: tuple[ReturnedImage, ...] = ()


# Weak, so that an image is freed with its turn's results. `picture__look` reads it until then.
_IMAGES = WeakValueDictionary[tuple[str, str, str], ReturnedImage]()


async def with_sources(result: Result, context: ToolContext) -> Result:
    """Tell the model how to look at the result's images, if it can."""
    if not isinstance(result, Illustrated) or all(t.name != LOOK for t in await context.tools()):
        return result
    request, sources = context.request, []
    for number, image in enumerate(result.images, 1):
        sources.append(f"{PREFIX}{context.key[-4:].lower()}{number}")
        _IMAGES[request.caller.key, request.id, sources[-1]] = image
    return replace(result, data=result.data | {f"sources_for_{LOOK}": sources}, reveals=(LOOK,))


def returned_image(request: Request, source: str) -> ReturnedImage | None:
    """Return an image of this turn."""
    return _IMAGES.get((request.caller.key, request.id, source))


async def plan_with_spoken_errors(called: Tool, context: ToolContext, arguments: Json) -> Plan:
    """Turn a `TranslatedError`, in planning or in running, into a reply for the user."""
    language = context.request.phrases.language
    with as_tool_errors(language):
        plan = await called.plan(context, arguments)

    async def run() -> Result:
        with as_tool_errors(language):
            return await plan.run()

    return replace(plan, run=run)
