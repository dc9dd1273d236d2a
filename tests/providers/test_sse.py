"""Server-sent events, cut anywhere."""

import random

import pytest

from custom_components.achai.providers.transport import EventReader

from .asking import splits


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_split_reads_alike(line_end):
    stream = (
        "\ufeffdata: 灯\u2028亮\n\n: comment\n\n\nevent: x\nid: 1\ndata:a\ndata:  b\n\n"
        "data:\n\ndata: c: d\n\ndata: last"
    )
    for chunks in splits(stream.replace("\n", line_end).encode(), random.Random(1), 200):
        reader = EventReader()
        events = [event.decode() for chunk in chunks for event in reader.feed(chunk)]
        assert events == ["灯\u2028亮", "a\n b", "c: d"]
        assert reader.finish() == b"last"
