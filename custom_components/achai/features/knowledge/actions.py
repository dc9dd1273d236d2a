"""The actions of knowledge bases."""

import probatio
from homeassistant.core import ServiceCall, SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...agent.encoding import Json
from ..base.actions import TEXT, Action, up_to
from .knowledge import Knowledge
from .sources import reference
from .store import Document

_NAME = probatio.All(cv.string, probatio.Length(max=200))
_DOCUMENT = probatio.Schema({probatio.Required("id"): _NAME})
_BASE = probatio.Schema({probatio.Optional("knowledge_base"): _NAME})
_PLACE = _BASE.extend({probatio.Optional("folder"): _NAME})
_ADD = _PLACE.extend(
    {
        probatio.Optional("path"): cv.string,
        probatio.Optional("text"): cv.string,
        probatio.Optional("title", default=""): _NAME,
        probatio.Optional("wait", default=False): cv.boolean,
    }
)
_SEARCH = _BASE.extend(
    {
        probatio.Required("query"): TEXT,
        probatio.Optional("limit", default=5): up_to(100),
    }
)
_MOVE_DOCUMENT = _PLACE.extend({probatio.Required("id"): _NAME})
_MOVE_FOLDER = _PLACE.extend(
    {probatio.Optional("to_knowledge_base"): _NAME, probatio.Optional("to_folder"): _NAME}
)


def _place(call: ServiceCall) -> tuple[str | None, str]:
    return call.data.get("knowledge_base"), call.data.get("folder", "")


def _chosen(knowledge: Knowledge, call: ServiceCall) -> list[Document]:
    catalog, place = knowledge.catalog, _place(call)
    return catalog.under(catalog.existing(*place)) if any(place) else catalog.in_bases(None)


async def _add(knowledge: Knowledge, call: ServiceCall) -> Json:
    draft = await knowledge.prepare(
        path=call.data.get("path"),
        text=call.data.get("text"),
        title=call.data["title"],
        base=call.data.get("knowledge_base"),
        folder=call.data.get("folder"),
    )
    return {"id": await knowledge.add(draft, wait=call.data["wait"], overwrite=True)}


async def _search(knowledge: Knowledge, call: ServiceCall) -> Json:
    among = _chosen(knowledge, call)
    results = [
        reference(found.document, found.chunk)
        | {"text": found.chunk.text, "score": found.score, "knowledge_base": found.document.base}
        for found in await knowledge.search(call.data["query"], among, call.data["limit"])
    ]
    return {"results": results}


async def _list(knowledge: Knowledge, call: ServiceCall) -> Json:
    documents = [d.as_dict(call.hass.config.language) for d in _chosen(knowledge, call)]
    folders = sorted(knowledge.catalog.folders)
    bases = {name: [p for b, p in folders if b == name and p] for name in knowledge.names}
    return {"documents": documents, "knowledge_bases": bases}


async def _move_document(knowledge: Knowledge, call: ServiceCall) -> None:
    await knowledge.catalog.move_document(call.data["id"], *_place(call))


async def _remove_document(knowledge: Knowledge, call: ServiceCall) -> None:
    await knowledge.remove(call.data["id"])


async def _create_folder(knowledge: Knowledge, call: ServiceCall) -> None:
    await knowledge.catalog.create_folder(*_place(call))


async def _move_folder(knowledge: Knowledge, call: ServiceCall) -> None:
    base, folder = _place(call)
    to = call.data.get("to_knowledge_base"), call.data.get("to_folder", folder)
    await knowledge.catalog.move_folder(base, folder, *to)


async def _remove_folder(knowledge: Knowledge, call: ServiceCall) -> None:
    await knowledge.catalog.remove_folder(*_place(call))


ACTIONS = (
    Action("search_knowledge", _search, _SEARCH, SupportsResponse.ONLY),
    Action("add_document", _add, _ADD, SupportsResponse.OPTIONAL, admin=True),
    Action("list_documents", _list, _PLACE, SupportsResponse.ONLY, admin=True),
    Action("move_document", _move_document, _MOVE_DOCUMENT, admin=True),
    Action("remove_document", _remove_document, _DOCUMENT, admin=True),
    Action("create_folder", _create_folder, _PLACE, admin=True),
    Action("move_folder", _move_folder, _MOVE_FOLDER, admin=True),
    Action("remove_folder", _remove_folder, _PLACE, admin=True),
)
