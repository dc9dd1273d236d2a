"""The definitions of tools as they were first seen, or as an admin last accepted them."""

from collections.abc import Collection, Iterable

from ...store.database import Database
from ...store.key_values import KeyValueStore
from .remote_tools import RemoteTool


class Pins:
    """A tool that leaves its server's list stays pinned, or it could come back as new."""

    def __init__(self, database: Database) -> None:
        self._marks = KeyValueStore(database, "mcp_tools")
        self._digests: dict[str, dict[str, str]] = {}

    async def load(self) -> None:
        """Read them from the database."""
        self._digests = await self._marks.load()

    def changed(self, server: str, tool: RemoteTool) -> bool:
        """Return whether the tool is known, and was otherwise."""
        return self._digests.get(server, {}).get(tool.name, tool.digest) != tool.digest

    async def add_new(self, server: str, tools: Iterable[RemoteTool]) -> None:
        """Pin the tools that are seen for the first time."""
        known = self._digests.get(server, {})
        await self.accept(server, [tool for tool in tools if tool.name not in known])

    async def accept(self, server: str, tools: Collection[RemoteTool]) -> None:
        """Pin the tools as they are now."""
        if tools:
            digests = self._digests.get(server, {}) | {tool.name: tool.digest for tool in tools}
            self._digests[server] = digests
            await self._marks.save({server: digests})

    async def copy(self, old: str, new: str) -> None:
        """Pin for one server what is pinned for another."""
        if old in self._digests:
            self._digests[new] = self._digests[old]
            await self._marks.save({new: self._digests[new]})

    async def keep_only(self, servers: Collection[str]) -> None:
        """Forget the servers that are no longer defined."""
        if gone := self._digests.keys() - servers:
            self._digests = {k: v for k, v in self._digests.items() if k not in gone}
            await self._marks.save(dict.fromkeys(gone))
