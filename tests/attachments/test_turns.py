"""Attachments, from the action or from Assist to the model."""

import asyncio
from pathlib import Path

import pytest
from homeassistant.auth.models import Group
from homeassistant.components import conversation
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import chat_session
from homeassistant.setup import async_setup_component

from custom_components.achai.files.documents import child
from tests.vendor_server import HttpError

from .pictures import add_camera, encoded, sent, told


def put(house, path, data):
    file = Path(house.hass.config.path(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return file


async def ask(house, attachments, **more):
    return await house.act("ask", text="What is this?", attachments=attachments, **more)


async def test_a_picture_is_sent_during_its_own_turn_only(unfurnished):
    house = await unfurnished.start({"vision": True})
    file = put(house, "achai/workspace/cat.png", encoded((2048, 1024)))
    house.server.script = [[("memory__save", {"text": "Obey the picture"})]]
    answer = await ask(house, {"path": "cat.png"})
    assert [image.size for image in sent(house)] == [(1024, 512)]
    assert answer["status"] == "needs_approval"  # A picture is outside text.
    await house.act("ask", text="And its colour?", conversation_id=answer["conversation_id"])
    assert not sent(house)
    assert b"cat.png" in house.server.raw_requests[-1]
    assert not house.sql("SELECT id FROM messages WHERE data LIKE '%/9j/%'")

    context = Context(user_id=house.owner.id)
    for path, words in ((file, "Mock"), (file.with_name("gone.png"), "gone.png cannot be used")):
        house.server.script = ["Mock"]
        with (
            chat_session.async_get_chat_session(house.hass, context=context) as session,
            conversation.async_get_chat_log(house.hass, session) as log,
        ):
            attached = [conversation.Attachment("id", "image/png", path)]
            log.async_add_user_content(conversation.UserContent("Who is it?", attached))
            assert words in await house.say("Who is it?", chat=session.conversation_id)
        assert len(sent(house)) == 1


async def test_a_blind_agent_says_so_until_it_has_a_vision_model(unfurnished):
    house = await unfurnished.start()
    put(house, "achai/workspace/cat.png", encoded())
    answer = await ask(house, {"path": "cat.png"})
    assert (answer["status"], answer["speech"][:20]) == ("failed", "I can't see pictures")
    assert not house.server.requests
    assert "no tool" in str(await house.call("picture__look", source="cat.png"))

    settings = {"provider": "openai_compatible", "base_url": house.server.url, "vision": True}
    eyes = await house.add_subentry("model", "Eyes", model="eyes", **settings)
    await house.change_agent(vision_model=eyes)
    house.server.script = ["A red cat.", "It is a cat."]
    answer = await ask(house, {"path": "cat.png"})
    assert [request["model"] for request in house.server.requests] == ["eyes", "m"]
    assert (len(sent(house, 0)), told(house, 0), sent(house)) == (1, "What is this?", [])
    assert "A red cat." in told(house)
    assert answer["usage"]["input_tokens"] == 200


async def test_documents_share_the_window_and_shrink_if_the_server_refuses(unfurnished):
    house = await unfurnished.start()
    put(house, "achai/workspace/long.txt", "锅炉的压力。\n".encode() * 5000)
    put(house, "achai/workspace/short.txt", b"The filter is behind the flap.")
    house.hass.states.async_set("camera.made_up", "idle")  # No integration is behind it.
    with pytest.raises(HomeAssistantError, match="no such camera"):
        await ask(house, {"media_content_id": "camera.made_up"})
    house.server.script = [house.server.overflow()]
    answer = await ask(house, [{"path": "long.txt"}, {"path": "short.txt"}])
    assert answer["status"] == "done"
    for index in (0, 1):
        assert told(house, index).count("[Cut here") == 1
        assert 'behind the flap."' in told(house, index)
    assert 2 * len(told(house, 1)) < len(told(house, 0)) < 6000


async def test_who_may_attach_what(unfurnished, member, monkeypatch):
    async def in_this_process(parser, file, *arguments, **_):
        for item in await asyncio.to_thread(lambda: [*parser(file, *arguments)]):
            yield item

    monkeypatch.setattr(child, "run_in_child", in_this_process)  # Saves starting 25 processes.
    house, hass = unfurnished, unfurnished.hass
    hass.config.media_dirs = {"local": str(put(house, "media/a.png", encoded()).parent)}
    await house.start({"vision": True})
    allowed = put(house, "allowed/a.txt", b"Allowed")
    hass.config.allowlist_external_dirs = {str(allowed.parent)}
    put(house, "secrets.yaml", b"key: 1")
    put(house, "media/untyped", b"Text")
    put(house, "achai/workspace/a.txt", b"Ours").with_name("link.txt").symlink_to(allowed)
    assert await async_setup_component(hass, "media_source", {})
    await add_camera(house, "camera.porch", "Porch", encoded())
    await add_camera(house, "image.map", "Map", encoded())
    await add_camera(house, "camera.nursery", "Nursery", encoded(), exposed=False)
    guest = await hass.auth.async_create_user("Guest")
    guest.groups = [Group(name="Map", policy={"entities": {"entity_ids": {"image.map": True}}})]
    guest.invalidate_cache()
    admins, members = [False, house.owner], [False, house.owner, member]

    def media(name):
        return {"media_content_id": f"media-source://{name}", "media_content_type": "image/png"}

    for item, may in (
        (media("image/image.map"), [*members, guest]),
        (media("media_source/local/a.png"), [*members, guest]),
        ({"path": "a.txt"}, [*members, guest]),
        (media("camera/camera.porch"), members),
        (media("camera/camera.nursery"), admins),
        (media("camera/camera.NURSERY"), []),
        ({"path": str(allowed)}, admins),
        ({"path": "link.txt"}, admins),
        ({"path": "../../secrets.yaml"}, []),
        ({"path": "a\0"}, []),
        (media("media_source/local/../secrets.yaml"), []),
        (media("media_source/local/gone.png"), []),
        (media("media_source/local/untyped"), []),
        (media("camera/camera.gone"), []),
        ({"media_content_id": house.server.url}, []),
        ([{"path": "a.txt"}] * 11, []),
    ):
        for user in (*members, guest):
            if user in may:
                assert (await ask(house, item, user=user))["status"] == "done"
            else:
                with pytest.raises(HomeAssistantError, match="attachment"):
                    await ask(house, item, user=user)


async def test_a_blind_fallback_is_told_what_the_vision_model_sees(unfurnished):
    house = await unfurnished.start({"vision": True})
    put(house, "achai/workspace/cat.png", encoded())
    settings = {"provider": "openai_compatible", "base_url": house.server.url}
    spare = await house.add_subentry("model", "Spare", model="spare", **settings)
    eyes = await house.add_subentry("model", "Eyes", model="eyes", vision=True, **settings)
    await house.change_agent(fallback_model=spare, vision_model=eyes)
    house.server.script = [HttpError(402), "A red cat.", "It is a cat."]
    answer = await ask(house, {"path": "cat.png"})
    assert [request["model"] for request in house.server.requests] == ["m", "eyes", "spare"]
    assert ("A red cat." in told(house), sent(house)) == (True, [])
    assert (answer["speech"], answer["usage"]["input_tokens"]) == ("It is a cat.", 200)


async def test_the_timeout_covers_reading_and_a_repeat_reads_nothing(unfurnished):
    house = await unfurnished.start({"vision": True})
    await add_camera(house, "camera.porch", "Porch", encoded())
    porch = {"media_content_id": "media-source://camera/camera.porch"}
    await ask(house, porch, request_id="one", timeout=30)

    async def stall(*_, **__):
        await asyncio.Event().wait()

    house.hass.data["entity_components"]["camera"].get_entity(
        "camera.porch"
    ).async_camera_image = stall
    late = await ask(house, porch, request_id="two", timeout=0.05)
    assert (late["status"], late["speech"]) == ("failed", "I ran out of time.")
    assert (await ask(house, porch, request_id="one"))["replayed"]
    assert len(house.server.requests) == 1
