"""A skill's script, read together with all that it could load."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...language import TranslatedError
from ..skills.files import file_of, files_of
from ..skills.skill import Skill
from .running import PYTHON, Command

_MOST_BYTES = 5_000_000


@dataclass(frozen=True, slots=True)
class Script:
    """What runs is this copy, so a file that changes after the check changes nothing."""

    skill: str
    name: str
    files: dict[str, bytes]
    sha256: str
    """Of the names and contents of all the skill's files."""

    @property
    def key(self) -> str:
        """Return what trust is kept under."""
        return f"{self.skill}/{self.name}"

    def command(self, arguments: Sequence[str]) -> Command:
        """Return the command, in which no shell reads the arguments."""
        if self.name.endswith(".py"):
            program = [PYTHON]
        else:
            program = [] if self.files[self.name].startswith(b"#!") else ["/bin/sh"]
        return Command(program, arguments, self.name, self.files)


def script_name(given: str) -> str:
    """Return a script's path as its skill lists it."""
    return PurePosixPath(given.strip().replace("\\", "/")).as_posix()


def read_script(skill: Skill | None, given: str) -> Script:
    """Return the script, or raise `TranslatedError`. It blocks."""
    if skill is None:
        raise TranslatedError("workspace", "no_script")
    files, room, digest = {}, _MOST_BYTES, hashlib.sha256()
    for name in (skill.path.name, *files_of(skill)):
        if not (path := file_of(skill, name)):
            continue
        try:
            with path.open("rb") as file:
                data = files[name] = file.read(room + 1)
        except OSError as err:
            raise TranslatedError("workspace", "not_started", error=err.strerror) from err
        if (room := room - len(data)) < 0:
            raise TranslatedError("workspace", "large_skill", limit=_MOST_BYTES // 1_000_000)
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(data).digest())
    name = script_name(given)
    if name not in files or not (name.endswith((".py", ".sh")) or files[name].startswith(b"#!")):
        raise TranslatedError("workspace", "no_script")
    return Script(skill.name, name, files, digest.hexdigest())
