"""Downloads, from a hub on loopback."""

import asyncio
import hashlib
import socket
from types import SimpleNamespace

import pytest
from aiohttp import web
from homeassistant.components import persistent_notification
from homeassistant.components.repairs import repairs_flow_manager
from homeassistant.core import callback
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.achai.language import TranslatedError
from custom_components.achai.search.embedding import check_embedding
from custom_components.achai.search.embedding import hub as downloads
from tests.flows.forms import TEXTS, Dialog

from .tiny_model import files, gguf, write

WEIGHTS = "model.safetensors"
SIGNED = "name=UTF-8%27%27m&sign=a%7Eb%2F"
HALF = len(files()[WEIGHTS]) // 2


class Hub:
    """Like the real one, it redirects to where the bytes are."""

    def __init__(self):
        self.files, self.asked, self.ranges = files(), [], []
        self.stalls, self.cuts, self.resumes, self.page = False, False, True, False
        self.refusals, self.stops = [], []
        self.advice, self.detours = {}, 0
        self.over = asyncio.Event()

    async def handle(self, request):
        if self.refusals:
            return web.Response(status=self.refusals.pop(), headers=self.advice)
        if self.page:
            return web.Response(text="Sign in", content_type="text/html")
        if not request.path.startswith("/cdn/"):
            self.asked.append(request.path)
            location = f"/cdn/{request.path.partition('/resolve/main/')[2]}?{SIGNED}"
            if self.detours and WEIGHTS in location:
                self.detours, location = self.detours - 1, self.dead_end
            return web.Response(status=302, headers={"Location": location})
        if request.rel_url.raw_query_string != SIGNED:
            raise web.HTTPForbidden
        if (data := self.files.get(name := request.path.removeprefix("/cdn/"))) is None:
            raise web.HTTPNotFound
        start = (request.http_range.start or 0) if self.resumes else 0
        headers = {"ETag": hashlib.sha256(data).hexdigest()}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        response = web.StreamResponse(status=206 if start else 200, headers=headers)
        response.content_length = len(data) - start
        await response.prepare(request)
        if name == WEIGHTS:
            self.ranges.append(start)
        if name == WEIGHTS and self.stops:
            await response.write(data[start : self.stops.pop(0)])
            await asyncio.sleep(0.05)  # aiohttp discards what is unread when a break comes.
            request.protocol.force_close()
        elif name == WEIGHTS and (self.stalls or self.cuts):
            await response.write(data[start:HALF])
            if self.stalls:
                await self.over.wait()
            request.protocol.force_close()
        else:
            await response.write(data[start:])
        return response


@pytest.fixture
async def hub(serve, monkeypatch):
    hub = Hub()
    hub.url = await serve(hub.handle)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setattr("custom_components.achai.search.embedding.hub.RETRY_DELAYS", (0,))
    yield hub
    hub.over.set()


@pytest.fixture
def notices(hass):
    """Give the notifications on show."""
    shown = {}

    def follow(kind, changed):
        shown.update(changed)
        if kind is persistent_notification.UpdateType.REMOVED:
            shown.clear()

    persistent_notification.async_register_callback(hass, callback(follow))
    return shown


async def halfway(hub, model):
    hub.stalls = True
    loading = asyncio.create_task(model.load())
    async with asyncio.timeout(10):
        while model.status().get("progress", 0) < 49:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    hub.stalls = False
    return loading


def stored(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / ".cache/achai/o/m").iterdir()}


@pytest.mark.parametrize(
    ("language", "name"), [("en-GB", "all-MiniLM"), ("zh-Hans", "granite"), ("pl", "paraphrase")]
)
async def test_the_default_follows_the_language_and_comes_once(hass, hub, embedder, language, name):
    hass.config.language = language
    model = embedder()
    await check_embedding(hass, {})
    assert not hub.asked
    first, second = await asyncio.gather(model.load(), model.load())
    assert name in hub.asked[0]
    hub.asked.clear()
    assert await embedder().load() == first == second
    assert (hub.asked, hub.ranges) == ([], [0])


