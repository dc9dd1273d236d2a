"""A new fact stands beside the old. Only a correction replaces one, and undo brings it back."""

from .conftest import archive, in_file, recalled, stored, transcript

PAIRS = [
    ("the passport is in the safe", "the passport is in the name of Ann Lee", "passport"),
    ("my sister lives in Leeds", "my sister lives in a bungalow", "Where does my sister live?"),
    ("the wifi password is Apple", "the wifi password is apple", "wifi password"),
    ("I drive a Volvo", "I drive a Skoda", "What do I drive?"),
    ("我住在北京", "我住在三楼", "我住在哪"),
]


async def test_both_facts_are_kept_and_the_newer_is_recalled_first(home):
    for old, new, query in PAIRS:
        for text in (old, new):
            await home.say(f"Remember that {text}" if text.isascii() else f"记住{text}")
        assert (await recalled(home, query))[:2] == [new, old]
        assert await recalled(home, query, limit=1) == [new]
    await home.say("What about the passport?", chat="other")
    notes = home.server.requests[-1]["messages"][-1]["content"]
    assert 0 < notes.index("Ann Lee") < notes.index("the safe")

    await home.say("Keep in mind that I drive a Volvo.")
    assert await recalled(home, "drive") == ["I drive a Volvo", "I drive a Skoda"]


async def test_an_import_replaces_nothing_on_a_guess(home):
    mine = await home.act("remember", text="The passport is in the safe", person="household")
    fact = {"id": "a", "kind": "fact", "text": "The passport is in the name of Ann Lee"}
    await home.act("import_memory", messages=[fact], forgotten=[{"id": mine["id"]}])
    assert len(await stored(home, "fact")) == 2
    corrected = [{"id": mine["id"], "replaced_by": "a"}]
    await home.act("import_memory", messages=[], forgotten=corrected)
    assert await stored(home, "fact") == [fact["text"]]
    await home.act("forget", id="a", respond=False)
    assert not await in_file(home, "in the safe")


async def test_a_correction_says_what_it_replaced_and_can_be_undone(modelless):
    for old, sentence, new in (
        ("the wifi password is apple", "Correction: the wifi password is pear", "is pear"),
        ("the key is in the shed", "Actually, the key is in the attic", "in the attic"),
        ("I drive a Volvo", "I drive a Skoda, not a Volvo", "I drive a Skoda"),
        ("bin day is Monday", "Remember that bin day has changed to Friday", "to Friday"),
        ("我的生日是5月3日", "说错了，我的生日是5月4日", "5月4日"),
    ):
        await modelless.say(f"Remember that {old}")
        before = await stored(modelless, "fact")
        assert f"“{old}”" in await modelless.say(sentence)
        *others, last = await stored(modelless, "fact")
        assert (others, last.endswith(new)) == (before[:-1], True)
        assert f"“{old}”" in await modelless.say("Undo that")
        assert await stored(modelless, "fact") == before
    await modelless.say("Forget that the wifi password is apple")
    assert not await in_file(modelless, "is apple", "is pear")


async def test_a_guess_at_a_correction_replaces_nothing(home):
    for number, (old, sentence) in enumerate(
        (
            ("my sister lives in Leeds", "Actually, my sister lives in a bungalow"),
            ("the passport is in the safe", "Sorry, the passport is in the name of Ann Lee"),
            ("the visa is in the safe", "No, the visa is in my maiden name"),
            ("the deed is in the safe", "Remember that the deed is in the name of Ann, not Anne"),
            ("the password is pear", "Remember that the password has changed to a longer one"),
            ("我住在北京", "不对，我住在三楼"),
        )
    ):
        await home.say(f"Remember that {old}", chat="told")
        await home.say(sentence, chat=str(number))
        assert old in await stored(home, "fact"), sentence


