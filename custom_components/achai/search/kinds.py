"""Tells kinds of sentence apart by their vectors. Importing this module imports numpy.

Each model is fitted to the examples in `search_words.toml` when it loads, so nothing here depends
on one model's scores.
"""

import numpy as np

from .embedding import Vectors
from .embedding.embedder import example_texts

_GIBBERISH_SIDE, _GIBBERISH_COSINE = 0.25, 0.25
"""Gibberish must also be like its examples, as a text that is like none may lean either way."""
_USELESS_ERROR = 0.85
"""Guessing has an error of 1 or more."""
_USUAL_ERROR, _MOST_DOUBT = 0.8, 0.25


def examples_in(language: str) -> list[list[str]]:
    """Return the texts whose vectors `SentenceKinds` takes. Gibberish comes in any script."""
    names = "about_household", "about_world", "short_searches"
    return [*(example_texts(name, language) for name in names), example_texts("gibberish", "")]


class SentenceKinds:
    """Two linear classifiers of queries. Fitting them takes a few milliseconds."""

    def __init__(
        self, household: Vectors, world: Vectors, short: Vectors, gibberish: Vectors
    ) -> None:
        self._household = _Line(household, world)
        sentences = np.concatenate([household, world])
        self._gibberish = _Line(gibberish, np.concatenate([short, sentences[::6]]))
        self._usual = sentences.mean(axis=0)
        self._noise = gibberish.mean(axis=0) - self._usual

    def about_household(self, query: Vectors) -> float:
        """Return about 1 if only the household could answer it, and -1 if anybody could."""
        # A model that tells the examples apart less well has to be surer.
        doubt = min(max(self._household.error - _USUAL_ERROR, 0), _MOST_DOUBT)
        return min(max(self._household.side(query), -1), 1) - doubt

    def is_gibberish(self, query: Vectors) -> bool:
        """Return whether the model makes no sense of it, so that its nearest texts mean nothing."""
        if self._gibberish.error > _USELESS_ERROR:
            return False
        own = query - self._usual
        least = _GIBBERISH_COSINE * np.linalg.norm(own) * np.linalg.norm(self._noise)
        return self._gibberish.side(query) > _GIBBERISH_SIDE and bool(own @ self._noise > least)


class _Line:
    """A ridge regression. Typical examples of the two sides come out near 1 and -1."""

    def __init__(self, these: Vectors, those: Vectors) -> None:
        self._middle = (these.mean(axis=0) + those.mean(axis=0)) / 2
        rows = np.concatenate([these, those]) - self._middle
        products = np.einsum("ik,jk->ij", rows, rows)  # Not `@`, which would wake BLAS's threads.
        products += (products.diagonal().mean() + 1e-6) * np.eye(len(rows))
        inverse, sides = np.linalg.inv(products), np.repeat([1, -1], [len(these), len(those)])
        weights = np.einsum("ij,j->i", inverse, sides)
        self._direction = 2 * np.einsum("i,ik->k", weights, rows)  # The ridge halves the answers.
        left_out = 2 * (sides - weights / inverse.diagonal())
        self.error = float(np.sqrt(np.square(left_out - sides).mean()))
        """How far off it is on each example when fitted to the others."""

    def side(self, vector: Vectors) -> float:
        return float((vector - self._middle) @ self._direction)
