"""Flags, the environment and the .env file."""

import os

import pytest

from demo import ROOT, DemoError
from demo.flows import Model
from demo.options import read_options

URL, OTHER_URL = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
ENV = f'# 模型\nACHAI_BASE_URL={URL}\n\nexport ACHAI_MODEL = "small"\nACHAI_API_KEY=sk-${{a}}\n'


@pytest.fixture
def model_from(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ACHAI_")]:
        monkeypatch.delenv(name)

    def read(content: bytes, *flags: str) -> Model | None:
        (tmp_path / ".env").write_bytes(content)
        return read_options(["--env-file", str(tmp_path / ".env"), *flags]).model

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"]
)
def test_the_file_reads_alike_however_it_was_saved(model_from, encoding, newline):
    assert model_from(ENV.replace("\n", newline).encode(encoding)) == Model(URL, "small", "sk-${a}")


def test_the_example_file_is_valid(model_from):
    assert model_from((ROOT / ".env.example").read_bytes()) == Model("http://127.0.0.1:8080/v1")


def test_flags_win_over_the_environment_and_that_over_the_file(model_from, monkeypatch):
    monkeypatch.setenv("ACHAI_MODEL", "medium")
    assert model_from(ENV.encode()).name == "medium"
    assert model_from(ENV.encode(), "--model=large").name == "large"


def test_the_files_key_goes_only_to_the_files_server(model_from):
    assert model_from(ENV.encode(), "--base-url", OTHER_URL) == Model(OTHER_URL)
    assert model_from(ENV.encode(), "--mock-model") is None
    assert model_from(ENV.encode(), "--real-model") is None
    assert model_from(b"ACHAI_API_KEY=sk-1", "--base-url", OTHER_URL).api_key == "sk-1"


@pytest.mark.parametrize("line", ["sk-secret", "ACHAI_API_KEY: sk-secret", 'KEY="sk-secret'])
def test_a_bad_line_is_named_but_not_shown(model_from, line):
    with pytest.raises(DemoError, match="Line 3 of") as raised:
        model_from(f"ACHAI_MODEL=small\n\n{line}\n".encode())
    assert "secret" not in str(raised.value)


def test_a_model_needs_a_server(model_from):
    with pytest.raises(DemoError, match="needs a server"):
        model_from(b"", "--model=small")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--port=70000"], "0 to 65535"),
        (["--say", " "], "empty"),
        (["--chat", "--say=hello"], "cannot go with"),
        (["--mock-model", "--base-url", URL], "cannot go with"),
        (["--real-model", "--base-url", URL], "cannot go with"),
        (["--real-model", "--mock-model"], "cannot go with"),
    ],
)
def test_bad_flags_name_the_cause(model_from, capsys, flags, cause):
    with pytest.raises(SystemExit):
        model_from(b"", *flags)
    assert cause in capsys.readouterr().err
