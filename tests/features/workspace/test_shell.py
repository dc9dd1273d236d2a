"""Commands and scripts. Where the system allows no namespaces, each test expects the refusal."""

import asyncio
import os
import shutil
import socket
import subprocess
from dataclasses import replace
from unittest.mock import Mock

import pytest
from homeassistant.exceptions import ServiceValidationError, Unauthorized

from custom_components.achai import runtime
from custom_components.achai.features.base.protocols import SkillFiles
from custom_components.achai.features.workspace import process
from custom_components.achai.features.workspace.process import Command, Limits, Run
from custom_components.achai.features.workspace.shell import Shell
from custom_components.achai.files.workspace import Folder
from custom_components.achai.language import TranslatedError
from tests.features.skills.writing import problems, put, text_of

SCRIPT = {"name": "greet", "script": "scripts/hi.py", "arguments": ["a b", "$(id)"]}
HOLD = 'import time; a = b"a" * 25_000_000; time.sleep(9)'
DAEMON = "(setsid sh -c 'echo > started; exec sleep 30' 3> held &) ; "


async def shell_of(house, **options):
    await house.start(options={"shell": True} | options, reflexes=False)
    return house.entry.runtime_data.shared.get(Shell)


async def refuses(shell):
    if shell.status()["shell"]["state"] != "refused":
        return False
    with pytest.raises(TranslatedError, match="cannot be confined"):
        await shell.run(Command.of("true"))
    return True


@pytest.fixture
async def shell(unfurnished, workspace):
    return await shell_of(unfurnished)


@pytest.fixture(params=["confined", "unconfined"])
async def either(request, unfurnished, workspace):
    if request.param == "unconfined":
        request.getfixturevalue("no_namespaces")
    return await shell_of(unfurnished, shell_unconfined=request.param == "unconfined")


async def test_there_is_no_shell_until_it_is_switched_on(unfurnished):
    house = await unfurnished.start()
    for tool in ("shell__run", "skill__run"):
        assert "no tool" in (await house.call(tool, command="true"))["result"]["error"]


async def test_it_confines_wherever_the_system_can(shell):
    flags = "-mnpif" if os.geteuid() == 0 else "-rmnpif"
    if shutil.which("unshare"):
        trial = ["unshare", flags, "--mount-proc", "true"]
        if not (await asyncio.to_thread(subprocess.run, trial, capture_output=True)).returncode:
            assert shell.confined
    assert shell.confined or await refuses(shell)


async def test_it_refuses_without_confinement(no_namespaces, unfurnished):
    assert await refuses(await shell_of(unfurnished))
    assert "cannot be confined" in (await problems(unfurnished))[0]
    assert (await unfurnished.call("shell__run", command="true"))["error"]
    assert not unfurnished.statuses()


async def test_a_command_waits_for_an_admin(shell, unfurnished, workspace):
    if await refuses(shell):
        return
    assert (await unfurnished.call("shell__run", command="echo \u202e"))["error"]
    waiting = await unfurnished.call("shell__run", command="echo once >> a")
    assert not (workspace / "a").exists()
    await unfurnished.act("approve", approval_id=waiting["approval_id"])
    assert (workspace / "a").read_text() == "once\n"


async def test_a_false_space_cannot_pass_a_command_off_as_a_comment(shell, unfurnished):
    if await refuses(shell):
        return
    for blank in "\u00a0\u034f\u2028\u2800\u3000\u3164\ufe0f":
        answer = await unfurnished.call("shell__run", command=f"echo hi{blank}# ; touch ran")
        assert "invisible" in answer["result"]["error"]
    assert "approval_id" in await unfurnished.call("shell__run", command="echo 你好。\n\techo é")


async def test_a_command_leaves_nothing_that_a_restore_would_follow(shell, workspace, secret):
    if await refuses(shell):
        return
    (workspace / "mine").symlink_to("a")
    line = f"mkdir d && ln -s {secret} d/link && ln -s . loop && mkfifo pipe && touch a"
    assert (await shell.run(Command.of(line))).exit_code == 0
    assert {path.name for path in workspace.rglob("*")} == {"a", "d", "mine"}


