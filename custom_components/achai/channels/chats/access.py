"""Which chats a client may read and speak in, and what it has been shown of them."""

from dataclasses import dataclass, field

import probatio

from ...features.base.feature import Shared
from ...features.base.protocols import ApprovalQueue
from ...features.base.websocket import NUMBER, CommandCall
from ...language import TranslatedError
from ...store.chat_list import ListedChat

CHAT = {probatio.Required("chat_id"): NUMBER}

_SHOWN = "achai_shown"


@dataclass(frozen=True, slots=True)
class Shown:
    """What one connection has been sent. Home Assistant holds it as a subscription."""

    turn_ids: set[int] = field(default_factory=set)
    request_ids: set[str] = field(default_factory=set)
    """Of the turns that it ran itself."""

    def __call__(self) -> None:
        """Forget it all, as the connection has closed."""
        self.turn_ids.clear()
        self.request_ids.clear()


def shown_to(asked: CommandCall) -> Shown:
    """Return what the client's connection has been sent."""
    shown = asked.connection.subscriptions.setdefault(_SHOWN, Shown())
    assert isinstance(shown, Shown)
    return shown


def is_own(asked: CommandCall, chat: ListedChat) -> bool:
    """Return whether it is the client's. A system user's key is shared with automations."""
    return asked.caller.person is not None and chat.key.caller == asked.caller.key


async def readable_chat(asked: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`. To a member, another's does not exist."""
    chat = await asked.shared.chats.listed.get(asked.fields["chat_id"])
    if chat is None or not (asked.is_admin or is_own(asked, chat)):
        raise TranslatedError("panel", "chat_gone")
    return chat


async def own_chat(asked: CommandCall) -> ListedChat:
    """Return the chat with the message's `chat_id`, if it is the client's own."""
    if not is_own(asked, chat := await readable_chat(asked)):
        raise TranslatedError("panel", "chat_of_another")
    return chat


def recount_approvals(shared: Shared) -> None:
    """Have the waiting approvals counted again, as a change to a chat may have dropped some."""
    for queue in shared.find(ApprovalQueue):
        queue.recount()
