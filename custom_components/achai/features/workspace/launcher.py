"""A program of its own that confines one command. It needs only the standard library.

Its input is one line of JSON, and then stays open: when it closes, even because Home Assistant
was killed, the command ends. The command's output goes to stdout, and one JSON report to stderr.
"""

import base64
import ctypes
import json
import os
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

type Job = dict[str, Any]

USER = 64_917
"""Not `nobody`, whose processes elsewhere would count against the limit."""

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache".split()
_DEVICES = "null zero full random urandom".split()
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND = 1, 2, 4, 8, 32, 4096
_REC, _PRIVATE, _DETACH = 1 << 14, 1 << 18, 2
_PDEATHSIG, _CAPBSET_DROP, _SUBREAPER, _NO_NEW_PRIVS = 1, 24, 36, 38
_CAPABILITY_VERSION = 0x20080522
_STAGE = Path("/tmp")  # noqa: S108  Covered by a mount that only this namespace sees.
_ROOT = _STAGE / "root"


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) < 0:
        raise OSError(number := ctypes.get_errno(), f"{name}: {os.strerror(number)}")


def _prctl(option: int, value: int) -> None:
    _call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _mount(source: str, target: Path, kind: str, flags: int, options: str = "") -> None:
    names = (os.fsencode(source), os.fsencode(target), kind.encode())
    _call("mount", *names, ctypes.c_ulong(flags), options.encode() or None)


def _inside(path: str) -> Path:
    return _ROOT / path.lstrip("/")


def _bind(source: int, path: str, flags: int) -> None:
    name, target = f"/proc/self/fd/{source}", _inside(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    if Path(name).is_dir():
        target.mkdir(exist_ok=True)
    else:
        target.touch()
    _mount(name, target, "", _BIND)
    # A user namespace may not clear these, and statvfs numbers them as mount does.
    kept = os.statvfs(target).f_flag & (_RDONLY | _NODEV | _NOEXEC)
    _mount("", target, "", _REMOUNT | _BIND | _NOSUID | flags | kept)
    os.close(source)


def _unshare(as_root: bool) -> None:
    user, group = os.geteuid(), os.getegid()
    flags = os.CLONE_NEWNS | os.CLONE_NEWNET | os.CLONE_NEWPID | os.CLONE_NEWIPC | os.CLONE_NEWUTS
    _call("unshare", flags if as_root else flags | os.CLONE_NEWUSER)
    if not as_root:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{USER} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{USER} {group} 1")
    _mount("", Path("/"), "", _REC | _PRIVATE)


def _chown_workspace(workspace: int) -> None:
    """Let the command's user write there. Skip hard links, which may be files from outside."""
    for _, inner, names, folder in os.fwalk(dir_fd=workspace):
        if os.fstat(folder).st_dev != os.fstat(workspace).st_dev:  # Another disk, mounted here.
            inner.clear()
            continue
        os.fchown(folder, USER, USER)
        for name in names:
            with suppress(FileNotFoundError):
                if os.lstat(name, dir_fd=folder).st_nlink == 1:
                    os.chown(name, USER, USER, dir_fd=folder, follow_symlinks=False)


def _system_paths() -> list[str]:
    """Return what programs need, with this Python wherever it is."""
    paths = [path for path in _SYSTEM if Path(path).exists()]
    paths += map(str, Path("/etc").glob("ld-musl-*.path"))
    for path in map(os.path.realpath, (sys.executable, f"{sys.base_prefix}/lib")):
        if not any(Path(path).is_relative_to(other) for other in paths):
            paths.append(path)
    return paths


def _build_root(job: Job, as_root: bool) -> None:
    workspace = os.open(job["workspace"], os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    if as_root:
        _chown_workspace(workspace)
        os.fchown(1, USER, USER)  # Or /dev/stdout could not be opened.
    system = {path: os.open(path, os.O_PATH) for path in _system_paths()}
    real = {path: os.path.realpath(path) for path in system}
    hidden = [Path(os.path.realpath(path)) for path in job["hidden"]]
    _mount("tmpfs", _STAGE, "tmpfs", _NOSUID | _NODEV, "mode=755")
    for name in ("tmp", "proc", "etc", "dev", "opt/bin"):
        (_ROOT / name).mkdir(parents=True)
    options = f"mode=1777,size={job['tmp_bytes']},nr_inodes=4096"
    _mount("tmpfs", _ROOT / "tmp", "tmpfs", _NOSUID | _NODEV, options)
    for path, source in system.items():
        _bind(source, path, _RDONLY | _NODEV)
        for secret in hidden:  # Some installations keep their configuration under /usr.
            place = _inside(path) / secret.relative_to(real[path], walk_up=True)
            if secret.is_relative_to(real[path]) and place.is_dir():
                _mount("tmpfs", place, "tmpfs", _RDONLY)
    _bind(workspace, "/workspace", _NODEV)
    for name in _DEVICES:
        _bind(os.open(f"/dev/{name}", os.O_PATH), f"/dev/{name}", _RDONLY)
    for name, end in (("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")):
        (_ROOT / "dev" / name).symlink_to(f"/proc/self/fd{end}")
    (_ROOT / "opt/bin/python3").symlink_to(job["python"])
    (_ROOT / "etc/passwd").write_text(f"achai:x:{USER}:{USER}::/workspace:/bin/sh\n")
    (_ROOT / "etc/group").write_text(f"achai:x:{USER}:\n")
    _unpack(job["files"], _ROOT / "skill")
    flags = _RDONLY | _NOSUID | _NODEV | _NOEXEC
    try:
        _mount("proc", _ROOT / "proc", "proc", flags, "subset=pid")
    except OSError:  # Linux before 5.8.
        _mount("proc", _ROOT / "proc", "proc", flags)
    _mount("", _STAGE, "", _REMOUNT | _BIND | _RDONLY | _NOSUID | _NODEV)
    os.chdir(_STAGE)
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _DETACH)
    # Under chroot, Linux refuses new user namespaces, in which capabilities would come back.
    os.chroot(_ROOT.name)
    os.chdir("/workspace")


def _unpack(files: dict[str, str], folder: Path) -> None:
    for name, data in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(data))
        path.chmod(0o555)


