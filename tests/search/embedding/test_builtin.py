"""The built-in encoder, on a model's folder or file."""

import asyncio
import random
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from custom_components.achai.language import TranslatedError
from custom_components.achai.search.embedding import check_embedding, encoder
from custom_components.achai.search.embedding.builtin import Worker
from custom_components.achai.search.embedding.embedder import everyday_texts
from custom_components.achai.search.embedding.local_model import LocalModel

from .tiny_model import POSITIONS, SCORED, charsmap, files, gguf, reference, wordpieces, write

TEXTS = {
    "Lights!": ("light", "##s", "!"),
    "CAFÉ\u200b\t开灯": ("cafe", "开", "灯"),
    "😀 lightz a\ud800": ("[UNK]", "[UNK]", "a"),
    "": (),
    "b " * 500: ("b",) * (POSITIONS - 2),
}
UNIGRAMS = {"Abc  ab": [5, 7, 6], '灯😀😀"]': [4, 9, 3, 10], "</s>": [4, 3]}


def assert_alike(vectors, expected, tolerance=1e-3):
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, expected, atol=tolerance)


@pytest.mark.parametrize("multiplications", [2**19, 3000])
async def test_a_batch_matches_a_plain_bert(embedder, tmp_path, monkeypatch, multiplications):
    monkeypatch.setattr(encoder, "_MOST_MULTIPLICATIONS", multiplications)
    write(tmp_path / "models/tiny", files())
    model = embedder("models/tiny")
    assert (model.is_ready, model.status()["state"]) == (False, "idle")
    expected = [reference(wordpieces(*pieces)) for pieces in TEXTS.values()]
    assert_alike(await model.embed(list(TEXTS) * 6), expected * 6)
    assert (model.is_ready, model.status()["state"]) == (True, "ready")
    assert (await model.embed([])).shape == (0, 32)
    assert (await model.mean()).shape == (32,)


async def test_xlm_roberta_has_its_own_tokens_and_positions(embedder, tmp_path):
    model = embedder(write(tmp_path / "m", files(unigram=True, model_type="xlm-roberta")))
    expected = [reference([0, *tokens, 2], offset=2) for tokens in UNIGRAMS.values()]
    assert_alike(await model.embed(list(UNIGRAMS)), expected)


async def test_e5_gets_its_prefixes(embedder, tmp_path):
    model = embedder(write(tmp_path / "e5-small-v2", files()))
    assert_alike(await model.embed(["a"], query=True), [reference(wordpieces("query", ":", "a"))])
    assert_alike(await model.embed(["a"]), [reference(wordpieces("passage", ":", "a"))])


async def test_a_folder_chooses_its_pooling_prompt_and_length(embedder, tmp_path):
    more = {
        "1_Pooling/config.json": b'{"pooling_mode_cls_token": true}',
        "config_sentence_transformers.json": b'{"prompts": {"query": "q "}}',
        "sentence_bert_config.json": b'{"max_seq_length": 4}',
    }
    vectors = await embedder(write(tmp_path / "m", files() | more)).embed(["a b"], query=True)
    assert_alike(vectors, [reference(wordpieces("q", "a"), first=True)])


@pytest.mark.parametrize(("kind", "tolerance"), [(0, 1e-3), (1, 2e-3), (8, 2e-2)])
async def test_gguf_matches_a_plain_bert(embedder, tmp_path, kind, tolerance):
    write(tmp_path, {"m.gguf": gguf(kind, {"bert.pooling_type": 2})})
    expected = [reference(wordpieces(*pieces), first=True) for pieces in TEXTS.values()]
    assert_alike(await embedder("m.gguf").embed(list(TEXTS)), expected, tolerance)


async def test_gguf_with_a_unigram_tokenizer(embedder, tmp_path):
    tokens, scores = zip(*SCORED, strict=True)
    spec = {"model": "t5", "tokens": tokens, "scores": scores, "precompiled_charsmap": charsmap()}
    spec |= {"unknown_token_id": 3, "bos_token_id": 0, "eos_token_id": 2}
    write(tmp_path, {"m.gguf": gguf(0, {f"tokenizer.ggml.{k}": v for k, v in spec.items()})})
    expected = [reference([0, *tokens, 2]) for tokens in UNIGRAMS.values()]
    assert_alike(await embedder("m.gguf").embed(list(UNIGRAMS)), expected)


async def test_the_id_follows_the_vectors_and_not_the_place(embedder, tmp_path):
    seeds = {"here": 0, "there": 0, "retrained": 1, "e5-small": 0}
    ids = [await embedder(write(tmp_path / n, files(seed=s))).load() for n, s in seeds.items()]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3
    # As released. With another id, every stored passage would be embedded again.
    assert ids[0] == "68b84d59a648e15e39d02c33"


