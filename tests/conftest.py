"""Fixtures that every test gets."""

import asyncio
import gc
import logging
import signal
import threading
import traceback

import pytest
from homeassistant.components import file_upload
from homeassistant.setup import async_setup_component

from custom_components.achai.agent import pacing
from custom_components.achai.language import loading
from tests.house import House
from tests.vendor_server import VendorServer

# A background job ignores Ctrl-C, and so would the children that some tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000, 20, 100)  # Each house makes so many objects that collecting takes a tenth.

loading.load("en", "zh")  # So that no test depends on the languages of those before it.

# These log a line for each component and entity of each house.
for name in ("setup", "loader", "helpers.entity_registry", "components"):
    logging.getLogger(f"homeassistant.{name}").setLevel(logging.WARNING)


@pytest.fixture(autouse=True, scope="session")
def no_origins():
    """In debug mode asyncio notes the stack of every future, which is slow. Its checks stay on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asyncio.format_helpers, "extract_stack", lambda *_: traceback.StackSummary())
        # The C futures and tasks hold this very function, and call it with no arguments.
        patch.setattr(traceback.extract_stack, "__defaults__", (None, 1))
        yield


@pytest.fixture(autouse=True)
def endless_slices(monkeypatch):
    """Where work gives way to the loop would otherwise depend on the machine's load."""
    monkeypatch.setattr(pacing, "SLICE_SECONDS", float("inf"))


@pytest.fixture
def no_slices(endless_slices, monkeypatch):
    """Have work give way wherever it can."""
    monkeypatch.setattr(pacing, "SLICE_SECONDS", 0)


@pytest.fixture(autouse=True)
def reaped_children():
    """Without pidfd, asyncio watches a child in a thread, which ends a moment after the child."""
    yield
    for thread in threading.enumerate():
        if thread.name.startswith("asyncio-waitpid-"):
            thread.join(1)


@pytest.fixture
def hass_config_dir(tmp_path):
    return str(tmp_path)


@pytest.fixture(autouse=True)
def no_model_hub(monkeypatch):
    """Keep a test that leaves embeddings on from downloading a model."""
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:0")


@pytest.fixture(autouse=True)
def own_uploads(monkeypatch, tmp_path):
    """Each Home Assistant empties the folder of uploads, which by default all of them share."""
    monkeypatch.setattr(file_upload, "TEMP_DIR_NAME", str(tmp_path / "file_upload"))


@pytest.fixture
async def core(hass, enable_custom_integrations, socket_enabled):
    """Give a real `hass` that can load Achai and reach servers on loopback."""
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "conversation", {})
    return hass


@pytest.fixture
async def unfurnished(core, hass_admin_user):
    async with VendorServer() as server:
        yield House(core, server, hass_admin_user)
        assert not server.rejections


@pytest.fixture
async def furnished(unfurnished):
    """Give the furnished home, in which Achai is still to be started."""
    await unfurnished.furnish()
    return unfurnished


@pytest.fixture
async def house(furnished):
    """Give Achai with reflexes and the scripted model."""
    return await furnished.start()


@pytest.fixture
async def modelled(furnished):
    """Give Achai with every sentence going to the scripted model."""
    return await furnished.start(reflexes=False)


@pytest.fixture
async def member(core):
    return await core.auth.async_create_user("Member", group_ids=["system-users"])
