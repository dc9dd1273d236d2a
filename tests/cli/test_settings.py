"""Flags, the environment and the .env file. Nothing here connects."""

import random

import pytest

from achai_cli.errors import ClientError
from achai_cli.settings import Settings, origin_of, read_env_file, read_settings

URL, OTHER = "http://home.invalid:8123", "https://other.invalid"
SPELLINGS = [
    "{}={}",
    "export {} = {}  # a note",
    '  {}="{}" # "a note"',
    "{}='{}'",
    "{}=“{}”",
    "{}=\t{}\xa0",
]


def read(url=None, token=None):
    return read_settings(url, token, None, None)


def test_flags_win_over_the_environment_and_that_over_the_file(folder, monkeypatch):
    (folder / ".env").write_text(f"ACHAI_API_KEY=k\nACHAI_HA_URL={URL}/\nACHAI_HA_TOKEN=file")
    assert read() == read(URL) == Settings(URL, "file")
    with pytest.raises(ClientError, match="for another address"):
        read(OTHER)
    monkeypatch.setenv("ACHAI_HA_TOKEN", "environment")
    assert read(OTHER) == Settings(OTHER, "environment")
    with pytest.raises(ClientError, match="only found in"):
        read()
    assert read_settings(None, None, None, folder / ".env") == Settings(URL, "environment")
    assert read(token="Bearer flag\n") == Settings(URL, "flag")


def test_what_is_missing_is_named(folder):
    (folder / ".env").mkdir()
    with pytest.raises(ClientError, match="ACHAI_HA_URL"):
        read()
    with pytest.raises(ClientError, match="ACHAI_HA_TOKEN"):
        read(URL)


def test_an_address_is_checked():
    assert origin_of(" WSS://Home.invalid/api/websocket") == "https://home.invalid"
    for bad in ("home:8123", "http://", "http://a:b@c", "http://a:x", "http://[", "http://a..b"):
        with pytest.raises(ClientError):
            origin_of(bad)


def test_any_spelling_reads_alike_and_any_noise_is_read_or_refused(folder):
    chance, path = random.Random(8), folder / ".env"
    others = ["", "# it's", "EMPTY= # none", 'PEM="a\nN0=\\"b"']
    for _ in range(100):
        values = {f"N{n}": "x" + "".join(chance.choices("a.=#$/_", k=6)) for n in range(3)}
        lines = [chance.choice(SPELLINGS).format(*pair) for pair in values.items()]
        text = chance.choice(["\n", "\r\n"]).join([*lines, *chance.sample(others, 2)])
        path.write_bytes(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"])))
        assert {k: v for k, v in read_env_file(path).items() if k != "PEM"} == values
        path.write_bytes(bytes(chance.choices(b"A=\"'\\# \n\0\xff", k=12)))
        try:
            assert all(read_env_file(path).values())
        except ClientError as err:
            assert err.code in ("bad_line", "not_text")  # noqa: PT017


def test_a_file_in_a_code_page_is_read_and_a_bad_line_is_named_by_number(folder):
    path = folder / ".env"
    for note, encoding in (("家里的地址", "gbk"), ("Адрес дома", "cp1251"), ("", "utf-16-le")):
        path.write_bytes(f"# {note}\r\nACHAI_HA_URL={URL}\r\n".encode(encoding))
        assert read_env_file(path) == {"ACHAI_HA_URL": URL}
    for bad in ("s3cret", "B='s3cret", "my s3cret=1"):
        path.write_text(f"A=1\n\n{bad}\n")
        with pytest.raises(ClientError, match="Line 3 ") as caught:
            read_env_file(path)
        assert "s3cret" not in str(caught.value)
