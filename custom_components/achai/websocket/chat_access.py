"""Which chats a client may read and speak in, and what it has been shown of them."""

from dataclasses import dataclass, field

import probatio

from ..store.chat_list import ListedChat
from .handling import CAUSES, NUMBER, Asked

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


def shown_to(asked: Asked) -> Shown:
    """Return what the client's connection has been sent."""
    shown = asked.connection.subscriptions.setdefault(_SHOWN, Shown())
    assert isinstance(shown, Shown)
    return shown


def is_own(asked: Asked, chat: ListedChat) -> bool:
    """Return whether it is the client's. A system user's key is shared with automations."""
    return asked.caller.person is not None and chat.key.caller == asked.caller.key


async def readable_chat(asked: Asked) -> ListedChat:
    """Return the chat with the message's `chat_id`. To a member, another's does not exist."""
    chat = await asked.runtime.chats.listed.get(asked.fields["chat_id"])
    if chat is None or not (asked.is_admin or is_own(asked, chat)):
        raise CAUSES("chat_gone")
    return chat


async def own_chat(asked: Asked) -> ListedChat:
    """Return the chat with the message's `chat_id`, if it is the client's own."""
    if not is_own(asked, chat := await readable_chat(asked)):
        raise CAUSES("chat_of_another")
    return chat