def _restrict(job: Job, as_root: bool) -> None:
    """Give up what the command must not have, between fork and exec."""
    os.nice(10)
    limits = {
        resource.RLIMIT_DATA: job["memory_bytes"],
        resource.RLIMIT_FSIZE: job["file_bytes"],
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }
    if job["confined"]:
        limits[resource.RLIMIT_NPROC] = job["processes"]
        for capability in range(64):
            with suppress(OSError):  # The kernel has fewer.
                _prctl(_CAPBSET_DROP, capability)
        if as_root:
            os.setgroups([])
            os.setresgid(USER, USER, USER)
            os.setresuid(USER, USER, USER)
        _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)())
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (most, most))
    _prctl(_NO_NEW_PRIVS, 1)


def _descendants() -> dict[int, int]:
    """Return the resident bytes of each process under this one."""
    children: dict[int, dict[int, int]] = {}
    for path in Path("/proc").iterdir():
        if path.name.isdecimal():
            with suppress(OSError, IndexError):
                fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
                size = int(fields[21]) * resource.getpagesize()
                children.setdefault(int(fields[1]), {})[int(path.name)] = size
    found, parents = dict[int, int](), [os.getpid()]
    while parents:
        found |= (more := children.pop(parents.pop(), {}))
        parents += more
    return found


def _watch(command: int, job: Job) -> Job:
    deadline, pause = time.monotonic() + job["seconds"], 0.002
    while True:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return {"exit_code": os.waitstatus_to_exitcode(ended[1])}
        if select.select([0], [], [], pause := min(pause * 2, 0.1))[0]:
            return {"stopped": "cancelled"}
        if time.monotonic() > deadline:
            return {"stopped": "time"}
        if sum((tree := _descendants()).values()) > job["memory_bytes"]:
            return {"stopped": "memory"}
        if len(tree) > job["processes"]:
            return {"stopped": "processes"}


def _run(job: Job, as_root: bool, skill: str, temporary: str) -> Job:
    path = "/usr/local/bin:/usr/bin:/bin"
    first = "/opt/bin" if job["confined"] else Path(job["python"]).parent
    environment = {"PATH": f"{first}:{path}", "HOME": str(Path.cwd()), "LANG": "C.UTF-8"}
    environment |= {"TMPDIR": temporary, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
    environment["PYTHONNOUSERSITE"] = "1"  # A trusted script must not load code from its home.
    script = [f"{skill}/{job['script']}"] if job["script"] else []
    command = subprocess.Popen(  # noqa: S603
        [*job["program"], *script, *job["arguments"]],
        stdin=subprocess.DEVNULL,
        stderr=1,
        env=environment,
        start_new_session=True,
        preexec_fn=lambda: _restrict(job, as_root),  # noqa: PLW1509  There is one thread.
    )
    return _watch(command.pid, job)


def _run_confined(job: Job) -> Job | None:
    _unshare(as_root := os.geteuid() == 0)
    if first := os.fork():
        os.waitpid(first, 0)
        return None
    # This is process 1 of the namespace. When it ends, the kernel ends all the others.
    _prctl(_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _build_root(job, as_root)
    return _run(job, as_root, "/skill", str(_STAGE))


def _run_unconfined(job: Job) -> Job:
    _prctl(_SUBREAPER, 1)  # Orphans stay our descendants.
    os.chdir(job["workspace"])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        _unpack(job["files"], skill := Path(temporary, "skill"))
        try:
            return _run(job, False, str(skill), temporary)
        finally:
            while tree := _descendants():
                for process in tree:
                    with suppress(ProcessLookupError):
                        os.kill(process, signal.SIGKILL)
                with suppress(ChildProcessError):
                    os.wait()


def main() -> None:
    """Run the job that stdin gives, and write the report to stderr."""
    job = json.loads(sys.stdin.buffer.readline())
    os.umask(0o022)
    with suppress(OSError):  # If memory runs out, this goes before Home Assistant does.
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        report = _run_confined(job) if job["confined"] else _run_unconfined(job)
    except (OSError, AttributeError, ValueError, subprocess.SubprocessError) as err:
        report = {"error": str(err)}
    if report:
        os.write(2, json.dumps(report).encode())
    os._exit(0)


if __name__ == "__main__":
    main()
