"""Look at a camera, an image entity or a picture in the workspace."""

import asyncio
import difflib
from contextlib import suppress
from dataclasses import replace

from ...agent.effects import Level
from ...agent.messages import Picture
from ...agent.model import Model, ModelError
from ...agent.request import Request
from ...agent.tool import Result, ToolContext, ToolError, as_tool_errors, tool
from ...agent.toolbox import Offer
from ...attachments.contents import bytes_at, picture_of
from ...attachments.reading import DOMAINS, snapshot, workspace_file
from ...attachments.scaling import SUFFIXES
from ...attachments.vision import first_with_vision, look
from ...environment import Environment
from ...files.workspace import Folder
from ...home.catalog import Catalog
from ...home.describe import label
from ...home.index import HomeIndex
from ...home.resolver import MOST_CANDIDATES, Resolver
from ...home.target import HERE, read_target
from ...language import TranslatedError, keywords
from ..base.results import LOOK, PREFIX, returned_image

_SECONDS = 180
"""A small box may have to load the vision model first."""


class PictureTools:
    """Offers the tool. `index` is None for an agent that has no access to the home."""

    def __init__(
        self,
        env: Environment,
        index: HomeIndex | None,
        model: Model | None,
        vision_model: Model | None,
    ) -> None:
        self._hass, self._workspace = env.hass, Folder(env.folder)
        self._index, self._models = index, (model, vision_model)

        @tool(LOOK, level=Level.READ, keywords=keywords("pictures", "look"), timeout=_SECONDS)
        async def look_at(context: ToolContext, source: str = "", question: str = "") -> Result:
            """Look at a camera or picture and answer a question about it.

            source: a camera's name or area, or a workspace image's path.
            """
            return await self._look(context.request, source.strip(), question)

        self._offer = Offer([look_at])

    async def __call__(self, request: Request) -> Offer:
        """Return the tool, if a model can see."""
        return self._offer if first_with_vision(*self._models) else Offer(())

    async def _look(self, request: Request, source: str, question: str) -> Result:
        if (model := first_with_vision(*self._models)) is None:
            raise ToolError("The model that can see is away.")
        targets: tuple[str, ...] = ()
        is_file = source.lower().endswith(SUFFIXES) and not self._hass.states.get(source)
        if source.startswith(PREFIX):
            picture = await _returned(request, source)
        elif is_file or self._index is None:
            picture = await self._file(source)
        else:
            targets = (_entity_id(self._index, request, source),)
            with as_tool_errors():
                picture = await snapshot(self._hass, targets[0])
        try:
            answer, usage = await look(model, picture, question or request.text)
        except ModelError as err:
            speech = request.phrases.say(err.fault.value, "failure")
            message = f"The model that sees gave no answer ({err.fault}). Nothing was seen."
            raise ToolError(message, speech=speech) from err
        data = {"source": picture.name, "answer": answer}
        return Result(data, targets=targets, outside=True, usage=usage)

    async def _file(self, given: str) -> Picture:
        try:
            path = await asyncio.to_thread(workspace_file, self._workspace, given)
            return await picture_of(path.name, await asyncio.to_thread(bytes_at, path))
        except TranslatedError as err:
            near = await asyncio.to_thread(self._files_like, given)
            outside = err.key == "not_in_workspace"
            message = "Give the path of a picture in the workspace." if outside else str(err)
            raise ToolError(message, pictures=near) from err

    def _files_like(self, given: str) -> list[str]:
        with suppress(TranslatedError):
            files = (entry.name for entry in self._workspace.walk() if entry.is_plain)
            names = [name for name in files if name.lower().endswith(SUFFIXES)]
            return difflib.get_close_matches(given[:80], names[:500], MOST_CANDIDATES, 0)
        return []


async def _returned(request: Request, source: str) -> Picture:
    if (image := returned_image(request, source)) is None:
        raise ToolError("A tool's image can be seen only in the turn that it came in.")
    with as_tool_errors():
        return await picture_of(source, image.data)


def _entity_id(index: HomeIndex, request: Request, source: str) -> str:
    home = index.view(request.caller)
    ids = set[str]().union(*(home.catalog.in_domain.get(domain, ()) for domain in DOMAINS))
    if not (cameras := home.catalog.get(ids)):
        raise ToolError("No camera or image entity is exposed to Assist for this user.")
    # Search only the cameras, or "Front Door" would find the lock and not "Front Door Camera".
    home = replace(home, catalog=Catalog(cameras, home.catalog.places))
    target = read_target(home, {"area" if source.casefold() == HERE else "name": [source]})
    target.domains = target.domains or set(DOMAINS)
    try:
        found = Resolver(home, request.phrases, lambda _: True, DOMAINS, single=True).resolve(
            target
        )
    except ToolError as err:
        if not (err.result.data.get("near") or err.result.data.get("candidates")):
            err.result.data["near"] = [label(home, camera) for camera in cameras[:MOST_CANDIDATES]]
        raise
    if len(found) > 1:
        candidates = [label(home, camera) for camera in found[:MOST_CANDIDATES]]
        raise ToolError("Several fit. Look at one at a time, by name.", candidates=candidates)
    return found[0].id
