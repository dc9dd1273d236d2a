"""A BERT model as llama.cpp saves it."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...language import TranslatedError
from .encoder import Design, Encoder
from .gguf import read_gguf
from .prefixes import prefixes_for
from .unigram import WORD_START, Unigram
from .weights import Weights
from .wordpiece import WordPiece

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
