"""Clearing a label."""

import json


async def test_a_blank_clears_a_label_only_where_that_is_meant(house):
    async def label_after(made, **change):
        id_ = made["result"]["id"]
        house.server.script = [[("time__change", {"id": id_, **change})], "Done."]
        await house.say("Do as we agreed")
        ((body,),) = house.sql("SELECT body FROM schedules WHERE id = ?", id_)
        return json.loads(body)["label"], "error" in house.results()[-1]

    timer = await house.call("time__set_timer", seconds=600, label="pasta")
    unfilled = {"at": "", "date": "", "days": [], "every": "", "paused": None, "label": ""}
    assert await label_after(timer, add_seconds=60, **unfilled) == ("pasta", False)
    assert await label_after(timer, label="") == ("", False)
    reminder = await house.call("time__set_reminder", seconds=600, label="Call Ann")
    assert await label_after(reminder, label=" ") == ("Call Ann", True)
