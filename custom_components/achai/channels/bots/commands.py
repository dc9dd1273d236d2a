"""Chat commands that bypass the agent: stop a turn, and list, approve or deny waiting calls."""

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
from .context import CHANNEL, BotContext
from .platforms.base import COMMAND_WORDS, IncomingMessage
from .turns import Outbox, Turns

_SHORT_ID = 6
_LONGEST_SHOWN = 1000
_MAX_LISTED = 3

# QQ takes links out, and the others may read these as Markdown.
_ALTERED = re.compile(r"://|www\.|\](?:\(|:)|[`*\\]|~~|&#", re.IGNORECASE)


def _any_word(command: str) -> str:
    """Return a pattern for a command's word in any language."""
    words = (words[command] for words in COMMAND_WORDS)
    return "|".join(re.escape(fold(word)) for word in words)


_STOP = re.compile(rf"/(?:{_any_word('stop')})")
_LIST = re.compile(rf"/(?:{_any_word('approvals')})")
_VERDICT = re.compile(
    rf"/?(?:({_any_word('approve')})|{_any_word('deny')})\s*([0-9a-f]{{{_SHORT_ID},32}})[.。!]?"
)


class Commands:
    """One bot's commands. Approving needs the approval's id, so a stray "yes" approves nothing."""

    def __init__(self, context: BotContext, outbox: Outbox, turns: Turns) -> None:
        self._context, self._outbox, self._turns = context, outbox, turns

    def job(self, message: IncomingMessage, user: User) -> Coroutine[Any, Any, object] | None:
        """Return the coroutine that runs a command, or None if the message is not one."""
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

    async def _stop(self, message: IncomingMessage) -> None:
        if not await self._turns.stop(message.chat):  # A turn that is stopped says so itself.
            await self._outbox.answer(message, TranslatedError("bots", "bot_nothing_runs"))

    async def _list(self, message: IncomingMessage) -> None:
        hass, language = self._context.shared.hass, self._outbox.language_of(message)
        waiting = sorted(await self._context.waiting_approvals(), key=lambda pair: pair[0].expires)
        texts = [await approval_notice(hass, *pair, language) for pair in waiting[:_MAX_LISTED]]
        count = translate("bots", "bot_waiting", language, count=len(waiting))
        await self._outbox.answer(message, "\n\n".join([count, *texts]))

    async def _settle(
        self, message: IncomingMessage, user: User, start: str, *, approves: bool
    ) -> None:
        language = self._outbox.language_of(message)
        found = [
            pair for pair in await self._context.waiting_approvals() if pair[0].id.startswith(start)
        ]
        try:
            if len(found) != 1:
                raise TranslatedError("bots", "bot_not_waiting")
            approval, receipts = found[0]
            if approves and _exact_description(receipts, language) is None:
                raise TranslatedError("bots", "bot_cannot_show", id=start)
            verdict = Verdict(approval.id, "approved" if approves else "denied")
            (approvals,) = self._context.shared.find(ApprovalQueue)
            speech = (await approvals.settle(verdict, Context(user.id)))["speech"]
        except TranslatedError as err:
            await self._outbox.answer(message, err)
            return
        asked_in = approval.chat and (approval.chat.channel, approval.chat.conversation_id)
        # The chat that asked gets the result from the approval itself, so do not send it twice.
        if asked_in != (CHANNEL, self._turns.conversation_id(message.chat)):
            await self._outbox.answer(message, speech or TranslatedError("bots", "bot_asker_gone"))


async def approval_notice(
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
    if what := _exact_description(receipts, language):
        lines += [what, translate("bots", "bot_how_to_answer", language, id=short)]
    else:
        lines.append(translate("bots", "bot_cannot_show", language, id=short))
    return "\n".join(lines)


def _exact_description(receipts: Sequence[Receipt], language: str) -> str | None:
    """Describe the calls, or return None if a platform might cut or alter the description.

    Such calls cannot be approved in a chat, as the admin would not see exactly what they do.
    """
    phrases, effects = phrasebook_for("", language), to_approve(receipts)
    what = "\n".join(phrases.intention([effect]) for effect in effects) or receipts[0].tool
    is_plain = what.replace("\n", "").isprintable() and not _ALTERED.search(what)
    return what if is_plain and len(what) <= _LONGEST_SHOWN else None
