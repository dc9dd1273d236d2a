"""Run as a program: WeCom's own SDK echoes a message, and prints what it saw."""

import asyncio
import json
import sys


def only_loopback(event, args):
    if event in ("socket.connect", "socket.sendto"):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host != "127.0.0.1":
        raise PermissionError(event)


class Log:
    def __init__(self):
        self.complaints, self.ponged = [], asyncio.Event()

    def debug(self, message, *_):
        if message == "Received heartbeat ack":
            self.ponged.set()

    def info(self, *_):
        pass

    def warn(self, message, *_):
        self.complaints.append(message)

    error = warn


async def main(url, bot_id, secret):
    import aibot  # noqa: PLC0415

    # The SDK always passes a TLS context, with which `websockets` takes no plain address.
    aibot.ws._SSL_CONTEXT = None  # noqa: SLF001
    log, frames = Log(), asyncio.Queue()
    client = aibot.WSClient(
        aibot.WSClientOptions(
            bot_id, secret, ws_url=url, heartbeat_interval=100, max_reconnect_attempts=0, logger=log
        )
    )
    client.on("message.mixed", frames.put_nowait)
    client.on("event.disconnected_event", frames.put_nowait)
    await client.connect()
    await log.ponged.wait()
    frame = await frames.get()
    text, image = frame["body"]["mixed"]["msg_item"]
    data, _ = await client.download_file(image["image"]["url"], image["image"]["aeskey"])
    await client.reply_stream(frame, "s", "draft")
    await client.reply_stream(frame, "s", text["text"]["content"], finish=True)
    seen = {"picture": data.decode(), "complaints": list(log.complaints)}
    body = {"msgtype": "markdown", "markdown": {"content": "unasked"}}
    await client.send_message(frame["body"]["from"]["userid"], body)
    sys.stdout.write("acknowledged\n")
    sys.stdout.flush()
    seen["event"] = (await frames.get())["body"]["event"]["eventtype"]
    client.disconnect()
    sys.stdout.write(json.dumps(seen))


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 20))
