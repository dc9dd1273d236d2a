"""Chats that say a seeded mix of things, each in a room of its own, and note what came of it."""

import asyncio
from itertools import count

from homeassistant.components import conversation
from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Context, Event, callback
from homeassistant.helpers import config_validation as cv

from benchmarks.homes import generated_home
from benchmarks.household import Household
from benchmarks.neighbours.journal import Journal
from benchmarks.neighbours.model import order
from benchmarks.residents import Resident, finish_tasks, fittings, note_notifications
from demo import Json

ROOMS = [
    *["Kitchen", "Lounge", "Bedroom", "Office", "Bathroom", "Hallway", "Pantry", "Nursery", "Den"],
    *["Porch", "Annex", "Studio", "Cellar", "Attic", "Workshop", "Library", "Laundry", "Gym"],
    *["Sauna", "Conservatory"],
]
MIX = {
    "Command": 22,
    "Question": 8,
    "Lock": 6,
    "Remember": 4,
    "Model: talk": 15,
    "Model: device": 15,
    "Model: MQTT": 15,
    "Model: MCP": 15,
}
FULL_MIX = MIX | {"Rule": 3, "Message": 3, "Reminder": 2}
SENT_TWICE = IMPATIENT = 0.1  # Shares of the turns that come by `achai.ask`.
IMPATIENT_SECONDS = 2.5
LASTING_CHATS = 12  # The others start afresh now and then.
AFRESH = 0.2


def furnished_home() -> Json:
    home = generated_home(10 * len(ROOMS), ROOMS)
    home["entities"] += [
        {"id": f"lock.{room.lower()}_lock", "name": f"{room} Lock", "area": room, "state": "locked"}
        for room in ROOMS
    ]
    for room in ROOMS:
        home["entities"] += fittings(room)
        home["devices"].append({"id": _satellite_of(room), "name": f"{room} Voice", "area": room})
    return home


def _satellite_of(room: str) -> str:
    return f"assist_satellite.{room.lower()}"


