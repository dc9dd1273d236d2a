"""The demo's flags, with the environment and the .env file behind them."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from achai_cli.errors import ClientError
from achai_cli.settings import read_env_file
from demo import ROOT, DemoError
from demo.flows import GENERIC_PROVIDER, Model
from demo.furnishing import LANGUAGES, SATELLITES


@dataclass(frozen=True)
class Options:
    config: Path
    port: int
    language: str
    sentences: list[str]
    room: str | None
    chat: bool
    model: Model | None
    mock_model: bool
    real_model: bool
    achai: bool


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def sentence(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the sentence is empty")
    return text


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="script/demo",
        description="Run a real Home Assistant on 127.0.0.1, with a simulated home and Achai.",
        epilog="A model's key is read from ACHAI_API_KEY, in the environment or the .env file.",
    )
    add = parser.add_argument
    add(
        "--say",
        action="append",
        default=[],
        type=sentence,
        metavar="SENTENCE",
        help="say this to Assist, print the reply and exit; repeat it for a conversation",
    )
    add("--room", choices=SATELLITES, help="with --say: say it to the satellite of this room")
    add("--chat", action="store_true", help="talk to Achai in this terminal; Ctrl-D leaves")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server (or ACHAI_BASE_URL)")
    add("--model", metavar="NAME", help="needed if the server lists several (or ACHAI_MODEL)")
    add("--provider", metavar="NAME", help="a vendor's preset, as deepseek (or ACHAI_PROVIDER)")
    add("--real-model", action="store_true", help="download a small model (0.7 GB) and run it here")
    add("--mock-model", action="store_true", help="use a scripted model, which needs no server")
    add("--language", choices=LANGUAGES, default="en", help="of the home (default: en)")
    add("--port", type=port_number, default=8123, help="or a free one if busy (default: 8123)")
    add("--config", type=Path, metavar="DIR", help="where the state is kept (default: .demo)")
    add("--env-file", type=Path, metavar="FILE", help="read this instead of .env")
    add("--no-achai", action="store_true", help="leave Achai to be added by hand in the UI")
    return parser


def choose_model(flags: argparse.Namespace) -> Model | None:
    path = flags.env_file or ROOT / ".env"
    try:
        saved = read_env_file(path) if flags.env_file or path.exists() else {}
    except ClientError as err:
        raise DemoError(str(err)) from err
    base_url = flags.base_url or os.environ.get("ACHAI_BASE_URL") or saved.get("ACHAI_BASE_URL")
    if base_url and saved.get("ACHAI_BASE_URL", base_url).rstrip("/") != base_url.rstrip("/"):
        saved = {}  # The file is about another server, and this one must not get its key.
    name = flags.model or os.environ.get("ACHAI_MODEL") or saved.get("ACHAI_MODEL")
    api_key = os.environ.get("ACHAI_API_KEY") or saved.get("ACHAI_API_KEY", "")
    provider = flags.provider or os.environ.get("ACHAI_PROVIDER") or saved.get("ACHAI_PROVIDER")
    if base_url:
        return Model(base_url, name, api_key.strip(), provider or GENERIC_PROVIDER)
    if name or provider:
        raise DemoError(f"{name or provider} needs a server: give --base-url or ACHAI_BASE_URL.")
    return None


def read_options(argv: list[str] | None = None) -> Options:
    parser = build_parser()
    flags = parser.parse_args(argv)
    without_server = {
        "--real-model": flags.real_model,
        "--mock-model": flags.mock_model,
        "--no-achai": flags.no_achai,
    }
    for flag, given in without_server.items():
        if given and (flags.base_url or flags.model or flags.provider):
            parser.error(f"{flag} cannot go with --base-url, --model or --provider")
    if flags.real_model and flags.mock_model:
        parser.error("--real-model cannot go with --mock-model")
    if flags.chat and (flags.say or flags.no_achai):
        parser.error("--chat cannot go with --say or --no-achai")
    if flags.room and not flags.say:
        parser.error("--room needs --say")
    return Options(
        config=(flags.config or ROOT / ".demo").expanduser().resolve(),
        port=flags.port,
        language=flags.language,
        sentences=flags.say,
        room=flags.room,
        chat=flags.chat,
        model=None if any(without_server.values()) else choose_model(flags),
        mock_model=flags.mock_model,
        real_model=flags.real_model,
        achai=not flags.no_achai,
    )
