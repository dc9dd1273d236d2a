"""The folders and documents, in memory, so that a turn never asks the database for them."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from ...files.documents.chunking import clean
from ...language import TranslatedError
from .store import Document, DocumentStore, Folder, Version

DEFAULT_BASE = "default"


def one_line(name: str) -> str:
    """Return a name without stray spaces."""
    return " ".join(clean(name).split())


class Catalog:
    """A copy of the stored folders and documents. Hold `lock` from reading it until writing."""

    def __init__(self, store: DocumentStore) -> None:
        self._store = store
        self.lock = asyncio.Lock()
        self.folders: set[Folder] = set()
        self.documents: dict[str, Document] = {}

    async def load(self) -> None:
        """Read the database."""
        self.folders, documents = await self._store.load()
        self.documents = {document.id: document for document in documents}

    @property
    def names(self) -> list[str]:
        """Return the names of the knowledge bases."""
        return sorted(base for base, path in self.folders if not path)

    def place(self, base: str | None, folder: str = "") -> Folder:
        """Normalize a knowledge base's name and a folder's path. They need not exist."""
        base = one_line(base or "") or DEFAULT_BASE
        base = next((name for name in self.names if name.casefold() == base.casefold()), base)
        parts = [*filter(None, map(one_line, folder.replace("\\", "/").split("/")))]
        if {".", ".."} & {*parts}:
            raise TranslatedError("knowledge", "bad_folder", name=folder)
        return base, "/".join(parts)

    def existing(self, base: str | None, folder: str = "") -> Folder:
        """Return a folder, or raise if there is none."""
        place = self.place(base, folder)
        if place[0] not in self.names:
            raise TranslatedError("knowledge", "no_base", name=place[0])
        if place not in self.folders:
            raise TranslatedError("knowledge", "no_folder", name=place[1])
        return place

    def get(self, id_: str) -> Document:
        """Return a document, or raise if there is none."""
        if id_ not in self.documents:
            raise TranslatedError("knowledge", "no_document", id=id_)
        return self.documents[id_]

    def in_bases(self, bases: Collection[str] | None) -> list[Document]:
        """Return the documents of some bases, or with None, of all."""
        return [d for d in self.documents.values() if bases is None or d.base in bases]

    def under(self, place: Folder) -> list[Document]:
        """Return the documents in a folder and below it."""
        return [d for d in self.documents.values() if _within((d.base, d.folder), place)]

    def replaced_by(self, place: Folder, title: str, path: str | None) -> Document | None:
        """Return what a new document would replace: that file, or the text of that title."""
        for document in self.in_bases([place[0]]):
            named_alike = (document.folder, document.title) == (place[1], title)
            if document.path == path and (path or named_alike):
                return document
        return None

    async def queue(self, document: Document, version: Version) -> None:
        """Record a version that is to be indexed."""
        folders = _with_parents((document.base, document.folder))
        await self._store.queue(document, version, folders)
        self.folders |= folders
        self.documents[document.id] = document

    async def write(
        self,
        documents: Collection[Document] = (),
        made: Collection[Folder] = (),
        gone: Collection[Folder] = (),
    ) -> None:
        """Change documents and folders at once."""
        await self._store.update(documents, made, gone)
        self.folders = self.folders.difference(gone).union(made)
        self.documents |= {document.id: document for document in documents}

    async def complete(self, document: Document, version: Version, chunks: int) -> None:
        """Make the pending version the searchable one, with its title and folder."""
        folder = document.folder if version.folder is None else version.folder
        named = replace(document, folder=folder, title=version.title or document.title)
        whole = replace(named, source=document.pending, pending=None, chunks=chunks)
        await self.write([whole], _with_parents((document.base, folder)))

    async def drop(self, id_: str) -> None:
        """Remove a document."""
        await self._store.remove(id_)
        del self.documents[id_]

    async def create_folder(self, base: str | None, folder: str) -> None:
        """Make a folder, with those above it and its base."""
        async with self.lock:
            await self.write(made=_with_parents(self.place(base, folder)))

    async def move_folder(
        self, base: str | None, folder: str, to_base: str | None, to_folder: str
    ) -> None:
        """Give a folder a new path, which renames or moves it."""
        async with self.lock:
            old = self.existing(base, folder)
            new = self.place(to_base or old[0], to_folder)
            if new in self.folders:
                raise TranslatedError("knowledge", "taken", name=new[1] or new[0])
            if _within(new, old):
                raise TranslatedError("knowledge", "into_itself")

            def moved(path: str) -> str:
                return f"{new[1]}/{path.removeprefix(old[1]).lstrip('/')}".strip("/")

            gone = {place for place in self.folders if _within(place, old)}
            made = {(new[0], moved(path)) for _, path in gone} | _with_parents(new)
            documents = [self._moved(d, (new[0], moved(d.folder))) for d in self.under(old)]
            await self.write(documents, made, gone)

    async def remove_folder(self, base: str | None, folder: str) -> None:
        """Remove a folder, or a whole base, that holds no documents."""
        async with self.lock:
            if self.under(old := self.existing(base, folder)):
                raise TranslatedError("knowledge", "not_empty", name=old[1] or old[0])
            await self.write(gone={place for place in self.folders if _within(place, old)})

    async def move_document(self, id_: str, base: str | None, folder: str) -> None:
        """Put a document in another folder, of its own base unless one is named."""
        async with self.lock:
            document = self.get(id_)
            place = self.place(base or document.base, folder)
            await self.write([self._moved(document, place)], _with_parents(place))

    def _moved(self, document: Document, place: Folder) -> Document:
        if self.replaced_by(place, document.title, document.path) not in (None, document):
            raise TranslatedError("knowledge", "taken", name=document.title)
        return replace(document, base=place[0], folder=place[1])


def _within(place: Folder, above: Folder) -> bool:
    return place[0] == above[0] and (not above[1] or f"{place[1]}/".startswith(f"{above[1]}/"))


def _with_parents(place: Folder) -> set[Folder]:
    parts = place[1].split("/")
    return {(place[0], "/".join(parts[:depth])) for depth in range(len(parts) + 1)}
