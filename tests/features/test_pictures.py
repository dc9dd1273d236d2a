"""`picture__look`."""

import base64
import json
from pathlib import Path

from tests.attachments.pictures import add_camera, encoded, sent, told
from tests.features.mcp.rig import MINIMAL, problems, write
from tests.vendor_server import HttpError


async def test_it_looks_at_what_is_exposed_and_lists_candidates(furnished):
    house = await furnished.start({"vision": True})
    await add_camera(house, "camera.door", "Front Door Camera", encoded((40, 40)), "garage")
    await add_camera(house, "camera.cot", "Cot", encoded(), "bedroom", exposed=False)
    await add_camera(house, "camera.left", "Left", OSError("rtsp://me:secret@cam"), "lounge")
    await add_camera(house, "image.map", "Map", encoded((50, 50)), "lounge")
    workspace = Path(house.hass.config.path("achai/workspace"))
    workspace.mkdir(exist_ok=True)
    (workspace / "plan.png").write_bytes(encoded((60, 60)))
    (workspace.parent / "out.png").write_bytes(encoded())
    (workspace / "link.png").symlink_to(workspace.parent / "out.png")

    for source, side in (("Front Door", 40), ("garage", 40), ("image.map", 50), ("plan.png", 60)):
        answer = await house.call("picture__look", source=source, question="Who?")
        assert not answer["error"], answer
        assert (sent(house)[0].width, told(house)) == (side, "Who?")
    asked = len(house.server.requests)
    for source, words in (
        ("Cot", "Front Door Camera"),
        ("camera.cot", "exposed"),
        ("Bedroom", "Map"),
        ("Lounge", "candidates"),
        ("", "candidates"),
        ("Left", "no picture"),
        ("plans.png", "plan.png"),
        ("../out.png", "workspace"),
        ("link.png", "workspace"),
        ("returned:1", "only in the turn"),
    ):
        answer = await house.call("picture__look", source=source, question="Who?")
        assert answer["error"]
        assert words in str(answer), source
        assert "secret" not in str(answer)
    assert len(house.server.requests) == asked
    house.server.script = [HttpError(400)]
    assert "Nothing was seen" in str(await house.call("picture__look", source="Map"))

    look = [("picture__look", {"source": "Front Door", "question": "Who is there?"})]
    house.server.script = [look, "A courier.", [("memory__save", {"text": "A courier came"})]]
    answer = await house.act("ask", text="Who is on the doorbell camera?")
    assert b"picture__look" in house.server.raw_requests[-3]
    assert house.results() == [{"source": "Front Door Camera", "answer": "A courier."}]
    assert not sent(house)
    assert answer["status"] == "needs_approval"  # What it saw is outside text.
    assert answer["usage"]["input_tokens"] == 300


async def test_it_looks_at_an_mcp_tools_image_in_that_turn_only(unfurnished):
    write(unfurnished, "mcp_config.json", {"mcpServers": {"a": MINIMAL}})
    house = await unfurnished.start({"vision": True})
    assert not await problems(house)
    data, sources = base64.b64encode(encoded((70, 70))).decode(), []

    def look_at_the_result(body):
        if body["messages"][-1]["role"] == "tool" and not sources:
            sources.extend(json.loads(body["messages"][-1]["content"])["sources_for_picture__look"])
            return [("picture__look", {"source": sources[0]})]
        return None

    content = [{"type": "image", "mimeType": "image/png", "data": data}]
    house.server.script = [[("mcp__a__reply", {"result": {"content": content}})], "A red square."]
    house.server.rule = look_at_the_result
    await house.say("Draw something")
    assert (sent(house, -2)[0].width, told(house, -2)) == (70, "Draw something")
    assert house.results()[-1]["answer"] == "A red square."
    assert (await house.call("picture__look", source=sources[0]))["error"]
    await house.hass.config_entries.async_unload(house.entry.entry_id)
