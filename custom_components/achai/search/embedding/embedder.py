"""The `Embedder` protocol, and what the built-in and the endpoint embedder share."""

import re
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from yarl import URL

from ...agent.encoding import Json
from ...language import TranslatedError
from ..terms import vocabulary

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
        """Unload the model."""

    def status(self) -> Json:
        """Return its model, state and progress, with no key."""


type Steps[T] = Generator[None, None, T]
"""A job that yields wherever another may overtake it."""


def web_address(text: str, otherwise: str) -> URL:
    """Return an http or https address, or raise the error with the key `otherwise`."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise TranslatedError("search", otherwise)


_BY_NAME = (
    (r"(?<![a-z0-9])e5[-_ ](small|base|large)", "query: ", "passage: "),
    (r"bge[-_ ](small|base|large)[-_ ]zh", "为这个句子生成表示以用于检索相关文章：", ""),
    (
        r"bge[-_ ](small|base|large)[-_ ]en",
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
)


def prefixes_for(name: str) -> tuple[str, str]:
    """Return the prefixes that a model expects on a query and a passage, told by its name."""
    for pattern, query, passage in _BY_NAME:
        if re.search(pattern, name, re.IGNORECASE):
            return query, passage
    return "", ""


def is_symmetric(name: str) -> bool:
    """Return whether a model compares two short texts best with both as queries, as e5 does."""
    return prefixes_for(name)[0] == _BY_NAME[0][1]


def everyday_texts(language: str) -> list[str]:
    """Return unrelated texts in the home's language, or failing that in every language.

    Their mean vector stands for "nothing in particular", which differs by language.
    """
    return example_texts("everyday", language)


def example_texts(name: str, language: str) -> list[str]:
    """Return a list of `search_words.toml` in a language, or failing that in every language."""
    texts = {code: lists.get(name, []) for code, lists in vocabulary().lists.items()}
    return texts.get(language.partition("-")[0]) or [t for some in texts.values() for t in some]
