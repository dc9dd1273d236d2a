"""Loads a model from a GGUF file or a Transformers folder, and explains why one fails."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...language import TranslatedError
from .architecture import MALFORMED, NEEDED, check_architecture, pooling_of, read_json
from .embedder import Steps, Vectors, prefixes_for
from .encoder import MOST_TOKENS, Design, Encoder
from .gguf import read_file
from .tokenizers import Unigram, WordPiece
from .weights import Tensor, Weights


class LocalModel:
    """A folder or a GGUF file. Loading and encoding block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.is_dir() and not path.is_file():
            raise TranslatedError("search", "not_found", path=path)
        with self._explained():
            self._encoder = read_folder(path) if path.is_dir() else read_file(path)
        self.id = self._encoder.id

    def encode(self, texts: Sequence[str], *, query: bool = False) -> Steps[Vectors]:
        """Return a unit row for each text."""
        with self._explained():
            return (yield from self._encoder.encode(texts, query=query))

    def close(self) -> None:
        """Let go of the file now, though a traceback may refer to this for a while."""
        del self._encoder

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemoryError as err:
            raise TranslatedError("search", "no_memory") from err
        except OSError as err:
            raise TranslatedError(
                "search", "unreadable", path=self._path, reason=err.strerror
            ) from err
        except MALFORMED as err:
            raise TranslatedError("search", "damaged", path=self._path) from err


_LONGEST_HEADER = 2**22
_NAMES = {
    "embeddings.word_embeddings": "token_embd",
    "embeddings.position_embeddings": "position_embd",
    "embeddings.token_type_embeddings": "token_types",
    "embeddings.LayerNorm": "token_embd_norm",
    "attention.self.query": "attn_q",
    "attention.self.key": "attn_k",
    "attention.self.value": "attn_v",
    "attention.output.dense": "attn_output",
    "attention.output.LayerNorm": "attn_output_norm",
    "intermediate.dense": "ffn_up",
    "output.dense": "ffn_down",
    "output.LayerNorm": "layer_output_norm",
}
_NAME = re.compile(
    r"(?:bert\.|roberta\.)?(?:encoder\.layer\.(\d+)\.)?(.+)\.(weight|bias|gamma|beta)"
)
_SCORED_PIECES = re.compile(rb'"vocab"\s*:\s*\[')
_SCORED_PIECE = re.compile(rb'\s*\[\s*("(?:[^"\\]|\\.)*+")\s*,\s*([-+.\deE]+)\s*\]\s*,?')


def read_folder(folder: Path) -> Encoder:
    """Return the model in a folder."""
    check_architecture(folder)
    for name in NEEDED:
        if not (folder / name).is_file():
            raise TranslatedError("search", "missing_file", file=name)
    config = read_json(folder / "config.json")
    data = (folder / "tokenizer.json").read_bytes()
    tokenize, opening, closing = _tokenizer(data)
    query, passage = prefixes_for(f"{folder.name} {config.get('_name_or_path')}")
    prompts = read_json(folder / "config_sentence_transformers.json").get("prompts") or {}
    limit = read_json(folder / "sentence_bert_config.json").get("max_seq_length")
    is_roberta = config.get("model_type") == "xlm-roberta"
    design = Design(
        layers=int(config["num_hidden_layers"]),
        heads=int(config["num_attention_heads"]),
        epsilon=float(config.get("layer_norm_eps", 1e-12)),
        tokens=int(limit or MOST_TOKENS),
        first_position=int(config.get("pad_token_id", 1)) + 1 if is_roberta else 0,
        pools_first_token=pooling_of(folder) == ["cls"],
        opening_token=opening,
        closing_token=closing,
        query_prefix=prompts.get("query") or query,
        passage_prefix=prompts.get("document") or prompts.get("passage") or passage,
    )
    weights = _safetensors(folder / "model.safetensors")
    return Encoder(design, weights, tokenize, hashlib.sha256(data).digest())


def _safetensors(path: Path) -> Weights:
    weights = Weights(path)
    start = 8 + int.from_bytes(weights.data[:8], "little")
    if start > _LONGEST_HEADER:
        raise ValueError(start)
    for name, entry in json.loads(weights.data[8:start]).items():
        if (match := _NAME.fullmatch(name)) and match[2] in _NAMES:
            layer = f"blk.{match[1]}." if match[1] else ""
            role = "weight" if match[3] in ("weight", "gamma") else "bias"
            tensor = Tensor(entry["dtype"], tuple(entry["shape"]), start + entry["data_offsets"][0])
            weights.tensors[f"{layer}{_NAMES[match[2]]}.{role}"] = tensor
    return weights


def _tokenizer(data: bytes) -> tuple[Callable[[str], list[int]], int, int]:
    """Return it, with the tokens that open and close a text."""
    # Parsed in one call, a quarter of a million pieces would hold the GIL, and so the event loop.
    start = end = found.end() if (found := _SCORED_PIECES.search(data)) else 0
    for piece in _scored_pieces(data, start):
        end = piece.end()
    spec = json.loads(data[:start] + data[end:])
    model, normaliser = spec["model"], spec.get("normalizer") or {}
    special = {token["content"]: int(token["id"]) for token in spec["added_tokens"]}
    kind = model.get("type") or ("Unigram" if found else "WordPiece")
    if kind == "Unigram":
        pieces = ((json.loads(p[1].decode()), float(p[2])) for p in _scored_pieces(data, start))
        return (
            Unigram(pieces, model["unk_id"], _charsmap(normaliser)),
            special["<s>"],
            special["</s>"],
        )
    if kind != "WordPiece" or normaliser.get("type") != "BertNormalizer":
        raise TranslatedError(
            "search", "unsupported", feature=f"tokenizer={kind}/{normaliser.get('type')}"
        )
    vocabulary, lowercase = model["vocab"], normaliser.get("lowercase", True)
    strip = normaliser.get("strip_accents")
    tokenize = WordPiece(
        vocabulary,
        vocabulary[model["unk_token"]],
        lowercase=lowercase,
        strip_accents=lowercase if strip is None else strip,
        split_ideographs=normaliser.get("handle_chinese_chars", True),
    )
    return tokenize, vocabulary["[CLS]"], vocabulary["[SEP]"]


def _scored_pieces(data: bytes, at: int) -> Iterator[re.Match[bytes]]:
    while piece := _SCORED_PIECE.match(data, at):
        yield piece
        at = piece.end()


def _charsmap(normaliser: dict[str, Any]) -> bytes:
    charsmap = b""
    for step in normaliser.get("normalizers", [normaliser]):
        if step.get("type") == "Precompiled":
            charsmap = base64.b64decode(step["precompiled_charsmap"] or "")
        elif step.get("type") not in (None, "Replace", "Strip"):  # These two tidy spaces.
            raise TranslatedError("search", "unsupported", feature=f"normalizer={step['type']}")
    return charsmap