class Chat(Resident):
    """One in four is a satellite's, one is typed into Assist, and two use `achai.ask`."""

    seconds = 2

    def __init__(self, household: Household, journal: Journal, number: int, seed: int) -> None:
        house, room = household.house, ROOMS[number]
        satellite = house.hass.data["assist_satellite"].get_entity(_satellite_of(room))
        super().__init__(house.hass, house.entities, satellite, room, journal, house.owner_id)
        self._house, self._number, self._conversation_id = house, number, room
        self.dice.seed(f"{seed} {number}")
        self._jobs = (f"job{n}" for n in count(number, len(ROOMS)))
        self.is_typing, self.turns = number % 4 != 1, 0
        self.job, self.context = next(self._jobs), Context()
        self.status = self.receipt = ""  # Of the last turn, and of its last receipt.

    def _is(self, domain: str, thing: str, state: str) -> bool:
        return self.hass.states.is_state(f"{domain}.{self.room.lower()}_{thing}", state)

    async def talk(self, until: int, mix: dict[str, int] = MIX) -> None:
        """Talk until the chat has had so many turns."""
        while self.turns < until:
            (kind,) = self.dice.choices([*mix], mix.values())
            room, job = self.room, self.job
            verb = "Off" if self._is("switch", "plug", "on") else "On"
            if self._number >= LASTING_CHATS and self.dice.random() < AFRESH:
                self._conversation_id = job
            sentences = {
                "Command": f"Turn {verb.lower()} the {room} Plug",
                "Question": f"Is the {room} Lamp on?",
                "Lock": f"Lock the {room} Lock",
                "Remember": f"Remember that parcel {job} came by post",
                "Model: talk": f"Why might the {room} feel stuffy after {job}?",
                "Model: device": f"{order(f'intent__HassTurn{verb}', name=f'{room} Plug')} {job}",
                "Model: MQTT": order("iot__set", name="sign", value=job),
                "Model: MCP": order("mcp__desk__stamp", job=job),
            }
            if kind == "Rule":
                await self.live_with_any_rule(job)
            elif kind == "Message":
                await self.send_a_message(job, to_room=self.dice.random() < 0.5)
            elif kind == "Reminder":
                await self.set_a_reminder(job)
            elif kind == "Lock" and self._is("lock", "lock", "locked"):
                await self.say(kind, f"Unlock the {room} Lock", must_ask=True)
            else:
                await self.say(kind, sentences[kind])

    async def say(self, kind: str, text: str, *, must_ask: bool = False) -> bool | None:
        job, outcome = self.job, await self._turn(kind, text)
        if must_ask or self.status == "needs_approval":
            self._end(f"{kind}: question", text, job, outcome)
            self.journal.note(agrees=self.job, to=job)
            text, outcome = "Yes", await self._turn(kind, "Yes")
        self._end(kind, text, job, outcome)
        return self.receipt == "succeeded"

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds and seconds + 0.05)
        await finish_tasks("achai rule")

    async def _turn(self, kind: str, text: str) -> Json:
        self.status = self.receipt = ""
        try:
            async with asyncio.timeout(self._house.timeout):
                return await (self._assist(text) if self._number % 4 < 2 else self._ask(kind, text))
        except Exception as err:  # noqa: BLE001  That is a lost turn.
            return {"speech": "", "exception": repr(err)}

    def _end(self, kind: str, text: str, asked_in: str, outcome: Json) -> None:
        """Note the turn. The receipt of a yes belongs to the turn that it was `asked_in`."""
        self.journal.note(turn=self.job, kind=kind, text=text, asked_in=asked_in, **outcome)
        self.job, self.turns = next(self._jobs), self.turns + 1

    async def _assist(self, text: str) -> Json:
        house = self._house
        device = None if self.is_typing else house.devices[_satellite_of(self.room)]
        self.context = Context(user_id=None if device else house.owner_id)
        result = await conversation.async_converse(
            house.hass, text, self._conversation_id, self.context, "en", house.agent_id, device
        )
        return {"speech": result.response.speech["plain"]["speech"]}

    async def _ask(self, kind: str, text: str) -> Json:
        self.context = Context(user_id=self._house.owner_id)
        fields = {"text": text, "conversation_id": self._conversation_id, "request_id": self.job}
        if self.dice.random() < IMPATIENT and kind.startswith("Model"):
            fields["timeout"] = IMPATIENT_SECONDS
        times = 2 if self.dice.random() < SENT_TWICE else 1
        call = self._house.hass.services.async_call
        responses = await asyncio.gather(
            *(call("achai", "ask", fields, True, self.context, None, True) for _ in range(times))
        )
        agree = len({response["speech"] for response in responses}) == 1
        return {"speech": responses[0]["speech"] if agree else "", "twice": times == 2}


def open_chats(household: Household, journal: Journal, seed: int) -> list[Chat]:
    """Return a chat for each room. What moves in a room is put down to its chat's turn."""
    chats = [Chat(household, journal, number, seed) for number in range(len(ROOMS))]
    by_room = {chat.room.lower(): chat for chat in chats}

    @callback
    def note_call(event: Event) -> None:
        for entity_id in cv.ensure_list(event.data["service_data"].get("entity_id")):
            room, _, thing = entity_id.partition(".")[2].partition("_")
            if thing not in ("heater", ""):  # Heaters and satellites note what they do themselves.
                journal.note(effect=by_room[room].job)

    @callback
    def note_end(event: Event) -> None:
        for chat in chats:
            if chat.context is event.context:
                data, chat.status = event.data, event.data["status"]
                journal.note(ended=chat.job, request=data["request_id"], status=data["status"])

    @callback
    def note_receipt(event: Event) -> None:
        for chat in chats:
            if chat.context is event.context:
                chat.receipt = event.data["status"]

    note_notifications(household.house.hass, journal)
    household.house.hass.bus.async_listen("achai_action", note_receipt)
    household.house.hass.bus.async_listen(EVENT_CALL_SERVICE, note_call)
    household.house.hass.bus.async_listen("achai_turn_finished", note_end)
    return chats
