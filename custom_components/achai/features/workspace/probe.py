"""A command that looks at its own confinement, so that it is known and not assumed."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from .running import PYTHON, Command

PASSED = "confined"

_LOOK = """
import json, os, sys
namespaces, hidden = json.loads(sys.argv[1])
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
mounts = [line.split() for line in open("/proc/self/mounts")]
def identity(path):
    return os.path.exists(path) and list(os.stat(path)[1:3])
checks = {
    "namespaces": all(os.readlink("/proc/self/ns/" + k) != v for k, v in namespaces.items()),
    "user": 0 not in (*os.getresuid(), *os.getresgid()),
    "capabilities": not any(int(v, 16) for k, v in status.items() if k.startswith("Cap")),
    "no_new_privs": int(status["NoNewPrivs"]) == 1,
    "mounts": {m[1] for m in mounts if "rw" in m[3].split(",")} == {"/workspace", "/tmp"},
    "root": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
    "configuration": all(identity(path) != was for path, was in hidden.items()),
    "workspace": os.access("/workspace", os.W_OK),
}
print(", ".join(name for name, held in checks.items() if not held) or "confined")
"""


def probe(hidden: Sequence[str]) -> Command:
    """Return a command that prints `PASSED`, or the checks that failed. It blocks."""
    names = ("mnt", "net", "pid", "ipc")
    namespaces = {name: str(Path("/proc/self/ns", name).readlink()) for name in names}
    identities = {os.path.realpath(path): Path(path).stat()[1:3] for path in hidden}
    return Command([PYTHON, "-I", "-S", "-c", _LOOK], [json.dumps([namespaces, identities])])
