"""The few messages that code reads, and no agent: stopping a turn, and admins' verdicts."""

import re
from collections.abc import Coroutine, Sequence
from typing import Any

from homeassistant.auth.models import User
from homeassistant.core import Context, HomeAssistant

from ...agent.answer import to_approve
from ...agent.phrasebook import phrasebook_for
from ...agent.receipts import Approval, Receipt
from ...agent.request import Verdict
from ...features.base.protocols import ApprovalQueue
from ...language import TranslatedError, translate
from ...language.text import fold
from .outbox import Outbox
from .parts import CHANNEL, Parts
from .platform import Incoming
from .turns import Turns

_SHORT_ID = 6
_LONGEST_SHOWN = 1000
_MOST_LISTED = 3

# QQ takes links out, and the others may read these as Markdown.
_ALTERED = re.compile(r"://|www\.|\](?:\(|:)|[`*\\]|~~|&#", re.IGNORECASE)
_STOP = re.compile(r"/(?:stop|停止)")
_LIST = re.compile(r"/(?:approvals|待批准)")
_VERDICT = re.compile(rf"/?(?:(approve|批准)|deny|拒绝)\s*([0-9a-f]{{{_SHORT_ID},32}})[.。!]?")


class Commands:
    """A verdict names its approval, so that no stray "yes" can be one."""

    def __init__(self, parts: Parts, outbox: Outbox, turns: Turns) -> None:
        self._parts, self._outbox, self._turns = parts, outbox, turns

    def job(self, message: Incoming, user: User) -> Coroutine[Any, Any, object] | None:
        """Return the work that a message calls for, if it is a command."""
        text = fold(message.text[:100]).strip()
        if _STOP.fullmatch(text):
            return self._stop(message)
        if not (verdict := _VERDICT.fullmatch(text)) and not _LIST.fullmatch(text):
            return None
        if message.chat.kind != "private" or not user.is_admin:
            return self._outbox.answer(message, TranslatedError("bots", "bot_only_admin"))
        if verdict:
            return self._settle(message, user, verdict[2], approves=bool(verdict[1]))
        return self._list(message)

    async def _stop(self, message: Incoming) -> None:
        if not await self._turns.stop(message.chat):  # A turn that is stopped says so itself.
            await self._outbox.answer(message, TranslatedError("bots", "bot_nothing_runs"))

    async def _list(self, message: Incoming) -> None:
        hass, language = self._parts.shared.hass, self._outbox.language_of(message)
        waiting = sorted(await self._parts.waiting_approvals(), key=lambda pair: pair[0].expires)
        texts = [await notice(hass, *pair, language) for pair in waiting[:_MOST_LISTED]]
        count = translate("bots", "bot_waiting", language, count=len(waiting))
        await self._outbox.answer(message, "\n\n".join([count, *texts]))

    async def _settle(self, message: Incoming, user: User, start: str, *, approves: bool) -> None:
        language = self._outbox.language_of(message)
        found = [
            pair for pair in await self._parts.waiting_approvals() if pair[0].id.startswith(start)
        ]
        try:
            if len(found) != 1:
                raise TranslatedError("bots", "bot_not_waiting")
            approval, receipts = found[0]
            if approves and _in_full(receipts, language) is None:
                raise TranslatedError("bots", "bot_cannot_show", id=start)
            verdict = Verdict(approval.id, "approved" if approves else "denied")
            (approvals,) = self._parts.shared.find(ApprovalQueue)
            speech = (await approvals.settle(verdict, Context(user.id)))["speech"]
        except TranslatedError as err:
            await self._outbox.answer(message, err)
            return
        asked_in = approval.chat and (approval.chat.channel, approval.chat.conversation_id)
        # The chat that asked is told anyway.
        if asked_in != (CHANNEL, self._turns.conversation_id(message.chat)):
            await self._outbox.answer(message, speech or TranslatedError("bots", "bot_asker_gone"))


async def notice(
    hass: HomeAssistant, approval: Approval, receipts: Sequence[Receipt], language: str
) -> str:
    """Return what an admin reads of a waiting approval, and how to answer it."""
    kind, _, id_ = receipts[0].caller.partition(":")
    id_ = approval.sender or (id_ if kind == "user" else "")
    user, short = await hass.auth.async_get_user(id_), approval.id[:_SHORT_ID]
    who = user.name if user and user.name else TranslatedError("bots", "bot_somebody")
    lines = [
        translate("bots", "bot_asks_in_group" if approval.sender else "bot_asks", language, who=who)
    ]
    if what := _in_full(receipts, language):
        lines += [what, translate("bots", "bot_how_to_answer", language, id=short)]
    else:
        lines.append(translate("bots", "bot_cannot_show", language, id=short))
    return "\n".join(lines)


def _in_full(receipts: Sequence[Receipt], language: str) -> str | None:
    """Word the calls, unless a platform might cut or alter that. Nothing is approved unseen."""
    phrases, effects = phrasebook_for("", language), to_approve(receipts)
    what = "\n".join(phrases.intention([effect]) for effect in effects) or receipts[0].tool
    is_plain = what.replace("\n", "").isprintable() and not _ALTERED.search(what)
    return what if is_plain and len(what) <= _LONGEST_SHOWN else None
