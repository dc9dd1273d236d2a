"""Talk to the demo from outside, as its frontend does."""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from demo import DemoError, Json
from demo.state import USERNAME, State


class Client:
    """A logged-in user, with one conversation."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._ids = itertools.count(1)
        self._conversation_id: str | None = None
        self._device_id: str | None = None

    async def _receive(self) -> Json:
        message = await self._socket.receive()
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise DemoError("Home Assistant closed the connection.")
        return message.json()

    async def command(self, kind: str, /, **fields: object) -> Json:
        """Send a WebSocket command, and return its result."""
        await self._socket.send_json({"id": next(self._ids), "type": kind, **fields})
        answer = await self._receive()
        if not answer["success"]:
            raise DemoError(f"Home Assistant refused {kind}: {answer['error']['message']}")
        return answer["result"]

    async def go_to(self, room: str) -> None:
        """Say the next sentences to a room's satellite."""
        found = await self.command(
            "config/entity_registry/get", entity_id=f"assist_satellite.{room}"
        )
        self._device_id = found["device_id"]

    async def run_assist(self, sentence: str) -> AsyncIterator[Json]:
        """Run the preferred Assist pipeline on `sentence`, and yield the data of its events."""
        await self.command(
            "assist_pipeline/run",
            start_stage="intent",
            end_stage="intent",
            input={"text": sentence},
            conversation_id=self._conversation_id,
            device_id=self._device_id,
        )
        while (event := (await self._receive())["event"])["type"] != "run-end":
            data = event["data"] or {}
            if event["type"] == "error":
                raise DemoError(f"The Assist pipeline failed: {data['message']}")
            if output := data.get("intent_output"):
                self._conversation_id = output["conversation_id"]
            yield data

    async def say(self, sentence: str) -> AsyncIterator[str]:
        """Yield the reply as it streams. If it is an error, raise TurnFailedError after it."""
        role, streamed, failure = None, "", None
        async for data in self.run_assist(sentence):
            if delta := data.get("chat_log_delta"):
                if delta.get("role") and streamed[-1:].strip():
                    streamed += "\n"
                    yield "\n"
                role = delta.get("role", role)
                if role == "assistant" and (text := delta.get("content")):
                    streamed += text
                    yield text
            elif output := data.get("intent_output"):
                response = output["response"]
                speech = response["speech"].get("plain", {}).get("speech", "")
                # An error, or the reply of an agent that does not stream.
                if "".join(speech.split()) not in "".join(streamed.split()):
                    yield ("\n" if streamed[-1:].strip() else "") + speech
                if response["response_type"] == "error":
                    failure = f"Assist reports an error ({response['data']['code']})."
        if failure:
            raise TurnFailedError(failure)


class TurnFailedError(DemoError):
    """The agent answered with an error. The conversation can go on."""


@asynccontextmanager
async def logged_in(state: State) -> AsyncIterator[aiohttp.ClientSession]:
    """Log in with the demo's password, and yield a session that carries the token."""
    client = {"client_id": f"{state.url}/"}
    async with aiohttp.ClientSession(state.url, raise_for_status=True) as http:
        start = client | {"handler": ["homeassistant", None], "redirect_uri": f"{state.url}/"}
        flow = await (await http.post("/auth/login_flow", json=start)).json()
        login = client | {"username": USERNAME, "password": state.password}
        flow = await (await http.post(f"/auth/login_flow/{flow['flow_id']}", json=login)).json()
        if "result" not in flow:
            raise DemoError("The demo's password was changed. Delete its folder to start anew.")
        grant = client | {"grant_type": "authorization_code", "code": flow["result"]}
        tokens = await (await http.post("/auth/token", data=grant)).json()
        http.headers["Authorization"] = f"Bearer {tokens['access_token']}"
        yield http
        await http.post("/auth/revoke", data={"token": tokens["refresh_token"]})


@asynccontextmanager
async def connected(state: State) -> AsyncIterator[Client]:
    async with logged_in(state) as http, http.ws_connect("/api/websocket") as socket:
        await socket.receive_json()
        token = http.headers["Authorization"].removeprefix("Bearer ")
        await socket.send_json({"type": "auth", "access_token": token})
        await socket.receive_json()
        yield Client(socket)
