"""The ways in which weights are stored, each as blocks of bytes that decode to floats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .embedder import Vectors

type Bytes = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Storage:
    """`decode` takes a row of `size` bytes for each block, and gives `numbers` floats for it."""

    numbers: int
    size: int
    decode: Callable[[Bytes], Vectors]


def _half(blocks: Bytes, at: int) -> Vectors:
    return blocks[:, at : at + 2].view("<f2").astype(np.float32)


def _fields(packed: Bytes, bits: int, run: int) -> Bytes:
    """Unpack each run of bytes into all their lowest fields, then all the next, and so on."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8).reshape(-1, 1)
    fields = (packed.reshape(len(packed), -1, 1, run) >> shifts) & ((1 << bits) - 1)
    return fields.reshape(len(packed), -1).astype(np.uint8, copy=False)


def _five_bits(packed: Bytes) -> Vectors:
    return (_fields(packed[:, 4:], 4, 16) + 16 * _fields(packed[:, :4], 1, 1)).astype(np.float32)


def _k_scaled(blocks: Bytes, values: Bytes) -> Vectors:
    """Apply the eight 6-bit scales and minimums that are packed into twelve bytes."""
    first, second, rest = blocks[:, 4:8], blocks[:, 8:12], blocks[:, 12:16]
    scales = np.hstack([first & 63, (rest & 15) | (first >> 6 << 4)]) * _half(blocks, 0)
    minimums = np.hstack([second & 63, (rest >> 4) | (second >> 6 << 4)]) * _half(blocks, 2)
    scaled = values.reshape(-1, 8, 32) * scales[..., None] - minimums[..., None]
    return np.asarray(scaled, np.float32)


def _q5_k(blocks: Bytes) -> Vectors:
    return _k_scaled(blocks, _fields(blocks[:, 48:], 4, 32) + 16 * _fields(blocks[:, 16:48], 1, 32))


def _q6_k(blocks: Bytes) -> Vectors:
    values = _fields(blocks[:, :128], 4, 64) + 16 * _fields(blocks[:, 128:192], 2, 32)
    scales = blocks[:, 192:208].view(np.int8) * _half(blocks, 208)
    return (values.reshape(-1, 16, 16).astype(np.float32) - 32) * scales[..., None]


STORAGES = {
    "F32": Storage(1, 4, lambda b: b.view("<f4")),
    "F16": Storage(1, 2, lambda b: _half(b, 0)),
    "BF16": Storage(1, 2, lambda b: (b.view("<u2").astype(np.uint32) << 16).view(np.float32)),
    "Q8_0": Storage(32, 34, lambda b: b[:, 2:].view(np.int8) * _half(b, 0)),
    "Q6_K": Storage(256, 210, _q6_k),
    "Q5_K": Storage(256, 176, _q5_k),
    "Q5_1": Storage(32, 24, lambda b: _five_bits(b[:, 4:]) * _half(b, 0) + _half(b, 2)),
    "Q5_0": Storage(32, 22, lambda b: (_five_bits(b[:, 2:]) - 16) * _half(b, 0)),
    "Q4_K": Storage(256, 144, lambda b: _k_scaled(b, _fields(b[:, 16:], 4, 32))),
    "Q4_1": Storage(32, 20, lambda b: _fields(b[:, 4:], 4, 16) * _half(b, 0) + _half(b, 2)),
    "Q4_0": Storage(32, 18, lambda b: (_fields(b[:, 2:], 4, 16).view(np.int8) - 8) * _half(b, 0)),
}
