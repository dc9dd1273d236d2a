"""A search that names a time."""

from datetime import UTC, datetime, timedelta

from homeassistant.util import dt as dt_util

from .conftest import recalled


async def test_a_search_counts_back_from_today(home, freezer):
    # A message's date is searched too, so none of them may be of a 31st or of February.
    freezer.move_to(datetime(dt_util.now().year + 1, 9, 15, 20, tzinfo=UTC))
    said = {0: "The plumber is here", 21: "The plumber fixed the old tap", 90: "Call the plumber"}
    messages = [
        {"id": str(n), "chat": str(n), "text": text, "time": str(dt_util.now() - timedelta(n))}
        for n, text in said.items()
    ]
    await home.act("import_memory", messages=messages)
    assert (await recalled(home, "the plumber"))[0] != said[21]
    assert (await recalled(home, "the plumber, three weeks ago"))[0] == said[21]
    assert await recalled(home, "What did we talk about 3 months ago?") == [said[90]]
    assert await recalled(home, "99 years ago, on 31 February 2099") == []
