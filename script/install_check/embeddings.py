"""An embeddings endpoint on loopback, to which a few words mean the same."""

import random
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from demo import HOST
from demo.loopback import free_port

SAME = {"automobile": "car", "parked": "garage"}
WIDTH = 128


def vector(text: str) -> list[float]:
    words = re.findall(r"\w+", text.lower()) or [""]
    sources = [random.Random(SAME.get(word, word)) for word in words]
    return [sum(source.gauss() for source in sources) for _ in range(WIDTH)]


async def embed(request: web.Request) -> web.Response:
    texts = (await request.json())["input"]
    return web.json_response({"data": [{"embedding": vector(text)} for text in texts]})


@asynccontextmanager
async def embeddings() -> AsyncIterator[str]:
    app = web.Application()
    app.router.add_post("/v1/embeddings", embed)
    runner, port = web.AppRunner(app), free_port(0)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        yield f"http://{HOST}:{port}/v1"
    finally:
        await runner.cleanup()
