"""A client that sends commands and files."""

import aiohttp


class Client:
    def __init__(self, socket, http):
        self.socket, self._http = socket, http

    async def send(self, command, /, **fields):
        await self.socket.send_json_auto_id({"type": f"achai/{command}", **fields})
        response = await self.socket.receive_json()
        return response["result"] if response["success"] else response["error"]["code"]

    async def upload(self, name, data):
        form = aiohttp.FormData()
        form.add_field("file", data, filename=name)
        return (await (await self._http.post("/api/file_upload", data=form)).json())["file_id"]

    async def add(self, name, data, until=("done", "error")):
        await self.send("knowledge/upload", file_id=await self.upload(name, data))
        while (event := (await self.socket.receive_json())["event"])["type"] not in until:
            pass
        return event
