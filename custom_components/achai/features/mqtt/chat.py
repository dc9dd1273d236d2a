"""Chat over two MQTT topics."""

import asyncio
import json
import logging
import time
from collections import deque

import probatio
from homeassistant.core import CALLBACK_TYPE, Context
from homeassistant.exceptions import HomeAssistantError

from ...agent.encoding import Json, encode
from ...agent.request import MAX_TEXT_CHARACTERS
from ...const import (
    CONF_MQTT_CHAT,
    CONF_MQTT_TOPIC_IN,
    CONF_MQTT_TOPIC_OUT,
    DEFAULT_TOPIC_IN,
    DEFAULT_TOPIC_OUT,
)
from ...files.text import decode
from ...language import TranslatedError
from ...problems import Problem
from ..base.asking import LIMITS
from ..base.feature import Shared
from .broker import Broker
from .connection import Message

_LOGGER = logging.getLogger(__name__)

CHANNEL = "mqtt"
MOST_WAITING = 32
ECHO_SECONDS = 5

_MOST_BYTES = 4 * MAX_TEXT_CHARACTERS
_LONGEST_ID = 200
_IDS = ("conversation_id", "request_id", "agent_id")
_PLAIN_CHAT = "mqtt"
# Whoever can publish is not thereby allowed to read files or cameras.
_REFUSED_FIELDS = ("attachments", "structure")
_LIMITS = probatio.Schema(LIMITS, extra=probatio.REMOVE_EXTRA)


def check_topics(topic_in: str, topic_out: str) -> None:
    """Refuse topics that cannot be published to, or on which Achai would hear itself."""
    for topic in (topic_in, topic_out):
        is_plain = isinstance(topic, str) and topic.isprintable() and not {"+", "#"} & set(topic)
        if not is_plain or not 0 < len(topic) <= 1000:
            raise TranslatedError("requests", "bad_topic", topic=topic)
    if topic_in == topic_out:
        raise TranslatedError("requests", "same_topics")


class MqttChat:
    """Answers messages on one topic on another. Callers are unattended, and cannot confirm."""

    def __init__(self, shared: Shared, broker: Broker) -> None:
        self._shared, self._broker = shared, broker
        options = shared.entry.options
        self._topic_in = options.get(CONF_MQTT_TOPIC_IN) or DEFAULT_TOPIC_IN
        self._topic_out = options.get(CONF_MQTT_TOPIC_OUT) or DEFAULT_TOPIC_OUT
        self._unsubscribe: CALLBACK_TYPE | None = None
        self._turns: set[asyncio.Task[None]] = set()
        self._overflow: set[asyncio.Task[None]] = set()
        """What came to a full queue. A command or a stop runs, and the rest is refused."""
        self._recent_replies: deque[tuple[float, bytes]] = deque(maxlen=2 * MOST_WAITING)
        self._refused = 0
        self._decoding = asyncio.Lock()

    async def start(self) -> None:
        """Listen, if chat is switched on."""
        if not self._shared.entry.options.get(CONF_MQTT_CHAT):
            return
        try:
            check_topics(self._topic_in, self._topic_out)
        except TranslatedError as err:
            self._shared.problems.report(CHANNEL, [Problem("MQTT chat", err)])
        else:
            # At QoS 1 a broker may deliver a prompt twice, and plain text has no id to tell.
            self._unsubscribe = self._broker.subscribe(self._topic_in, self._on_message)

    async def stop(self) -> None:
        """Stop listening, and drop what waits."""
        if self._unsubscribe:
            self._unsubscribe()
        self._unsubscribe = None
        for task in (tasks := self._turns | self._overflow):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def status(self) -> Json:
        """Return how many messages are waiting, and how many were refused."""
        state = {"waiting": len(self._turns), "refused": self._refused}
        return {"mqtt_chat": state} if self._unsubscribe else {}

    def _on_message(self, message: Message) -> None:
        # A bridge or a client may copy our replies to the topic that we listen on.
        echoes = (
            reply for at, reply in self._recent_replies if time.monotonic() - at < ECHO_SECONDS
        )
        if message.retained or not message.payload.strip() or message.payload in echoes:
            return
        busy = len(self._turns) >= MOST_WAITING
        tasks = self._overflow if busy else self._turns
        if len(tasks) < MOST_WAITING:
            answer = self._answer(message.payload, busy=busy)
            task = self._shared.hass.async_create_background_task(answer, "achai MQTT chat")
            tasks.add(task)
            task.add_done_callback(tasks.discard)
        else:
            self._refused += 1

    async def _answer(self, payload: bytes, *, busy: bool) -> None:
        fields: Json | None = None
        try:
            if len(payload) > _MOST_BYTES:
                raise TranslatedError("requests", "too_long", limit=MAX_TEXT_CHARACTERS)
            async with self._decoding:  # It may read files, and the lock keeps messages in order.
                text = (await asyncio.to_thread(decode, payload)).strip()
            if text.startswith("{"):
                fields = {}  # Even broken JSON is answered in JSON.
                fields = _object(text)
                if "text" not in fields and fields.keys() & {"speech", "error"}:
                    return  # Another assistant's reply. Answering it would never end.
            plain = {"text": text, "conversation_id": _PLAIN_CHAT}
            checked = _checked(plain if fields is None else fields)
            if busy and not await self._is_instant(checked):
                self._refused += 1
                raise TranslatedError("requests", "busy")
            response = await self._shared.asking.ask(CHANNEL, Context(), checked)
        except (TranslatedError, HomeAssistantError) as err:
            language = self._shared.hass.config.language
            error = err.text(language) if isinstance(err, TranslatedError) else str(err)
            ids = {key: value for key in _IDS if _is_id(value := (fields or {}).get(key))}
            response = {"status": "failed", "speech": error, "error": error} | ids
        await self._publish(response["speech"] if fields is None else encode(response))

    async def _is_instant(self, fields: Json) -> bool:
        agent, request = await self._shared.asking.request(CHANNEL, Context(), fields)
        return await agent.is_instant(request)

    async def _publish(self, reply: str) -> None:
        self._recent_replies.append((time.monotonic(), reply.encode()))
        try:
            await self._broker.publish(self._topic_out, reply)
        except TranslatedError as err:
            _LOGGER.warning("A reply of the MQTT chat was not sent: %s", err)


def _object(text: str) -> Json:
    try:
        fields: Json = json.loads(text)
    except ValueError, RecursionError:
        raise TranslatedError("requests", "not_json") from None
    return fields


def _is_id(value: object) -> bool:
    return type(value) in (str, int) and 0 < len(str(value)) <= _LONGEST_ID


def _checked(fields: Json) -> Json:
    if not isinstance(text := fields.get("text"), str) or not text.strip():
        raise TranslatedError("requests", "no_text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise TranslatedError("requests", "too_long", limit=MAX_TEXT_CHARACTERS)
    given = [key for key in _IDS if fields.get(key) not in (None, "")]
    if bad := [key for key in given if not _is_id(fields[key])]:
        raise TranslatedError("requests", "bad_id", key=bad[0], limit=_LONGEST_ID)
    if refused := [key for key in _REFUSED_FIELDS if fields.get(key)]:
        raise TranslatedError("requests", "not_over_mqtt", key=refused[0])
    try:
        limits: Json = _LIMITS(fields)
    except probatio.Invalid:
        raise TranslatedError("requests", "bad_limits") from None
    return {"text": text} | limits | {key: str(fields[key]) for key in given}
