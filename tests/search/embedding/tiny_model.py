"""A generated model in each format, and a plain float64 BERT to compare with."""

import base64
import json
import math
import string
import struct

import numpy as np

WIDTH, HEADS, LAYERS, POSITIONS = 32, 4, 2, 48
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "light", "##s", "cafe", "query", "passage", ":", "灯"]
PIECES += ["开", "!", *string.ascii_lowercase]
SCORED = [["<s>", 0.0], ["<pad>", 0.0], ["</s>", 0.0], ["<unk>", 0.0], ["▁", -2.0], ["▁a", -3.0]]
SCORED += [["▁ab", -4.0], ["bc", -3.0], ["c", -9.0], ["灯", -5.0], ['"]', -5.0]]
_TABLES = [
    ("embeddings.word_embeddings", "token_embd", (len(PIECES), WIDTH)),
    ("embeddings.position_embeddings", "position_embd", (POSITIONS, WIDTH)),
    ("embeddings.token_type_embeddings", "token_types", (2, WIDTH)),
]
_LAYER = [
    ("attention.self.query", "attn_q", (WIDTH, WIDTH)),
    ("attention.self.key", "attn_k", (WIDTH, WIDTH)),
    ("attention.self.value", "attn_v", (WIDTH, WIDTH)),
    ("attention.output.dense", "attn_output", (WIDTH, WIDTH)),
    ("attention.output.LayerNorm", "attn_output_norm", (WIDTH,)),
    ("intermediate.dense", "ffn_up", (2 * WIDTH, WIDTH)),
    ("output.dense", "ffn_down", (WIDTH, 2 * WIDTH)),
    ("output.LayerNorm", "layer_output_norm", (WIDTH,)),
]


def tensors(seed=0):
    """Yield each tensor's name in safetensors, its name in GGUF, and its numbers."""
    rng = np.random.default_rng(seed)
    for long, short, shape in _TABLES:
        yield f"{long}.weight", f"{short}.weight", rng.normal(0, 1, shape)
    parts = [("embeddings.LayerNorm", "token_embd_norm", (WIDTH,))]
    for n in range(LAYERS):
        parts += [(f"encoder.layer.{n}.{a}", f"blk.{n}.{b}", shape) for a, b, shape in _LAYER]
    for long, short, shape in parts:
        yield f"{long}.weight", f"{short}.weight", rng.normal(len(shape) == 1, 0.2, shape)
        yield f"{long}.bias", f"{short}.bias", rng.normal(0, 0.1, shape[0])


def reference(tokens, *, first=False, offset=0):
    w = {short: numbers for _, short, numbers in tensors()}

    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1)[:, None]) / x.std(1)[:, None]
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["token_embd.weight"][tokens] + w["position_embd.weight"][offset : offset + len(tokens)]
    x = norm("token_embd_norm", x + w["token_types.weight"][0])
    for block in (f"blk.{n}." for n in range(LAYERS)):
        heads = []
        projections = (np.hsplit(linear(f"{block}attn_{p}", x), HEADS) for p in "qkv")
        for q, k, v in zip(*projections, strict=True):
            weights = np.exp(q @ k.T / math.sqrt(WIDTH / HEADS))
            heads.append(weights / weights.sum(1)[:, None] @ v)
        x = norm(f"{block}attn_output_norm", x + linear(f"{block}attn_output", np.hstack(heads)))
        up = linear(f"{block}ffn_up", x)
        up *= (1 + np.vectorize(math.erf)(up / math.sqrt(2))) / 2
        x = norm(f"{block}layer_output_norm", x + linear(f"{block}ffn_down", up))
    pooled = x[0] if first else x.mean(0)
    return pooled / np.linalg.norm(pooled)


def wordpieces(*pieces):
    return [PIECES.index(piece) for piece in ("[CLS]", *pieces, "[SEP]")]


def charsmap():
    """Return a SentencePiece map whose one rule turns A into a."""
    units = [0] * 256
    units[0] = 1 << 10
    units[1 ^ ord("A")] = ord("A") | 0x100 | (2 << 10)
    units[1 ^ ord("A") ^ 2] = 1 << 31
    return struct.pack("<257I", 1024, *units) + b"a\0"


def files(*, seed=0, unigram=False, **config):
    """Return the files of a model's folder, by name."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, _, numbers in tensors(seed):
        raw = numbers.astype("<f4").tobytes()
        span = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "F32", "shape": numbers.shape, "data_offsets": span}
        data += raw
    head = json.dumps(header).encode()
    vocabulary = {piece: token for token, piece in enumerate(PIECES)}
    tokenizer = {
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": None},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": vocabulary},
    }
    if unigram:
        rules = base64.b64encode(charsmap()).decode()
        tokenizer = {
            "added_tokens": [{"id": 0, "content": "<s>"}, {"id": 2, "content": "</s>"}],
            "normalizer": {"type": "Precompiled", "precompiled_charsmap": rules},
            "model": {"type": "Unigram", "unk_id": 3, "vocab": SCORED},
        }
    base = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    return {
        "config.json": json.dumps(base | config).encode(),
        "tokenizer.json": json.dumps(tokenizer, indent=1).encode(),
        "model.safetensors": struct.pack("<Q", len(head)) + head + data,
    }


def write(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return str(folder)


def _packed(value):
    """Return a GGUF value's type and bytes."""
    match value:
        case str():
            return 8, struct.pack("<Q", len(value.encode())) + value.encode()
        case int():
            return 4, struct.pack("<I", value)
        case float():
            return 6, struct.pack("<f", value)
        case bytes():
            return 9, struct.pack("<IQ", 0, len(value)) + value
    items = [_packed(item) for item in value]
    return 9, struct.pack("<IQ", items[0][0], len(items)) + b"".join(raw for _, raw in items)


def _stored(numbers, kind):
    if kind != 8:
        return numbers.astype("<f2" if kind == 1 else "<f4").tobytes()
    raw = b""
    for block in numbers.reshape(-1, 32):
        scale = np.abs(block).max() / 127
        raw += struct.pack("<e", scale) + np.round(block / scale).astype(np.int8).tobytes()
    return raw


def gguf(kind=0, more=None):
    """Return the model as GGUF, with its matrices in the GGML type `kind`."""
    marked = [p if p[0] == "[" else p[2:] if p[0] == "#" else f"▁{p}" for p in PIECES]
    metadata = {
        "general.architecture": "bert",
        "bert.block_count": LAYERS,
        "bert.context_length": POSITIONS,
        "bert.attention.head_count": HEADS,
        "bert.attention.layer_norm_epsilon": 1e-12,
        "bert.pooling_type": 1,
        "tokenizer.ggml.model": "bert",
        "tokenizer.ggml.tokens": marked,
    } | (more or {})
    head, data = b"GGUF" + struct.pack("<IQQ", 3, len(list(tensors())), len(metadata)), b""
    for key, value in metadata.items():
        code, raw = _packed(value)
        head += _packed(key)[1] + struct.pack("<I", code) + raw
    for _, name, numbers in tensors():
        own, rank = kind if numbers.ndim == 2 else 0, numbers.ndim
        head += _packed(name)[1]
        head += struct.pack(f"<I{rank}QIQ", rank, *numbers.shape[::-1], own, len(data))
        data += _stored(numbers, own)
        data += bytes(-len(data) % 32)
    return head + bytes(-len(head) % 32) + data
