"""Loads a BERT model from a GGUF file (versions 2 and 3), as llama.cpp saves it."""

import hashlib
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...language import TranslatedError
from .embedder import prefixes_for
from .encoder import Design, Encoder
from .tokenizers import WORD_START, Unigram, WordPiece
from .weights import Tensor, Weights

_UNSTATED, _MEAN, _FIRST_TOKEN = 0, 1, 2


def read_file(path: Path) -> Encoder:
    """Return the model in a GGUF file."""
    weights = Weights(path)
    metadata = read_gguf(weights)
    if (architecture := metadata["general.architecture"]) != "bert":
        raise TranslatedError("search", "unsupported", feature=f"architecture={architecture}")
    pooling = metadata.get("bert.pooling_type", _UNSTATED)
    if pooling not in (_UNSTATED, _MEAN, _FIRST_TOKEN):
        raise TranslatedError("search", "unsupported", feature=f"pooling_type={pooling}")
    spec = {key.removeprefix("tokenizer.ggml."): value for key, value in metadata.items()}
    tokenize, opening, closing = _tokenizer(spec)
    query, passage = prefixes_for(f"{path.name} {metadata.get('general.name')}")
    design = Design(
        layers=int(metadata["bert.block_count"]),
        heads=int(metadata["bert.attention.head_count"]),
        epsilon=float(metadata["bert.attention.layer_norm_epsilon"]),
        tokens=int(metadata["bert.context_length"]),
        first_position=0,  # The converter drops the rows that RoBERTa skips.
        pools_first_token=pooling == _FIRST_TOKEN,
        opening_token=opening,
        closing_token=closing,
        query_prefix=query,
        passage_prefix=passage,
    )
    vocabulary = hashlib.sha256("\n".join(spec["tokens"]).encode()).digest()
    return Encoder(design, weights, tokenize, vocabulary)


def _tokenizer(spec: dict[str, Any]) -> tuple[Callable[[str], list[int]], int, int]:
    """Return it, with the tokens that open and close a text."""
    tokens = spec["tokens"]
    if spec["model"] == "t5":
        pieces = zip(tokens, spec["scores"], strict=True)
        charsmap = bytes(memoryview(spec.get("precompiled_charsmap", b"")))
        unigram = Unigram(pieces, spec["unknown_token_id"], charsmap)
        return unigram, spec["bos_token_id"], spec["eos_token_id"]
    if spec["model"] != "bert":
        raise TranslatedError("search", "unsupported", feature=f"tokenizer={spec['model']}")
    vocabulary = {_as_wordpiece(piece): token for token, piece in enumerate(tokens)}
    lowercase = spec.get("normalizer.lowercase", True)
    strip_accents = spec.get("normalizer.strip_accents", lowercase)
    wordpiece = WordPiece(vocabulary, vocabulary["[UNK]"], lowercase, strip_accents)
    return wordpiece, vocabulary["[CLS]"], vocabulary["[SEP]"]


def _as_wordpiece(piece: str) -> str:
    """Undo the converter, which marks the pieces that start a word and not those that go on."""
    if piece.startswith(WORD_START):
        return piece[1:]
    return piece if piece.startswith("[") and piece.endswith("]") else f"##{piece}"


_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_MOST_ITEMS = 2**21
_MOST_ENTRIES = 2**14
_STORAGES = {
    0: "F32",
    1: "F16",
    2: "Q4_0",
    3: "Q4_1",
    6: "Q5_0",
    7: "Q5_1",
    8: "Q8_0",
    10: "Q2_K",
    11: "Q3_K",
    12: "Q4_K",
    13: "Q5_K",
    14: "Q6_K",
    30: "BF16",
}


def read_gguf(weights: Weights) -> dict[str, Any]:
    """Fill in the file's tensors, and return its metadata."""
    reader = _Reader(weights)
    if weights.data[:4] != b"GGUF":
        raise TranslatedError("search", "not_gguf", path=weights.path)
    reader.take(4)
    if (version := reader.number("I")) not in (2, 3):
        raise TranslatedError("search", "unsupported", feature=f"GGUF v{version}")
    tensors, entries = reader.count("Q", _MOST_ENTRIES), reader.count("Q", _MOST_ENTRIES)
    metadata = {reader.text(): reader.value(reader.number("I")) for _ in range(entries)}
    found = []
    for _ in range(tensors):
        name = reader.text()
        shape = tuple(reader.number("Q") for _ in range(reader.count("I", 4)))[::-1]
        found.append((name, shape, reader.number("I"), reader.number("Q")))
    start = reader.at + -reader.at % metadata.get("general.alignment", 32)
    for name, shape, kind, offset in found:
        weights.tensors[name] = Tensor(_STORAGES.get(kind, f"GGML {kind}"), shape, start + offset)
    return metadata


class _Reader:
    def __init__(self, weights: Weights) -> None:
        self._data = weights.data
        self.at = 0

    def take(self, size: int) -> bytes:
        if size > _MOST_ITEMS * 8 or self.at + size > len(self._data):
            raise ValueError(size)
        self.at += size
        return self._data[self.at - size : self.at]

    def number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(struct.calcsize(f"<{code}")))[0]

    def count(self, code: str, most: int) -> int:
        if (count := int(self.number(code))) > most:
            raise ValueError(count)
        return count

    def text(self) -> str:
        return self.take(self.number("Q")).decode(errors="replace")

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.text()
        if kind != _ARRAY:
            return self.number(_SCALARS[kind])
        kind, count = self.number("I"), self.count("Q", _MOST_ITEMS)
        if code := _SCALARS.get(kind):
            return memoryview(self.take(count * struct.calcsize(code))).cast(code)  # type: ignore[call-overload]
        return [self.value(kind) for _ in range(count)]
