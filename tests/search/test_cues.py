"""Speakers, times and wording in a search."""

from custom_components.achai.search.cues import Period

DAY = 86_400
NOW = 1_800_000_000
LAST_WEEK = Period(NOW - 21 * DAY, NOW - 14 * DAY, "last week")


async def chat(library, name, *turns, days_ago=100):
    for n, (speaker, text) in enumerate(turns):
        await library.add(text, source=name, first=n, label=speaker, time=NOW - days_ago * DAY)


async def test_a_named_speakers_words_come_before_those_said_to_her(library):
    own = "I took up the violin a while back, and I practise in the shed"
    for n in range(8):
        await chat(library, f"small talk {n}", ("Ann Lee", "Fine"), ("Bob", "Good"))
    await chat(library, "a", ("Ann Lee", own), ("Bob", "Oh"))
    await chat(library, "b", ("Bob", "I play the violin, Ann"), ("Ann Lee", "Oh"))
    assert (await library.find("Ann's violin"))[0] == own


async def test_what_others_tell_of_a_speaker_is_not_outranked_by_her_own_words(library):
    told = "I hear Ann has a peanut allergy"
    await chat(library, "a", ("Bob", told))
    await chat(library, "b", ("Ann", "I wonder if the cat has an allergy"))
    assert (await library.find("Ann's peanut allergy"))[0] == told


async def test_home_assistant_is_no_speaker(library):
    told = "My Home Assistant backup is on the blue stick"
    await chat(library, "a", ("Ann", told), ("Assistant", "I noted the backup"))
    assert (await library.find("Home Assistant backup"))[0] == told


async def test_a_period_lifts_what_was_said_in_it_and_hides_nothing(library):
    await chat(library, "then", ("Ann", "The plumber fixed the tap"), days_ago=18)
    await chat(library, "soon after", ("Ann", "The plumber sent a bill"), days_ago=10)
    await chat(library, "old", ("Ann", "The plumber came last week"))
    await chat(library, "new", ("Ann", "A plumber"), days_ago=0)
    found = await library.find("the plumber last week", period=LAST_WEEK)
    assert found[:2] == ["The plumber fixed the tap", "The plumber sent a bill"]
    assert len(found) == 4


async def test_a_period_alone_finds_what_was_said_in_it(library):
    await chat(library, "then", ("Ann", "The roof leaks"), days_ago=18)
    await chat(library, "old", ("Ann", "Tell me a joke about last week"))
    await library.add("Not hers", scope="other", time=NOW - 18 * DAY)
    assert await library.find("what did I tell you last week?", period=LAST_WEEK) == [
        "The roof leaks"
    ]


async def test_the_words_of_an_empty_period_are_searched_for(library):
    await chat(library, "old", ("Ann", "We moved last week"))
    assert await library.find("last week", period=LAST_WEEK) == ["We moved last week"]


async def test_when_is_answered_by_a_turn_with_a_time(library):
    for dated, other, query in (
        ("I painted the fence two days ago", "I painted the fence", "When did I paint the fence?"),
        ("我上周刷了门口那道栅栏", "我刷了栅栏", "我什么时候刷了栅栏"),
    ):
        await chat(library, dated, ("Ann", dated))
        await chat(library, other, ("Ann", other))
        assert (await library.find(query))[0] == dated


async def test_a_fact_is_not_taken_for_small_talk(library):
    await library.add("The bins go out early", label="Ann", time=NOW)
    await chat(library, "a", ("Ann", "The bins go out early!"))
    assert (await library.find("when do the bins go out"))[0] == "The bins go out early"


async def test_a_questions_words_count_more_for_the_next_turn(library):
    await chat(library, "a", ("Bob", "And the wedding?"), ("Ann", "Lisbon"))
    await chat(library, "b", ("Bob", "And the wedding."), ("Ann", "Porto"))
    found = await library.find("wedding")
    assert found.index("Lisbon") < found.index("Porto")
