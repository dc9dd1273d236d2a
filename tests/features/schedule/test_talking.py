"""Conversations about timers and alarms that are already set."""

from homeassistant.components.intent import async_register_timer_handler
from homeassistant.components.intent.const import TIMER_DATA

from tests.features.schedule.test_scheduler import only_id, statuses

ONE_TIMER = """
How long is left? > No timer is running.
add a minute > No timer is running.
Set a timer for 1/2 an hour. > Timer set: in 30 minutes.
How long is left? > Timer: 30 minutes left.
Add a minute. > Timer changed: in 31 minutes.
take 11 minutes off the timer > Timer changed: in 20 minutes.
take an hour off > It has only 20 minutes left.
Pause the timer. > Timer: paused with 20 minutes left.
add five more minutes to it > Timer: paused with 25 minutes left.
how much time is left on my timer > Timer: paused with 25 minutes left.
Resume. > Timer resumed: in 25 minutes.
还剩多久？ > 计时器还剩25分钟。
再加一分钟 > 已修改计时器：26分钟后。
把计时器减少六分钟 > 已修改计时器：20分钟后。
暂停计时 > 计时器：已暂停，还剩20分钟。
继续计时 > 已继续计时器：20分钟后。
Stop the 30-minute timer. > Timer cancelled.
"""
SEVERAL_TIMERS = """
set a pasta timer for 5 minutes > Timer (pasta) set: in 5 minutes.
set a timer for 9 minutes > Timer set: in 9 minutes.
how long is left > Timer (pasta): 5 minutes left. Timer (9 minutes): 9 minutes left.
How long is left on the pasta? > Timer (pasta): 5 minutes left.
add another minute > Which one: Timer (pasta) or Timer (9 minutes)?
The pasta one. > Timer (pasta) changed: in 6 minutes.
pause the timer > Which one: Timer (pasta) or Timer (9 minutes)?
the second > Timer: paused with 9 minutes left.
resume the timer > Timer resumed: in 9 minutes.
stop the rice timer > Sorry,
停止计时 > 哪一个：计时器（pasta）还是计时器（9分钟）？
九分钟的那个 > 已取消计时器。
cancel my timers > Timer (pasta) cancelled.
"""
ALARMS = """
Set an alarm for 6.30 a.m. tomorrow. > Alarm set: at 6:30 am tomorrow.
set an alarm for tomorrow > At what time?
seven > Is that a.m. or p.m.?
In the evening. > Alarm set: at 7 pm tomorrow.
wake me at 7 on weekdays > Alarm set: at 7 am every weekday.
When is my next alarm? > Alarm: at 6:30 am tomorrow.
what time is my evening alarm > Alarm: at 7 pm tomorrow.
cancel the 8 o'clock alarm > Nothing like that is set.
cancel my alarm for Monday > Alarm at 7 am every weekday repeats,
turn off my 7am alarm > Alarm at 7 am every weekday repeats,
Cancel the 7 o'clock alarm. > Which one: Alarm at 7 pm tomorrow or Alarm at 7 am every weekday?
7 P.M. > Alarm at 7 pm tomorrow cancelled.
取消早上七点的闹钟 > 已取消周一至周五上午7点的闹钟。
remind me to call Ada at 6:30 pm > Reminder (call Ada) set: at 6:30 pm today.
delete the reminder to call Ada > Reminder (call Ada) cancelled.
What alarms do I have? > Alarm: at 6:30 am tomorrow.
cancel the 6 30 AM one > Alarm at 6:30 am tomorrow cancelled.
"""


async def follow(say, script):
    for line in script.strip().splitlines():
        sentence, reply = map(str.strip, line.split(">"))
        said = await say(sentence)
        assert (said[: len(reply)] if reply.endswith(",") else said) == reply, sentence


def count(home):
    return len(home.sql("SELECT id FROM schedules WHERE NOT body ->> 'ended'"))


