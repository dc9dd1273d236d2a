"""The command line of script/bench."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import benchmarks
from benchmarks.commands import (
    cache,
    endurance,
    fuzz,
    growth,
    heard,
    idle,
    model,
    mqtt,
    reachable,
    recall,
    reflexes,
    reloads,
    replay,
    rules,
    scale,
    sentences,
    shown,
    speed,
    stalls,
    unasked,
    vectors,
    years,
)
from benchmarks.homes import FURNISHING
from benchmarks.speech import VOICES, default_cache
from demo import Json

SPOKEN_SETS = ["crowd", "written-en", "written-zh", "assist", "questions"]
RECALL_SETS = ["locomo", "cmrc", "paraphrase-en", "paraphrase-zh"]


def at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
        return int(text)

    return number


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.PatternError as err:
        raise ArgumentTypeError(f"{text!r} is not a regular expression: {err}") from err


def voice(text: str) -> str:
    if not re.fullmatch(r"en_[A-Z]{2}-\w+-\w+", text):
        raise ArgumentTypeError(f"{text!r} is not an English voice of Piper, such as {VOICES[0]}")
    return text


def json_object(text: str) -> Json:
    value = json.loads(text)
    if not isinstance(value, dict):
        raise ArgumentTypeError(f"{text!r} is not a JSON object")
    return value


def add_data(parser: ArgumentParser, sets: list[str], pad: int = 0) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="the folder of the data sets")
    add("--sets", nargs="*", default=sets, metavar="NAME", help=f"default: {' '.join(sets)}")
    add("--only", type=pattern, default="", metavar="REGEX", help="match a case's id or sentence")
    add("--pad", type=at_least(0), default=pad, help=f"unrelated entities to add (default: {pad})")
    add("--verbose", action="store_true", help="print each case that goes wrong")


def add_server(parser: ArgumentParser) -> None:
    parser.epilog = "The server's key, if it needs one, is read from ACHAI_API_KEY."
    parser.add_argument("--base-url", required=True, metavar="URL", help="usually ends in /v1")
    parser.add_argument("--model", metavar="NAME", help="needed if the server has several")


def parse_arguments(argv: list[str] | None = None) -> Namespace:
    parser = ArgumentParser(prog="script/bench", description=benchmarks.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(module: ModuleType) -> ArgumentParser:
        name = module.__name__.rpartition(".")[2]
        sub = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        sub.set_defaults(run=module.run)
        add = sub.add_argument
        add("--timeout", type=at_least(1), default=120, help="seconds for a turn (default: 120)")
        if module not in (
            endurance,
            fuzz,
            growth,
            idle,
            reachable,
            recall,
            reloads,
            rules,
            sentences,
            stalls,
            unasked,
            vectors,
            years,
        ):
            add("--achai-only", action="store_true", help="leave out Home Assistant's agent")
            add("--agent", type=json_object, default={}, metavar="JSON", help="Achai's settings")
        return sub

    add_data(command(replay), ["assist", "assist-mini"])
    add_data(command(reflexes), [*SPOKEN_SETS, "lived-in", "quiet"])
    add_data(heard_parser := command(heard), ["crowd"])
    add = heard_parser.add_argument
    add("--voices", nargs="+", type=voice, default=VOICES, help=f"default: {' '.join(VOICES)}")
    add("--cache", type=Path, default=default_cache(), metavar="DIR", help="default: %(default)s")
    add_data(command(shown), ["assist", "questions"], pad=2000)
    size = at_least(len(FURNISHING))
    command(speed).add_argument("--size", type=size, default=2000, help="entities (default: 2000)")
    scale_parser, cache_parser, model_parser = command(scale), command(cache), command(model)
    for sub in (scale_parser, cache_parser):
        sub.add_argument(
            "--sizes", type=size, nargs="+", default=[50, 500, 5000], help="default: 50 500 5000"
        )
        sub.add_argument("--language", choices=["en", "zh-CN"], default="en", help="default: en")
    add_server(cache_parser)
    add_server(model_parser)
    add_data(model_parser, ["assist", "assist-mini", "questions"])
    add = model_parser.add_argument
    add("--provider", default="openai_compatible", help="Achai's, such as llama_cpp or ollama")
    add("--agents", nargs="+", choices=model.AGENTS, default=model.AGENTS, help="default: all")
    add("--half", choices=model.HALVES, help="of the sentences (default: both)")
    add("--size", type=at_least(0), default=500, help="of the timed home; 0 skips (default: 500)")
    add("--log", type=Path, metavar="FILE", help="append each case, with its requests, as JSON")
    add_data(command(reachable), SPOKEN_SETS)
    add = command(sentences).add_argument
    add("--languages", nargs="+", default=sentences.LANGUAGES, metavar="TAG", help="of Assist")
    add("--count", type=at_least(1), default=200, help="for each language (default: 200)")
    add("--seed", type=at_least(0), default=1, help="default: 1")
    add("--pad", type=at_least(0), default=0, help="unrelated entities to add (default: 0)")
    add("--questions", action="store_true", help="ask about states, instead of giving commands")
    add("--verbose", action="store_true", help="print each sentence that ends differently")
    add = command(fuzz).add_argument
    add("paths", nargs="*", help="files or folders of tests (default: all)")
    add("--seeds", type=at_least(1), default=10, help="for each test (default: 10)")
    add("--first", type=at_least(0), default=1, help="the first seed (default: 1)")
    add = command(mqtt).add_argument
    add("--broker", metavar="HOST:PORT", help="one with no login (default: an embedded one)")
    add("--rate", type=at_least(1), default=1000, help="readings a second (default: 1000)")
    add("--seconds", type=at_least(1), default=60, help="default: 60")
    for module, sets in ((recall, RECALL_SETS), (unasked, unasked.SETS)):
        add = command(module).add_argument
        add("--data", type=Path, required=True, metavar="DIR", help="the folder of the data sets")
        add("--sets", nargs="+", default=sets, metavar="NAME", help=f"default: {' '.join(sets)}")
        add("--options", type=json_object, default={}, metavar="JSON", help="Achai's options")
        if module is unasked:
            add("--verbose", action="store_true", help="print each sentence that goes wrong")
    add = command(vectors).add_argument
    add("--size", type=at_least(10), default=100_000, help="vectors (default: 100000)")
    add("--width", type=at_least(8), default=384, help="dimensions (default: 384)")
    add("--queries", type=at_least(1), default=30, help="default: 30")
    add("--topics", type=at_least(0), default=1000, help="0 makes pure noise (default: 1000)")
    add = command(endurance).add_argument
    add("--turns", type=at_least(400), default=10_000, help="default: 10000; memory needs 6000")
    add("--seed", type=at_least(0), default=1, help="default: 1")
    command(reloads).add_argument("--times", type=at_least(20), default=50, help="default: 50")
    add = command(idle).add_argument
    add("--starts", type=at_least(1), default=7, help="of each kind (default: 7)")
    add("--clock", choices=["wall", "cpu"], default="wall", help="which to judge (default: wall)")
    add = command(stalls).add_argument
    add("--size", type=at_least(200), default=5000, help="entities (default: 5000)")
    add("--rules", type=at_least(1), default=500, help="default: 500")
    add("--callers", type=at_least(1), default=500, help="at once (default: 500)")
    add("--only", type=pattern, default="", metavar="REGEX", help="match a situation's name")
    add("--verbose", action="store_true", help="print what each longest hold went to")
    add = command(rules).add_argument
    add("--rules", type=at_least(10), default=500, help="default: 500")
    add("--rounds", type=at_least(1), default=20, help="of each kind (default: 20)")
    add("--size", type=at_least(200), default=2000, help="entities (default: 2000)")
    add = command(growth).add_argument
    add("--messages", type=at_least(100), default=1000, help="in a usual home (default: 1000)")
    add("--searches-only", action="store_true", help="leave out the second table")
    add = command(years).add_argument
    add("--language", choices=["en", "zh"], default="en", help="of the texts (default: en)")
    add("--keep", type=Path, metavar="DIR", help="keep the database there for the next run")
    return parser.parse_args(argv)