@pytest.mark.parametrize(
    ("name", "contents", "key"),
    [
        ("models/m.gguf", {}, "not_found"),
        ("m.gguf", {"m.gguf": b"<html>"}, "not_gguf"),
        ("m.gguf", {"m.gguf": b""}, "damaged"),
        ("m.gguf", {"m.gguf": gguf()[:-100]}, "damaged"),
        ("m.gguf", {"m.gguf": gguf(10)}, "unsupported_numbers"),
        ("m.gguf", {"m.gguf": gguf(0, {"general.architecture": "llama"})}, "unsupported"),
        ("m.gguf", {"m.gguf": gguf(0, {"bert.pooling_type": 4})}, "unsupported"),
        (".", {"config.json": b"{}"}, "missing_file"),
        (".", files(model_type="mpnet"), "unsupported"),
        (".", files(num_hidden_layers=3), "damaged"),
        (".", files() | {"modules.json": b'[{"type": "models.Dense"}]'}, "unsupported"),
        (".", files() | {"model.safetensors": b"version https://git-lfs"}, "damaged"),
    ],
)
async def test_a_bad_model_gets_a_cause(hass, tmp_path, name, contents, key):
    write(tmp_path, contents)
    with pytest.raises(TranslatedError) as caught:
        await check_embedding(hass, {"embedding_model": name})
    assert caught.value.key == key
    assert caught.value.text("zh") != caught.value.text("en")


@pytest.mark.parametrize("name", ["m.gguf", "model.safetensors", "tokenizer.json"])
def test_any_damage_gives_unit_vectors_or_a_cause(tmp_path, name):
    rng, keys, lengths = random.Random(5), set(), []
    whole = files(unigram=True) | {"m.gguf": gguf(8)}
    write(tmp_path, whole)
    for _ in range(150):
        data = bytearray(whole[name])
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(min(len(data), 4000))] = rng.choice([0, 57, 255, rng.randrange(256)])
        write(tmp_path, {name: data[: rng.choice([None, None, None, rng.randrange(len(data))])]})
        try:
            steps = LocalModel(tmp_path / name if name == "m.gguf" else tmp_path).encode(["Ab 灯"])
            while True:
                next(steps)
        except TranslatedError as err:
            keys.add(err.key)
        except StopIteration as end:
            lengths.append(np.linalg.norm(end.value))
    np.testing.assert_allclose(lengths, 1, atol=1e-3)
    assert "damaged" in keys


async def test_a_file_that_is_written_over_is_loaded_again(embedder, tmp_path):
    model = embedder(write(tmp_path / "m", files()))
    before = await model.load()
    write(tmp_path / "m", {"model.safetensors": b"half"})
    with pytest.raises(TranslatedError, match="changed"):
        await model.embed(["a"])
    assert (model.is_ready, model.status()["state"]) == (False, "failed")
    write(tmp_path / "m", files(seed=1))
    assert await model.load() != before


async def test_closing_ends_the_work_the_thread_and_the_mapping(embedder, tmp_path):
    model = embedder(write(tmp_path / "m", files()))
    await model.load()
    batch = asyncio.create_task(model.embed(["a b c"] * 50_000))
    await model.embed(["a"], query=True)
    await model.close()
    with pytest.raises(TranslatedError, match="unloaded"):
        await batch
    with pytest.raises(TranslatedError, match="unloaded"):
        await model.load()
    assert "achai_embedding" not in [thread.name for thread in threading.enumerate()]
    assert str(tmp_path) not in await asyncio.to_thread(mapped_files)


def mapped_files():
    maps = Path("/proc/self/maps")
    return maps.read_text() if maps.exists() else ""


async def test_a_query_overtakes_a_running_batch_and_a_cancelled_one_stops():
    def endless():
        while True:
            yield

    def query():
        yield
        return "answer"

    worker = Worker()
    batch = asyncio.create_task(worker.run(endless()))
    await asyncio.sleep(0)
    assert await worker.run(query(), urgent=True) == "answer"
    batch.cancel()
    assert await worker.call(lambda: "next") == "next"
    await worker.close()


async def test_off_gives_no_embedder(hass, embedder):
    assert embedder(embedding="off") is None
    await check_embedding(hass, {"embedding": "off"})


def test_a_model_that_cannot_be_read_or_held_says_which(tmp_path, monkeypatch):
    write(tmp_path, files())
    for error, key in ((PermissionError(13, "Denied"), "unreadable"), (MemoryError, "no_memory")):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "read_bytes", Mock(side_effect=error))
            with pytest.raises(TranslatedError) as caught:
                LocalModel(tmp_path)
        assert caught.value.key == key


@pytest.mark.parametrize(
    ("language", "scripts"), [("en-GB", {True}), ("zh-Hans", {False}), ("de", {True, False})]
)
def test_the_everyday_texts_follow_the_homes_language(language, scripts):
    assert {text.isascii() for text in everyday_texts(language)} == scripts
