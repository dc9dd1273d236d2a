"""Tensors in a memory-mapped file."""

import math
import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...language import TranslatedError
from .embedder import Vectors
from .quantisation import STORAGES, Bytes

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
        self._room = _MOST_DECODED_BYTES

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
            if array.nbytes > self._room:
                return array
            self._room -= array.nbytes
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
