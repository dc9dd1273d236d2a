"""The actions of memory, and who may use them."""

from pathlib import Path

import pytest
from homeassistant.components import persistent_notification
from homeassistant.exceptions import ServiceValidationError, Unauthorized

from .conftest import recalled, stored

MESSAGE = {"id": "D1:1", "chat": "D1", "speaker": "Ann", "time": "1999-05-08T13:56:00"}


async def test_an_imported_message_is_recalled_under_its_id_and_never_doubled(home, member):
    messages = [MESSAGE | {"text": " I adopted a  greyhound. "}]
    assert await home.act("import_memory", messages=messages) == {"imported": 1}
    assert await home.act("import_memory", messages=messages) == {"imported": 0}
    (found,) = (await home.act("recall", user=member, query="greyhound"))["results"]
    assert (found["id"], found["text"]) == ("D1:1", " I adopted a  greyhound. ")
    with pytest.raises(ServiceValidationError, match="more than one"):
        await home.act("import_memory", messages=messages * 2)
    with pytest.raises(ServiceValidationError, match="only a fact can be corrected"):
        await home.act("correct_memory", id="D1:1", text="I adopted a cat.")
    with pytest.raises(ServiceValidationError, match="between 1 and"):
        await home.act("remember", text=" ")
    with pytest.raises(Unauthorized):
        await home.act("export_memory", user=member)


async def test_personal_memories_are_kept_apart(home, member):
    mine = await home.act("remember", text="I take insulin")
    await home.act("remember", user=member, text="I take iron")
    await home.act("remember", user=False, text="We take the bins out")
    assert set(await recalled(home, "take", user=member)) == {"I take iron", "We take the bins out"}
    assert await recalled(home, "take", user=False) == ["We take the bins out"]
    assert "I take iron" not in await recalled(home, "take iron")
    assert await recalled(home, "iron", person="member") == ["I take iron"]
    for user in (member, False):
        for action, fields in (
            ("forget", {"id": mine["id"]}),
            ("correct_memory", {"id": mine["id"], "text": "x"}),
            ("remember", {"text": "x", "person": home.owner.id}),
        ):
            with pytest.raises(ServiceValidationError):
                await home.act(action, user=user, respond=False, **fields)
        with pytest.raises(ServiceValidationError):
            await recalled(home, "insulin", user=user, person=home.owner.id)


async def test_an_export_restores_everything(home, member):
    await home.act("remember", text="Likes figs", person=member.id)
    old = await home.act("remember", text="Bins go out on Monday", person="household")
    await home.act("correct_memory", id=old["id"], text="Bins go out on Friday")
    gone = await home.act("remember", text="I dye my hair")
    await home.act("import_memory", messages=[MESSAGE | {"text": "Hello"}])
    before = await home.act("export_memory")
    await home.act("forget", id=gone["id"], respond=False)
    after = await home.act("export_memory")
    assert "dye" not in str(after)

    await home.hass.config_entries.async_unload(home.entry.entry_id)
    Path(home.hass.config.path("achai", "achai.db")).rename(home.hass.config.path("old.db"))
    await home.restart()
    assert await home.act("import_memory", **after) == {"imported": 3}
    assert await home.act("import_memory", **before) == {"imported": 0}
    assert await home.act("export_memory") == after
    assert await stored(home, "fact") == ["Likes figs", "Bins go out on Friday"]


async def test_an_export_restores_a_fact_that_was_forgotten_and_remembered_anew(home):
    first = await home.act("remember", text="I like green tea")
    await home.act("forget", id=first["id"], respond=False)
    await home.act("remember", text="I like green tea")
    export = await home.act("export_memory")
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    Path(home.hass.config.path("achai", "achai.db")).rename(home.hass.config.path("old.db"))
    await home.restart()
    await home.act("import_memory", **export)
    assert await stored(home, "fact") == ["I like green tea"]


