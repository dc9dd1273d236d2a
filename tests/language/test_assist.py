"""A language that has only the basics, from the sentence to the model."""

from custom_components.achai.agent.tool_search import EVERYDAY_TOOLS
from custom_components.achai.features.history.summaries import HISTORY
from custom_components.achai.language.loading import languages_heard


async def test_an_unlock_is_asked_answered_and_reported_in_the_language(furnished):
    house = await furnished.start(False)
    for text, reply, state in [
        ("lås upp Front Door", "Ska jag låsa upp Front Door?", "locked"),
        ("Nej tack.", "Avbrutet.", "locked"),
        ("lås upp Front Door", "Ska jag låsa upp Front Door?", "locked"),
        ("tak", "Ursäkta, jag förstår inte", "locked"),  # A roof, and the Polish for yes.
        ("lås upp Front Door", "Ska jag låsa upp Front Door?", "locked"),
        ("Ja!", "Front Door: olåst.", "unlocked"),
    ]:
        assert (await house.say(text, language="sv-FI"), house.state("lock.front")) == (
            reply,
            state,
        )


async def test_a_match_that_fails_goes_to_the_model(house):
    result = await house.converse("Jaka jest temperatura w Garage?", language="pl")
    assert result.response.error_code is None
    (request,) = house.server.requests
    assert [message["role"] for message in request["messages"]] == ["system", "user"]


async def test_with_no_model_a_failed_match_has_has_own_message(furnished):
    house = await furnished.start(False)
    assert "Garage" in await house.say("Jaka jest temperatura w Garage?", language="pl")


async def test_has_commands_are_done_where_the_parser_only_lacks_the_grammar(furnished):
    house = await furnished.start(False)
    for text, changed in [
        ("Desk Lamp off?", set()),
        ("bring on each and every fan around Study", {"fan.study"}),
        ("each and every Bedroom fan on", {"fan.bedroom"}),
        ("the Study to 20 % brightness", {"light.desk"}),
        ("Floor Lamp temperature candle light", {"light.floor_lamp"}),
    ]:
        before = house.snapshot()
        await house.speak(text)
        assert house.changed_since(before) == changed, text


async def test_a_model_is_shown_what_a_sentence_is_about(house):
    for number in range(60):
        await house.add(f"switch.n{number}", f"Gniazdko {number}", "garage", "off")
    await house.hass.async_block_till_done()
    await house.say("Coś jest nie tak z wentylatorem, pomóż", language="pl")
    assert "Bedroom Fan" in house.server.requests[-1]["messages"][-1]["content"]
    assert set(EVERYDAY_TOOLS).difference(house.shown_tools()) == {HISTORY}  # It has no recorder.
    await house.say("Przydałby mi się minutnik na makaron", language="pl", chat="other")
    assert "time__set_timer" in house.shown_tools()


async def test_a_model_is_asked_for_traditional_characters(house):
    await house.say("講個笑話", language="zh-TW")
    assert "Traditional" in house.server.requests[-1]["messages"][-1]["content"]


async def test_a_change_of_the_homes_language_takes_effect(house):
    await house.hass.config.async_update(language="fr")
    await house.hass.async_block_till_done()
    try:
        assert "fr" in languages_heard()
    finally:
        await house.hass.config.async_update(language="en")
        await house.hass.async_block_till_done()


async def test_a_name_alone_turns_nothing_on(furnished):
    await furnished.add("light.piantana", "Piantana", "lounge", "off")
    house = await furnished.start(False)
    before = house.snapshot()
    for text in ("piantana", "la piantana", "la luce"):
        await house.speak(text, language="it")
        assert not house.changed_since(before), text
