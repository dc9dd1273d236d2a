"""The tools for calendars. They reach only exposed ones that the caller may read."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Annotated

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.components.calendar import CalendarEntityFeature, CalendarEvent
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util import dt as dt_util

from ...agent.effects import Effect, Level, Observed
from ...agent.encoding import Json
from ...agent.entities import moves, registry_ids
from ...agent.request import Request
from ...agent.tool import Plan, Result, ToolContext, ToolError, object_schema, tool
from ...agent.toolbox import Offer
from ...ha_compat.calendar import calendar_entity
from ...home.catalog import Entity
from ...home.index import Home, HomeIndex
from ...home.resolver import lookup
from ...home.steps import Step, plan_steps, spoken_name
from ...home.verbs.verb import has
from ...language import keywords, translate
from ...language.text import fold, one_line
from ...reflex.days import read_days
from ..base.undo_data import UndoData
from .events import DAY, Event, Wording, bounds, is_about, midnight, telling_words

_LOGGER = logging.getLogger(__name__)

GET_EVENTS, ADD_EVENT = "calendar__get_events", "calendar__add_event"
YEAR = timedelta(days=367)
READ_SECONDS = 10.0

_TAKE_BACK = "calendar__take_back"
_MOST_EVENTS = 50
_TEXT = {"type": "string"}
_RANGE = _TEXT | {"description": "today, tomorrow, friday, week, next month or YYYY-MM-DD"}
_SHOWN = object_schema({"range": _RANGE, "search": _TEXT, "calendar": _TEXT}, [])

type _Title = Annotated[str, {"minLength": 1, "maxLength": 300}]
type _Start = Annotated[str, "YYYY-MM-DD HH:MM, or YYYY-MM-DD for all day"]


class CalendarTools:
    """A tool source. A model is shown its tools only if the caller can see a calendar."""

    def __init__(self, index: HomeIndex, undo: UndoData) -> None:
        self._index, self._undo = index, undo
        self._adding = asyncio.Lock()
        words = {name: keywords("calendar", name) for name in (GET_EVENTS, ADD_EVENT)}
        tools = [
            tool(GET_EVENTS, level=Level.READ, keywords=words[GET_EVENTS], shown=_SHOWN)(self._get),
            tool(ADD_EVENT, keywords=words[ADD_EVENT], timeout=45)(self._add),
            tool(_TAKE_BACK, listed=False)(self._take_back),
        ]
        self._offer, self._unlisted = Offer(tools), Offer([replace(t, listed=False) for t in tools])

    async def __call__(self, request: Request) -> Offer:
        """Return the tools."""
        has_any = "calendar" in self._index.view(request.caller).catalog.in_domain
        return self._offer if has_any else self._unlisted

    async def _get(
        self,
        context: ToolContext,
        *,
        calendar: list[str] | None = None,
        range: str = "",  # noqa: A002  HA's own tool calls it so.
        search: str = "",
        start: str = "",
        end: str = "",
    ) -> Result:
        """Get calendar events. To find when something is, give only search. Ends are exclusive."""
        home = self._index.view(context.request.caller)
        names = {e.id: spoken_name(home, e) for e in _calendars(home, calendar or [])}
        first, last = _span(range, start, end, ahead=YEAR if search else 7 * DAY)
        read = await asyncio.gather(*(_read(home.hass, id_, first, last) for id_ in names))
        wanted, found = telling_words(search), dict[Event, Json]()
        for name, events in zip(names.values(), read, strict=True):
            for raw in events or ():
                event = Event.of(raw)
                if event.overlaps(first, last) and is_about(event.summary, wanted):
                    more = {"description": one_line(raw.description or ""), "calendar": name}
                    found.setdefault(event, {key: text for key, text in more.items() if text})
        ordered = sorted(found, key=lambda event: (event.start.timestamp(), not event.all_day))
        data: Json = {"total": len(ordered)}
        if failed := [name for name, got in zip(names.values(), read, strict=True) if got is None]:
            data["unreadable_calendars"] = failed
        data["events"] = [event.as_json() | found[event] for event in ordered[:_MOST_EVENTS]]
        return Result(data, error=len(failed) == len(names), outside=True)

    async def _add(
        self,
        context: ToolContext,
        *,
        summary: _Title,
        start: _Start,
        end: Annotated[str, "If not given, an hour later. For all day, the last day"] = "",
        location: _Title | None = None,
        calendar: str = "",
    ) -> Plan:
        """Add one event to a calendar."""
        request, wording = context.request, Wording(context.request.phrases)
        home = self._index.view(request.caller)
        entity = _writable(home, request, calendar)
        event = _new_event(summary, start, end, location or "")
        data, times = _service_data(event), event.as_json()
        said = wording.part("event", title=event.summary, when=wording.when(event, with_end=True))
        plan = plan_steps(
            home, request, [(entity, Step("create_event", "add_event", None, data, said))]
        )
        can_delete = has(home.state(entity), CalendarEntityFeature.DELETE_EVENT)

        async def run() -> Result:
            async with self._adding:
                if before := await _twins(home.hass, entity.id, event):
                    effect = replace(plan.effects[0], observed=Observed.ALREADY)
                    return Result({"unchanged": f"It was there already: {said}"}, effects=(effect,))
                result = await plan.run()
                (effect,) = result.effects
                if not (effect.observed and effect.observed.worked):
                    return result
                result = replace(result, data={"added": said, "calendar": effect.name})
                # Only an event that was surely not there before may be deleted again.
                if before is None or not can_delete:
                    return result
                after = await _twins(home.hass, entity.id, event) or []
            if len(after) != 1 or not after[0].uid:
                return result
            body = {
                "calendar": entity.id,
                "registered": registry_ids(home.hass, [entity.id]),
                "event": times,
                "details": _details(after[0]),
            }
            if not await self._undo.keep(context.key, context.chat_id, body):
                return result
            return replace(result, effects=(effect.undone_by(_TAKE_BACK, receipt=context.key),))

        return Plan(plan.effects, run, lasting=True)

    async def _take_back(self, context: ToolContext, receipt: str) -> Plan:
        """Delete the event that one call added, if it has not been changed since."""
        request, wording = context.request, Wording(context.request.phrases)
        language, body = request.phrases.language, await self._undo.get(receipt)
        if "event" not in body:
            raise ToolError(
                "Nothing is kept to undo.", speech=translate("undo", "not_kept", language)
            )
        home, event = self._index.view(request.caller), Event.from_json(body["event"])
        id_ = moves(home.hass, body["registered"]).get(body["calendar"], body["calendar"])
        if id_ not in home.catalog.entities or not request.caller.may(POLICY_CONTROL, id_):
            raise ToolError("This user may not do that.", speech=request.phrases.say("no_rights"))
        name = spoken_name(home, home.catalog.entities[id_])

        async def run() -> Result:
            twins, entity = await _twins(home.hass, id_, event), calendar_entity(home.hass, id_)
            key = "not_taken_back" if twins is None else "changed_since"
            if entity and body["details"] in map(_details, twins or ()):
                key = "not_taken_back"
                with suppress(HomeAssistantError, ValueError):
                    await entity.async_delete_event(body["details"]["uid"])
                    await self._undo.drop(receipt)
                    key = "taken_back"
            speech = wording.say(key, title=event.summary, name=name)
            return Result({"note": speech}, error=key != "taken_back", speech=speech)

        effect = Effect(id_, name, "calendar.take_back", {"receipt": receipt}, verb="put_back")
        return Plan((effect,), run)


def _calendars(home: Home, names: list[str]) -> list[Entity]:
    """Return the calendars with these names, or all of them."""
    every = home.catalog.get(home.catalog.in_domain.get("calendar", ()))
    named = [[e for e in lookup(home.catalog, name) if e.domain == "calendar"] for name in names]
    if not every or not all(named):
        message = "There is no such calendar. It may not be exposed to Assist."
        raise ToolError(message, calendars=[entity.name for entity in every])
    return [entity for found in named for entity in found] or every


def _writable(home: Home, request: Request, name: str) -> Entity:
    named = _calendars(home, [name] if name else [])
    able = [e for e in named if has(home.state(e), CalendarEntityFeature.CREATE_EVENT)]
    if not able:
        speech = Wording(request.phrases).say("read_only", name=spoken_name(home, named[0]))
        raise ToolError("No events can be added to that calendar.", speech=speech)
    if len(able) > 1:
        raise ToolError("Several calendars fit. Name one.", calendars=[e.name for e in able])
    return able[0]


def _moment(text: str) -> tuple[datetime, bool]:
    """Return a local time, and whether only its date was given."""
    with suppress(ValueError):
        return midnight(date.fromisoformat(text.strip())), True
    with suppress(ValueError, OverflowError):
        return dt_util.as_local(datetime.fromisoformat(text.strip())), False
    raise ToolError(f"{text[:80]} is not a date and time such as {dt_util.now():%Y-%m-%d %H:%M}.")


def _span(said: str, start: str, end: str, *, ahead: timedelta) -> tuple[datetime, datetime]:
    now = dt_util.now()
    said = fold(said).replace("_", " ").strip()
    if start or end:
        first = _moment(start)[0] if start else now
        last = _moment(end)[0] if end else first + ahead
    elif said in ("", "week"):
        first, last = now, midnight(now.date()) + (7 * DAY if said else ahead)
    elif days := read_days(said, now.date()) or read_days(f"in {said}", now.date()):
        first, last = bounds(days)
    else:
        raise ToolError(f"{said[:80]} is not a range. Use {_RANGE['description']}.")
    if not first < last <= first + YEAR:
        raise ToolError("The range must end after it starts, and may be a year at most.")
    return first, last


def _new_event(summary: str, start: str, end: str, location: str) -> Event:
    first, all_day = _moment(start)
    if not end:
        hour_later = dt_util.as_local(dt_util.as_utc(first) + timedelta(hours=1))
        last = first + DAY if all_day else hour_later
    else:
        last, is_date = _moment(end)
        if is_date != all_day:
            raise ToolError("start and end must both have a time, or both be dates.")
        last += DAY * all_day
    if last <= first or not (summary := one_line(summary)):
        raise ToolError("An event needs a summary, and must end after it starts.")
    return Event(summary[:1].upper() + summary[1:], first, last, all_day, one_line(location))


def _service_data(event: Event) -> Json:
    """Give local times with no offset, as HA refuses the two of a night when clocks change."""
    key, form = ("date", "%Y-%m-%d") if event.all_day else ("date_time", "%Y-%m-%d %H:%M:%S")
    times = {f"start_{key}": format(event.start, form), f"end_{key}": format(event.end, form)}
    return {"summary": event.summary, **times} | (
        {"location": event.location} if event.location else {}
    )


async def _read(
    hass: HomeAssistant, entity_id: str, start: datetime, end: datetime
) -> list[CalendarEvent] | None:
    """Return a calendar's events with each repeat as one, or None if it cannot be read."""
    if (entity := calendar_entity(hass, entity_id)) is None:
        return None
    try:
        async with asyncio.timeout(READ_SECONDS):
            return await entity.async_get_events(hass, start, end)
    except Exception as err:  # One bad calendar must not hide the others.
        if not isinstance(err, HomeAssistantError | TimeoutError):
            _LOGGER.exception("%s could not be read", entity_id)
        return None


async def _twins(hass: HomeAssistant, entity_id: str, event: Event) -> list[CalendarEvent] | None:
    """Return the calendar's events with the same title and times, or None if it cannot tell."""

    def key(one: Event) -> tuple[object, ...]:
        return one.summary.casefold(), one.start.timestamp(), one.end.timestamp()

    events = await _read(hass, entity_id, event.start, event.end)
    return events and [raw for raw in events if key(Event.of(raw)) == key(event)]


def _details(event: CalendarEvent) -> Json:
    return {key: getattr(event, key) or "" for key in ("uid", "location", "description", "rrule")}