async def test_nothing_is_downloaded_until_the_offer_is_accepted(core, hub):
    def offer():
        return ir.async_get(core).async_get_issue("achai", "embedding_offer")

    async def act(action, **fields):
        return await core.services.async_call("achai", action, fields, True, return_response=True)

    async def change(**options):
        core.config_entries.async_update_entry(entry, options=options)
        await core.async_block_till_done()

    async def accept():
        manager = repairs_flow_manager(core)
        form = await manager.async_init("achai", context={"issue_id": "embedding_offer"})
        dialog = Dialog(manager, TEXTS["issues"]["embedding_offer"]["fix_flow"], form)
        await dialog.answer(embedding="builtin")
        async with asyncio.timeout(10):
            while (await act("status"))["embedding"]["state"] != "ready":  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        assert not offer()

    assert await async_setup_component(core, "repairs", {})
    dialog = await Dialog.set_up(core)
    assert dialog.result["description_placeholders"] == {"megabytes": "91"}
    entry = (await dialog.answer(provider="none")).result["result"]
    search = await Dialog.options_of(core, entry, "search")
    assert search.value("embedding") is None
    await search.answer(vector_weight=2)
    await act("remember", text="Bins go out on Monday")
    assert (await act("recall", query="bins"))["results"]
    assert (offer().is_fixable, hub.asked) == (True, [])
    await accept()
    assert entry.options == {"vector_weight": 2, "embedding": "builtin"}

    await change()  # A model that is on disk needs no consent.
    assert not offer()
    assert (await act("status"))["embedding"]["kind"] == "builtin"
    core.config.language = "de"
    await change(embedding="builtin")
    assert (offer().translation_placeholders, hub.ranges) == ({"megabytes": "223"}, [0])
    await accept()
    assert "multilingual" in hub.asked[-1]
    await core.config_entries.async_unload(entry.entry_id)


@pytest.mark.parametrize(
    ("options", "on_disk", "kept"),
    [({}, True, True), ({"embedding": "off"}, True, False), ({}, False, False)],
)
async def test_a_home_of_0_1_0_keeps_the_model_that_it_has(core, hub, options, on_disk, kept):
    name = "intfloat/e5-small-v2"
    if on_disk:
        write(downloads.folder_of(core, name), files())
    entry = MockConfigEntry(domain="achai", options=options, minor_version=1)
    entry.add_to_hass(core)
    assert await core.config_entries.async_setup(entry.entry_id)
    assert entry.options == options | ({"embedding_model": name} if kept else {})
    assert bool(ir.async_get(core).async_get_issue("achai", "embedding_offer")) is not on_disk
    assert (entry.minor_version, hub.asked) == (2, [])
    await core.config_entries.async_unload(entry.entry_id)


@pytest.mark.parametrize("answer", ["builtin", "off"])
async def test_the_answer_at_set_up_is_followed_at_once(core, hub, notices, answer):
    hub.stalls = True
    dialog = await Dialog.set_up(core)
    entry = (await dialog.answer(provider="none", embedding=answer)).result["result"]
    assert entry.options == {"embedding": answer}
    assert not ir.async_get(core).async_get_issue("achai", "embedding_offer")
    async with asyncio.timeout(10):
        while answer == "builtin" and not notices:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    assert ("Downloading" in str(notices)) is bool(hub.asked) is (answer == "builtin")
    await core.config_entries.async_unload(entry.entry_id)


async def test_the_option_names_a_mirror_and_a_gguf_file(hub, embedder):
    hub.files = {"m-q8.gguf": gguf(8)}
    await embedder("o/m/m-q8.gguf", embedding_hub=f"{hub.url}/mirror/").load()
    assert hub.asked == ["/mirror/o/m/resolve/main/m-q8.gguf"]


@pytest.mark.parametrize(
    ("change", "ranges"),
    [({}, [0, HALF]), ({"resumes": False}, [0, 0]), ({"files": files(seed=1)}, [0, HALF, 0])],
)
async def test_a_download_shows_stops_and_resumes(
    hass, hub, embedder, notices, tmp_path, change, ranges
):
    hass.config.language = "zh-Hans"
    loading = await halfway(hub, model := embedder("o/m"))
    assert model.status()["state"] == "downloading"
    assert ["正在下载" in notice["message"] for notice in notices.values()] == [True]
    await model.close()
    with pytest.raises(TranslatedError):
        await loading
    assert not notices
    assert WEIGHTS not in stored(tmp_path)
    vars(hub).update(change)
    await embedder("o/m").load()
    assert (hub.ranges, notices) == (ranges, {})
    assert stored(tmp_path) == hub.files


