"""Chats that say a seeded mix of things, each in a room of its own, and note what came of it."""

import asyncio
import random
from collections.abc import Iterator
from itertools import count

from homeassistant.components import conversation
from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Context, Event, callback
from homeassistant.helpers import config_validation as cv

from benchmarks.homes import generated_home
from benchmarks.household import Household
from benchmarks.neighbours.journal import Journal
from benchmarks.neighbours.model import order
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
SENT_TWICE = IMPATIENT = 0.1  # Shares of the turns that come by `achai.ask`.
IMPATIENT_SECONDS = 2.5
LASTING_CHATS = 12  # The others start afresh now and then.
AFRESH = 0.2


def home_with_locks() -> Json:
    home = generated_home(10 * len(ROOMS), ROOMS)
    home["entities"] += [
        {"id": f"lock.{room.lower()}_lock", "name": f"{room} Lock", "area": room, "state": "locked"}
        for room in ROOMS
    ]
    return home


class Chat:
    """One in four is a satellite's, one is typed into Assist, and two use `achai.ask`."""

    def __init__(self, household: Household, journal: Journal, number: int, seed: int) -> None:
        self._household, self._journal, self._number = household, journal, number
        self._house, self.room = household.house, ROOMS[number]
        self._dice = random.Random(f"{seed} {number}")
        self._jobs = (f"job{n}" for n in count(number, len(ROOMS)))
        self._script, self._conversation_id = self._sentences(), self.room
        self.job, self._kind, self.context = "", "", Context()

    def _is(self, domain: str, thing: str, state: str) -> bool:
        return self._house.hass.states.is_state(f"{domain}.{self.room.lower()}_{thing}", state)

    def _sentences(self) -> Iterator[tuple[str, str]]:
        room = self.room
        while True:
            (kind,) = self._dice.choices([*MIX], MIX.values())
            job, verb = self.job, "Off" if self._is("switch", "plug", "on") else "On"
            if self._number >= LASTING_CHATS and self._dice.random() < AFRESH:
                self._conversation_id = job
            if kind == "Lock" and self._is("lock", "lock", "locked"):
                yield "Lock: question", f"Unlock the {room} Lock"
                yield kind, "Yes"
                continue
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
            yield kind, sentences[kind]

    async def talk(self, turns: int) -> None:
        for _ in range(turns):
            before, self.job = self.job, next(self._jobs)
            self._kind, text = next(self._script)
            asked_in = before if text == "Yes" else self.job  # The receipt is that turn's.
            say = self._assist if self._number % 4 < 2 else self._ask
            try:
                async with asyncio.timeout(self._house.timeout):
                    outcome = await say(text)
            except Exception as err:  # noqa: BLE001  That is a lost turn.
                outcome = {"speech": "", "exception": repr(err)}
            self._journal.note(
                turn=self.job, kind=self._kind, text=text, asked_in=asked_in, **outcome
            )

    async def _assist(self, text: str) -> Json:
        house = self._house
        device = house.devices[f"{self.room} Speaker"] if self._number % 4 else None
        self.context = Context(user_id=None if device else house.owner_id)
        result = await conversation.async_converse(
            house.hass, text, self._conversation_id, self.context, "en", house.agent_id, device
        )
        return {"speech": result.response.speech["plain"]["speech"]}

    async def _ask(self, text: str) -> Json:
        self.context = Context(user_id=self._house.owner_id)
        fields = {"text": text, "conversation_id": self._conversation_id, "request_id": self.job}
        if self._dice.random() < IMPATIENT and self._kind.startswith("Model"):
            fields["timeout"] = IMPATIENT_SECONDS
        times = 2 if self._dice.random() < SENT_TWICE else 1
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
            journal.note(effect=by_room[entity_id.partition(".")[2].partition("_")[0]].job)

    @callback
    def note_end(event: Event) -> None:
        for chat in chats:
            if chat.context is event.context:
                data = event.data
                journal.note(ended=chat.job, request=data["request_id"], status=data["status"])

    household.house.hass.bus.async_listen(EVENT_CALL_SERVICE, note_call)
    household.house.hass.bus.async_listen("achai_turn_finished", note_end)
    return chats
