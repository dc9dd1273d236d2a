"""The time, here and elsewhere."""


async def test_a_time_zone_is_used_and_anything_else_is_refused(unfurnished):
    house = await unfurnished.start()
    found = (await house.call("time__now", time_zone="Asia/Shanghai"))["result"]
    assert found["time_zone"] == "Asia/Shanghai"
    for wrong in ("Mars/Olympus", "Asia", "/Asia/Shanghai", "zone.tab"):
        error = (await house.call("time__now", time_zone=wrong))["result"]["error"]
        assert error == f"{wrong} is not a time zone such as Asia/Shanghai."