async def test_a_caller_who_gives_up_does_not_stop_the_download(hub, embedder):
    loading = await halfway(hub, model := embedder("o/m"))
    loading.cancel()
    await asyncio.wait([loading])
    hub.over.set()
    await model.load()
    assert hub.ranges == [0, HALF]


@pytest.mark.parametrize(
    ("fault", "key"),
    [
        ({"cuts": True}, "wrong_size"),
        ({"page": True}, "hub_away"),
        ({"refusals": [429, 503]}, "hub_away"),
        ({"files": {}}, "not_on_hub"),
        ({"files": files(model_type="llama")}, "unsupported"),
    ],
)
async def test_a_failed_download_says_why_and_can_be_tried_again(
    hub, embedder, notices, fault, key
):
    vars(hub).update(fault)
    with pytest.raises(TranslatedError) as caught:
        await (model := embedder("o/m")).load()
    assert (caught.value.key, model.status()["state"], notices) == (key, "failed", {})
    assert bool(hub.ranges) == (key == "wrong_size")
    hub.files, hub.cuts, hub.page = files(), False, False
    await model.load()
    assert model.status()["state"] == "ready"


async def test_a_full_disk_is_not_filled(hub, embedder, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(TranslatedError, match="free disk space"):
        await embedder("o/m").load()


@pytest.mark.parametrize(
    ("options", "key"),
    [({"embedding_hub": "mirror"}, "bad_hub"), ({"embedding_model": "o/../m"}, "not_found")],
)
async def test_a_mistyped_option_is_refused(hass, hub, options, key):
    with pytest.raises(TranslatedError) as caught:
        await check_embedding(hass, options)
    assert (caught.value.key, hub.asked) == (key, [])


async def test_a_busy_hub_and_a_line_that_keeps_breaking_are_outlasted(hub, embedder, tmp_path):
    hub.refusals, hub.stops = [503], [10, 20, 30]
    await embedder("o/m").load()
    assert (hub.ranges, stored(tmp_path)) == ([0, 10, 20, 30], hub.files)


@pytest.mark.parametrize(
    ("status", "advice", "wait"),
    [
        (429, {"RateLimit": '"resolvers";r=0;t=55'}, 56),
        (503, {"RateLimit": '"resolvers";r=90;t=55'}, 0),
        (503, {"Retry-After": "86400"}, 301),
        (408, {"Retry-After": "soon"}, 0),
    ],
)
async def test_it_waits_as_long_as_the_hub_asks(hub, embedder, monkeypatch, status, advice, wait):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(downloads, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    hub.refusals, hub.advice = [status], advice
    await embedder("o/m").load()
    assert waits == [wait]


async def test_a_failure_to_connect_is_outlasted_once_the_hub_has_answered(hub, embedder, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub.detours, hub.dead_end = 1, f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        await embedder("o/m").load()
    assert (hub.detours, stored(tmp_path)) == (0, hub.files)


async def test_a_bad_mirror_or_disk_is_named_and_the_download_works_once_mended(
    hub, embedder, tmp_path, monkeypatch
):
    async def cause(**options):
        with pytest.raises(TranslatedError) as caught:
            await embedder("o/m", **options).load()
        return caught.value.key

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert await cause(embedding_hub=f"http://127.0.0.1:{deaf.getsockname()[1]}") == "hub_away"
    hub.refusals = [206]  # A part, with no word of which.
    assert await cause() == "hub_away"
    (tmp_path / ".cache").touch()
    assert await cause() == "unwritable"
    (tmp_path / ".cache").unlink()
    hub.files = files() | {"config.json": b"{"}
    assert await cause() == "damaged"

    monkeypatch.setattr(downloads, "_WRITE_BYTES", 100)
    hub.files, hub.refusals = files(), [416]
    await embedder("o/m").load()
    assert stored(tmp_path) == hub.files
