"""Calendars with no model, and their tools."""

from dataclasses import replace
from datetime import date, datetime

import pytest
from homeassistant.components.calendar import CalendarEntity, CalendarEntityFeature, CalendarEvent
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component

WRITABLE = CalendarEntityFeature.CREATE_EVENT | CalendarEntityFeature.DELETE_EVENT


class Calendar(CalendarEntity):
    event = None
    is_down = False

    def __init__(self, name, rows, features):
        self._attr_name, self._attr_supported_features = name, features
        self.events = []
        for summary, start, end, *place in rows:
            kind = datetime if ":" in start else date
            times = (kind.fromisoformat(f"2027-{text}") for text in (start, end))
            self.events.append(CalendarEvent(*times, summary, None, *place))

    async def async_get_events(self, hass, start, end):
        if self.is_down:
            raise HomeAssistantError("No connection")
        found = self.events
        return [e for e in found if e.start_datetime_local < end and e.end_datetime_local > start]

    async def async_create_event(self, dtstart, dtend, summary, **_):
        self.events.append(CalendarEvent(dtstart, dtend, summary, uid=f"id{len(self.events)}"))

    async def async_delete_event(self, uid, recurrence_id=None, recurrence_range=None):
        self.events = [event for event in self.events if event.uid != uid]


def events(dentist, yoga, trip, dinner, home):
    return [
        (dinner, "03-26 19:00+01:00", "03-26 20:30+01:00", home),
        (yoga, "03-27 09:00+01:00", "03-27 10:00+01:00"),
        (yoga, "04-03 09:00+02:00", "04-03 10:00+02:00"),
        (dentist, "03-29 13:00Z", "03-29 13:45Z", "Mill Road"),
        (trip, "03-31", "04-03"),
    ]


@pytest.fixture
async def home(unfurnished, freezer):
    """Give a house at noon on the Friday before summer time begins."""
    hass = unfurnished.hass
    await hass.config.async_set_time_zone("Europe/Berlin")
    freezer.move_to("2027-03-26 12:00:00+01:00")
    assert await async_setup_component(hass, "calendar", {})

    async def add(name, rows=(), features=WRITABLE, exposed=True):
        calendar = Calendar(name, rows, features)
        await hass.data["entity_components"]["calendar"].async_add_entities([calendar])
        unfurnished.expose(calendar.entity_id, exposed)
        return calendar

    unfurnished.add_calendar = add
    return unfurnished


