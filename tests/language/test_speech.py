def test_a_whole_text_is_spoken_as_its_stream_is():
    rng = random.Random(5)
    parts = [*"ab1é灯 .,:;?!%-'’_*", "www", "mailto", "http", ". ", ", ", " "]
    for _ in range(5000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 7)))
        stream = SpeechStream()
        assert spoken(text) == (stream.feed(text) + stream.finish()).rstrip()
