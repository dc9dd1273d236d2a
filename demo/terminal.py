"""What the demo prints."""

import sys

import aiohttp
from homeassistant.config_entries import ConfigEntry

from demo import HOST, DemoError
from demo.client import TurnFailedError, connected
from demo.core import LOG_FILE
from demo.flows import Model
from demo.options import Options
from demo.state import USERNAME, State

EXAMPLES = {
    "en": '"turn off the kitchen lights" or "unlock the front door"',
    "zh-Hans": "“关闭厨房的灯” or “把空调调到22度”",
}


def note(text: str) -> None:
    """Print beside the replies, which have stdout to themselves."""
    print(text, file=sys.stderr, flush=True)


def describe_agent(entry: ConfigEntry | None, mock: Model | None) -> list[str]:
    if entry is None:
        agent = "  Agent     add Achai under Settings > Devices & services > Add integration"
        return [agent, *([f"  Model     scripted, at {mock.base_url}"] if mock else [])]
    names = [s.data["model"] for s in entry.subentries.values() if s.subentry_type == "model"]
    model = ", ".join(names) or "none; add one with --base-url, or try --mock-model"
    return ["  Agent     Achai", f"  Model     {model}"]


def welcome(options: Options, state: State, entry: ConfigEntry | None, mock: Model | None) -> None:
    lines = [
        "Home Assistant is ready.",
        "",
        f"  Address   {state.url}",
        f"  Username  {USERNAME}",
        f"  Password  {state.password}",
        *describe_agent(entry, mock),
        f"  MQTT      {HOST}:{state.broker_port}; chat on achai/chat/in and achai/chat/out",
        f"  Examples  {options.config / 'achai'}",
        f"  Log       {options.config / LOG_FILE}",
        "",
        f"Log in, press A for Assist, and try {EXAMPLES[options.language]}.",
        "Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)


async def converse(state: State, sentences: list[str]) -> int:
    """Print each reply as it streams, and return the exit status."""
    status = 0
    try:
        async with connected(state) as client:
            for sentence in sentences:
                note(f"> {sentence}")
                try:
                    async for piece in client.say(sentence):
                        print(piece, end="", flush=True)
                except TurnFailedError:
                    status = 1
                print(flush=True)
    except aiohttp.ClientError as err:
        raise DemoError(f"Cannot talk to Home Assistant at {state.url}: {err}") from err
    return status
