"""The actions of knowledge bases."""

import probatio
from homeassistant.core import HomeAssistant, ServiceCall, SupportsResponse, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service

from ..agent.encoding import Json
from ..const import DOMAIN
from ..runtime import Runtime
from ..store.documents import Document
from .fields import TEXT, up_to
from .handling import action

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


@callback
def async_register(hass: HomeAssistant) -> None:
    """Register the actions."""
    hass.services.async_register(
        DOMAIN, "search_knowledge", action(_search), _SEARCH, SupportsResponse.ONLY
    )
    for name, handler, schema, response in (
        ("add_document", _add, _ADD, SupportsResponse.OPTIONAL),
        ("list_documents", _list, _PLACE, SupportsResponse.ONLY),
        ("move_document", _move_document, _MOVE_DOCUMENT, SupportsResponse.NONE),
        ("remove_document", _remove_document, _DOCUMENT, SupportsResponse.NONE),
        ("create_folder", _create_folder, _PLACE, SupportsResponse.NONE),
        ("move_folder", _move_folder, _MOVE_FOLDER, SupportsResponse.NONE),
        ("remove_folder", _remove_folder, _PLACE, SupportsResponse.NONE),
    ):
        async_register_admin_service(hass, DOMAIN, name, action(handler), schema, response)


def _place(call: ServiceCall) -> tuple[str | None, str]:
    return call.data.get("knowledge_base"), call.data.get("folder", "")


def _chosen(runtime: Runtime, call: ServiceCall) -> list[Document]:
    catalog, place = runtime.knowledge.catalog, _place(call)
    return catalog.under(catalog.existing(*place)) if any(place) else catalog.of(None)


async def _add(runtime: Runtime, call: ServiceCall) -> Json:
    draft = await runtime.knowledge.draft(
        path=call.data.get("path"),
        text=call.data.get("text"),
        title=call.data["title"],
        base=call.data.get("knowledge_base"),
        folder=call.data.get("folder"),
    )
    return {"id": await runtime.knowledge.add(draft, wait=call.data["wait"], overwrite=True)}


async def _search(runtime: Runtime, call: ServiceCall) -> Json:
    among = _chosen(runtime, call)
    results = [
        {
            "title": found.document.title,
            "text": found.chunk.text,
            "score": found.score,
            "id": found.document.id,
            "knowledge_base": found.document.base,
            "page": found.chunk.page,
            "heading": found.chunk.heading or None,
        }
        for found in await runtime.knowledge.search(call.data["query"], among, call.data["limit"])
    ]
    return {"results": results}


async def _list(runtime: Runtime, call: ServiceCall) -> Json:
    documents = [d.as_dict(call.hass.config.language) for d in _chosen(runtime, call)]
    folders = sorted(runtime.knowledge.catalog.folders)
    bases = {name: [p for b, p in folders if b == name and p] for name in runtime.knowledge.names}
    return {"documents": documents, "knowledge_bases": bases}


async def _move_document(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.knowledge.catalog.move_document(call.data["id"], *_place(call))


async def _remove_document(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.knowledge.remove(call.data["id"])


async def _create_folder(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.knowledge.catalog.create_folder(*_place(call))


async def _move_folder(runtime: Runtime, call: ServiceCall) -> None:
    base, folder = _place(call)
    to = call.data.get("to_knowledge_base"), call.data.get("to_folder", folder)
    await runtime.knowledge.catalog.move_folder(base, folder, *to)


async def _remove_folder(runtime: Runtime, call: ServiceCall) -> None:
    await runtime.knowledge.catalog.remove_folder(*_place(call))