async def test_memories_from_another_home_wait_to_be_given_to_someone(home, member):
    fact = {"id": "a", "kind": "fact", "speaker": member.name, "text": "I take iron"}
    export = {
        "messages": [fact | {"user_id": "old"}, {"id": "b", "text": "The iron is broken"}],
        "forgotten": [{"id": "c", "digest": "x", "user_id": "old"}],
    }
    unknown = [{"user_id": "old", "name": member.name, "memories": 1}]
    assert await home.act("import_memory", **export) == {"imported": 2, "unknown_users": unknown}
    assert await recalled(home, "iron", user=member) == ["The iron is broken"]
    notices = {}
    persistent_notification.async_register_callback(home.hass, lambda _, new: notices.update(new))
    await home.act("import_memory", respond=False, **export)
    await home.hass.async_block_till_done()
    assert "does not have" in str(notices)
    for users, cause in (({"typo": member.id}, "typo"), ({"old": "Nobody"}, "Nobody")):
        with pytest.raises(ServiceValidationError, match=cause):
            await home.act("import_memory", users=users, **export)

    assert await home.act("import_memory", users={"old": member.name}, **export) == {"imported": 1}
    assert await home.act("import_memory", **export) == {"imported": 0}
    assert "I take iron" in await recalled(home, "iron", user=member)
    assert await recalled(home, "iron") == ["The iron is broken"]
    assert (await home.act("export_memory"))["forgotten"][0]["user_id"] == member.id


async def test_a_cleared_chat_is_gone_from_the_write_ahead_log(home):
    await home.say("I collect zebrafish")
    ((chat,),) = home.sql("SELECT conversation_id FROM chats")
    await home.act("clear_chat", conversation_id=chat, respond=False)
    assert b"zebrafish" not in Path(home.hass.config.path("achai", "achai.db-wal")).read_bytes()


async def test_an_import_forgets_what_was_forgotten_elsewhere(home):
    fact = await home.act("remember", text="I dye my hair")
    before = await home.act("export_memory")
    await home.act("forget", id=fact["id"], respond=False)
    after = await home.act("export_memory")
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    Path(home.hass.config.path("achai", "achai.db")).rename(home.hass.config.path("old.db"))
    await home.restart()
    assert await home.act("import_memory", **before) == {"imported": 1}
    await home.act("import_memory", **after)
    assert (await stored(home, "fact"), await recalled(home, "hair")) == ([], [])


async def test_with_no_admin_only_the_households_memory_is_exported_or_imported(home):
    mine = await home.act("remember", text="I take insulin")
    gone = await home.act("remember", text="I dye my hair")
    await home.act("forget", id=gone["id"], respond=False)
    await home.act("remember", text="Bins go out on Monday", person="household")
    export = await home.act("export_memory", user=False)
    assert ([m["text"] for m in export["messages"]], export["forgotten"]) == (
        ["Bins go out on Monday"],
        [],
    )
    for fields in (
        {"messages": [{"id": "a", "text": "x", "user_id": home.owner.id}]},
        {"messages": [{"id": mine["id"], "text": "x"}]},
        {"messages": [], "forgotten": [{"id": mine["id"], "digest": "x"}]},
    ):
        with pytest.raises(ServiceValidationError, match="personal memory"):
            await home.act("import_memory", user=False, **fields)
    added = await home.act("import_memory", user=False, messages=[{"id": "a", "text": "x"}])
    assert added == {"imported": 1}


async def test_a_read_only_user_changes_only_their_own_memory(home, hass_read_only_user):
    user = hass_read_only_user
    shared = await home.act("remember", text="Bins go out on Monday", person="household")
    for action, fields in (
        ("remember", {"text": "x", "person": "household"}),
        ("correct_memory", {"id": shared["id"], "text": "x"}),
        ("forget", {"id": shared["id"]}),
    ):
        with pytest.raises(ServiceValidationError, match="read-only"):
            await home.act(action, user=user, respond=False, **fields)
    await home.say("Remember that I like figs", user=user)
    assert await recalled(home, "figs", user=user) == ["I like figs"]
    await home.say("Forget that I like figs", user=user)
    assert await stored(home, "fact") == ["Bins go out on Monday"]
