"""The HA contexts that Achai's calls ran in, and those of the automations that they set off."""

from homeassistant.core import Context

_MOST_KEPT = 10_000


class OwnContexts:
    """Tells an admin's decision from something that an agent brought about."""

    def __init__(self) -> None:
        self._ids: dict[str, None] = {}

    def add(self, context: Context) -> None:
        """Remember a context. Past the limit, the oldest is dropped."""
        self._ids[context.id] = None
        if len(self._ids) > _MOST_KEPT:
            del self._ids[next(iter(self._ids))]

    def __contains__(self, context: Context) -> bool:
        """Return whether it is one of them, or a child of one."""
        return context.id in self._ids or context.parent_id in self._ids