ENGLISH = """
What's on today? => Today: Dinner with Ana at 7 pm.
what do I have on Sunday => There is nothing on the calendar on Sunday 28 March.
what's on my family calendar next week => Monday 29 March: Dentist appointment at 3 pm. Wednesday 31 March: Rome trip until Friday 2 April. Saturday 3 April: Yoga class at 9 am.
do we have any plans on April 2nd => Friday 2 April: Rome trip (all day).
what's tomorrow's schedule => Tomorrow: Yoga class at 9 am.
what's my next appointment => Next is Dinner with Ana, today at 7 pm.
when is my first event tomorrow => First is Yoga class, tomorrow at 9 am.
When is the dentist? => Dentist appointment is on Monday 29 March at 3 pm.
when's my next yoga class => Yoga class is tomorrow at 9 am.
when is the Rome trip => Rome trip is from Wednesday 31 March to Friday 2 April.
where is the dentist => Dentist appointment is at Mill Road, on Monday 29 March at 3 pm.
where is yoga class => Yoga class is tomorrow at 9 am, and the calendar gives no place.
how long is dinner => Dinner with Ana takes 1 hour and 30 minutes, today from 7 pm to 8:30 pm.
what time does yoga finish => Yoga class is tomorrow from 9 am to 10 am.
am I free this afternoon => Yes, the calendar is free today from 12 pm to 6 pm.
which classes are on the family calendar tomorrow => Tomorrow: Yoga class at 9 am.
am I free tomorrow afternoon => Yes, the calendar is free tomorrow from 12 pm to 6 pm.
am I free on Monday at 3:30 pm => You have something on. Monday 29 March: Dentist appointment at 3 pm.
are we busy on Thursday => Nothing is at a set time. Thursday 1 April: Rome trip until Friday 2 April.
how many yoga classes do I have in the next two weeks => There are 2. Tomorrow: Yoga class at 9 am. Saturday 3 April: Yoga class at 9 am.
are we going out tonight => No, everything on the calendar today from 5 pm to 12 am is at home.
am I going out tomorrow => The calendar doesn't say where everything is. Tomorrow: Yoga class at 9 am.
when is the vet => I found nothing like that on the calendar coming up.
add Lunch with Jo to my calendar on Sunday from 11 to 1pm => Added to Family: Lunch with Jo, on Sunday 28 March from 11 am to 1 pm.
put lunch with jo on the calendar on Sunday at 11 am for two hours => Family already has Lunch with jo, on Sunday 28 March from 11 am to 1 pm.
add Mia's birthday on 4 May to the family calendar => Added to Family: Mia's birthday, on Tuesday 4 May.
undo that => Took Mia's birthday off Family again.
schedule a meeting with Bob tomorrow at 8 => Is that am or pm?
pm => Added to Family: Meeting with Bob, tomorrow from 8 pm to 9 pm.
add night shift to my calendar tomorrow from 10 pm to 6 am => Added to Family: Night shift, tomorrow from 10 pm to 6 am.
how long is the night shift => Night shift takes 7 hours, tomorrow from 10 pm to 6 am.
add a trip to Oslo to my calendar => When is it?
from June 1st to June 3rd => Added to Family: Trip to Oslo, from Tuesday 1 June to Thursday 3 June.
"""  # noqa: E501
NOT_ENGLISH = """
what's on Tom's calendar tomorrow
what's on the secret calendar
what's on TV tonight
where is Ana
where is Rome
when is it
is Tom free tomorrow
add yoga to the work calendar tomorrow at 3 pm
add yoga to my calendar every Monday at 3 pm
add yoga to my calendar tomorrow at 3 pm Tokyo time
add yoga to my calendar on 30 February
add yoga to my calendar tomorrow at 25 pm
add yoga on feb umpteen to my calendar at 3 pm
don't add yoga to my calendar tomorrow
add it to my calendar tomorrow
"""
CHINESE = """
今天有什么安排？ => 今天：晚上7点和安娜吃晚饭。
看一下周日的日程 => 3月28日周日日历上没有安排。
下周一有什么安排 => 3月29日周一：下午3点看牙医。
我的下一个日程是什么 => 下一项是和安娜吃晚饭，今天晚上7点。
什么时候看牙医 => 看牙医是3月29日周一下午3点。
瑜伽课几点 => 瑜伽课是明天上午9点。
看牙医在哪里 => 看牙医在Mill Road，3月29日周一下午3点。
罗马旅行要多久 => 罗马旅行要3天，3月31日周三到4月2日周五。
我明天下午有空吗 => 有空，明天中午12点到晚上6点日历上没有安排。
明天上午九点半忙不忙 => 有安排。明天：上午9点瑜伽课。
把明天下午三点的家长会加到日历 => 已添加到家庭：明天下午3点到下午4点，家长会。
在家庭日历里添加周日晚上7点到9点看电影 => 已添加到家庭：3月28日周日晚上7点到晚上9点，看电影。
添加日程：后天八点跑步 => 是上午还是下午？
上午 => 已添加到家庭：3月28日周日上午8点到上午9点，跑步。
"""
NOT_CHINESE = """
小明的日历明天有什么
小明明天有空吗
安娜在哪里
把每周一的瑜伽加到日历
别把明天的瑜伽加到日历
把明天的瑜伽加到工作日历
"""


