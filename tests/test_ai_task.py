"""The AI Task entity."""

import asyncio
from pathlib import Path

import probatio
import pytest
from homeassistant.components import ai_task
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import llm
from PIL import Image

from tests.flows.forms import Dialog
from tests.vendor_server import Hang, HttpError

TASK = "ai_task.achai_ai_task"
STRUCTURE = {"people": {"required": True, "selector": {"number": {"min": 0}}}}


@pytest.fixture
async def tasked(furnished):
    hass = furnished.hass
    hass.config.media_dirs = {"local": hass.config.path("media")}
    house = await furnished.start(model={"vision": True})
    dialog = await Dialog.subentry(hass, house.entry, "ai_task_data")
    assert (await dialog.answer(name=" ")).problem == ("user", "name_required")
    await dialog.answer(name="Achai AI Task")
    return house


async def generate(house, **fields):
    fields |= {"entity_id": TASK, "task_name": "test", "instructions": "turn off the desk lamp"}
    response = await house.hass.services.async_call(
        "ai_task", "generate_data", fields, blocking=True, return_response=True
    )
    return response["data"]


async def test_tasks_take_one_request_each_and_leave_no_messages(tasked):
    server, media = tasked.server, Path(tasked.hass.config.path("media"))
    media.mkdir(exist_ok=True)
    Image.new("RGB", (8, 8)).save(media / "door.png")
    door = {"media_content_id": "media-source://media_source/local/door.png"}
    server.script = ["A poem.", '{"people": 2}']
    assert await generate(tasked) == "A poem."
    attachments = [door | {"media_content_type": "image/png"}]
    assert await generate(tasked, structure=STRUCTURE, attachments=attachments) == {"people": 2}
    _, second = server.requests
    assert ("tools" in second, "response_format" in second) == (False, True)
    assert [message["role"] for message in second["messages"]] == ["system", "user"]
    assert b"data:image/" in server.raw_requests[1]

    server.script = ['{"people": -1}', "Nobody.", HttpError(400)]
    for words in ("did not fit", "rejected"):
        with pytest.raises(HomeAssistantError, match=words):
            await generate(tasked, structure=STRUCTURE)
    (media / "door.png").write_bytes(b"\0no picture")
    with pytest.raises(ServiceValidationError):
        await generate(tasked, attachments=attachments)
    for structure, words in (
        (probatio.Schema([str]), "named fields"),
        (probatio.Schema({"a": probatio.In(5)}), "cannot be described"),
        (probatio.Schema({"a" * 32_000: str}), "32000 characters at most"),
    ):
        with pytest.raises(HomeAssistantError, match=words):
            await ai_task.async_generate_data(
                tasked.hass, task_name="t", entity_id=TASK, instructions="Go", structure=structure
            )
    assert len(server.requests) == 5
    assert tasked.sql("SELECT count(*) FROM messages") == [(0,)]
    assert tasked.sql("SELECT count(*) FROM chats") == [(1,)]


async def test_a_given_api_goes_through_the_gate(tasked):
    hass = tasked.hass
    apis = {api.id: api for api in llm.async_get_apis(hass)}

    async def run(api):
        context = Context(user_id=tasked.owner.id)
        result = await ai_task.async_generate_data(
            hass, task_name="t", entity_id=TASK, instructions="Go", llm_api=api, context=context
        )
        return result.data

    calls = [("intent__HassTurnOff", {"name": "Desk Lamp"}), ("memory__search", {"query": "a"})]
    tasked.server.script = [calls, "Done.", [("intent__HassTurnOff", {"name": "Front Door"})]]
    assert await run(llm.MergedAPI([apis["assist"], apis["achai"]])) == "Done."
    assert tasked.results()[1] == {"results": []}
    with pytest.raises(HomeAssistantError, match="administrator"):
        await run(apis["assist"])
    assert (tasked.state("light.desk"), tasked.state("lock.front")) == ("off", "locked")
    ((approval_id,),) = tasked.sql("SELECT approval_id FROM receipts WHERE status = 'waiting'")
    await tasked.restart()
    await tasked.act("approve", approval_id=approval_id)
    assert tasked.state("lock.front") == "unlocked"
    with pytest.raises(ServiceValidationError, match="unchecked"):
        await run(apis["homeassistant"])


async def test_its_models_can_be_changed(tasked):
    (task,) = tasked.entry.get_subentries_of_type("ai_task_data")
    (model,) = tasked.entry.get_subentries_of_type("model")
    assert task.data == {"model": model.subentry_id}
    dialog = await Dialog.subentry(tasked.hass, tasked.entry, "ai_task_data", task)
    await dialog.answer(vision_model=model.subentry_id)
    assert task.data == {"model": model.subentry_id, "vision_model": model.subentry_id}


async def test_unloading_waits_until_a_tasks_call_is_on_record(tasked):
    hass, started = tasked.hass, asyncio.Event()

    async def linger(_):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.2)

    hass.services.async_register("light", "turn_off", linger)
    api = next(api for api in llm.async_get_apis(hass) if api.id == "assist")
    tasked.server.script = [[("intent__HassTurnOff", {"name": "Desk Lamp"})]]
    task = asyncio.create_task(
        ai_task.async_generate_data(
            hass, task_name="t", entity_id=TASK, instructions="Go", llm_api=api
        )
    )
    await started.wait()
    await hass.config_entries.async_unload(tasked.entry.entry_id)
    with pytest.raises(HomeAssistantError, match="Stopped"):
        await task
    assert tasked.statuses() == ["unknown"]


async def test_overlapping_tasks_get_one_approval_for_one_call(tasked):
    hass = tasked.hass
    api = next(api for api in llm.async_get_apis(hass) if api.id == "assist")
    hangs = [Hang(then=[("intent__HassTurnOff", {"name": "Front Door"})]) for _ in range(2)]
    tasked.server.script = [*hangs]
    fields = {"task_name": "t", "entity_id": TASK, "instructions": "Go", "llm_api": api}
    tasks = [asyncio.create_task(ai_task.async_generate_data(hass, **fields)) for _ in hangs]
    for hang in hangs:
        await hang.started.wait()
    for hang in hangs:
        hang.release()
    await asyncio.gather(*tasks, return_exceptions=True)
    assert tasked.statuses() == ["waiting"]
    assert "already waits" in tasked.results()[0]["error"]