async def test_timers_typed_and_on_both_kinds_of_satellite(home):
    for say in (home.say, home.speak):
        await follow(say, ONE_TIMER + SEVERAL_TIMERS.lstrip())
    seen = []
    async_register_timer_handler(
        home.hass, home.satellite, lambda event, timer: seen.append((event, timer.seconds_left))
    )
    await follow(home.speak, ONE_TIMER)
    assert [event for event, _ in seen] == ["started", *["updated"] * 9, "cancelled"]
    assert [left // 60 for _, left in seen[:-1]] == [30, 31, 20, 20, 25, 25, 26, 20, 20, 20]
    await follow(home.speak, SEVERAL_TIMERS)
    assert (count(home), home.hass.data[TIMER_DATA].timers) == (0, {})


async def test_alarms_are_told_apart_by_their_times(home):
    await follow(home.speak, ALARMS)
    assert count(home) == 0
    await home.wait(hours=13)
    assert "today or tomorrow?" in await home.speak("set an alarm for 8am tomorrow")
    assert await home.speak("today") == "Alarm set: at 8 am today."


async def test_a_bare_verb_reaches_a_timer_only_if_nothing_else_can_be_meant(home):
    async def timer():
        return (await home.call("time__list"))["speech"]

    for verb in ("stop", "Pause.", "暂停", "stop it"):
        home.hass.states.async_set("media_player.speaker", "playing")
        await home.speak("set a timer for 5 minutes")
        await home.speak(verb)
        assert await timer() == "Timer: in 5 minutes.", verb
        await home.speak("cancel the timer")
    home.hass.states.async_set("media_player.speaker", "idle")
    for sentence in ("set a washer timer for 5 minutes", "stop the washer", "stop"):
        await home.speak(sentence)
    assert await timer() == "Timer (washer): in 5 minutes."
    assert "paused" in await home.speak("pause")
    assert await home.speak("Stop.") == "Timer (washer) cancelled."


async def test_silencing_one_that_rang_leaves_the_others(home):
    for sentence in ("set a timer for 1 minute", "set a timer for 9 minutes", "wake me at 7"):
        await home.speak(sentence)
    await home.wait(minutes=1)
    assert await home.speak("stop the timer") == "That one has already gone off."
    await home.speak("turn off the alarm")
    home.hass.states.async_set("alarm_control_panel.house", "triggered")
    await home.speak("cancel the alarm")
    assert "7 am" not in await home.speak("what is the status of the alarm")
    assert count(home) == 2


async def test_an_answer_counts_only_while_the_choices_are_the_same(home):
    for minutes in (1, 5, 9):
        await home.speak(f"set a timer for {minutes} minutes")
    await home.speak("cancel the timer")
    await home.wait(minutes=1)
    await home.speak("the first one")
    assert count(home) == 2
    await home.speak("cancel the timer")
    await home.speak("both")
    assert count(home) == 0


async def test_a_monthly_reminder_rings_again_and_an_old_row_still_loads(home):
    said = await home.speak("remind me to pay rent on the 31st of every month at 9am")
    assert said == "Reminder (pay rent) set: at 9 am on the last day of every month."
    await home.call("time__change", id=only_id(home), at="10:00")
    for span in ({"days": 4, "hours": 21}, {"days": 15}, {"days": 15}):
        await home.down_for(**span)
    dues = [event.data["due"] for event in home.fired]
    assert dues == ["2027-03-31T08:00:00+00:00", "2027-04-30T08:00:00+00:00"]
    assert statuses(home) == ["done", "done"]

    await home.speak("cancel the rent reminder")
    await home.speak("wake me at 7 every day")
    newer = ("$.length", "$.when.monthday", "$.when.month")
    home.sql("UPDATE schedules SET body = json_remove(body, ?, ?, ?)", *newer)
    await home.down_for(seconds=1)
    assert await home.speak("list my alarms") == "Alarm: at 7 am every day."


async def test_the_model_is_shown_the_tool(furnished):
    house = await furnished.start(reflexes=False)
    missing = {}
    for sentence, tool in {
        "Set an alarm for 6:30 am tomorrow": "set_alarm",
        "set an alarm for 6:30 pm tonight, an hour before the meeting": "set_alarm",
        "I need an alarm every other weekday next week": "set_alarm",
        "wake me tomorrow, if the weather is good": "set_alarm",
        "Remind me of my appointment every second Tuesday at 3 pm": "set_reminder",
        "put a reminder in for tomorrow about the shopping list": "set_reminder",
        "start a timer for 20 minutes or half an hour": "set_timer",
        "how long is left on the timer": "list",
        "明天早上有会议，定个早一点的闹钟": "set_alarm",
        "每周开会前半小时提醒我": "set_reminder",
    }.items():
        house.server.script = ["OK."]
        await house.say(sentence, chat=sentence)
        if f"time__{tool}" not in house.shown_tools():
            missing[sentence] = house.shown_tools()[-3:]
    assert missing == {}
