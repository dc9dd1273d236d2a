"""Reads a model's tensors from a memory-mapped file, and decodes quantised ones to floats."""

import math
import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...language import TranslatedError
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


_MOST_DECODED_BYTES = 96 * 2**20
"""Enough for a small model's layers. Those of a larger one are decoded at each use."""


@dataclass(frozen=True, slots=True)
class Tensor:
    """Where one lies in the file."""

    storage: str
    shape: tuple[int, ...]
    start: int


class Weights:
    """The file is let go with the last reference to this and to its arrays."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.tensors: dict[str, Tensor] = {}
        self._decoded: dict[str, Vectors] = {}
        self._cache_bytes_left = _MOST_DECODED_BYTES

    def check_unchanged(self) -> None:
        """Raise if the file is being written over, as reading past its end kills the process."""
        if self.data.size() != len(self.data):
            raise TranslatedError("search", "changed", path=self.path)

    def whole(self, name: str) -> Vectors:
        """Return a tensor. Plain floats stay in the file, where the system can page them out."""
        if (array := self._decoded.get(name)) is not None:
            return array
        array = self._decode(name, self._stored(name)).reshape(self.tensors[name].shape)
        if not np.may_share_memory(array, self._stored(name)):
            self._release(name)
            if array.nbytes > self._cache_bytes_left:
                return array
            self._cache_bytes_left -= array.nbytes
        self._decoded[name] = array
        return array

    def rows(self, name: str, rows: Sequence[int]) -> Vectors:
        """Return rows of a table that is too large to keep in memory."""
        stored, picked = self._stored(name), []
        # Touching a row can map megabytes around it, so they are given back a few at a time.
        for at in range(0, len(rows), 8):
            picked.append(stored[list(rows[at : at + 8])])
            self._release(name)
        return self._decode(name, np.concatenate(picked)).reshape(len(rows), -1)

    def sample(self, name: str) -> bytes:
        """Return bytes that tell a tensor from one that was trained further."""
        stored = self._stored(name)
        sample = bytes(stored[len(stored) // 2])
        self._release(name)
        return sample

    def _stored(self, name: str) -> Bytes:
        tensor = self.tensors[name]
        if not (storage := STORAGES.get(tensor.storage)):
            raise TranslatedError(
                "search", "unsupported_numbers", kind=tensor.storage, known=", ".join(STORAGES)
            )
        blocks, odd = divmod(tensor.shape[-1], storage.numbers)
        if odd or min(tensor.shape) < 1:
            raise ValueError(name)
        rows, width = math.prod(tensor.shape[:-1]), blocks * storage.size
        return np.frombuffer(self.data, np.uint8, rows * width, tensor.start).reshape(rows, width)

    def _decode(self, name: str, stored: Bytes) -> Vectors:
        storage = STORAGES[self.tensors[name].storage]
        # numpy leaves BLAS out for floats that are not aligned.
        return np.require(storage.decode(stored.reshape(-1, storage.size)), requirements="A")

    def _release(self, name: str) -> None:
        start = self.tensors[name].start
        slack = start % mmap.PAGESIZE
        self.data.madvise(mmap.MADV_DONTNEED, start - slack, self._stored(name).size + slack)
