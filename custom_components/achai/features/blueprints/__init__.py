"""Copies the bundled blueprints to where Home Assistant looks, and respects the user's changes."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...const import DOMAIN
from ...ha_compat.blueprints import reset_blueprint_cache
from ...language import TranslatedError
from ...problems import Problem
from ...store.key_values import KeyValueStore
from ..base.feature import Feature, Shared

_LOGGER = logging.getLogger(__name__)

BUNDLED = Path(__file__).parents[2] / "bundled" / "blueprints"
_FOLDER = f"blueprints/automation/{DOMAIN}"


class BlueprintsFeature(Feature):
    """Keeps the copies up to date. They stay on unload, as automations depend on them.

    The digest of each written file is stored, so a copy with another digest is a user's edit.
    """

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._store = KeyValueStore(shared.database, "blueprints")
        self._copying = asyncio.Lock()
        self._states: dict[str, str] = {}

    async def start(self) -> None:
        """Install what is new, and update what is unedited."""
        async with self._copying:
            try:
                await self._copy()
            except StoreError as err:
                _LOGGER.warning("Could not keep track of the blueprints: %s", err)

    async def reload(self) -> None:
        """Try again, as the folder may have become writable."""
        await self.start()

    def status(self) -> Json:
        """Return whether each copy is `current`, `edited`, `deleted` or `failed`."""
        return {"blueprints": dict(self._states)}

    async def _copy(self) -> None:
        known = await self._store.load()
        folder = Path(self.shared.hass.config.path(_FOLDER))
        self._states, digests, error = await self.shared.hass.async_add_executor_job(
            _copy_all, folder, known
        )
        problems = []
        if error:
            reason = TranslatedError("blueprints", "unwritable", error=error.strerror or error)
            problems.append(Problem(_FOLDER, reason))
        self.shared.problems.report("blueprints", problems)
        if changed := {name: new for name, new in digests.items() if known.get(name) != new}:
            await reset_blueprint_cache(self.shared.hass)
            await self._store.save(changed)


def _copy_all(
    folder: Path, known: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str], OSError | None]:
    """Return each copy's state, the digests of those that are current, and any error."""
    states, digests, error = {}, {}, None
    for source in sorted(BUNDLED.glob("*.yaml")):
        name = source.name
        try:
            content = source.read_bytes()
            states[name] = _copy_one(content, folder / name, known.get(name))
        except OSError as err:
            states[name], error = "failed", err
        if states[name] == "current":
            digests[name] = _digest(content)
    return states, digests, error


def _copy_one(content: bytes, copy: Path, written: str | None) -> str:
    """Write a copy unless the user edited or deleted it. `written` is our last copy's digest."""
    if copy.is_symlink():
        return "edited"
    if copy.exists():
        if (found := copy.read_bytes()) == content:
            return "current"
        if _digest(found) != written:
            return "edited"
    elif written:
        return "deleted"
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Write atomically, or a half-written file would be mistaken for a user's edit.
    draft = copy.with_suffix(".tmp")
    try:
        draft.write_bytes(content)
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
    return "current"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
