"""BERT's forward pass. Tensors go by their names in GGUF."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...language import TranslatedError
from .embedder import Steps, Vectors
from .weights import Weights

MOST_TOKENS = 512
"""Attention takes memory by the square of this, whatever a model allows."""
_TOKENS_A_PASS = 256
_MOST_CHARACTERS_A_TOKEN = 16
_MOST_MULTIPLICATIONS = 2**19 - 1
"""OpenBLAS spreads a larger matrix product over every core, which would starve Home Assistant."""


@dataclass(frozen=True, slots=True)
class Design:
    """A model's settings: all that decides a vector, besides the weights and the vocabulary.

    Its `repr` is part of the model's id, so after any renaming all passages are embedded again.
    """

    layers: int
    heads: int
    epsilon: float
    tokens: int
    first_position: int
    pools_first_token: bool
    opening_token: int
    closing_token: int
    query_prefix: str
    passage_prefix: str


class Encoder:
    """One loaded model."""

    def __init__(
        self,
        design: Design,
        weights: Weights,
        tokenize: Callable[[str], list[int]],
        vocabulary: bytes,
    ) -> None:
        """Take `vocabulary` as a digest of all that the tokenizer was made from."""
        self._design, self._weights, self._tokenize = design, weights, tokenize
        positions, self._width = weights.tensors["position_embd.weight"].shape
        self._most_tokens = min(design.tokens, positions - design.first_position, MOST_TOKENS)
        if self._most_tokens < 3 or design.layers < 1 or design.heads < 1:
            raise ValueError(design)
        digest = hashlib.sha256(repr(design).encode() + vocabulary)
        for name in sorted(weights.tensors):
            digest.update(weights.sample(name))
        self.id = digest.hexdigest()[:24]

    def encode(self, texts: Sequence[str], *, query: bool = False) -> Steps[Vectors]:
        """Return a unit row for each text, pausing after each layer."""
        design = self._design
        prefix = design.query_prefix if query else design.passage_prefix
        vectors = [np.empty((0, self._width), np.float32)]
        group: list[list[int]] = []
        for text in texts:
            start = text[: self._most_tokens * _MOST_CHARACTERS_A_TOKEN]
            tokens = self._tokenize(prefix + start)[: self._most_tokens - 2]
            if group and sum(map(len, group)) + len(tokens) > _TOKENS_A_PASS:
                vectors.append((yield from self._pass(group)))
                group = []
            group.append([design.opening_token, *tokens, design.closing_token])
        if group:
            vectors.append((yield from self._pass(group)))
        return np.concatenate(vectors)

    def _pass(self, group: list[list[int]]) -> Steps[Vectors]:
        """Lay the texts end to end, which needs no padding. Only attention tells them apart."""
        design, weights = self._design, self._weights
        cuts = np.cumsum([len(tokens) for tokens in group])[:-1].tolist()
        positions = np.concatenate([np.arange(len(tokens)) for tokens in group])
        weights.check_unchanged()
        with np.errstate(all="ignore"):
            x = weights.rows("token_embd.weight", [token for tokens in group for token in tokens])
            x += weights.whole("position_embd.weight")[positions + design.first_position]
            x += weights.whole("token_types.weight").reshape(-1, self._width)[0]
            x = self._normalise("token_embd_norm", x)
        for layer in range(design.layers):
            yield
            weights.check_unchanged()
            with np.errstate(all="ignore"):
                x = self._layer(f"blk.{layer}", x, cuts)
        kept = 1 if design.pools_first_token else None
        with np.errstate(all="ignore"):
            pooled: Vectors = np.stack([text[:kept].mean(0) for text in np.split(x, cuts)])
            pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
        if not np.isfinite(pooled).all():
            raise TranslatedError("search", "damaged", path=weights.path)
        return pooled

    def _layer(self, name: str, x: Vectors, cuts: list[int]) -> Vectors:
        q, k, v = (np.split(self._linear(f"{name}.attn_{part}", x), cuts) for part in "qkv")
        attended = np.concatenate(list(map(self._attend, q, k, v, strict=True)))
        x = x + self._linear(f"{name}.attn_output", attended)
        x = self._normalise(f"{name}.attn_output_norm", x)
        x = x + self._linear(f"{name}.ffn_down", _gelu(self._linear(f"{name}.ffn_up", x)))
        return self._normalise(f"{name}.layer_output_norm", x)

    def _attend(self, *projections: Vectors) -> Vectors:
        q, k, v = (p.reshape(len(p), self._design.heads, -1).swapaxes(0, 1) for p in projections)
        scores = _product(q / math.sqrt(q.shape[-1]), k.swapaxes(1, 2))
        scores -= scores.max(-1, keepdims=True)
        np.maximum(scores, -60, out=scores)  # Subnormal floats are very slow to multiply.
        np.exp(scores, out=scores)
        mixed: Vectors = _product(scores, v) / scores.sum(-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(-1, self._width)

    def _linear(self, name: str, x: Vectors) -> Vectors:
        weight = self._weights.whole(f"{name}.weight")
        outputs, inputs = weight.shape
        # Narrow strips of the weights let `_product` take many rows at once, which is faster.
        strips = weight.reshape(-1, math.gcd(outputs, 32 if inputs <= 512 else 16), inputs)
        y = _product(x, strips.swapaxes(1, 2)).swapaxes(0, 1).reshape(len(x), outputs)
        y += self._weights.whole(f"{name}.bias")
        return y

    def _normalise(self, name: str, x: Vectors) -> Vectors:
        x -= x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + self._design.epsilon)
        x *= self._weights.whole(f"{name}.weight")
        x += self._weights.whole(f"{name}.bias")
        return x


def _product(a: Vectors, b: Vectors) -> Vectors:
    """Return `a @ b`, computed a few rows at a time so that it stays on this thread."""
    rows = max(_MOST_MULTIPLICATIONS // math.prod(b.shape[-2:]), 1)
    return np.concatenate([a[..., n : n + rows, :] @ b for n in range(0, a.shape[-2], rows)], -2)


def _gelu(x: Vectors) -> Vectors:
    """Use the tanh form, as numpy has no erf."""
    y = x * x
    y *= 0.044715 * math.sqrt(2 / math.pi)
    y += math.sqrt(2 / math.pi)
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y
