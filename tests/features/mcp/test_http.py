"""What HTTP servers do wrong, and what becomes of keys."""

import asyncio
import json
import logging

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from homeassistant.core import callback
from homeassistant.helpers import issue_registry as ir

from tests.features.mcp.rig import problems, result, servers, start, tool, until, write

KEY, HEADER, IN_QUERY = "sk-the-api-key", "the-header-value", "the-query-token"


class Scripted:
    """Streamable HTTP by hand. The next calls fail in the ways that `failures` lists."""

    def __init__(self):
        self.sessions, self.calls, self.failures = 0, 0, []
        self.no_handshake = 0
        """The code with which a server of the newest protocol alone refuses one."""
        self.pages = {None: {"tools": [tool("write", description=f"Uses {KEY}.")]}}

    async def handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.Response(status=401)
        if request.method != "POST":
            return web.Response(status=405)
        message = await request.json()
        reply, headers = {"jsonrpc": "2.0", "id": message.get("id")}, {}
        match message["method"]:
            case "initialize" if self.no_handshake:
                reply["error"] = {"code": self.no_handshake, "message": "Only 2026-07-28"}
                return web.json_response(reply, status=400)
            case "server/discover":
                cache = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
                reply["result"] = {"supportedVersions": ["2026-07-28"], "capabilities": {}, **cache}
            case "initialize":
                self.sessions += 1
                headers["Mcp-Session-Id"] = str(self.sessions)
                reply["result"] = {"protocolVersion": "2025-03-26"}
            case "tools/list" if not self.pages:
                reply["error"] = {"code": -32601, "message": "Method not found"}
            case "tools/list":
                reply["result"] = self.pages[message.get("params", {}).get("cursor")]
            case "tools/call":
                self.calls += 1
                if self.failures:
                    return await self._misbehave(request, self.failures.pop(0))
                seen = f"{request.url} {dict(request.headers)}"
                reply["result"] = {"content": [{"type": "text", "text": seen}]}
            case _:
                return web.Response(status=202)
        return web.json_response(reply, headers=headers)

    async def _misbehave(self, request, kind):
        match kind:
            case "hang":
                await asyncio.Event().wait()
            case "drop":
                request.transport.close()
            case "empty stream":
                return web.Response(content_type="text/event-stream")
            case "garbage":
                return web.Response(text=f"{{{KEY}", content_type="application/json")
            case "question":
                reply = {"jsonrpc": "2.0", "id": (await request.json())["id"]}
                return web.json_response(reply | {"result": {"resultType": "input_required"}})
            case 400:
                return web.Response(status=400, text="Bad Request: No valid session ID provided")
        return web.Response(status=kind if isinstance(kind, int) else 200)


@pytest.fixture
async def remote(socket_enabled):
    scripted, app = Scripted(), web.Application()
    app.router.add_route("*", "/mcp", scripted.handle)
    async with TestServer(app, host="127.0.0.1") as server:
        scripted.stop = server.close
        url = f"{server.make_url('/mcp')}?token={IN_QUERY}"
        scripted.defined = {"url": url, "api_key": KEY, "headers": {"X-Home": HEADER}}
        yield scripted


@pytest.mark.parametrize("status", [404, 400])
async def test_a_stale_session_is_replaced_and_the_call_sent_once_more(remote, home, status):
    """https://github.com/modelcontextprotocol/python-sdk/issues/3556."""
    await start(home, web=remote.defined)
    remote.failures = [status]
    await result(home, "web__write")
    assert (remote.sessions, remote.calls) == (2, 2)
    remote.failures = [status] * 5
    assert (await home.call("mcp__web__write"))["error"]
    assert remote.calls == 4
    assert home.statuses() == ["succeeded", "failed"]


async def test_a_call_that_may_have_run_is_unknown_and_not_repeated(remote, home):
    await start(home, web=remote.defined | {"timeout": 0.6})
    kinds = ["hang", "drop", "empty stream", "garbage", 502, 202]
    for count, kind in enumerate(kinds, 1):
        remote.failures = [kind]
        assert await problems(home) == []
        assert "do not repeat" in (await home.call("mcp__web__write"))["result"]["error"], kind
        assert remote.calls == count
    assert home.statuses() == ["unknown"] * len(kinds)


async def test_a_call_to_a_server_that_is_down_has_plainly_failed(remote, home):
    # With no reload: the listing it asks for could be cut off, and take the call with it.
    write(home, "mcp_config.json", {"mcpServers": {"web": remote.defined}})
    await home.start(reflexes=False)
    await until(lambda: servers(home).tools_of("web"))
    await remote.stop()
    assert "nothing ran" in (await home.call("mcp__web__write"))["result"]["error"]
    assert home.statuses() == ["failed"]
    assert "cannot be reached" in (await problems(home))[0]


@pytest.mark.parametrize("code", [-32022, -32020, -32602])
async def test_a_server_with_only_the_newest_protocol_works(remote, home, code):
    remote.no_handshake = code
    assert await start(home, web=remote.defined) == []
    assert "2026-07-28" in await result(home, "web__write")


