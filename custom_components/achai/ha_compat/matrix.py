"""The logged-in client of Home Assistant's Matrix integration.

Its event tells neither a message's age nor who else is in the room, and its action only logs a
failure. A bot has to know all three.
"""

from typing import Any, NamedTuple

from homeassistant.core import HomeAssistant

DOMAIN = "matrix"


class RefusedError(Exception):
    """The homeserver answered with an error."""


class Room(NamedTuple):
    """A room in which the integration listens."""

    partner: str | None
    """The only other member, if nobody else is invited or can get in to read."""
    encrypted: bool
    own_name: str
    """The account's display name there."""


class Account:
    """The integration's one account."""

    def __init__(self, bot: Any) -> None:
        self._bot, self._client = bot, bot._client  # noqa: SLF001
        self.user_id: str = self._client.user

    @property
    def is_synced(self) -> bool:
        """Return whether it has logged in and read its rooms."""
        return bool(self._client.logged_in and self._client.next_batch)

    def has_command(self, name: str) -> bool:
        """Return whether the configuration has a command of this name."""
        return any(each["name"] == name for each in self._bot._unparsed_commands)  # noqa: SLF001

    def room_ids(self) -> list[str]:
        """Return the configured rooms that it has joined."""
        configured = self._bot._listening_rooms.values()  # noqa: SLF001
        return [id_ for id_ in configured if id_ in self._client.rooms]

    def room(self, room_id: str) -> Room | None:
        """Return one of those rooms, as of the last sync."""
        if room_id not in self.room_ids():
            return None
        room = self._client.rooms[room_id]
        others = room.users.keys() - {self.user_id}
        is_closed = (
            room.join_rule in ("invite", "knock") and room.history_visibility != "world_readable"
        )
        is_private = is_closed and len(others) == 1 and not room.invited_users
        own = room.users.get(self.user_id)
        own_name = (own and own.display_name) or ""
        return Room(others.pop() if is_private else None, room.encrypted, own_name)

    async def get_event(self, room_id: str, event_id: str) -> dict[str, Any]:
        """Fetch an event as the homeserver has it."""
        response = await self._client.room_get_event(room_id, event_id)
        if not hasattr(response, "event"):
            raise RefusedError(response.message)
        return dict(response.event.source)

    async def send(self, room_id: str, content: dict[str, Any]) -> None:
        """Send a message."""
        response = await self._client.room_send(room_id, "m.room.message", content)
        if not hasattr(response, "event_id"):
            raise RefusedError(response.message)


def get_account(hass: HomeAssistant) -> Account | None:
    """Return the account, if the integration is set up."""
    return Account(hass.data[DOMAIN]) if DOMAIN in hass.data else None