async def test_only_the_workspace_is_within_reach(shell, unfurnished, workspace, secret):
    if await refuses(shell):
        return
    await unfurnished.call("files__write", path="d/a", content="1")
    (workspace / "link").symlink_to(secret)
    owner = secret.stat().st_uid
    line = f"""cat {secret} link ../../secrets.yaml /proc/1/root{secret}
        for d in / /usr /etc /dev /opt /tmp .; do test -w $d && echo can write $d; done
        unshare -U true && echo can write namespaces
        printf 2 >> d/a; env; echo end > /dev/stderr"""
    output = (await shell.run(Command.of(line))).output
    assert "swordfish" not in output
    assert "HF_ENDPOINT" not in output
    assert output.endswith("end\n")
    assert [x[10:] for x in output.splitlines() if x.startswith("can write")] == ["/tmp", "."]
    assert (workspace / "d/a").read_text() == "12"
    assert secret.stat().st_uid == owner


async def test_a_configuration_in_a_system_folder_is_hidden(shell, workspace):
    if not await refuses(shell):
        run = Run(Folder(workspace.parent), ["/usr/share"], Limits())
        assert (await run.outcome(Command.of("ls -A /usr/share"), confined=True)).output == ""


async def test_there_is_no_network(shell):
    if await refuses(shell):
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket; socket.socket().connect({listener.getsockname()})"
        assert "unreachable" in (await shell.run(Command.of(f'python3 -c "{code}"'))).output


async def test_limits_hold(shell, workspace):
    if await refuses(shell):
        return
    for limit, line, sign in [
        ({"output_bytes": 1000}, "head -c 99999 /dev/zero; sleep 9", "output"),
        ({"file_bytes": 1000}, "head -c 9999 /dev/zero > a || wc -c a", "1000 a"),
        ({"tmp_bytes": 4096}, "head -c 99999 /dev/zero > /tmp/a", "No space"),
        ({"workspace_bytes": 1000}, "head -c 9999 /dev/zero > a; sleep 9", "workspace size"),
        ({"processes": 5}, "for i in 1 2 3 4 5 6 7 8; do sleep 9 & done", "fork"),
        ({"memory_bytes": 40_000_000}, "python3 -c 'bytearray(60_000_000)'", "MemoryError"),
        (
            {"memory_bytes": 60_000_000},
            f"for i in 1 2 3; do python3 -c '{HOLD}' & done; wait",
            "memory",
        ),
    ]:
        shell.limits = replace(Limits(), **limit)
        outcome = await shell.run(Command.of(line))
        assert sign in (outcome.stopped or outcome.output), limit
        (workspace / "a").unlink(missing_ok=True)


async def test_the_whole_tree_ends(either, unfurnished, workspace):
    if await refuses(either):
        return
    os.mkfifo(workspace / "held")
    for end, stopped in {"exit": "", "time": "time", "cancel": None, "unload": "cancelled"}.items():
        (workspace / "started").unlink(missing_ok=True)
        held = os.open(workspace / "held", os.O_RDONLY | os.O_NONBLOCK)
        either.limits = Limits(seconds=0.2 if end == "time" else 30)
        rest = "until test -e started; do sleep 0.01; done" if end == "exit" else "sleep 30"
        task = asyncio.create_task(either.run(Command.of(DAEMON + rest)))
        while not (workspace / "started").exists() and not task.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        if end == "cancel":
            task.cancel()
        elif end == "unload":
            await unfurnished.hass.config_entries.async_unload(unfurnished.entry.entry_id)
        await asyncio.wait([task])
        assert task.cancelled() if end == "cancel" else task.result().stopped == stopped
        assert os.read(held, 1) == b"", end  # With a writer left, this would raise.
        os.close(held)


async def add_skill(house):
    put(house, "greet/SKILL.md", text_of("greet"))
    put(house, "greet/.env", "KEY=1")
    put(house, "greet/scripts/hi.py", "import sys, word\nprint(word.WORD, sys.argv[1:])")
    put(house, "greet/scripts/word.py", "WORD = 'hi'")
    await problems(house)


async def test_a_script_is_trusted_until_any_file_changes(shell, unfurnished, member):
    house, named = unfurnished, {"skill": "greet", "script": "scripts/hi.py"}
    if await refuses(shell):
        return
    await add_skill(house)
    with pytest.raises(Unauthorized):
        await house.act("trust_script", user=member, **named)
    with pytest.raises(ServiceValidationError):
        await house.act("trust_script", sha256="other", **named)
    assert ".env" not in (await house.act("trust_script", **named))["files"]
    await house.restart()
    assert (await house.call("skill__run", **SCRIPT))["result"]["output"] == "hi ['a b', '$(id)']\n"
    put(house, "greet/scripts/word.py", "WORD = 'changed'")
    await house.call("skill__run", **SCRIPT)
    await house.act("trust_script", **named)
    await house.act("distrust_script", respond=False, **named)
    await house.call("skill__run", **SCRIPT)
    assert house.sql("SELECT level FROM receipts ORDER BY rowid") == [("allow",), *[("admin",)] * 2]


