"""Answer a request that has an id of its own once, however often it comes."""

import hashlib
import logging
from collections.abc import Callable

from homeassistant.exceptions import ServiceValidationError

from ..agent.agent import Agent
from ..agent.codes import hide_in_text
from ..agent.encoding import Json, encode
from ..agent.events import Answer, Event, Status
from ..agent.records import StoreError
from ..agent.request import Request
from ..agent.turn import BY_REFLEX
from ..const import DOMAIN
from ..store.requests import RequestStore

_LOGGER = logging.getLogger(__name__)


def response_to(request: Request, answer: Answer) -> Json:
    """Return the response of `achai.ask`. If data was asked for, it has that key, even if empty."""
    return answer.as_dict() | ({"data": answer.data} if request.structure else {})


async def ask_once(
    agent: Agent,
    requests: RequestStore,
    request: Request,
    more: Json,
    listen: Callable[[Event], None] = lambda _: None,
) -> Json:
    """Run the turn, or replay its response. `more` is what else makes it this request."""
    key = (agent.id, request.caller.key, request.id)
    # A redo's text may have been looked up, and then a repeat comes without it.
    more = dict(more)
    asked = hide_in_text(more.pop("text", request.text)) + (f"\0{encode(more)}" if more else "")
    digest = hashlib.sha256(asked.encode(errors="replace")).hexdigest()
    async with agent.running.locks[key]:
        if (seen := await requests.claim(key, digest, request.conversation_id)) is None:
            response = response_to(request, await agent.ask(request, listen))
            try:
                await requests.finish(key, response)
            except StoreError:  # The caller must still hear what happened. A repeat is `unknown`.
                _LOGGER.exception("Could not keep the response to a request")
            return response
    if seen.digest != digest:
        raise ServiceValidationError(
            translation_domain=DOMAIN,
            translation_key="request_reused",
            translation_placeholders={"request_id": request.id},
        )
    speech = request.phrases.say("interrupted", "trouble")
    lost = Answer(
        speech, Status.UNKNOWN, BY_REFLEX, seen.conversation_id, request.id, seen.receipts
    )
    return (seen.response or response_to(request, lost)) | {"replayed": True}
