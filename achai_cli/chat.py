"""Finding an agent, and one chat with it: turns, approvals, undo and recovery."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from . import Json
from .connection import Connection, Server
from .errors import ClientError, Exit
from .terminal import one_line

_STOPPING_SECONDS = 5
_RECOVERY_PAUSES = (0.2, 0.5, 1, 2, 4)
_UNDO = "home__undo"

type Listener = Callable[[Json], None]


def new_id() -> str:
    """Return an id for a chat or a request."""
    return uuid.uuid4().hex


class Chat:
    """A chat whose id the client makes, so that it can be continued after a lost connection."""

    def __init__(self, server: Server, agent_id: str | None, conversation_id: str | None) -> None:
        self.server, self.agent_id = server, agent_id
        self.conversation_id = conversation_id or new_id()
        self.request_id: str | None = None
        self.without_code: set[str] = set()
        """The requests in whose text Achai has found no door code or PIN."""
        self.stopped = False

    async def ask(self, listen: Listener, **fields: object) -> Json:
        """Run a turn, and return its answer. Ctrl-C stops it, and waits for the outcome."""
        self.stopped = False
        self.request_id = str(fields["request_id"]) if "request_id" in fields else None
        async with self.server.connected() as connection:
            number = await connection.send(
                "ask", agent_id=self.agent_id, conversation_id=self.conversation_id, **fields
            )
            try:
                return await self._listen(connection, number, listen)
            except asyncio.CancelledError:
                self.stopped = True
                await connection.call("cancel", respond=False, conversation_id=self.conversation_id)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_STOPPING_SECONDS):
                        return await self._listen(connection, number, listen)
                raise  # Closing the connection stops it too.

    async def settle(self, approval_id: str, *, approve: bool) -> Json:
        """Give an admin's verdict, and return the outcome in the shape of an answer."""
        self.request_id = None
        async with self.server.connected() as connection:
            settled = await connection.act(
                "approve" if approve else "deny", approval_id=approval_id
            )
        statuses = {receipt["status"] for receipt in settled["receipts"]}
        status = "done" if statuses <= {"succeeded", "denied"} else "failed"
        return settled | {"status": "unknown" if "unknown" in statuses else status}

    async def undo(self) -> Json:
        """Undo the last request that tried to change something."""
        self.request_id, self.stopped = None, False
        async with self.server.connected() as connection:
            chat_id, turns = await self._stored(connection)
            tried = [r for turn in turns for r in turn["receipts"] if r["tool"] != _UNDO]
            if not tried:
                raise ClientError(Exit.FAILED, "nothing_to_undo")
            request_id = tried[-1]["request_id"]
            return await connection.command("chats/undo", chat_id=chat_id, request_id=request_id)

    async def recover(self) -> list[Json] | None:
        """Return the receipts of a turn that lost its connection, if they can be had.

        This only reads. To send the turn again is for the person to decide.
        """
        for pause in _RECOVERY_PAUSES if self.request_id else ():
            await asyncio.sleep(pause)
            with suppress(ClientError):
                async with self.server.connected() as connection:
                    _, turns = await self._stored(connection)
                for turn in reversed(turns):
                    if turn["request_id"] == self.request_id:
                        return list(turn["receipts"])
        return None

    async def _listen(self, connection: Connection, number: int, listen: Listener) -> Json:
        while (event := await connection.event(number))["type"] != "done":
            if event["type"] == "start":
                self.request_id = event["request_id"]
                if not event.get("has_code"):
                    self.without_code.add(event["request_id"])
            listen(event)
        # A replay belongs to the chat in which it was first asked.
        self.conversation_id = event["conversation_id"]
        return {key: value for key, value in event.items() if key != "type"}

    async def _stored(self, connection: Connection) -> tuple[int | None, list[Json]]:
        listed = await connection.command("chats/list", agent_id=self.agent_id, limit=200)
        for chat in listed["items"]:
            if chat["conversation_id"] == self.conversation_id:
                page = await connection.command("chats/get", chat_id=chat["chat_id"], limit=50)
                return chat["chat_id"], page["items"]
        return None, []


@dataclass(frozen=True, slots=True)
class Agents:
    """The agents of a Home Assistant, and whether the token is an admin's."""

    listed: list[Json]
    is_admin: bool

    def named(self, wanted: str | None) -> Json:
        """Return the agent with this id or name, or else the first."""
        if not self.listed:
            raise ClientError(Exit.UNREACHABLE, "no_agent")
        if not wanted:
            return self.listed[0]
        folded = wanted.casefold()
        found = [a for a in self.listed if a["agent_id"] in (folded, f"conversation.{folded}")]
        found = found or [a for a in self.listed if a["name"].casefold() == folded]
        if len(found) != 1:
            known = ", ".join(map(label, self.listed))
            raise ClientError(Exit.USAGE, "unknown_agent", name=wanted, known=known)
        return found[0]


def label(agent: Json) -> str:
    """Return an agent's name and id."""
    return f"{one_line(agent['name'])} ({agent['agent_id']})"


async def list_agents(server: Server) -> Agents:
    """List the agents. This also checks the address, the token and that Achai is running."""
    async with server.connected() as connection:
        result = await connection.command("agents")
    return Agents(result["agents"], result["is_admin"])
