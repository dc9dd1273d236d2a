"""The MCP servers that are defined, their connections, and what is wrong with them."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...const import CONF_MCP_SERVERS, CONF_MCP_TOOLS_OFF
from ...environment import Environment
from ...files.json_text import parse_json
from ...files.text import find, read_text
from ...files.watcher import Watcher
from ...language import TranslatedError
from ...problems import Problem
from ...store.database import Database
from ...store.key_values import KeyValueStore
from .connection import Connection
from .definition import Server, parse_server, raw_servers
from .messages import RemoteTool

_LOGGER = logging.getLogger(__name__)

FILE_NAME = "mcp_config.json"


class McpServers:
    """Follows the options and `mcp_config.json`, with a connection for each server in them."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._pins = PinnedTools(env.database)
        self._watcher = Watcher(env.hass, lambda: [self._path()], self._read)
        self._in_file: dict[str, object] = env.kept.get(FILE_NAME, {})
        self.file_problem: Problem | None = None
        self._invalid: dict[str, TranslatedError] = {}
        self._disabled: list[str] = []
        self._connections: dict[str, Connection] = {}
        self._checks: set[Connection] = set()
        self._reading = asyncio.Lock()
        self._running = False
        self.version = 0
        """Goes up whenever `offered` may have changed."""

    async def start(self) -> None:
        """Read the definitions, and connect in the background."""
        self._running = True
        await self._pins.load()
        await self._watcher.start()
        await self.follow_settings()

    async def follow_settings(self) -> None:
        """Read the definitions, and restart only the servers whose own has changed."""
        await self._read()
        # Forget removed servers only here and only if all parsed: while the file is being edited,
        # or with a typo, a server can seem removed when it is not.
        if self._running and not self.file_problem and not self._invalid:
            await self._pins.keep_only({*self._connections, *self._disabled})

    async def reload(self) -> None:
        """Read the definitions again, and return once each server has been tried."""
        await self._read()
        await asyncio.gather(*(each.refresh() for each in self._connections.values()))

    async def stop(self) -> None:
        """Close every connection."""
        self._running = False
        self._watcher.stop()
        async with self._reading:
            await asyncio.gather(*(c.stop() for c in (*self._connections.values(), *self._checks)))
            self._connections = {}
            self.version += 1

    def status(self) -> Json:
        """Return each server's state. It has no address or command, where a key may be."""
        servers: list[Json] = [
            {
                "name": name,
                "state": connection.state,
                "transport": connection.transport and connection.transport.value,
                "tools": len(self._switched_on(connection)),
            }
            for name, connection in self._connections.items()
        ]
        idle = dict.fromkeys(self._disabled, "disabled") | dict.fromkeys(self._invalid, "invalid")
        servers += [
            {"name": name, "state": state, "transport": None, "tools": 0}
            for name, state in idle.items()
            if name not in self._connections
        ]
        return {"servers": servers}

    @property
    def file_servers(self) -> list[str]:
        """Return the names that the file defines."""
        return list(self._in_file)

    def tools_of(self, server: str) -> dict[str, str]:
        """Return the descriptions of a server's tools by name, those switched off included."""
        connection = self._connections.get(server)
        tools = connection.tool_list.tools.values() if connection else ()
        return {tool.name: tool.description for tool in tools}

    def listed(self, server: str) -> list[tuple[RemoteTool, bool]]:
        """Return a server's tools, and whether each is switched on."""
        if (connection := self._connections.get(server)) is None:
            return []
        on = {tool.name for tool in self._switched_on(connection)}
        return [(tool, tool.name in on) for tool in connection.tool_list.tools.values()]

    def offered(self) -> Iterator[tuple[Server, RemoteTool]]:
        """Yield the tools that are switched on, in the order of the servers' definitions."""
        for connection in self._connections.values():
            yield from ((connection.server, tool) for tool in self._switched_on(connection))

    def find(self, server: str, tool: str) -> tuple[Connection, RemoteTool] | None:
        """Return a tool as it is now, if it is still there and switched on."""
        if connection := self._connections.get(server):
            return next(
                ((connection, t) for t in self._switched_on(connection) if t.name == tool), None
            )
        return None

    def has_changed(self, server: str, tool: RemoteTool) -> bool:
        """Return whether the tool differs from what is pinned."""
        return self._pins.changed(server, tool)

    def changed_tools(self) -> list[tuple[str, str]]:
        """Return the server and name of each changed tool that no admin has accepted yet."""
        return [(s.name, tool.name) for s, tool in self.offered() if self.has_changed(s.name, tool)]

    async def accept_changes(self, server: str) -> None:
        """Accept a server's tools as they are now."""
        if connection := self._connections.get(server):
            await self._pins.accept(server, self._switched_on(connection))
            self._report()

    async def rename(self, old: str, new: str) -> None:
        """Keep what is known of a server's tools under its new name."""
        await self._pins.copy(old, new)

    async def check(self, server: Server) -> int:
        """Connect once and return the number of tools, or raise `TranslatedError`."""
        if server.disabled:
            return 0
        connection = Connection(self._env, server)
        self._checks.add(connection)
        connection.start()
        try:
            await connection.refresh()
            if connection.state != "connected":
                raise connection.error or TranslatedError("mcp", "closed")
            return len(connection.tool_list.tools)
        finally:
            await connection.stop()
            self._checks.discard(connection)

    def _switched_on(self, connection: Connection) -> list[RemoteTool]:
        server, chosen = connection.server, self._env.entry.options.get(CONF_MCP_TOOLS_OFF) or {}
        off = server.tools_off.union(chosen.get(server.name, ()))
        return [tool for tool in connection.tool_list.tools.values() if tool.name not in off]

    def _path(self) -> Path | None:
        return find(self._env.folder, FILE_NAME)

    def _read_file(self) -> dict[str, object]:
        if (path := self._path()) is None:
            return {}
        if (text := read_text(path)).strip():
            return raw_servers(parse_json(text))
        if self._in_file:  # As an editor leaves it between emptying and writing.
            raise TranslatedError("mcp", "empty_file")
        return {}

    async def _read(self) -> None:
        async with self._reading:
            try:
                self._in_file = await self._env.hass.async_add_executor_job(self._read_file)
                self._env.kept[FILE_NAME], self.file_problem = self._in_file, None
            except TranslatedError as error:
                self.file_problem = Problem(FILE_NAME, error)
            wanted = self._parse()
            old = self._connections
            await asyncio.gather(*(c.stop() for n, c in old.items() if wanted.get(n) != c.server))
            if not self._running:
                return
            self._connections = {}
            for name, server in wanted.items():
                if (connection := old.get(name)) is None or connection.server != server:
                    connection = Connection(self._env, server, self._on_change)
                    connection.start()
                connection.server = server
                self._connections[name] = connection
            self._report()

    def _parse(self) -> dict[str, Server]:
        servers: dict[str, Server] = {}
        self._invalid = {}
        try:
            in_options = raw_servers(self._env.entry.options.get(CONF_MCP_SERVERS) or {})
        except TranslatedError as error:
            in_options, self._invalid[CONF_MCP_SERVERS] = {}, error
        for name, raw in (self._in_file | in_options).items():
            try:
                server = parse_server(name, raw)
                servers[server.name] = server
            except TranslatedError as error:
                self._invalid[name] = error
                if name in self._connections:  # Keep its last good definition.
                    servers[name] = self._connections[name].server
        self._disabled = [name for name, server in servers.items() if server.disabled]
        return {name: server for name, server in servers.items() if not server.disabled}

    async def _on_change(self, connection: Connection) -> None:
        try:
            await self._pins.add_new(connection.server.name, connection.tool_list.tools.values())
        except StoreError as err:  # They are still pinned until the next start.
            _LOGGER.warning("Could not store the tools of %s: %s", connection.server.name, err)
        self._report()

    def _report(self) -> None:
        self.version += 1
        if not self._running:
            return
        problems = [self.file_problem, *(Problem(f"MCP {name}", c) for name, c in self.errors())]
        self._env.problems.report("mcp", filter(None, problems))

    def errors(self) -> list[tuple[str, TranslatedError]]:
        """Return what is wrong, with the name of each server."""
        errors = list(self._invalid.items())
        changed = self.changed_tools()
        for name, connection in self._connections.items():
            errors += [(name, c) for c in (connection.error, *connection.tool_list.errors) if c]
            if tools := [tool for server, tool in changed if server == name]:
                errors.append((name, TranslatedError("mcp", "changed", tools=", ".join(tools))))
        return errors


class PinnedTools:
    """Digests of tools as first seen or last accepted. A tool that differs needs confirmation.

    A tool that its server stops listing stays pinned, or it could come back changed as a new one.
    """

    def __init__(self, database: Database) -> None:
        self._store = KeyValueStore(database, "mcp_tools")
        self._digests: dict[str, dict[str, str]] = {}

    async def load(self) -> None:
        """Read them from the database."""
        self._digests = await self._store.load()

    def changed(self, server: str, tool: RemoteTool) -> bool:
        """Return whether the tool is pinned with another digest."""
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
            await self._store.save({server: digests})

    async def copy(self, old: str, new: str) -> None:
        """Copy a server's pins to its new name."""
        if old in self._digests:
            self._digests[new] = self._digests[old]
            await self._store.save({new: self._digests[new]})

    async def keep_only(self, servers: Collection[str]) -> None:
        """Forget the servers that are no longer defined."""
        if gone := self._digests.keys() - servers:
            self._digests = {k: v for k, v in self._digests.items() if k not in gone}
            await self._store.save(dict.fromkeys(gone))
