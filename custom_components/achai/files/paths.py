"""Checks which paths may be read as documents, and opens them safely. These functions block."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

from homeassistant.core import HomeAssistant

from ..const import DOMAIN
from ..language import TranslatedError

_PRIVATE_NAMES = {".storage", ".cloud", ".ssh", "secrets.yaml", "secrets.yml"}


def allowed_file(hass: HomeAssistant, given: str) -> Path:
    """Return the real file, or raise `TranslatedError`. A relative path may be in the workspace."""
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
            raise TranslatedError("knowledge", "not_allowed", path=given)
        # Beside the database lie the files of MCP servers and devices, with their keys.
        if path.parent == own or _PRIVATE_NAMES & {p.lower() for p in (*path.parts, named.name)}:
            raise TranslatedError("knowledge", "private", path=given)
        if not path.is_file():
            raise TranslatedError("knowledge", "no_file", path=given)
    except (OSError, ValueError) as err:
        raise TranslatedError("knowledge", "no_file", path=given) from err
    return path


def open_real(path: Path) -> BinaryIO:
    """Open a regular file by a path that had no link when it was checked, or raise `OSError`.

    No symlink is followed, so one that was swapped in after the check makes it fail.
    """
    as_folder = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)
    folder = os.open(path.anchor, as_folder)
    try:
        for name in path.parts[1:-1]:
            above, folder = folder, os.open(name, as_folder, dir_fd=folder)
            os.close(above)
        # Without O_NONBLOCK, opening a pipe would hang.
        opened = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(opened).st_mode):
        os.close(opened)
        raise OSError(errno.EINVAL, "Not a regular file")
    return os.fdopen(opened, "rb")
