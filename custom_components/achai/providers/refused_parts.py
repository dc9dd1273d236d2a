"""Signatures and schemas that a server has refused."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ..agent.encoding import encode

_MAX_KEPT = 4096


@dataclass(frozen=True, slots=True)
class RefusedParts:
    """Each is known by its hash, as one chat's trouble must not cost the others theirs."""

    hashes: frozenset[int] = frozenset()

    def __contains__(self, part: object) -> bool:
        """Return whether `part` was refused."""
        return bool(self.hashes) and hash(encode(part)) in self.hashes

    def plus(self, parts: Iterable[object]) -> Self:
        """Return these and `parts`."""
        kept = self.hashes if len(self.hashes) < _MAX_KEPT else frozenset()
        return type(self)(kept | {hash(encode(part)) for part in parts})