async def test_with_no_model_a_doubtful_correction_is_kept_beside_the_fact_or_asks(modelless):
    await modelless.say("Remember that my sister lives in Leeds")
    await modelless.say("Remember that the bin is in the yard")
    await modelless.say("Actually, my sister lives in a bungalow")
    await modelless.say("Forget that my sister lives in a bungalow")
    question = "Do you want me to replace “the bin is in the yard” in memory?"
    for answer, place in (("No", "yard"), ("Yes", "shed")):
        assert await modelless.say("Correction: the bin is in the shed", chat=answer) == question
        await modelless.say(answer, chat=answer)
        facts = ["my sister lives in Leeds", f"the bin is in the {place}"]
        assert await stored(modelless, "fact") == facts
    await modelless.say("Forget that the bin is in the shed")
    assert not await in_file(modelless, "the yard", "the shed")


async def test_a_model_that_guesses_at_a_correction_must_ask(home):
    old = await home.act("remember", text="My sister lives in Leeds")
    call = [("memory__correct", {"id": old["id"], "text": "My sister lives in York"})]
    for said in (
        "yes",
        "My sister lives in a bungalow and I must fix her roof, ok?",
        "我妹妹住在三楼，不是吗",
        "Actually, isn't Leeds near York?",
        "She has moved to York",
    ):
        home.server.script.append(call)
        assert "“My sister lives in Leeds”" in await home.say(said, chat=said)
        assert await stored(home, "fact") == ["My sister lives in Leeds"]
    await home.say("Yes", chat=said)
    assert await stored(home, "fact") == ["My sister lives in York"]


async def test_forgetting_a_fact_spares_the_users_words_that_a_model_took_for_its_correction(home):
    old = await home.act("remember", text="My sister lives in Leeds")
    said = "My sister lives in a bungalow"
    home.server.script += [[("memory__correct", {"id": old["id"], "text": said})], "OK."]
    await home.say(said)
    await home.act("forget", id=old["id"], respond=False)
    assert transcript(home, "chat")[0] == said
    assert not await in_file(home, "Leeds")


async def test_a_model_corrects_the_fact_that_it_was_just_shown(home):
    old = await home.act("remember", text="My sister lives in Leeds")
    call = [("memory__correct", {"id": old["id"], "text": "My sister lives in York"})]
    home.server.script += ["In Leeds.", call, "Noted."]
    await home.say("Where does my sister live?")
    await home.say("No, it's York")
    assert await stored(home, "fact") == ["My sister lives in York"]


async def test_a_correction_that_fits_two_facts_replaces_neither(modelless):
    for text in PAIRS[0][:2]:
        await modelless.act("remember", text=text)
    await modelless.say("Correction: the passport is in the drawer")
    assert len(await stored(modelless, "fact")) == 3


async def test_undo_takes_back_only_ones_own_fact_that_was_new(modelless, member):
    theirs = await modelless.act("remember", user=member, text="I like dates")
    assert "no memory" in str(await modelless.call("memory__take_back", id=theirs["id"]))
    await modelless.act("forget", id=theirs["id"], respond=False)
    await modelless.say("Remember that I like figs")
    await modelless.say("Remember that I like figs", chat="again")
    await modelless.say("Undo that", chat="again")
    assert await stored(modelless, "fact") == ["I like figs"]
    assert "out of memory" in await modelless.say("Undo that")
    assert not await stored(modelless, "fact")


async def test_a_model_replaces_a_fact_only_if_the_user_corrects_it(home):
    old = await home.act("remember", text="My sister lives in Leeds")

    async def corrects(said, text):
        home.server.script += [[("memory__correct", {"id": old["id"], "text": text})], "OK."]
        await home.say(said)
        return home.results()[-1].get("replaced")

    assert not await corrects("My sister lives in a bungalow", "My sister lives in a bungalow")
    assert (
        await corrects("Not Leeds, York", "My sister lives in York") == "My sister lives in Leeds"
    )
    assert [text[19:] for text in await stored(home, "fact")] == ["a bungalow", "York"]


async def test_archiving_does_not_bring_a_corrected_value_back(home):
    old = await home.act("remember", text="I drive a Volvo")
    await home.say("Well I drive a Volvo these days")
    await home.act("correct_memory", id=old["id"], text="I drive a Skoda")
    await archive(home, "FACT: I drive a Volvo")
    assert await stored(home, "fact") == ["I drive a Skoda"]
