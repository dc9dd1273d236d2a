"""What a new user does. This runs in the clean environment, where only Home Assistant is sure.

Integrations are imported late, once Home Assistant has installed what they need.
"""

import asyncio
import importlib
import re
import sys
from pathlib import Path

from homeassistant import loader, runner
from homeassistant.config_entries import ConfigEntry, ConfigEntryState
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.aiohttp_client import async_get_clientsession

from demo import HOST, Json
from demo.core import LOG_FILE, running
from demo.flows import achai_answers, add_integration, agent_of
from demo.loopback import free_port
from demo.mock_model import mock_model
from install_check import expect
from install_check.embeddings import embeddings

LAMP = "input_boolean.porch_lamp"
FACTS = ("Tea is at five", "Car in garage", "Bins go out on Monday")
QUERY = "automobile parked"


async def call(hass: HomeAssistant, action: str, **fields: object) -> Json:
    return await hass.services.async_call(
        "achai", action, fields, blocking=True, return_response=True
    )


async def set_options(hass: HomeAssistant, entry: ConfigEntry, **options: str) -> None:
    hass.config_entries.async_update_entry(entry, options=options)
    await hass.async_block_till_done()
    expect(entry.state is ConfigEntryState.LOADED, f"Achai did not reload: {entry.state}.")


async def control_a_device(hass: HomeAssistant) -> None:
    exposure = importlib.import_module("homeassistant.components.homeassistant.exposed_entities")
    exposure.async_expose_entity(hass, "conversation", LAMP, True)
    for text, handler, state in (
        ("turn on the porch lamp", "reflex", "on"),
        ("I wonder if you might turn off Porch lamp for the moths", "model", "off"),
    ):
        answer = await call(hass, "ask", text=text)
        outcome = (answer["handled_by"], hass.states.get(LAMP).state)
        expect(outcome == (handler, state), f"{text!r} gave {outcome}: {answer}")
    print("  switched a device by a reflex, and by the model")


async def search_by_vectors(hass: HomeAssistant, entry: ConfigEntry, url: str, how: str) -> None:
    for fact in FACTS:
        await call(hass, "remember", text=fact)
    found = (await call(hass, "recall", query=QUERY))["results"]
    expect(not found, f"Keywords alone found {found}, so the search would prove nothing.")
    await set_options(hass, entry, embedding="endpoint", embedding_url=url, embedding_model="toy")
    for _ in range(600):
        if not (status := await call(hass, "status"))["unindexed"] and status["vector_search"]:
            break
        await asyncio.sleep(0.2)
    expect(status["vector_search"] == how, f"Expected a search with {how}: {status}")
    found = (await call(hass, "recall", query=QUERY))["results"]
    expect(found and found[0]["text"] == FACTS[1], f"{QUERY!r} found {found}: {status}")
    print(f"  searched by vectors, with {how}")


async def fetch_the_panel(hass: HomeAssistant, folder: Path) -> None:
    panel = hass.data["frontend_panels"]["achai"].config["_panel_custom"]["module_url"]
    url = f"http://{HOST}:{hass.http.server_port}{panel}"
    async with async_get_clientsession(hass).get(url) as response:
        served = await response.read()
    written = await asyncio.to_thread((folder / "frontend/panel.js").read_bytes)
    expect(served == written, f"{url} answered {response.status}, and not with the panel.")
    print("  fetched the panel")


def import_every_module(folder: Path) -> None:
    paths = [path.relative_to(folder.parent.parent) for path in folder.rglob("*.py")]
    for path in paths:
        importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    print(f"  imported {len(paths)} modules")


def read_the_log(config: Path) -> None:
    records = re.split(r"(?m)^(?=\d{4}-\d\d-\d\d )", (config / LOG_FILE).read_text("utf-8"))
    ours = [
        record
        for record in records
        if re.search(r"custom_components.achai|'achai'", record)
        and re.match(r"\S+ \S+ (WARNING|ERROR|CRITICAL)", record)
    ]
    expect(not ours, f"The log complains of Achai:\n{''.join(ours)}")


async def try_out(config: Path, vector_search: str) -> None:
    async with (
        mock_model(free_port(0), ["Porch lamp"]) as model,
        embeddings() as url,
        running(config, skip_pip=False) as core,
    ):
        hass = core.hass
        entry = await add_integration(hass, "achai", achai_answers(model))
        agent_of(hass, entry)
        entities = er.async_entries_for_config_entry(er.async_get(hass), entry.entry_id)
        expect("ai_task" in {each.domain for each in entities}, "There is no AI Task entity.")
        folder = (await loader.async_get_integration(hass, "achai")).file_path
        expect(folder.is_relative_to(config.parent), f"Another Achai was loaded, from {folder}.")
        print(f"  set up from {folder.relative_to(config.parent)}")
        await set_options(hass, entry, embedding="off")  # This declines the offered download.
        await control_a_device(hass)
        await search_by_vectors(hass, entry, url, vector_search)
        await fetch_the_panel(hass, folder)
        await asyncio.to_thread(import_every_module, folder)
    read_the_log(config)


if __name__ == "__main__":
    asyncio.run(try_out(Path(sys.argv[1]), sys.argv[2]), loop_factory=runner.create_event_loop)
