"""The agents of a Home Assistant."""

from dataclasses import dataclass

from . import Json
from .connection import Server
from .errors import ClientError, Exit
from .screen import one_line


@dataclass(frozen=True, slots=True)
class Agents:
    """Who can be asked, and whether by an admin."""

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
    """Return its name and id."""
    return f"{one_line(agent['name'])} ({agent['agent_id']})"


async def agents_of(server: Server) -> Agents:
    """Ask for them, which also proves the address, the token and the integration."""
    async with server.connected() as connection:
        result = await connection.command("agents")
    return Agents(result["agents"], result["is_admin"])
