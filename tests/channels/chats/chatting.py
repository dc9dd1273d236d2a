"""A client of the chat commands."""


class Chatter:
    def __init__(self, client):
        self.client, self.events, self.chat_id = client, [], None

    async def send(self, name, /, **fields):
        """Return a command's result, or its error's code."""
        await self.client.send_json_auto_id({"type": name, **fields})
        while (reply := await self.client.receive_json())["type"] != "result":
            pass
        self.last_id = reply["id"]
        return reply["result"] if reply["success"] else reply["error"]["code"]

    async def chats(self, name, **fields):
        return await self.send(f"achai/chats/{name}", **fields)

    async def start(self, **fields):
        """Run a turn in a new chat, unless the fields name one, and return its last event."""
        assert await self.send("achai/ask", **fields) is None
        self.events = []
        while not self.events or self.events[-1]["type"] not in ("done", "error"):
            self.events.append((await self.client.receive_json())["event"])
        self.chat_id = self.events[-1].get("chat_id", self.chat_id)
        return self.events[-1]

    async def go_on(self, **fields):
        return await self.start(chat_id=self.chat_id, **fields)

    async def turns(self):
        return (await self.chats("get", chat_id=self.chat_id))["items"]

    async def texts(self):
        return [turn["text"] for turn in await self.turns()]

    async def redo(self, index, **fields):
        return await self.go_on(redo=(await self.turns())[index]["turn_id"], **fields)

    async def titles(self, **fields):
        return [chat["title"] for chat in (await self.chats("list", **fields))["items"]]
