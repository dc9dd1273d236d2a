"""A logged-in user's WebSocket connection."""

from collections import defaultdict

from pytest_homeassistant_custom_component.common import CLIENT_ID


class Client:
    def __init__(self, socket):
        self._socket, self._events, self._id = socket, defaultdict(list), 0

    @classmethod
    async def of(cls, user, hass, hass_ws_client):
        token = await hass.auth.async_create_refresh_token(user, CLIENT_ID)
        return cls(await hass_ws_client(hass, hass.auth.async_create_access_token(token)))

    async def send(self, name, **fields):
        """Return the command's result, or its error."""
        self._id += 1
        await self._socket.send_json({"id": self._id, "type": f"achai/{name}", **fields})
        while (reply := await self._receive())["type"] != "result":
            pass
        return reply["result"] if reply["success"] else reply["error"]

    async def subscribe(self, name, **fields):
        """Return `until(test)`, which waits for the next event that passes the test."""
        await self.send(name, **fields)
        events = self._events[self._id]

        async def until(test=lambda _: True):
            while True:
                while not events:
                    await self._receive()
                if test(event := events.pop(0)):
                    return event
                assert event["type"] != "error", event

        return until

    async def _receive(self):
        message = await self._socket.receive_json(timeout=20)
        if message["type"] == "event":
            self._events[message["id"]].append(message["event"])
        return message
