"""What goes to speech is plain words, however the text was cut into chunks."""

import random

import pytest

from custom_components.achai.language.speech import SpeechStream, spoken

CLEANED = {
    "The bin goes out on **Tuesday**. 🗑️": "The bin goes out on Tuesday.",
    "垃圾**周二**收🗑️，详见[日历](https://a.example/历)。": "垃圾周二收，详见日历。",
    "详见https://a.example/x。": "详见。",
    "It is _on_, *really* ~~off~~ `on` 👨‍👩‍👧 🇩🇪!": "It is on, really off on!",
    "Read [the **whole** guide](https://a.example/a_(b)) now": "Read the whole guide now",
    "[![A cat](cat.png)](https://a.example) and [this one][1]": "A cat and this one",
    "It is online (https://a.example/?a=1), or <https://b.example>.": "It is online, or.",
    "## To buy\n\n- milk\n- [ ] eggs\n\n---\n> Soon!": "To buy.\nmilk.\neggs.\nSoon!",
    "| Room | Now |\n|---|:-:|\n| Hall | 20 |\n|Den|18|": "Room, Now.\nHall, 20.\nDen, 18",
    "Run:\n```yaml\nmode: on\n```\nThat's <b>all</b>": "Run:\nmode: on\nThat's all",
    "👍": "",
}
KEPT = [
    "It is -5°C, or 23 °F, and 2*3 = 2 * 3 < 7.",
    "sensor.living_room is #ff8800 [hidden] at 50% (about €3).",
    "1. Open it\n2. Close it",
    "می‌خواهم 21.5℃，好吗？",
]


@pytest.mark.parametrize(("written", "said"), [*CLEANED.items(), *zip(KEPT, KEPT, strict=True)])
def test_any_chunks_give_the_same_plain_words(written, said):
    assert spoken(written) == said
    chance = random.Random(written)
    for longest in (1, *[2, 5, 12] * 5):
        stream, heard, at = SpeechStream(), "", 0
        while at < len(written):
            start, at = at, at + chance.randint(1, longest)
            heard += stream.feed(written[start:at])
        assert (heard + stream.finish()).rstrip() == said


def test_words_are_let_through_before_the_text_ends():
    assert SpeechStream().feed("The **bin goes ou") == "The bin goes"
    assert SpeechStream().feed("垃圾周二收") == "垃圾周二"
    assert SpeechStream().feed("An [unclosed " + "bracket " * 50).startswith("An [unclosed")


def test_a_whole_text_is_spoken_as_its_stream_is():
    rng = random.Random(5)
    parts = [*"ab1é灯 .,:;?!%-'’_*", "www", "mailto", "http", ". ", ", ", " "]
    for _ in range(5000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 7)))
        stream = SpeechStream()
        assert spoken(text) == (stream.feed(text) + stream.finish()).rstrip()
