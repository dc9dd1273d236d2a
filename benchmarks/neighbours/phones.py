"""The push relay of the Companion app, which notes what each phone is shown."""

import time
from collections import Counter

from aiohttp import web

from benchmarks.neighbours.journal import Journal

PATH = "/push"
CHANCES = {"HTTP 500": 0.1, "HTTP 429": 0.03, "hangs up after showing": 0.05}


def add_relay(app: web.Application, journal: Journal) -> None:
    tries = Counter()

    async def relay(request: web.Request) -> web.Response:
        push = await request.json()
        text, data = push["message"], push["data"]
        if text == "clear_notification":
            return web.json_response({}, status=201)
        tries[text] += 1
        fault = journal.draw_fault("Phone", (text, tries[text]), CHANCES)
        if fault and fault.startswith("HTTP"):
            journal.note(refused=text)
            return web.json_response({}, status=int(fault[-3:]))
        seen = {"by": push["push_token"], "tag": data["tag"], "buttons": data.get("actions")}
        journal.happen("a push", pushed=text, time=time.time(), **seen)
        if fault:
            request.protocol.force_close()
        return web.json_response({}, status=201)

    app.router.add_post(PATH, relay)
