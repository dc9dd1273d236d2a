"""Which entities have some words in a name. Callers must not change the sets."""

from itertools import islice

from .catalog import Catalog, Words


def with_words(catalog: Catalog, key: Words, among: set[str] | None = None) -> set[str]:
    """Return the entities that have each of the words, anywhere in their names."""
    sets = [catalog.with_word.get(word, set()) for word in key]
    smallest, *others = sorted(sets if among is None else [*sets, among], key=len)
    return smallest.intersection(*others) if others else smallest


def having(
    catalog: Catalog,
    key: Words,
    among: set[str] | None = None,
    *,
    first: bool = False,
    most_checked: int | None = None,
) -> set[str]:
    """Return the entities that have these words side by side in a name, or only the `first`.

    Where more than `most_checked` have the words, all of them are taken on trust.
    """
    found = with_words(catalog, key, among)
    if len(key) == 1 or (most_checked is not None and len(found) > most_checked):
        return found
    ids = (id_ for id_ in found if any(holds(name, key) for name in catalog.entities[id_].keys))
    return set(islice(ids, 1 if first else None))


def holds(name: Words, key: Words) -> bool:
    """Return whether `key` is a stretch of `name`."""
    return any(name[at : at + len(key)] == key for at in range(len(name) - len(key) + 1))