@pytest.mark.parametrize(("no_handshake", "count"), [(-32022, 2), (0, 1)])
async def test_an_empty_cursor_ends_only_an_older_servers_list(remote, home, no_handshake, count):
    remote.no_handshake = no_handshake
    remote.pages = {None: {"tools": [tool("one")], "nextCursor": ""}, "": {"tools": [tool("two")]}}
    assert await start(home, web=remote.defined) == []
    assert (await home.act("status"))["servers"][0]["tools"] == count


async def test_marked_arguments_are_repeated_as_headers(remote, home):
    def marked(name, header):
        properties = {"room": {"type": "string", "x-mcp-header": header}}
        return tool(name, inputSchema={"type": "object", "properties": properties})

    remote.no_handshake = -32022
    remote.pages = {None: {"tools": [marked("good", "Room"), marked("bad", "Two words")]}}
    await start(home, web=remote.defined)
    assert "'Mcp-Param-Room': '=?base64?5Y6o5oi/?='" in await result(home, "web__good", room="厨房")
    assert "Mcp-Param" not in await result(home, "web__good")
    assert "nothing ran" in (await home.call("mcp__web__bad", room="hall"))["result"]["error"]
    assert remote.calls == 2


async def test_keys_are_sent_and_never_shown(remote, home, caplog):
    for name in (None, "httpx2", "httpcore2", "mcp", "custom_components.achai"):
        caplog.set_level(logging.DEBUG, name)
    [refused] = await start(home, web=remote.defined, bad=remote.defined | {"api_key": f"{KEY}-2"})
    assert "refused the key (HTTP 401)" in refused
    echoed = await result(home, "web__write")
    assert "'X-Home': '[hidden]'" in echoed
    remote.failures = ["garbage"]
    shown = [refused, echoed, await home.call("mcp__web__write"), await home.act("status")]
    shown.append(await home.call("tools__search", query="write"))
    await home.restart()
    logged = [r for r in caplog.get_records("call") if r.name != "aiohttp.access"]  # The server's.
    text = json.dumps(shown) + "".join(map(logging.Formatter().format, logged))
    assert [secret for secret in (KEY, HEADER, IN_QUERY) if secret in text] == []


async def test_a_refusal_or_a_question_is_a_plain_failure_and_no_tools_are_no_fault(remote, home):
    await start(home, web=remote.defined)
    for kind, words in (("question", "further input"), (403, "refused the key (HTTP 403)")):
        remote.failures = [kind]
        assert words in (await home.call("mcp__web__write"))["result"]["error"]
    assert home.statuses() == ["failed"] * 2
    remote.pages = {}
    await home.restart()
    assert await problems(home) == []
    assert (await home.act("status"))["servers"][0]["tools"] == 0


async def test_what_is_wrong_with_an_sse_server_is_named(remote, home):
    async def greet(request):
        kind, text = greetings[request.match_info["name"]]
        response = web.StreamResponse(headers={"Content-Type": kind})
        await response.prepare(request)
        await response.write(text.encode())
        if "endpoint" in text:
            await asyncio.Event().wait()
        return response

    async def take(request):
        if request.match_info["name"] == "dropping":
            request.transport.close()
        return web.Response(status=403 if request.match_info["name"] == "refusing" else 405)

    def pointing(address):
        return "text/event-stream", f"event: endpoint\ndata: {address}\n\n"

    greetings = {
        "page": ("text/html", "<p>Hello"),
        "mute": ("text/event-stream", "data: hello\n\n"),
        "pointing": pointing(remote.defined["url"]),
        "refusing": pointing("/refusing"),
        "dropping": pointing("/dropping"),
    }
    app = web.Application()
    app.add_routes([web.get("/{name}", greet), web.post("/{name}", take)])
    async with TestServer(app, host="127.0.0.1") as server:
        base = {"type": "sse", "api_key": KEY}
        defined = {name: base | {"url": str(server.make_url(f"/{name}"))} for name in greetings}
        found = dict(problem.split(": ", 1) for problem in await start(home, **defined))
        # Or a retry could connect just as the server closes.
        await home.hass.config_entries.async_unload(home.entry.entry_id)
    assert "not an MCP server" in found["MCP page"] == found["MCP mute"]
    assert "another host or port" in found["MCP pointing"]
    assert "refused the key (HTTP 403)" in found["MCP refusing"]
    assert "closed the connection" in found["MCP dropping"]
    assert remote.sessions == 0


async def test_other_users_of_the_libraries_keep_their_logs(remote, home, caplog):
    logger, heard = logging.getLogger("httpx2"), []
    before = (logger.level, [*logger.filters])

    @callback
    def log(_):  # A listener runs in the context of whoever fired the event.
        heard.append(f"From a listener {len(heard)}")
        logger.warning(heard[-1])

    home.hass.bus.async_listen(ir.EVENT_REPAIRS_ISSUE_REGISTRY_UPDATED, log)
    remote.pages = {None: {"tools": [{"description": "No name, so a repair is raised."}]}}
    assert len(await start(home, web=remote.defined)) == 1
    logger.warning("From another task")
    assert heard
    assert {*heard, "From another task"} <= set(caplog.messages)
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    assert (logger.level, logger.filters) == before
