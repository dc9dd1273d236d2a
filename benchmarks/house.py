"""Home Assistant in this process, with one home and one agent."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import AsyncMock, patch

from homeassistant import auth, bootstrap, config_entries, core_config, loader
from homeassistant.auth.const import GROUP_ID_ADMIN
from homeassistant.components import conversation
from homeassistant.components.http import HomeAssistantHTTP
from homeassistant.core import Context, Event, HomeAssistant, callback
from homeassistant.helpers import chat_session
from homeassistant.setup import async_setup_component

from benchmarks import BenchError
from benchmarks.agents import Agent
from benchmarks.stub import Request, Stub
from demo import ROOT, Json, simulator
from demo.flows import Model, add_integration
from demo.loopback import confined
from demo.simulator.integration import SimulatorEntry, install
from demo.simulator.rooms import arrange, device_ids

type Snapshot = dict[str, Json]  # Entity id -> its attributes, plus "state".


@dataclass(frozen=True)
class Site:
    """What all the houses of one run share."""

    config_dir: Path
    stub: Stub
    model: Model  # The stub's, unless a real one is being scored.
    timeout: float


@dataclass(frozen=True)
class Reply:
    speech: str
    error: str | None
    ms: float
    requests: list[Request]
    conversation_id: str | None = None


@contextmanager
def open_site(timeout: float) -> Iterator[Site]:
    """Make a config folder and a stub, and keep the core off the network."""
    with (
        tempfile.TemporaryDirectory(prefix="achai-bench") as name,
        patch.multiple(
            HomeAssistantHTTP, async_bind=AsyncMock(), start=AsyncMock(), stop=AsyncMock()
        ),
        confined(),
        Stub() as stub,
    ):
        # A copy, so that editing the source during a long run does not change what is measured.
        shutil.copytree(ROOT / "custom_components", Path(name, "custom_components"))
        try:
            yield Site(Path(name), stub, stub.model, timeout)
        finally:
            stub.shutdown()


class House:
    """One running core with one home and one agent."""

    def __init__(
        self, hass: HomeAssistant, site: Site, home: SimulatorEntry, language: str, owner_id: str
    ) -> None:
        self.hass, self.stub, self.timeout = hass, site.stub, site.timeout
        self.language, self.owner_id = language, owner_id
        self.agent_id = conversation.HOME_ASSISTANT_AGENT
        self.entities = home.runtime_data
        self.devices = device_ids(hass, home)
        self.asked_for_approval = False  # During the last `say`.
        hass.bus.async_listen("achai_approval_requested", self.note_approval)

    @callback
    def note_approval(self, event: Event) -> None:
        self.asked_for_approval = True

    def snapshot(self) -> Snapshot:
        states = (self.hass.states.get(entity_id) for entity_id in self.entities)
        return {s.entity_id: {"state": s.state, **s.attributes} for s in states if s}

    async def say(self, text: str, device: str | None = None, chat: str | None = None) -> Reply:
        """Say one sentence to a satellite, or with none, type it as the logged-in owner.

        It goes to conversation `chat`, or to a new one.
        """
        self.stub.requests, self.asked_for_approval = [], False
        device_id = self.devices[device] if device else None
        context = Context(user_id=None if device else self.owner_id)
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self.timeout):
                result = await conversation.async_converse(
                    self.hass, text, chat, context, self.language, self.agent_id, device_id
                )
        except Exception as err:  # noqa: BLE001  A crash is a result too.
            speech, error = repr(err), "exception"
        else:
            response, chat = result.response, result.conversation_id
            speech = response.speech.get("plain", {}).get("speech", "")
            error = response.error_code.value if response.error_code else None
        ms = (time.perf_counter() - started) * 1000
        await self.hass.async_block_till_done()
        return Reply(speech, error, ms, self.stub.requests, chat)

    async def seconds_to_first_word(self, text: str) -> float:
        """Listen as a pipeline does, which speaks the stream if there is one, or else the reply."""
        times = [time.perf_counter()]

        def listen(log: conversation.ChatLog, delta: Json) -> None:
            if (delta.get("content") or "").strip():
                times.append(time.perf_counter())

        with (
            chat_session.async_get_chat_session(self.hass, context=None) as session,
            conversation.async_get_chat_log(self.hass, session, chat_log_delta_listener=listen),
        ):
            reply = await self.say(text, chat=session.conversation_id)
        if reply.error == "exception":
            raise BenchError(f"{text!r} ended in {reply.speech}. Try a longer --timeout.")
        return times[1] - times[0] if times[1:] else reply.ms / 1000


@asynccontextmanager
async def start(site: Site, agent: Agent, home: Json, language: str = "en") -> AsyncIterator[House]:
    for name in (".storage", "achai"):
        shutil.rmtree(site.config_dir / name, ignore_errors=True)
    install(site.config_dir, home)
    site.stub.script = []
    hass = HomeAssistant(str(site.config_dir))
    try:
        loader.async_setup(hass)
        hass.config.skip_pip = True
        hass.config_entries = config_entries.ConfigEntries(hass, {})
        await loader.async_get_custom_components(hass)
        await bootstrap.async_load_base_functionality(hass)
        hass.auth = await auth.auth_manager_from_config(hass, [], [])
        written = {"zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "zh-HK": "zh-Hant", "de-CH": "de"}.get(
            language, language
        )
        settings = {"language": written, "time_zone": "UTC", "unit_system": "metric"}
        await core_config.async_process_ha_core_config(hass, settings)
        for domain in ("homeassistant", conversation.DOMAIN):
            if not await async_setup_component(hass, domain, {}):
                raise BenchError(f"Could not set up {domain}; the cause is above.")
        owner = await hass.auth.async_create_user("Owner", group_ids=[GROUP_ID_ADMIN])
        entry = await add_integration(hass, simulator.DOMAIN, [])
        arrange(hass, entry, home)
        await hass.async_start()
        house = House(hass, site, entry, language, owner.id)
        house.agent_id = await agent.add_to(hass, site.model)
        await hass.async_block_till_done()
        yield house
    finally:
        await hass.async_stop(force=True)
