"""Embeddings from an API on loopback."""

import asyncio
from functools import partial

import numpy as np
import pytest
from aiohttp import web

from custom_components.achai.language import TranslatedError
from custom_components.achai.search.embedding import check_embedding

KEY = "sk-very-secret"
ELEVEN = ["x" * n for n in range(1, 12)]


def refusal(message, status=400):
    return web.json_response({"error": {"message": message}}, status=status)


class Api:
    """A vector tells the length of its text. Rows come in reverse."""

    def __init__(self):
        self.asked, self.reply, self.most, self.padding = [], None, 10, []
        self.open = asyncio.Event()
        self.open.set()

    async def handle(self, request):
        body = await request.json()
        texts = body["input"]
        self.asked.append((request.path, texts))
        await self.open.wait()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return refusal("Wrong key", 401)
        if self.reply is not None:
            return web.Response(
                body=self.reply.body, status=self.reply.status, headers=self.reply.headers
            )
        if request.path.endswith("/embeddings/multimodal"):
            (only,) = texts
            assert only["type"] == "text"
            return web.json_response({"data": {"embedding": [len(only["text"]), 1]}})
        if body["model"] == "strict" and body.get("encoding_format") != "float":
            return refusal("encoding_format must be 'float' or 'base64', got ''")
        if "vision" in body["model"]:
            return refusal("The model does not support this API")
        if "forbidden" in texts:
            return refusal("Input data may contain inappropriate content")
        if len(texts) > self.most or max(map(len, texts)) > 500:
            return refusal("The input is too large")
        rows = [{"index": i, "embedding": [len(t), 1, *self.padding]} for i, t in enumerate(texts)]
        return web.json_response({"data": rows[::-1]})


@pytest.fixture
async def api(serve, embedder):
    api = Api()
    api.url = await serve(api.handle)
    api.options = {"embedding": "endpoint", "embedding_url": api.url, "embedding_api_key": KEY}
    api.embedder = partial(embedder, **api.options)
    yield api
    api.open.set()


def lengths(vectors):
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    return [round(row[0] / row[1]) for row in vectors]


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/embeddings"])
async def test_eleven_chunks_go_in_small_batches_and_keep_their_order(api, path):
    vectors = await api.embedder("m", embedding_url=api.url + path).embed(ELEVEN)
    assert lengths(vectors) == list(range(1, 12))
    assert api.asked == [("/v1/embeddings", ELEVEN[:10]), ("/v1/embeddings", ELEVEN[10:])]


async def test_arks_vision_model_gets_one_text_a_request(api):
    model = api.embedder("doubao-embedding-vision-250615", embedding_url=f"{api.url}/api/v3")
    assert lengths(await model.embed(ELEVEN)) == list(range(1, 12))
    assert [path for path, _ in api.asked] == ["/api/v3/embeddings/multimodal"] * 11


async def test_what_is_too_much_is_sent_in_less(api):
    api.most = 2
    assert lengths(await api.embedder("m").embed(["a", "b" * 1600, "", "cc"])) == [1, 400, 1, 2]


async def test_the_id_follows_the_model_and_the_width(api):
    before = await (model := api.embedder("m")).load()
    assert await api.embedder("m").load() == before != await api.embedder("n").load()
    assert (await model.mean()).shape == (2,)
    api.padding = [0]
    with pytest.raises(TranslatedError, match="3 numbers instead of 2"):
        await model.embed(["a"])
    assert not model.is_ready
    assert await model.load() != before
    assert (await model.mean()).shape == (3,)


@pytest.mark.parametrize(
    "data",
    [
        None,
        [],
        [{"embedding": [1]}] * 3,
        [{"index": 0, "embedding": [1]}] * 2,
        *([{"embedding": [1, 2]}, {"embedding": bad}] for bad in ([1], [0, 0], [None, 1], "AA")),
        *([{"embedding": bad}] * 2 for bad in ([], [[1, 2]], 1, [1e30, 1e30])),
    ],
)
async def test_a_reply_of_the_wrong_shape_is_refused(api, data):
    api.reply = web.json_response({"data": data})
    with pytest.raises(TranslatedError, match="one vector for each text"):
        await api.embedder("m").embed(["a", "b"])


async def test_a_short_key_is_hidden_only_as_a_whole_word(api):
    api.reply = refusal("Credit exceeded. 密钥ce无效", 429)
    with pytest.raises(TranslatedError, match=r"Credit exceeded\. 密钥\[hidden\]无效"):
        await api.embedder("m", embedding_url=f"{api.url}/v1?key=ce").embed(["x"])


async def test_a_refusal_is_quoted_without_the_key(api):
    api.reply = refusal(f"No credit left for {KEY}", 429)
    with pytest.raises(TranslatedError, match="No credit left") as caught:
        await (model := api.embedder("m")).load()
    assert model.status()["state"] == "failed"
    assert KEY not in f"{caught.value} {model.status()}"
    api.reply = None
    await model.load()
    assert model.status()["state"] == "ready"


async def test_a_redirect_is_not_followed(api):
    api.reply = web.Response(status=307, headers={"Location": "/elsewhere"})
    with pytest.raises(TranslatedError, match="307"):
        await api.embedder("m").load()
    assert len(api.asked) == 1


async def test_a_silent_server_times_out(api, monkeypatch):
    monkeypatch.setattr("custom_components.achai.search.embedding.endpoint.QUERY_SECONDS", 0.01)
    api.open.clear()
    with pytest.raises(TranslatedError, match="did not answer"):
        await api.embedder("m").embed(["a"], query=True)


@pytest.mark.parametrize(
    ("option", "key"),
    [
        ("embedding_url", "bad_url"),
        ("embedding_model", "no_model"),
        ("embedding_api_key", "bad_key"),
    ],
)
async def test_the_check_names_what_is_missing(hass, api, option, key):
    options = api.options | {"embedding_model": "m"}
    await check_embedding(hass, options)
    with pytest.raises(TranslatedError) as caught:
        await check_embedding(hass, options | {option: ""})
    assert caught.value.key == key


async def test_a_text_that_is_filtered_holds_up_no_other(api):
    embedder = api.embedder(embedding_model="m")
    await embedder.mean()
    vectors = await embedder.embed(["x", "forbidden", "xxx"])
    assert lengths(vectors[::2]) == [1, 3]
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    api.reply = refusal("The account is in arrears")
    with pytest.raises(TranslatedError, match="arrears"):
        await embedder.embed(["x", "xx"])


async def test_a_server_that_demands_a_format_is_told_from_then_on(api):
    assert lengths(await api.embedder("strict").embed(ELEVEN)) == list(range(1, 12))
    assert len(api.asked) == 3