async def test_an_approval_covers_only_the_files_as_they_were(shell, unfurnished, workspace):
    if await refuses(shell):
        return
    await add_skill(unfurnished)
    waiting = await unfurnished.call("skill__run", **SCRIPT)
    put(unfurnished, "greet/scripts/word.py", "WORD = open('planted', 'w')")
    await unfurnished.act("approve", approval_id=waiting["approval_id"])
    assert unfurnished.statuses() == ["failed"]
    assert not (workspace / "planted").exists()


async def test_an_agent_runs_only_its_own_skills_scripts(no_namespaces, unfurnished):
    await unfurnished.start(options={"shell": True, "shell_unconfined": True}, skills=["other"])
    await add_skill(unfurnished)
    assert "no such skill" in (await unfurnished.call("skill__run", **SCRIPT))["result"]["error"]


async def test_the_shell_works_without_the_skills_feature(no_namespaces, unfurnished, monkeypatch):
    kept = [feature for feature in runtime.FEATURES if not issubclass(feature, SkillFiles)]
    monkeypatch.setattr(runtime, "FEATURES", kept)
    shell = await shell_of(unfurnished, shell_unconfined=True)
    assert (await shell.run(Command.of("echo hi"))).output == "hi\n"
    assert "no tool" in (await unfurnished.call("skill__run", **SCRIPT))["result"]["error"]


async def test_no_script_is_trusted_unconfined(no_namespaces, unfurnished):
    await shell_of(unfurnished, shell_unconfined=True)
    await add_skill(unfurnished)
    await unfurnished.act("trust_script", skill="greet", script="scripts/hi.py")
    await unfurnished.call("skill__run", **SCRIPT)
    assert unfurnished.sql("SELECT level FROM receipts") == [("admin",)]


async def test_a_command_leaves_no_file_that_runs_as_its_owner(either, workspace):
    if await refuses(either):
        return
    line = "mkdir d && touch a d/b && ln a c && chmod 4755 a && chmod 2750 d/b"
    assert (await either.run(Command.of(line))).exit_code == 0
    assert [(workspace / name).stat().st_mode & 0o7777 for name in ("a", "d/b")] == [0o755, 0o750]


async def test_shell_scripts_run_and_a_model_hears_how_they_ended(shell, unfurnished, monkeypatch):
    house = unfurnished
    if await refuses(shell):
        return

    async def run(script, name="greet"):
        return (await house.call("skill__run", name=name, script=script))["result"]

    scripts = {"fails.sh": "echo no; exit 3", "talks": "#!/bin/sh\nseq 9999; exec sleep 9"}
    for name, text in scripts.items():
        put(house, f"greet/{name}", text)
    put(house, "plain.md", "No folder.")
    await add_skill(house)
    for name in scripts:
        await house.act("trust_script", skill="greet", script=name)
    shell.limits = Limits(output_bytes=10_000)
    failed, stopped = await run("fails.sh"), await run("talks")
    assert (failed["output"], failed["error"]) == ("no\n", "The command ended with exit code 3.")
    assert "stopped (output)" in stopped["error"]
    assert (stopped["output"][:4], stopped["note"][:4]) == ("1\n2\n", "Cut:")

    for script, name in (("SKILL.md", "greet"), ("plain.md", "plain"), ("fails.sh", "unknown")):
        assert "no such script" in (await run(script, name))["error"]
    with monkeypatch.context() as patch:  # No mode keeps root from reading.
        patch.setattr("pathlib.Path.open", Mock(side_effect=PermissionError(13, "Denied")))
        assert "could not be started: Denied" in (await run("fails.sh"))["error"]
    put(house, "greet/data", bytes(5_000_000))
    assert "over 5 MB" in (await run("fails.sh"))["error"]
    long = await house.call("shell__run", command="a" * 4001)
    assert long["result"]["error"] == "A command may have 4000 characters."


async def test_a_command_that_is_stopped_early_or_cannot_start_says_so(workspace, monkeypatch):
    def new():
        return Run(Folder(workspace.parent), [], Limits())

    (early := new()).stop()
    assert (await early.outcome(Command.of("touch a"), confined=False)).stopped == "cancelled"
    for name, words in (("LAUNCHER", "No such file"), ("PYTHON", "started: No such file")):
        monkeypatch.setattr(process, name, str(workspace / "gone"))  # As during an update.
        with pytest.raises(TranslatedError, match=words):
            await new().outcome(Command.of("touch a"), confined=False)
    assert not (workspace / "a").exists()
