"""Loads and runs a model on this machine, and says what is wrong with one that fails."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...language import TranslatedError
from .architecture import MALFORMED
from .blas import use_one_core
from .embedder import Vectors
from .folder_model import read_folder
from .gguf_model import read_file
from .worker import Steps


class LocalModel:
    """A folder or a GGUF file. Loading and encoding block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.is_dir() and not path.is_file():
            raise TranslatedError("search", "not_found", path=path)
        use_one_core()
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
