"""Takes the presses of phones' buttons, and gives plain messages Done and Snooze.

Any member's phone can fire any event with any data. So a press counts only if the event's
context names the user whose phone was sent its token.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from homeassistant.core import CALLBACK_TYPE, Event

from ...language import translate
from ..base.messages import Button, Message, Recipient
from .pushes import Push

if TYPE_CHECKING:
    from .service import DeliveryService

PLAIN = "message"
"""The topic of a message that brought no buttons of its own."""
SNOOZE_SECONDS = 600

_PRESSED = "mobile_app_notification_action"
_SWIPED_AWAY = "mobile_app_notification_cleared"


def with_buttons(message: Message) -> Message:
    """Give Done and Snooze to a message that has no buttons, and is no notice or alarm."""
    if message.buttons or message.in_panel or message.alarm:
        return message
    ids = ("done", "snooze")
    buttons = tuple(
        Button(id_, translate("delivery", f"button_{id_}", message.language)) for id_ in ids
    )
    return replace(message, buttons=buttons, topic=PLAIN)


class Presses:
    """Listens to the Companion app's events."""

    def __init__(self, service: DeliveryService) -> None:
        self._service, self._pushes = service, service.pushes
        self._hass = service.shared.hass

    def listen(self) -> list[CALLBACK_TYPE]:
        """Start, and return what stops it."""
        bus = self._hass.bus
        return [
            bus.async_listen(_PRESSED, self._pressed),
            bus.async_listen(_SWIPED_AWAY, self._swiped),
        ]

    async def _swiped(self, event: Event) -> None:
        """Android repeats the buttons in this event, so their token is no longer secret."""
        if found := self._pushes.find(event.data.get("action_1_key"), event.context.user_id):
            await self._pushes.spend(found[0])

    async def _pressed(self, event: Event) -> None:
        found = self._pushes.find(event.data.get("action"), event.context.user_id)
        if found is None or event.context in self._service.shared.own_contexts:
            return
        push, button_id = found
        await self._pushes.spend(push)
        user = await self._hass.auth.async_get_user(push.user_id)
        if not (user and user.is_active):
            return
        message = await self._service.message(push.key)
        to = Recipient("person", user.id, user.name or "")
        if message and message.topic == PLAIN:
            await self._answer_plain(message, push, to, snoozes=button_id == "snooze")
        elif not await self._service.press(push.key, button_id, user.id):
            await self._too_late(push, to, button_id)

    async def _answer_plain(
        self, message: Message, push: Push, to: Recipient, *, snoozes: bool
    ) -> None:
        """Answer for one person. The rest of the household keeps its notifications."""
        if snoozes:
            # The key begins with the first message's, so that erasing that reaches this too.
            key = f"{message.key.partition('~')[0]}~{push.digest[:12]}"
            to = message.to if message.to.kind == "person" else to
            again = replace(message, key=key, to=to, push_only=True)
            await self._service.send(again, after=SNOOZE_SECONDS)
        await self._service.mark_seen(message.key)
        if message.to.kind == "person":
            await self._service.withdraw(message.key)
        else:
            await self._pushes.withdraw(message.key, to.id)

    async def _too_late(self, push: Push, to: Recipient, button_id: str) -> None:
        """Say that a press did nothing, or its owner would count on it."""
        await self._service.mark_seen(push.key)
        await self._pushes.withdraw(push.key, to.id)
        if button_id != "done":
            language = self._hass.config.language
            text = translate("delivery", "button_too_late", language)
            key = f"late_{push.digest[:12]}"
            await self._service.send(
                Message(key=key, to=to, text=text, language=language, push_only=True, in_panel=True)
            )
