"""Which files may become documents. All of it blocks."""

import os
from pathlib import Path

from homeassistant.core import HomeAssistant

from ..const import DOMAIN
from .causes import CAUSES

_PRIVATE_NAMES = {".storage", ".cloud", ".ssh", "secrets.yaml", "secrets.yml"}


def allowed_file(hass: HomeAssistant, given: str) -> Path:
    """Return the real file, or raise `CauseError`. A relative path may be in the workspace."""
    config = Path(os.path.realpath(hass.config.config_dir))
    own = Path(os.path.realpath(config / DOMAIN))
    workspace = Path(os.path.realpath(own / "workspace"))
    try:
        named = workspace / given
        if not named.exists() and (config / given).exists():
            named = config / given
        path = Path(os.path.realpath(named))
        in_workspace = path.is_relative_to(workspace)
        if not in_workspace and not hass.config.is_allowed_path(str(path)):
            raise CAUSES("not_allowed", path=given)
        # Beside the database lie the files of MCP servers and devices, with their keys.
        if path.parent == own or _PRIVATE_NAMES & {p.lower() for p in (*path.parts, named.name)}:
            raise CAUSES("private", path=given)
        if not path.is_file():
            raise CAUSES("no_file", path=given)
    except (OSError, ValueError) as err:
        raise CAUSES("no_file", path=given) from err
    return path
