"""Name the sources of a reply, and open one again later."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise

from ...agent.answer import reply_of
from ...agent.encoding import Json, encode
from ...agent.messages import AssistantMessage, Message, ToolMessage, UserMessage
from ...agent.phrasebook import Phrasebook, phrasebook_in
from ...agent.storage import StoreError
from ...agent.turn import Citation, Turn
from ...language import TranslatedError, async_read, table, translate
from ...language.text import shortened
from .attribution import Quote, Use, bare_title, language_of, passages_used
from .knowledge import Knowledge
from .reading import Chunk
from .store import Document

_TOOLS = ("knowledge__search", "knowledge__read")
_EARLIER_TURNS = 3
_LONGEST_NAME = 80
_AROUND = 2
_SHORTEST_OVERLAP = 10
# A title or a heading must not become a link, or any other Markdown.
_PLAIN = str.maketrans("[]<>", "()()", "*`")


async def cite(knowledge: Knowledge, turn: Turn) -> Citation | None:
    """Return the passages that the turn's reply rests on, and words for those it does not name."""
    recent = [quote for old in turn.history[-_EARLIER_TURNS:][::-1] for quote in _quotes(old)]
    fresh = [*_quotes(turn.messages)]
    if not (quotes := [*fresh, *(replace(quote, query=None) for quote in recent)]):
        return None
    request, reply, phrases = turn.request, reply_of(turn), turn.request.phrases
    expected = phrases.language.partition("-")[0]
    language = await asyncio.to_thread(language_of, reply, expected)
    other = "\n".join(map(_other_text, turn.messages))
    uses = await asyncio.to_thread(passages_used, reply, language, request.text, other, quotes)
    if not uses:
        return None
    if language != expected:
        await async_read(language)
        phrases = phrasebook_in(language)
    sources = [await _source(knowledge, use.quote) for use in uses]
    is_spoken = bool(request.caller.satellite_id or request.caller.device_id)
    return Citation(_footnote(uses, sources, phrases, is_spoken=is_spoken), sources)


def _quotes(messages: Sequence[Message]) -> Iterator[Quote]:
    calls = {c.id: c for m in messages if isinstance(m, AssistantMessage) for c in m.calls}
    for message in messages:
        if isinstance(message, ToolMessage) and message.tool in _TOOLS:
            data, call = message.data, calls.get(message.call_id)
            query = str(call.arguments.get("query", "")) if call else ""
            for each in data.get("results") or data.get("chunks") or ():
                place = each.get("page"), each.get("heading", "")
                title = each.get("title") or data["title"]
                yield Quote(title, each["chunk"], each["text"], *place, query)


def _other_text(message: Message) -> str:
    if isinstance(message, ToolMessage) and message.tool not in _TOOLS:
        return encode(message.data)
    return message.notes if isinstance(message, UserMessage) else ""


async def _source(knowledge: Knowledge, quote: Quote) -> Json:
    """Find the quote's document. A model is shown only titles, and two may be the same."""
    chunk = Chunk(quote.chunk, quote.text, quote.page, quote.heading)
    alike = _titled(knowledge, quote.title)
    with suppress(StoreError):
        for document in alike if len(alike) > 1 else ():
            if await knowledge.read(document, chunk.position, chunk.position) == [chunk]:
                return reference(document, chunk)
    return reference(alike[0] if alike else Document("-", "", "", quote.title), chunk)


def _titled(knowledge: Knowledge, title: str) -> list[Document]:
    return [d for d in knowledge.catalog.documents.values() if d.title == title and d.source]


def reference(document: Document, chunk: Chunk) -> Json:
    """Return where a passage is, with all that `passage` needs to find it again."""
    names = f"{document.path} {document.title} ".lower()
    if chunk.page:  # A PDF has no headings.
        unit = "slide" if chunk.heading or ".pptx " in names else "page"
    else:
        unit = "sheet" if ".xlsx " in names else "heading"
    return {
        "id": document.id,
        "title": document.title,
        "page": chunk.page,
        "heading": chunk.heading or None,
        "unit": unit,
        "chunk": chunk.position,
        "checksum": chunk.checksum,
    }


def _footnote(
    uses: Sequence[Use], sources: Sequence[Json], phrases: Phrasebook, *, is_spoken: bool
) -> str:
    """Return "Source: boiler.pdf, page 12.", less what the reply says. Aloud, name one file."""

    def say(key: str, **values: object) -> str:
        return translate("knowledge", key, phrases.language, **values)

    ids = [source["id"] for source in sources]
    in_order = sorted(zip(uses, sources, strict=True), key=lambda each: ids.index(each[1]["id"]))
    files = [[*group] for _, group in groupby(in_order, lambda each: each[1]["id"])]
    parts, has_title = [], False
    for group in files[:1] if is_spoken else files:
        (first, source), unnamed = group[0], [use.quote for use, _ in group if not use.names_place]
        if pages := sorted({quote.page for quote in unnamed if quote.page}):
            key = f"source_{source['unit']}{'s' * (len(pages) > 1)}"
            place = say(key, number=phrases.join([*map(str, pages)]))
        else:
            names = dict.fromkeys(_plain(quote.section) for quote in unnamed)
            place = phrases.join([say(f"source_{source['unit']}", name=name) for name in names])
        if not first.names_title or (place and len(files) > 1 and not is_spoken):
            title = _plain(bare_title(source["title"]) if is_spoken else source["title"])
            parts.append(say("source_in", title=title, place=place) if place else title)
            has_title = True
        elif place:
            parts.append(place)
    words = table(phrases.language, "knowledge")
    sentence: str = words["source" if has_title else "source_see"]
    return sentence.format(sources=words["source_between"].join(parts)) if parts else ""


def _plain(name: str) -> str:
    return shortened(re.sub(r"\w+://", "", name).translate(_PLAIN), _LONGEST_NAME)


async def passage(knowledge: Knowledge, source: Json) -> Json:
    """Return a passage with its surroundings, as its document is now.

    A passage that has gone is never passed off as what stands in its place.
    """
    position, own = source["chunk"], knowledge.catalog.documents.get(source["document_id"])
    # One that was removed and added again has a new id.
    for document in [own] if own and own.source else _titled(knowledge, source["title"]):
        if found := await knowledge.find(document, position, source["checksum"]):
            return await _around(knowledge, document, found.position, is_found=True)
    if not (own and own.source):
        raise TranslatedError("knowledge", "source_removed")
    return await _around(knowledge, own, min(position, own.chunks - 1), is_found=False)


async def _around(knowledge: Knowledge, document: Document, at: int, *, is_found: bool) -> Json:
    chunks = await knowledge.read(document, at - _AROUND, at + _AROUND)
    texts = {chunk.position: chunk.text for chunk in chunks}
    for before, after in pairwise(chunks):
        # Neighbours repeat each other's ends. The passage itself stays whole.
        if (before.page, before.heading) == (after.page, after.heading):
            size = _overlap(before.text, after.text)
            if after.position <= at:
                texts[before.position] = before.text[: len(before.text) - size]
            else:
                texts[after.position] = after.text[size:]
    items = [
        reference(document, chunk)
        | {"text": texts[chunk.position].strip(), "cited": is_found and chunk.position == at}
        for chunk in chunks
    ]
    return {"items": items, "changed": not is_found}


def _overlap(before: str, after: str) -> int:
    sizes = range(min(len(before), len(after)) // 2, _SHORTEST_OVERLAP - 1, -1)
    return next((size for size in sizes if before.endswith(after[:size])), 0)
