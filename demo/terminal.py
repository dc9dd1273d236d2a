"""What the demo prints."""

import asyncio
import sys
import time

import aiohttp
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant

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
MESSAGES = {
    "en": '"tell the kitchen that dinner is ready" or "remind me in 5 seconds to stretch"',
    "zh-Hans": "“告诉厨房开饭了” or “5秒后提醒我喝水”",
}
NO_BROKER = "the example devices show a repair until you enter it in Achai's options"
LONGEST_WAIT = 30


def note(text: str) -> None:
    """Print beside the replies, which have stdout to themselves."""
    print(text, file=sys.stderr, flush=True)


def describe_agent(entry: ConfigEntry | None, served: Model | None) -> list[str]:
    if entry is None:
        agent = "  Agent     add Achai under Settings > Devices & services > Add integration"
        return [agent, *([f"  Model     {served.name}, at {served.base_url}"] if served else [])]
    names = [s.data["model"] for s in entry.subentries.values() if s.subentry_type == "model"]
    model = ", ".join(names) or "none; try --real-model, or add yours with --base-url"
    return ["  Agent     Achai", f"  Model     {model}"]


def welcome(
    options: Options, state: State, entry: ConfigEntry | None, served: Model | None
) -> None:
    mqtt = "chat on achai/chat/in and achai/chat/out" if entry else NO_BROKER
    lines = [
        "Home Assistant is ready.",
        "",
        f"  Address   {state.url}",
        f"  Username  {USERNAME}",
        f"  Password  {state.password}",
        *describe_agent(entry, served),
        f"  MQTT      {HOST}:{state.broker_port}; {mqtt}",
        f"  Examples  {options.config / 'achai'}",
        f"  Log       {options.config / LOG_FILE}",
        "",
        f"Log in, press A for Assist, and try {EXAMPLES[options.language]}.",
        "What the simulated phones and satellites receive is printed here:",
        f"try {MESSAGES[options.language]}.",
        "Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)


async def converse(state: State, sentences: list[str], room: str | None) -> int:
    """Print each reply as it streams, and return the exit status."""
    status = 0
    try:
        async with connected(state) as client:
            if room:
                await client.go_to(room)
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


async def await_messages(hass: HomeAssistant, entry: ConfigEntry) -> None:
    """Stay until what is about to be due has been delivered, so that `--say` shows it."""
    # Imported late, as Home Assistant has to load the integration itself.
    from custom_components.achai.agent.request import Caller  # noqa: PLC0415
    from custom_components.achai.features.delivery.service import TASK  # noqa: PLC0415
    from custom_components.achai.features.schedule import ScheduleFeature  # noqa: PLC0415

    owner = next(user for user in await hass.auth.async_get_users() if user.is_owner)
    schedules = await entry.runtime_data.shared.get(ScheduleFeature).visible(Caller(owner))
    waits = [each.when.due - time.time() for each in schedules if each.paused is None]
    if soon := [seconds for seconds in waits if -1 < seconds <= LONGEST_WAIT]:
        note("Waiting for it to be due…")
        await asyncio.sleep(max(soon) + 1)
    if deliveries := [task for task in asyncio.all_tasks() if task.get_name() == TASK]:
        await asyncio.wait(deliveries, timeout=LONGEST_WAIT)
