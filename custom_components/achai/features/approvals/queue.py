"""Where approvals wait for an admin, are settled, and expire."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from homeassistant.components import persistent_notification
from homeassistant.core import CALLBACK_TYPE, Context, Event, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.event import async_call_later

from ...agent.answer import Answer
from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.entities import entity_of
from ...agent.phrasebook import phrasebook_for
from ...agent.receipts import Approval, Receipt, ReceiptStatus
from ...agent.request import GROUP, Caller, ChatKey, Request, Verdict
from ...agent.running import Locks
from ...agent.storage import StoreError
from ...const import DOMAIN, EVENT_ACTION, EVENT_APPROVAL_REQUESTED
from ...language import TranslatedError, translate
from ...language.loading import async_load
from ..base.feature import Feature, Shared
from ..base.messages import Message
from ..base.protocols import ChatPlatform
from .notices import APPROVE, TOPIC, Notices
from .prefer_local import PreferLocalWatch
from .store import ApprovalStore

_LOGGER = logging.getLogger(__name__)

NOTIFICATION = f"{DOMAIN}_approvals"
_REVIEW_SECONDS = 60
"""Forgetting and a change of rights end an approval, or an admin's part in it, unannounced."""
_AUTOMATION_TRIGGERED = "automation_triggered"


class Approvals(Feature):
    """Follows `ApprovalQueue` and `ButtonOwner`. A verdict is a turn in the chat that asked."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._hass, self._entry = shared.hass, shared.entry
        self._receipts, self._agents = shared.receipts, shared.all_agents
        self._own_contexts = shared.own_contexts
        self._store = ApprovalStore(shared.database)
        self._pipelines = PreferLocalWatch(shared.hass)
        self._settling, self._reviewing = Locks(), asyncio.Lock()
        self._stop_listening: CALLBACK_TYPE | None = None
        self._stop_timer: CALLBACK_TYPE = lambda: None
        self._stop_following: CALLBACK_TYPE = lambda: None
        self._count = 0
        self._notices = Notices(shared)
        self._new: set[str] = set()
        """The approvals that admins' phones are yet to get. The turn that asked has ended."""
        shared.chats.versions.on_withdrawn.append(self._on_withdrawn)

    async def start(self) -> None:
        """Take up what waited when the last run ended."""
        self._stop_listening = self._hass.bus.async_listen(
            EVENT_APPROVAL_REQUESTED, self._on_request
        )
        self._stop_following = self._hass.bus.async_listen(
            _AUTOMATION_TRIGGERED, self._on_automation
        )
        self._pipelines.start()
        with suppress(StoreError):  # The review reports it.
            self._new = {approval.id for approval in await self._store.open()}
        await self._review()

    async def stop(self) -> None:
        """Stop listening. Waiting approvals stay in the database."""
        if self._stop_listening is None:
            return
        self._stop_listening()
        self._stop_listening = None
        self._stop_following()
        self._pipelines.stop()
        async with self._reviewing:
            self._stop_timer()
            self._notify(0)

    def status(self) -> Json:
        """Return how many wait for an admin."""
        return {"waiting_approvals": self._count}

    @property
    def waiting_count(self) -> int:
        """Return how many wait for an admin."""
        return self._count

    async def waiting(self) -> list[tuple[Approval, list[Receipt]]]:
        """Return those that wait for an admin, each with its calls."""
        found = []
        for approval in await self._store.open():
            calls = await self._store.waiting(approval.id)
            receipts = [await self._receipts.get(call.receipt_id) for call in calls]
            if calls and approval.expires > time.time():
                found.append((approval, [receipt for receipt in receipts if receipt]))
        return found

    async def settle(
        self,
        verdict: Verdict,
        context: Context,
        *,
        by_admin: bool = True,
        on_behalf_of: str | None = None,
    ) -> Json:
        """Approve or deny, and return the first call's receipt, with all of them.

        An automation that acts for no admin is not shown a person's arguments or reply.
        """
        # An agent must not approve its own calls through a script that it started. HA's admin
        # check lets such a script pass, as its context has no user or the user who started it.
        if context in self._own_contexts:
            raise TranslatedError("approvals", "own_doing")
        async with self._settling[verdict.approval_id]:
            if not (calls := await self._store.waiting(verdict.approval_id)):
                raise TranslatedError("approvals", "not_waiting")
            admin = on_behalf_of or context.user_id or ""
            if calls[0].expires > time.time():
                await self._store.record(calls, f"{verdict.outcome}:{admin}")
            answer = await self._send_verdict(calls[0], verdict, context.id, admin)
        await self._review()
        stored = [await self._receipts.get(call.receipt_id) for call in calls]
        found = [receipt for receipt in stored if receipt]
        receipts = [(r if by_admin else r.for_household()).as_dict() for r in found]
        speech = answer.speech if answer and (by_admin or not found[0].is_personal) else ""
        return receipts[0] | {"receipts": receipts, "speech": speech}

    async def button_pressed(self, message: Message, button_id: str, user_id: str) -> None:
        """Settle an approval from a phone, and tell its admin if that did not go through."""
        if message.topic != TOPIC:
            return
        id_, approves = message.data["approval_id"], button_id == APPROVE
        try:
            user = await self._hass.auth.async_get_user(user_id)
            if not (user and user.is_active and user.is_admin):
                raise TranslatedError("approvals", "not_an_admin")
            calls = {call.receipt_id for call in await self._store.waiting(id_)}
            if approves and not calls.issubset(message.data["receipts"]):
                raise TranslatedError("approvals", "changed")
            verdict = Verdict(id_, "approved" if approves else "denied")
            settled = await self.settle(verdict, Context(user_id))
        except TranslatedError as err:
            await self._notices.tell_admin(message, err.text(message.language))
            return
        if approves and any(r["status"] != ReceiptStatus.SUCCEEDED for r in settled["receipts"]):
            why = settled["speech"] or translate("approvals", "not_done", message.language)
            await self._notices.tell_admin(message, why)

    @callback
    def recount(self) -> None:
        """Count the waiting approvals again, after a change to a chat dropped some."""
        self._review_soon()

    @callback
    def _on_withdrawn(self, receipt: Receipt) -> None:
        """Announce it like any other outcome, so that no card still offers it."""
        agent_id = entity_of(self._hass, receipt.agent) or ""
        self._hass.bus.async_fire(EVENT_ACTION, receipt.as_event(agent_id))
        self._review_soon()

    @callback
    def _on_automation(self, event: Event) -> None:
        """Count an automation that one of our calls set off as ours, and so on down the chain."""
        if event.context in self._own_contexts:
            self._own_contexts.add(event.context)

    @callback
    def _on_request(self, event: Event) -> None:
        if event.data.get("level") == Level.ADMIN:
            self._new.add(str(event.data.get("approval_id")))
            self._review_soon()

    @callback
    def _review_soon(self, _: object = None) -> None:
        self._entry.async_create_task(self._hass, self._review())

    async def _review(self) -> None:
        """Expire what is due, update every notice, and plan the next review."""
        async with self._reviewing:
            if self._stop_listening is None:
                return
            new = set(self._new)
            try:
                left = [a.expires for a in await self._store.open() if await self._still_waits(a)]
                if new or len(left) != self._count:
                    self._notify(len(left))  # First, as a push to a phone can be slow.
                await self._notices.follow(await self.waiting() if left else [], new)
            except StoreError as err:
                _LOGGER.warning("Could not look through the approvals: %s", err)
                left = [time.time() + _REVIEW_SECONDS]
            else:
                self._new -= new
            self._stop_timer()
            if left:
                delay = min(max(min(left) - time.time(), 1), _REVIEW_SECONDS)
                self._stop_timer = async_call_later(self._hass, delay, self._review_soon)

    async def _still_waits(self, approval: Approval) -> bool:
        waits = approval.status == ReceiptStatus.WAITING
        if waits and approval.expires > time.time():
            return True
        async with self._settling[approval.id]:
            # Read again, as an admin may have settled it while the lock was held.
            now = next((a for a in await self._store.open() if a.id == approval.id), None)
            if now and now.status in (ReceiptStatus.WAITING, ReceiptStatus.EXPIRED):
                await self._send_verdict(now, Verdict(now.id, "expired"), None)
            else:
                if now:
                    await self._tell_after_crash(now)
                await self._store.close(approval.id)
        return False

    async def _tell_after_crash(self, approval: Approval) -> None:
        """Tell the asker of a verdict that the last run recorded, unless that run did so."""
        receipt, chat = await self._receipts.get(approval.receipt_id), approval.chat
        if not (receipt and receipt.verdict and chat):
            return
        if caller := await self._caller(chat, approval.sender):
            await async_load(self._hass.config.language, approval.last_words)
            phrases = phrasebook_for(approval.last_words, self._hass.config.language)
            text = translate("approvals", "interrupted", phrases.language)
            if receipt.verdict.startswith("denied"):
                text = phrases.say("admin_denied")
            await self._notices.tell_asker(approval, caller, text, phrases.language, None)

    async def _send_verdict(
        self, approval: Approval, verdict: Verdict, parent_id: str | None, admin: str | None = None
    ) -> Answer | None:
        chat, answer = approval.chat, None
        caller = await self._caller(chat, approval.sender) if chat else None
        if chat and chat.agent in self._agents and caller:
            await async_load(self._hass.config.language, approval.last_words)
            phrases = phrasebook_for(approval.last_words, self._hass.config.language)
            request = Request(
                text=phrases.say(f"verdict_{verdict.outcome}"),
                caller=caller,
                channel=chat.channel,
                conversation_id=chat.conversation_id,
                language=phrases.language,
                context=Context(caller.user.id if caller.user else None, parent_id),
                agent_id=entity_of(self._hass, chat.agent) or "",
                id=approval.request_id,
                kind=verdict,
            )
            answer = await self._agents[chat.agent].ask(request)
            await self._notices.tell_asker(approval, caller, answer.speech, phrases.language, admin)
        # With its agent or its caller gone, a call can only be dropped.
        status = ReceiptStatus.EXPIRED if verdict.outcome == "expired" else ReceiptStatus.DENIED
        for call in await self._store.waiting(approval.id):
            if receipt := await self._receipts.get(call.receipt_id):
                await self._receipts.update(replace(receipt, status=status), ReceiptStatus.WAITING)
        await self._store.close(approval.id)
        return answer

    async def _caller(self, chat: ChatKey, sender: str | None) -> Caller | None:
        """Return who asked, as the call runs with their rights and not the admin's."""
        kind, _, name = chat.caller.partition(":")
        if kind in ("user", GROUP):
            user = await self._hass.auth.async_get_user(sender or name)
            if not (user and user.is_active):
                return None
            if kind == GROUP:
                allowed = any(p.group_has_memory(chat) for p in self.shared.find(ChatPlatform))
                return Caller(user, in_group=True, has_memory=allowed)
            return Caller(user)
        if "." in name:
            entry = er.async_get(self._hass).async_get(name)
            return Caller(None, entry.device_id if entry else None, name)
        return Caller(None, name or None)

    def _notify(self, count: int) -> None:
        before, self._count = self._count, count
        if count:
            # Every user sees notifications, so this one says only how many.
            language = self._hass.config.language
            text = translate("approvals", "notice", language, count=count)
            title = translate("approvals", "title", language)
            persistent_notification.async_create(self._hass, text, title, NOTIFICATION)
        elif before:
            persistent_notification.async_dismiss(self._hass, NOTIFICATION)
