"""Copies the bundled blueprints to where Home Assistant looks, and respects the user's changes."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from ...agent.encoding import Json
from ...agent.storage import StoreError
from ...const import DOMAIN
from ...environment import Environment
from ...language import TranslatedError
from ...problems import Problem
from ...store.key_values import KeyValueStore

_LOGGER = logging.getLogger(__name__)

BUNDLED = Path(__file__).parents[2] / "bundled" / "blueprints"
_FOLDER = f"blueprints/automation/{DOMAIN}"


class BlueprintCopies:
    """An extension. It knows a copy that nobody has edited by the digest of what it wrote."""

    def __init__(self, env: Environment) -> None:
        self._hass, self._problems = env.hass, env.problems
        self._marks = KeyValueStore(env.database, "blueprints")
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

    async def stop(self) -> None:
        """Leave the copies, which automations depend on."""

    def status(self) -> Json:
        """Return whether each copy is `current`, `edited`, `deleted` or `failed`."""
        return {"blueprints": dict(self._states)}

    async def _copy(self) -> None:
        known = await self._marks.load()
        folder = Path(self._hass.config.path(_FOLDER))
        self._states, digests, error = await self._hass.async_add_executor_job(
            _copy_all, folder, known
        )
        causes = (
            [TranslatedError("blueprints", "unwritable", error=error.strerror or error)]
            if error
            else []
        )
        self._problems.report("blueprints", [Problem(_FOLDER, cause) for cause in causes])
        if changed := {name: new for name, new in digests.items() if known.get(name) != new}:
            # There is no cache until automations are set up, and we do not depend on them.
            if cache := self._hass.data.get("blueprint", {}).get("automation"):
                await cache.async_reset_cache()
            await self._marks.save(changed)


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
    # Half a file would pass for the user's edit from then on.
    draft = copy.with_suffix(".tmp")
    try:
        draft.write_bytes(content)
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
    return "current"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
