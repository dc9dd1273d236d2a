"""The tool that sends a message."""

import hashlib
import re
import time
from collections import deque
from dataclasses import replace
from typing import Annotated

from homeassistant.util import dt as dt_util

from ...agent.effects import Effect, Observed
from ...agent.request import Request
from ...agent.tool import Plan, Result, Tool, ToolContext, as_tool_errors, tool
from ...language import TranslatedError, keywords, translate
from ...reflex.days import say_clock
from ..base.actions import CHANNEL
from ..base.messages import AskedAt, Message, MessageReceipt, Recipient
from .service import DeliveryService

TELL = "messages__tell"
MOST_CHARACTERS = 1000
MOST_A_MINUTE = 60

_NEEDS_NO_ARTICLE = re.compile(r"^(?:the|my|our) |['’\d]", re.IGNORECASE)
_WAIT_SECONDS = 3
_ACTION_WAIT_SECONDS = 25


def tell_tool(service: DeliveryService) -> Tool:
    """Return `messages__tell`."""
    sent: dict[str, deque[float]] = {}

    def count(request: Request) -> None:
        times = sent.setdefault(request.caller.key, deque(maxlen=MOST_A_MINUTE))
        if len(times) == MOST_A_MINUTE and time.monotonic() - times[0] < 60:
            raise TranslatedError("delivery", "too_many", limit=MOST_A_MINUTE)
        times.append(time.monotonic())

    @tool(TELL, keywords=keywords("delivery", TELL))
    async def tell(
        context: ToolContext,
        text: str,
        person: Annotated[str, "A name, or 'household' for everyone"] = "",
        area: str = "",
        *,
        urgent: Annotated[bool, "Only if it should wake people"] = False,
    ) -> Plan:
        """Send a message now to another person, or say it in a room."""
        request, language = context.request, context.request.phrases.language
        with as_tool_errors(language):
            to = await checked_recipient(service, text, person, area)
        name = to.name or translate("delivery", "everyone", language)
        if to.kind == "area" and not _NEEDS_NO_ARTICLE.search(name):
            name = translate("delivery", "room", language, name=name)
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        data = {"to": f"{to.kind}:{to.id}", "digest": digest, "urgent": urgent}
        effect = Effect(TELL, name, TELL, data, verb="tell")
        message = Message(
            key=context.key,
            to=to,
            text=text.strip(),
            language=language,
            sender=service.sender_name(request.caller),
            origin=AskedAt.of(request),
            personal=to.kind == "person",
            urgent=urgent,
        )

        async def run() -> Result:
            with as_tool_errors(language):
                count(request)
            wait = _ACTION_WAIT_SECONDS if request.channel == CHANNEL else _WAIT_SECONDS
            receipt = await service.send(message, wait)
            done = replace(effect, observed=Observed.SENT)
            speech = _outcome(receipt, name, language)
            return Result(receipt.as_dict() | {"speech": speech}, effects=(done,), speech=speech)

        is_own = bool(request.caller.person and request.caller.person.id == to.id)
        return Plan((effect,), run, lasting=True, personal=is_own)

    return tell


async def checked_recipient(
    service: DeliveryService, text: str, person: str, area: str
) -> Recipient:
    """Return whom a message is for, or raise `TranslatedError` if it cannot be sent."""
    if bool(person.strip()) == bool(area.strip()):
        raise TranslatedError("delivery", "one_recipient")
    if not text.strip():
        raise TranslatedError("delivery", "no_text")
    if len(text) > MOST_CHARACTERS:
        raise TranslatedError("delivery", "too_long", limit=MOST_CHARACTERS)
    to = await (service.find(person, "person") if person.strip() else service.find(area, "area"))
    service.check_reachable(to)
    return to


def _outcome(receipt: MessageReceipt, name: str, language: str) -> str:
    key: str = receipt.status
    if key == "left" and receipt.to.kind == "person":
        key = "left_in_panel"
    due = dt_util.as_local(dt_util.utc_from_timestamp(receipt.due or 0))
    return translate("delivery", key, language, name=name, time=say_clock(due.time(), language))
