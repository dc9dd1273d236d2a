"""Options flow steps that add, change and remove MCP servers, and choose their tools."""

import shlex
from collections.abc import Mapping, Sequence

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import BooleanSelector

from ...agent.policy import LEVELS
from ...const import CONF_MCP_SERVERS, CONF_MCP_TOOLS_OFF, CONF_SERVERS
from ...files.json_text import parse_json
from ...language import TranslatedError
from ..base.flow import PASSWORD, PASTE, TEXT, Answers, OptionSteps, choice, filled_in, listed
from ..base.protocols import CallKeeper
from .definition import parse_server, raw_servers
from .servers import McpServers

_NAME = probatio.Required("name")
_SEPARATORS = {"env": "=", "headers": ":"}
_UNTESTED = "untested"


class ServerSteps(OptionSteps):
    """Steps of the options flow."""

    subjects = ("servers",)

    _server = ""
    """The name of the server that is being edited."""
    _shown_tools: frozenset[str] = frozenset()
    _shown_changes: object = None

    @property
    def _servers(self) -> dict[str, object]:
        return raw_servers(self.config_entry.options.get(CONF_MCP_SERVERS, {}))

    @property
    def _defined(self) -> dict[str, object]:
        """Return the file's servers too, which one of the same name in the options would hide."""
        return dict.fromkeys(self._shared.get(McpServers).file_servers) | self._servers

    @property
    def _with_tools(self) -> list[str]:
        mcp = self._shared.get(McpServers)
        return sorted(name for name in {*self._servers, *mcp.file_servers} if mcp.tools_of(name))

    async def async_step_servers(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Show the menu."""
        steps = ["server_http", "server_command", "server_paste"]
        steps += ["server_choose"] * bool(self._with_tools)
        steps += ["server_edit", "server_remove"] * bool(self._servers)
        steps += ["server_accept"] * bool(self._shared.get(McpServers).changed_tools())
        names = {
            "own": listed(self._servers),
            "in_file": listed(self._shared.get(McpServers).file_servers),
        }
        return self.async_show_menu(
            step_id="servers", menu_options=steps, description_placeholders=names
        )

    async def async_step_server_http(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Define a server by its address."""
        fields = {_NAME: TEXT, probatio.Required("url"): TEXT, "api_key": PASSWORD}
        return await self._define("server_http", fields | {"headers": PASTE}, user_input)

    async def async_step_server_command(
        self, user_input: Answers | None = None
    ) -> ConfigFlowResult:
        """Define a server by the command that starts it."""
        fields = {_NAME: TEXT, probatio.Required("command"): TEXT, "args": TEXT, "env": PASTE}
        return await self._define("server_command", fields | {"cwd": TEXT}, user_input)

    async def async_step_server_edit(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask which server to change."""
        if user_input is None:
            return self._form("server_edit", {_NAME: choice(self._servers)})
        self._server = user_input["name"]
        if "command" in self._as_stored():
            return await self.async_step_server_command()
        return await self.async_step_server_http()

    async def async_step_server_paste(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Take the JSON that a server's documentation gives."""
        error = None
        if user_input is not None:
            try:
                pasted = _pasted(user_input["text"])
                taken = [n for n, raw in pasted.items() if self._defined.get(n, raw) != raw]
                if taken and not user_input.get("replace"):
                    raise TranslatedError("mcp", "exists", names=", ".join(taken))
                return self._save({CONF_MCP_SERVERS: self._servers | pasted})
            except TranslatedError as err:
                error = err
        fields = {probatio.Required("text"): PASTE, "replace": BooleanSelector()}
        return self._form("server_paste", fields, user_input, error)

    async def async_step_server_remove(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Remove servers."""
        if user_input is None:
            return self._form("server_remove", {"names": choice(self._servers, multiple=True)})
        gone = user_input.get("names", ())
        return self._save({CONF_MCP_SERVERS: _without(self._servers, *gone)})

    async def async_step_server_choose(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask which server's tools to switch on and off."""
        if user_input is None:
            return self._form("server_choose", {_NAME: choice(self._with_tools)})
        self._server = user_input["name"]
        return await self.async_step_server_tools()

    async def async_step_server_tools(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Switch tools on and off."""
        all_off = dict(self.config_entry.options.get(CONF_MCP_TOOLS_OFF, {}))
        off = set(all_off.pop(self._server, ()))
        if user_input is not None:
            if off := (off | self._shown_tools).difference(user_input.get("tools", ())):
                all_off[self._server] = sorted(off)
            return self._save({CONF_MCP_TOOLS_OFF: all_off})
        self._shown_tools = tools = frozenset(self._shared.get(McpServers).tools_of(self._server))
        fields = {"tools": choice(sorted(tools), multiple=True)}
        return self._form("server_tools", fields, {"tools": sorted(tools - off)})

    async def async_step_server_accept(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Accept tools whose definitions have changed."""
        mcp = self._shared.get(McpServers)
        changes = {key: mcp.tools_of(key[0]).get(key[1], "") for key in mcp.changed_tools()}
        if user_input is not None and changes == self._shown_changes:  # Else show them again.
            for name in user_input.get("names", ()):
                await mcp.accept_changes(name)
            return self._save({})
        self._shown_changes = changes
        lines = listed(f"{server} / {tool}: {text}" for (server, tool), text in changes.items())
        fields = {"names": choice(sorted({server for server, _ in changes}), multiple=True)}
        return self._form("server_accept", fields, changes=lines)

    async def _define(
        self, step_id: str, fields: Mapping[object, object], answers: Answers | None
    ) -> ConfigFlowResult:
        stored, error = self._as_stored(), None
        if answers is not None:
            name, others = answers["name"].strip(), _without(self._servers, self._server)
            try:
                if name != self._server and name in self._defined:
                    raise TranslatedError("forms", "name_taken", name=name)
                raw = _definition(_without(filled_in(answers), "name", _UNTESTED), stored)
                server = parse_server(name, raw)
                if not answers.get(_UNTESTED):
                    await self._shared.get(McpServers).check(server)
            except TranslatedError as err:
                error = err
            else:
                moved = await self._rename(name) if self._server not in ("", name) else {}
                return self._save(moved | {CONF_MCP_SERVERS: others | {name: raw}})
        shown = stored | {"name": self._server}
        for key in stored.keys() & _SEPARATORS:
            shown[key] = "\n".join(f"{name}{_SEPARATORS[key]}" for name in stored[key])
        switches = dict.fromkeys(("disabled", _UNTESTED), BooleanSelector())
        return self._form(step_id, {**fields, **switches}, answers or shown, error)

    async def _rename(self, new: str) -> Answers:
        """Move what refers to the server to its new name, and return the options to save."""
        mcp, entry, old = self._shared.get(McpServers), self.config_entry, self._server
        await mcp.rename(old, new)
        for keeper in self._shared.find(CallKeeper):
            await keeper.rename_tools(f"mcp__{old}__", f"mcp__{new}__")
        # A server of the old name in the file comes back, and must be as restricted as it was.
        stale = (new,) if old in mcp.file_servers else (new, old)

        def tools(names: Sequence[str]) -> list[str]:
            own, gone = f"mcp__{old}__", tuple(f"mcp__{name}__" for name in stale)
            moved = [f"mcp__{new}__{n.removeprefix(own)}" for n in names if n.startswith(own)]
            return [name for name in names if not name.startswith(gone)] + moved

        off = entry.options.get(CONF_MCP_TOOLS_OFF, {})
        changes: Answers = {
            CONF_MCP_TOOLS_OFF: _without(off, *stale) | ({new: off[old]} if old in off else {})
        }
        for level in LEVELS.keys() & entry.options.keys():
            subjects = entry.options[level] or {}
            changes[level] = filled_in({**subjects, "tools": tools(subjects.get("tools", ()))})
        for agent in list(entry.subentries.values()):
            if (chosen := agent.data.get(CONF_SERVERS)) and {old, new}.intersection(chosen):
                names = [name for name in chosen if name not in stale] + [new] * (old in chosen)
                data = {**agent.data, CONF_SERVERS: names}
                self.hass.config_entries.async_update_subentry(entry, agent, data=data)
        return changes

    def _as_stored(self) -> Answers:
        """Return the server that is being changed under our own keys, however it was pasted."""
        raw = self._servers.get(self._server)
        try:
            disabled = parse_server(self._server, raw).disabled
            assert isinstance(raw, Mapping)
            switched_on = {k: v for k, v in raw.items() if k.lower() not in ("disabled", "enabled")}
            server = parse_server(self._server, switched_on)
        except TranslatedError:
            return {}
        return filled_in(
            {
                "disabled": disabled,
                "url": server.url,
                "type": server.transport.value if server.url and server.transport else "",
                "headers": dict(server.headers),
                "command": shlex.quote(server.command) if server.command else "",
                "args": shlex.join(server.args),
                "env": dict(server.env),
                "cwd": server.cwd,
                "timeout": server.timeout,
                "disabledTools": sorted(server.tools_off),
            }
        )


def _without[T](values: Mapping[str, T], *keys: str) -> dict[str, T]:
    return {key: value for key, value in values.items() if key not in keys}


def _definition(given: Answers, stored: Answers) -> Answers:
    """Fill in secrets left blank, as forms never show them, unless the url or command changed."""
    raw = given | {key: stored[key] for key in ("timeout", "disabledTools") if key in stored}
    is_same = all(given.get(key) == stored.get(key) for key in ("url", "command", "args"))
    if is_same and "type" in stored:
        raw["type"] = stored["type"]
    for key in given.keys() & _SEPARATORS:
        raw[key] = pairs = _pairs(given[key], key)
        for name in [name for name, value in pairs.items() if not value]:
            if name.lower() == "authorization" and "api_key" in given:
                del pairs[name]
            elif name in stored.get(key, ()):
                if not is_same:
                    raise TranslatedError("forms", "enter_again", name=name)
                pairs[name] = stored[key][name]
    return raw


def _pairs(text: str, key: str) -> dict[str, str]:
    parts = [line.partition(_SEPARATORS[key]) for line in text.splitlines() if line.strip()]
    if not all(name.strip() and separator for name, separator, _ in parts):
        raise TranslatedError("forms", "not_pairs", key=key, mark=_SEPARATORS[key])
    return {name.strip(): value.strip() for name, _, value in parts}


def _pasted(text: str) -> dict[str, object]:
    if not (servers := raw_servers(parse_json(text))):
        raise TranslatedError("forms", "nothing_pasted")
    for name, raw in servers.items():
        try:
            parse_server(name, raw)
        except TranslatedError as err:
            raise TranslatedError("forms", "of_one", name=name, cause=err) from err
    return {name.strip(): raw for name, raw in servers.items()}
