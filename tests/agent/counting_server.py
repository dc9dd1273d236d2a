"""Makes the scripted server count tokens in its own way, refuse too many, and write summaries."""

import json
import re

from custom_components.achai.agent.compression import CHECK, WRITE
from tests.vendor_server import HttpError

FACT = re.compile(r"FACT\d+")
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\d{1,2}|[!-~]{1,2}")
_WIDE = re.compile(r"[^\x00-\x7f]")


def kind_of(body):
    return {WRITE: "write", CHECK: "check"}.get(body["messages"][0]["content"], "chat")


def text_of(body):
    return json.dumps(body["messages"], ensure_ascii=False)


class Counting:
    """Its summaries list each FACT that it was shown. `writes` and `checks` go before those."""

    def __init__(self, server, window, per_character=1.0, usage=True):
        self.server, self.window, self.per_character = server, window, per_character
        self.writes, self.checks, self.refused, self.sizes = [], [], [], []
        server.rule = self._answer
        server.count = lambda _: self.sizes[-1] if usage else 0

    def kinds(self):
        return [kind for kind in map(kind_of, self.server.requests) if kind != "chat"]

    def chats(self):
        return [body for body in self.server.requests if kind_of(body) == "chat"]

    def _answer(self, body):
        parts = [json.dumps(body.get("tools", ""), ensure_ascii=False)]
        for message in body["messages"]:
            parts += [message.get("content") or "", str(message.get("tool_calls", ""))]
        text = " ".join(parts)
        wide = len(_WIDE.findall(text)) * self.per_character
        self.sizes.append(int(len(_TOKEN.findall(text)) + wide + 4 * len(body["messages"])))
        if self.sizes[-1] > self.window:
            self.refused.append(body)
            return HttpError(400, code="context_length_exceeded")
        match kind_of(body):
            case "write" if self.writes:
                return self.writes.pop(0)
            case "write":
                return " ".join(["Summary:", *dict.fromkeys(FACT.findall(text))])
            case "check":
                return self.checks.pop(0) if self.checks else "OK."
        return None