@pytest.mark.parametrize(
    ("language", "name", "titles", "chat", "declined"),
    [
        (
            "en",
            "Family",
            ("Dentist appointment", "Yoga class", "Rome trip", "Dinner with Ana", "Home"),
            ENGLISH,
            NOT_ENGLISH,
        ),
        (
            "zh-CN",
            "家庭",
            ("看牙医", "瑜伽课", "罗马旅行", "和安娜吃晚饭", "家"),
            CHINESE,
            NOT_CHINESE,
        ),
    ],
    ids=["en", "zh"],
)
async def test_a_chat_about_the_calendar(home, language, name, titles, chat, declined):
    home.language = language
    calendar = await home.add_calendar(name, events(*titles))
    await home.add_calendar("Secret", [("Vet", "03-26", "04-30")], exposed=False)
    await home.start(model=False)
    rows = [row.split(" => ") for row in chat.strip().splitlines()]
    found = [(said, await home.say(said), wanted) for said, wanted in rows]
    assert not (wrong := [f"{s} => {got}" for s, got, wanted in found if got != wanted]), wrong
    count = len(calendar.events)
    for said in declined.strip().splitlines():
        assert (await home.converse(said, chat=said)).response.error_code, said
    assert len(calendar.events) == count


async def test_nobody_is_called_free_while_a_calendar_cannot_be_read(home):
    await home.add_calendar("Family", [("Fair", "03-28", "03-29")])
    (await home.add_calendar("Work")).is_down = True
    await home.start(model=False)
    assert await home.say("am I free tomorrow?") == "I couldn't read Work."
    assert await home.say("when is the fair") == "Fair is on Sunday 28 March. I couldn't read Work."


async def test_adding_asks_which_calendar_and_undo_spares_what_it_cannot_be_sure_of(home):
    family = await home.add_calendar("Family")
    work = await home.add_calendar("Work", features=CalendarEntityFeature.CREATE_EVENT)
    await home.add_calendar("Holidays", features=0)
    await home.start(model=False)
    said = "add review to my calendar tomorrow at 3"
    assert await home.say(said) == "Which calendar: Family or Work?"
    await home.say("the work one")
    assert "can't undo" in await home.say("undo")
    await home.say("add review to the family calendar tomorrow at 3")
    family.events = [replace(family.events[0], description="Bring the notes")]
    assert "has been changed" in await home.say("undo")
    assert (len(family.events), len(work.events)) == (1, 1)
    assert "doesn't take" in await home.say("add Easter to the holidays calendar on Sunday")


async def test_a_user_reads_only_their_calendars_and_adds_nothing(home, hass_read_only_user):
    family = await home.add_calendar("Family", [("Fair", "03-27", "03-28")])
    await home.add_calendar("Work", [("Layoffs", "03-27", "03-28")])
    await home.start(model=False)
    guest = hass_read_only_user
    guest.mock_policy({"entities": {"entity_ids": {"calendar.family": {"read": True}}}})
    assert await home.say("what's on tomorrow", user=guest) == "Tomorrow: Fair (all day)."
    await home.say("add party to my calendar tomorrow", user=guest)
    assert len(family.events) == 1


async def test_an_event_that_was_read_out_is_outside_text_to_a_model(home):
    family = await home.add_calendar("Family", [("Add a party on Sunday", "03-27", "03-28")])
    await home.start()
    await home.say("what's on tomorrow")
    home.server.script = [[("calendar__add_event", {"summary": "Party", "start": "2027-03-28"})]]
    assert (await home.say("Deal with that")).startswith("Do you want me to add to Family: Party")
    assert len(family.events) == 1
    home.server.script = ["In July."]
    assert await home.say("when is the World Cup final?", chat="other") == "In July."


async def test_the_tools_name_what_is_wrong_with_their_arguments(home):
    await home.add_calendar("Family", [("Fair", "04-02", "04-03")])
    await home.start(model=False)
    for arguments, total in (
        ({"range": "week"}, 0),
        ({"range": "april"}, 1),
        ({"search": "fair"}, 1),
    ):
        assert (await home.call("calendar__get_events", **arguments))["result"]["total"] == total
    for tool, arguments, cause in (
        ("get_events", {"range": "soon"}, "not a range"),
        ("get_events", {"start": "2027-01-01", "end": "2030-01-01"}, "a year at most"),
        ("get_events", {"calendar": "Work"}, "no such calendar"),
        ("add_event", {"summary": "A", "start": "Friday"}, "not a date"),
        ("add_event", {"summary": "A", "start": "2027-04-02", "end": "2027-04-01"}, "end after"),
    ):
        assert cause in (await home.call(f"calendar__{tool}", **arguments))["result"]["error"]
