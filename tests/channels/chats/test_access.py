"""Who may use which command."""

from homeassistant.components import websocket_api
from probatio import Required

from .chatting import Chatter

FOR_MEMBERS = {
    "agents",
    "ask",
    "chats/choose",
    "chats/delete",
    "chats/get",
    "chats/list",
    "chats/rename",
    "chats/undo",
    "knowledge/passage",
    "memories/list",
    "memories/lookalikes",
    "memories/settle",
    "messages/seen",
    "messages/subscribe",
    "reach/list",
    "reach/set",
    "reach/test",
    "rules/delete",
    "rules/offers",
    "rules/offers/dismiss",
    "rules/offers/keep",
    "rules/pause",
    "rules/rehearse",
    "rules/subscribe",
    "schedules/change",
    "schedules/remove",
    "schedules/subscribe",
}
NUMBERS = ("chat_id", "turn_id", "number", "lookalike_id", "chunk", "checksum")
OTHERS = {"chosen": True, "enabled": True, "erase": False, "ids": [], "verb": "stop"}


def needed_by(schema):
    """Return a valid value for each field that a command needs."""
    names = [str(key) for key in schema.schema if isinstance(key, Required)] if schema else []
    values = {name: 1 if name in NUMBERS else "x" for name in names if name not in ("id", "type")}
    return values | {name: value for name, value in OTHERS.items() if name in values}


async def test_a_member_is_refused_all_commands_but_those_listed(
    house, hass_ws_client, hass_read_only_access_token
):
    member = Chatter(await hass_ws_client(house.hass, hass_read_only_access_token))
    answers = {
        name.removeprefix("achai/"): await member.send(name, **needed_by(schema))
        for name, (_, schema) in house.hass.data[websocket_api.DOMAIN].items()
        if name.startswith("achai/")
    }
    assert {name for name, answer in answers.items() if answer != "unauthorized"} == FOR_MEMBERS
    # Either would mean that a command reads a field that it does not demand.
    assert not [name for name in answers if answers[name] in ("unknown_error", "invalid_format")]
