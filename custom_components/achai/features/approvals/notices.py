"""The messages about an approval: its request to admins' phones, and its verdict to the asker."""

import re
import time
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...agent.answer import to_approve
from ...agent.phrasebook import phrasebook_for
from ...agent.receipts import Approval, Receipt
from ...agent.request import GROUP, Caller
from ...const import DOMAIN
from ...ha_compat.blueprints import devices_in_automations
from ...language import translate
from ...language.text import shortened
from ..base.feature import Shared
from ..base.messages import PLACE, AskedAt, Button, Message, Recipient
from ..base.protocols import ChatPlatform, Delivery

TOPIC = "approval"
APPROVE = "approve"

_KEY = "approval_"
_BLUEPRINT = f"{DOMAIN}/approve_from_phone.yaml"
_CHATS = ("bot", "mqtt")
_WIDEST = 300
"""What an opened notification shows whole, in Latin letters. A Chinese character is two."""
_LONGEST_NAME = 60
_LONGEST_VERDICT = 1000
_STILL_AWAKE_SECONDS = 15 * 60
# Android reads HTML, "\n" and ":emoji:" in a notification. An ellipsis may stand for a cut.
_ALTERED = re.compile(r"<|&[#\w]|\\n|:[a-z_+-][\w+|-]*:|…")


class Notices:
    """Sends them through the delivery service. Bots ask their admins themselves."""

    def __init__(self, shared: Shared) -> None:
        self._shared, self._hass = shared, shared.hass

    async def follow(
        self, waiting: Sequence[tuple[Approval, list[Receipt]]], new: Collection[str]
    ) -> None:
        """Send the `new` approvals to every admin, and take back what no longer waits."""
        users = await self._hass.auth.async_get_users()
        admins = [u for u in users if u.is_active and u.is_admin and not u.system_generated]
        wanted = set()
        for delivery in self._shared.find(Delivery):
            for approval, receipts in waiting:
                for admin in admins:
                    wanted.add(key := f"{_KEY}{approval.id}_{admin.id}")
                    if approval.id in new and receipts:
                        to = Recipient("person", admin.id, admin.name or "")
                        await delivery.send(await self._request(key, to, approval, receipts))
            for key in delivery.open_keys() - wanted:
                if key.startswith(_KEY):
                    await delivery.withdraw(key)

    async def tell_admin(self, request: Message, text: str) -> None:
        """Tell whoever pressed a button why it did not do what they meant."""
        reply = replace(request, key=f"answer_{request.key}", buttons=(), except_devices=())
        for delivery in self._shared.find(Delivery):
            await delivery.send(replace(reply, text=shortened(text, _LONGEST_VERDICT)))

    async def tell_asker(
        self, approval: Approval, caller: Caller, text: str, language: str, admin_id: str | None
    ) -> None:
        """Take the verdict to where it was asked for. The panel has it in the chat already."""
        if (chat := approval.chat) is None or not text:
            return
        if not (deliveries := self._shared.find(Delivery)):
            for platform in self._shared.find(ChatPlatform):
                platform.tell_soon(chat, text)
            return
        receipt = await self._shared.receipts.get(approval.receipt_id)
        to, person = PLACE, caller.person
        if chat.channel not in _CHATS:
            if person and chat.channel == "assist" and person.id != admin_id:
                to = Recipient("person", person.id, person.name or "")  # Its dialog has closed.
            elif not (caller.satellite_id or caller.device_id):
                return
            # It comes out of the blue there, with no chat above it.
            if receipt and receipt.effects:
                what = phrasebook_for("", language).intention(receipt.effects, values=False)
                text = translate("approvals", "you_asked", language, what=what, verdict=text)
            text = shortened(text, _LONGEST_VERDICT)
        origin = replace(
            _origin(approval), device_id=caller.device_id, satellite_id=caller.satellite_id
        )
        is_awaited = bool(receipt and time.time() - receipt.time < _STILL_AWAKE_SECONDS)
        message = Message(
            key=f"verdict_{approval.id}",
            to=to,
            text=text,
            language=language,
            origin=origin,
            personal=bool(person),
            urgent=to is PLACE and is_awaited,
            in_panel=True,
        )
        await deliveries[0].send(message)

    async def _request(
        self, key: str, to: Recipient, approval: Approval, receipts: list[Receipt]
    ) -> Message:
        language = self._hass.config.language
        who = await self._asker(receipts[0], language)
        approve, deny = (translate("approvals", id_, language) for id_ in (APPROVE, "deny"))
        buttons = [Button(APPROVE, approve, needs_unlock=True), Button("deny", deny)]
        what = exact_description(receipts, language)
        text = translate("approvals", "asks", language, who=who, what=what or "")
        if what is None or _width(text) > _WIDEST:
            text = translate("approvals", "cannot_show", language, who=who)
            del buttons[0]
        return Message(
            key=key,
            to=to,
            text=text,
            language=language,
            origin=_origin(approval),
            personal=True,
            push_only=True,
            in_panel=True,
            # The blueprint sends those phones a request of its own.
            except_devices=devices_in_automations(self._hass, _BLUEPRINT),
            page="activity",
            buttons=tuple(buttons),
            topic=TOPIC,
            data={"approval_id": approval.id, "receipts": [receipt.id for receipt in receipts]},
        )

    async def _asker(self, receipt: Receipt, language: str) -> str:
        kind, _, id_ = receipt.caller.partition(":")
        user = await self._hass.auth.async_get_user(receipt.sender or id_)
        if user and user.name:
            return user.name
        if kind != "satellite":
            return translate("approvals", "unattended", language)
        place = Caller(None, None, id_) if "." in id_ else Caller(None, id_)
        name = self._shared.get(Delivery).sender_name(place)
        return translate("approvals", "at_satellite", language, name=name)


def exact_description(receipts: Sequence[Receipt], language: str) -> str | None:
    """Describe the calls, or return None if a phone would hide or alter a part of them."""
    what = phrasebook_for("", language).intention(to_approve(receipts))
    # An effect may only name what it stores, as that of adding a document does.
    texts = (
        value
        for receipt in receipts
        for name, value in receipt.arguments.items()
        if isinstance(value, str) and (name == "text" or len(value) > _LONGEST_NAME)
    )
    is_whole = all(r.effects for r in receipts) and all(text in what for text in texts)
    return what if is_whole and what.isprintable() and not _ALTERED.search(what) else None


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _origin(approval: Approval) -> AskedAt:
    """Return the asker's chat, so that clearing it erases the message too."""
    if (chat := approval.chat) is None:
        return AskedAt()
    kind, _, id_ = chat.caller.partition(":")
    return AskedAt(
        agent=chat.agent,
        channel=chat.channel,
        conversation_id=chat.conversation_id,
        user_id=id_ if kind == "user" else None,
        device_id=id_ if kind == "satellite" else None,
        in_group=kind == GROUP,
    )
