"""The panel's WebSocket commands, to browse and upload. It uses the actions for the rest."""

import asyncio
import heapq
from collections import Counter

import probatio

from ...agent.encoding import Json
from ...files.documents.parsing import MOST_MEGABYTES
from ..base.websocket import (
    ID,
    LIMIT,
    NUMBER,
    QUERY,
    Command,
    CommandCall,
    command,
    subscription,
    take_upload,
)
from .knowledge import Knowledge
from .sources import passage, reference
from .store import Document

_PROGRESS_SECONDS = 0.25
_PLACE = {probatio.Optional("knowledge_base"): ID, probatio.Optional("folder", default=""): QUERY}


@command("knowledge/folders", {}, admin=True)
async def _folders(call: CommandCall) -> Json:
    catalog = call.shared.get(Knowledge).catalog
    counts = Counter((d.base, d.folder) for d in catalog.documents.values())
    in_order = sorted(catalog.folders, key=lambda f: (f[0].casefold(), f[1].split("/")))
    return {
        "folders": [
            {"knowledge_base": base, "folder": folder, "documents": counts[base, folder]}
            for base, folder in in_order
        ]
    }


@command(
    "knowledge/documents",
    {**_PLACE, **LIMIT, probatio.Optional("cursor", default=""): str},
    admin=True,
)
async def _documents(call: CommandCall) -> Json:
    catalog, fields = call.shared.get(Knowledge).catalog, call.fields
    documents, limit = [*catalog.documents.values()], fields["limit"]
    if "knowledge_base" in fields or fields["folder"]:
        base, folder = catalog.existing(fields.get("knowledge_base"), fields["folder"])
        documents = [d for d in documents if d.folder == folder and d.base == base]

    def first() -> list[Document]:
        later = (d for d in documents if _key(d) > fields["cursor"])
        return heapq.nsmallest(limit + 1, later, key=_key)

    found = await call.hass.async_add_executor_job(first)
    return {
        "items": [document.as_dict(call.language) for document in found[:limit]],
        "next": _key(found[limit - 1]) if found[limit:] else None,
    }


def _key(document: Document) -> str:
    return f"{document.title.casefold()}\n{document.id}"


@command(
    "knowledge/chunks",
    {probatio.Required("document_id"): ID, **LIMIT, probatio.Optional("cursor", default=0): NUMBER},
    admin=True,
)
async def _chunks(call: CommandCall) -> Json:
    knowledge = call.shared.get(Knowledge)
    first, limit = call.fields["cursor"], call.fields["limit"]
    document = knowledge.catalog.get(call.fields["document_id"])
    chunks = await knowledge.read(document, first, first + limit + 1)
    return {
        "items": [
            reference(document, c) | {"position": c.position, "text": c.text}
            for c in chunks[:limit]
        ],
        "next": chunks[limit].position if chunks[limit:] else None,
    }


@command(
    "knowledge/passage",
    {
        probatio.Required("document_id"): ID,
        probatio.Required("chunk"): NUMBER,
        probatio.Required("checksum"): NUMBER,
        probatio.Optional("title", default=""): str,
    },
    admin=False,  # It shows only what `achai.search_knowledge` finds, which is for every user too.
)
async def _passage(call: CommandCall) -> Json:
    return await passage(call.shared.get(Knowledge), call.fields)


@subscription(
    "knowledge/upload",
    {probatio.Required("file_id"): ID, probatio.Optional("title"): ID, **_PLACE},
    admin=True,
)
async def _upload(call: CommandCall) -> None:
    knowledge, fields = call.shared.get(Knowledge), call.fields

    async def queue() -> str:
        name, data = await take_upload(call.hass, fields["file_id"], MOST_MEGABYTES * 1_000_000)
        place = knowledge.catalog.place(fields.get("knowledge_base"), fields["folder"])
        return await knowledge.add_upload(name, data, place, fields.get("title", ""))

    async def report(id_: str) -> None:
        last = None
        while True:
            if (percent := knowledge.percent(id_)) not in (None, last):
                call.send({"type": "progress", "percent": (last := percent)})
            await asyncio.sleep(_PROGRESS_SECONDS)

    id_ = await asyncio.shield(queue())  # It is added even if the client disconnects.
    call.send({"type": "queued", "document_id": id_})
    reporting = call.hass.async_create_background_task(report(id_), "achai upload progress")
    try:
        await knowledge.wait(id_)
    finally:
        reporting.cancel()
    call.send({"type": "done", "document_id": id_, "chunks": knowledge.catalog.get(id_).chunks})


COMMANDS: list[Command] = [_folders, _documents, _chunks, _passage, _upload]
