"""Sends a message by one way: a phone, a notifier, a bot, MQTT, a speaker or the panel."""

import asyncio
import html
import re

from homeassistant.components import persistent_notification
from homeassistant.const import STATE_UNAVAILABLE, Platform
from homeassistant.exceptions import HomeAssistantError

from ...agent.encoding import Json, encode
from ...agent.messages import AssistantMessage, UserMessage
from ...agent.request import ChatKey
from ...const import CONF_MQTT_TOPIC_OUT, DEFAULT_TOPIC_OUT, DOMAIN
from ...ha_compat.phones import push
from ...language import table, translate
from ...language.text import shortened_to_bytes
from ...problems import code_span
from ..base.feature import Shared
from ..base.messages import Message, Way
from ..base.protocols import ChatPlatform, Publisher
from .pushes import Pushes, tag_of
from .routes import BOT, GROUP_CHAT, MQTT
from .speakers import Speakers
from .store import DeliveryStore

TITLE = "Achai"
INBOX = "messages"
"""The conversation id of the panel's chat for messages that no chat of their person asked for."""

_SEND_SECONDS = 30
_MOST_PUSHED_BYTES = 3000  # Apple and Google take 4 kB in all.
_APP_COMMAND = re.compile(r"\s*(?:[a-z]+(?:_[a-z]+)+|TTS)\s*")
_AT_ONCE = {"ttl": 0, "priority": "high"}
_URGENT = {"importance": "high", "push": {"interruption-level": "time-sensitive"}}
_DELIVERED = "The user said nothing. Your reply is a message that was delivered to them."


class Ways:
    """Each method returns once its way has taken the message, and raises if it has not."""

    def __init__(
        self, shared: Shared, store: DeliveryStore, speakers: Speakers, pushes: Pushes
    ) -> None:
        self._shared, self._hass = shared, shared.hass
        self._store, self._speakers, self._pushes = store, speakers, pushes
        self._posted: set[str] = set()

    async def write(self, way: Way, message: Message) -> None:
        """Send by a way that people read."""
        send = {
            "phone": self._push,
            "notify": self._notify,
            "bot": self._tell_bot,
            "mqtt": self._publish,
        }[way.kind]
        async with asyncio.timeout(_SEND_SECONDS):
            await send(way, message)

    async def speak(self, way: Way, message: Message) -> None:
        """Speak, during the speaker's turn."""
        text = full_text(message) if message.aloud else shared_text(message)
        await self._speakers.say(way.target, text, message.language)

    async def show(self, message: Message) -> int:
        """Add a person's message to one of their chats, once, and return the chat's id."""
        shared, key = self._shared, await self._chat_for(message)
        request_id = f"message:{message.key}"
        outside = message.outside or bool(message.sender)
        turn = (UserMessage("", _DELIVERED, outside=outside), AssistantMessage(full_text(message)))
        async with shared.running.locks[key]:
            chat = await shared.chats.open(key)
            if key.conversation_id == INBOX and not chat.turns:
                title = translate("delivery", "inbox", message.language)
                await shared.chats.listed.rename(chat.id, title)
            if not await self._store.chat_with(request_id, chat.id):
                await shared.chats.append(chat.id, request_id, [turn])
        return chat.id

    def post(self, message: Message) -> None:
        """Make a notification, which every user can read."""
        text = code_span(shared_text(message))
        persistent_notification.async_create(self._hass, text, TITLE, f"achai_{message.key}")
        self._posted.add(message.key)

    def dismiss(self, key: str) -> None:
        """Take a message's notification away."""
        self._posted.discard(key)
        persistent_notification.async_dismiss(self._hass, f"achai_{key}")

    def dismiss_all(self) -> None:
        """Take every message's notification away."""
        for key in list(self._posted):
            self.dismiss(key)

    async def _chat_for(self, message: Message) -> ChatKey:
        origin, caller = message.origin.chat, f"user:{message.to.id}"
        if origin.caller == caller and await self._shared.chats.listed.id_of(origin):
            return origin
        return ChatKey(next(iter(self._shared.agents), ""), "panel", INBOX, caller)

    async def _push(self, way: Way, message: Message) -> None:
        if (phone := self._hass.config_entries.async_get_entry(way.target)) is None:
            raise HomeAssistantError("The phone was removed")
        data: Json = {"tag": tag_of(message.key), "alert_once": True} | _AT_ONCE
        if message.urgent or message.alarm:
            data |= _URGENT
        if message.page:
            data |= dict.fromkeys(("url", "clickAction"), f"/{DOMAIN}/{message.page}")
        if buttons := await self._pushes.buttons(message, phone):
            data["actions"] = buttons
        text = _inert(full_text(message))
        if phone.data.get("os_name") == "Android":  # It reads a notification as HTML.
            text = html.escape(text, quote=False)
        text = shortened_to_bytes(text, _MOST_PUSHED_BYTES)
        await push(self._hass, phone, {"message": text, "title": TITLE, "data": data})

    async def _notify(self, way: Way, message: Message) -> None:
        domain, _, action = way.target.partition(".")
        data = {"message": _inert(full_text(message))}
        if domain != Platform.NOTIFY:
            raise HomeAssistantError("It is not a notifier")
        if (entity := self._hass.states.get(way.target)) and entity.state != STATE_UNAVAILABLE:
            action, data["entity_id"] = "send_message", way.target
        else:
            data["title"] = TITLE
        await self._hass.services.async_call(domain, action, data, blocking=True)

    async def _tell_bot(self, way: Way, message: Message) -> None:
        origin, text = message.origin, full_text(message)
        is_group = way == GROUP_CHAT
        asked_there = origin.channel == BOT and (is_group or origin.user_id == way.target)
        is_answer = message.to.kind == "place"  # It must not overtake the reply that it follows.
        if is_group:
            text = shared_text(message)
        for platform in self._shared.find(ChatPlatform):
            if asked_there and await platform.tell(origin.chat, text, after_reply=is_answer):
                return
            if not is_group and await platform.tell_user(way.target, text):
                return
        raise HomeAssistantError("No bot could write to the chat")

    async def _publish(self, way: Way, message: Message) -> None:
        if not (brokers := self._shared.find(Publisher)):
            raise HomeAssistantError("There is no broker")
        topic = self._shared.entry.options.get(CONF_MQTT_TOPIC_OUT) or DEFAULT_TOPIC_OUT
        text, chat = shared_text(message), message.origin.conversation_id
        # The chat of plain text is named after its channel.
        payload = text if chat == MQTT else encode({"speech": text, "conversation_id": chat})
        await brokers[0].publish(topic, payload)


def full_text(message: Message) -> str:
    """Return the words, after the name of their sender."""
    if not message.sender:
        return message.text
    sentence: str = table(message.language, "delivery")["from"]
    return sentence.format(sender=message.sender, text=message.text)


def shared_text(message: Message) -> str:
    """Return what others may hear or read of a message."""
    if not message.personal:
        return full_text(message)
    name = message.to.name
    key = "waiting_for" if name else "waiting"
    return message.public_text or translate("delivery", key, message.language, name=name)


def _inert(text: str) -> str:
    """Keep the app from running a text such as `command_dnd` as a command."""
    return f"“{text}”" if _APP_COMMAND.fullmatch(text) else text
