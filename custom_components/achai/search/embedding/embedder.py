"""What search needs from an embedding model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from ...agent.encoding import Json

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Vectors = NDArray[np.float32]


class Embedder(Protocol):
    """A model, built in or behind an endpoint. It raises `TranslatedError` when unreachable."""

    @property
    def is_ready(self) -> bool:
        """Return whether `embed` can answer without downloading or loading."""

    async def load(self) -> str:
        """Download and load if need be. Return an id that differs whenever the vectors would."""

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """Return a unit row for each text, off the event loop. A query goes before a batch."""

    async def mean(self) -> Vectors:
        """Return the mean vector of everyday texts, to centre a store that is still small."""

    async def close(self) -> None:
        """Let go of everything."""

    def status(self) -> Json:
        """Return its model, state and progress, with no key."""
