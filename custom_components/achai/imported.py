"""A table of classes, of which a home imports only those that it uses."""

import asyncio
from collections.abc import Iterator, Mapping
from importlib import import_module


class Imported[T](Mapping[str, T]):
    """Each is imported when it is first looked up. On the event loop, await `load` before that."""

    def __init__(self, package: str, **paths: str) -> None:
        """Take each as `module.Class`, within the package."""
        self._package, self._paths = package, paths
        self._found: dict[str, T] = {}

    def __getitem__(self, key: str) -> T:
        if key not in self._found:
            module, _, name = self._paths[key].rpartition(".")
            self._found[key] = getattr(import_module(f"{self._package}.{module}"), name)
        return self._found[key]

    def __contains__(self, key: object) -> bool:
        return key in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    async def load(self, *keys: str) -> None:
        """Import these off the event loop. A key that is not in the table is passed over."""
        for key in keys:
            if key in self._paths and key not in self._found:
                await asyncio.to_thread(self.__getitem__, key)
