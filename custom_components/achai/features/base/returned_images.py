"""Images that a tool returned, which `picture__look` can see for the rest of that turn."""

from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from ...agent.request import Request
from ...agent.tool import Result, ToolContext

LOOK = "picture__look"
PREFIX = "returned:"


@dataclass(frozen=True)
class ReturnedImage:
    """An image as a server sent it."""

    data: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Illustrated(Result):
    """A result that came with images. They are never stored."""

    images: tuple[ReturnedImage, ...] = ()


# Only its result holds an image, so it goes with the turn and there is nothing to clear.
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
