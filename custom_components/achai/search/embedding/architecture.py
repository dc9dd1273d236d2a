"""Checks from a model's configuration files whether the built-in encoder can run it."""

import json
from pathlib import Path
from typing import Any

from ...language import TranslatedError

NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
OPTIONAL = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What reading and running a file of the wrong shape raises."""

_KNOWN = {
    "model_type": ("bert", "xlm-roberta"),
    "hidden_act": ("gelu", "gelu_new", "gelu_pytorch_tanh"),
    "position_embedding_type": ("absolute",),
}
_POOLINGS = (["mean"], ["cls"])


def read_json(path: Path) -> Any:
    """Return what a file holds, or an empty mapping if there is no such file."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def pooling_of(folder: Path) -> list[str]:
    """Return the ways in which a model makes one vector of many."""
    config = read_json(folder / "1_Pooling/config.json")
    ways = config.get("pooling_mode") or [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, on in config.items()
        if key.startswith("pooling_mode_") and on
    ]
    return [ways] if isinstance(ways, str) else list(ways) or ["mean"]


def check_architecture(folder: Path) -> None:
    """Raise for a model that would give wrong vectors. It needs no weights."""
    config = read_json(folder / "config.json")
    for key, known in _KNOWN.items():
        if config.get(key, known[0]) not in known:
            raise TranslatedError("search", "unsupported", feature=f"{key}={config[key]}")
    for module in read_json(folder / "modules.json"):
        if (kind := module["type"].split(".")[-1]) not in ("Transformer", "Pooling", "Normalize"):
            raise TranslatedError("search", "unsupported", feature=f"module={kind}")
    if (pooling := pooling_of(folder)) not in _POOLINGS:
        raise TranslatedError("search", "unsupported", feature=f"pooling={'+'.join(pooling)}")
