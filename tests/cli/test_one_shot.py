"""`ask`, `receipts` and `reconcile`, on pipes."""

import json
import signal

from tests.vendor_server import Hang, HttpError, Say, chunk

NASTY = "a\x1b]0;title\x07b\x9b2J\rc\u202ed"
DESK_OFF = ("intent__HassTurnOff", {"name": "Desk Lamp"})


async def test_stdout_has_the_reply_and_nothing_else(achai, modelled):
    modelled.server.script += [Say("Let me see.", calls=[DESK_OFF]), NASTY]
    (achai.folder / "便条 1.txt").write_text("The parcel comes on Friday.")
    ran = await achai("--debug", "ask", "--attach", "便条 1.txt", stdin="\ufeffDo it\n你好\n")
    assert (ran.status, ran.out) == (0, "a]0;titleb2Jcd\n"), ran.err
    assert '▸ intent__HassTurnOff {"name": "Desk Lamp"}' in ran.err
    assert '"type": "start"' in ran.err
    sent = json.dumps(modelled.server.requests[0]["messages"][-1], ensure_ascii=False)
    assert all(part in sent for part in ("Do it\\n你好", "便条 1.txt", "on Friday"))


async def test_a_request_id_replays_and_its_receipt_can_be_settled(achai, house):
    asking = ("ask", "--agent=achai", "--request-id=r1", "--json", "turn off the desk lamp")
    first, second = [json.loads((await achai(*asking)).out) for _ in range(2)]
    assert (first["status"], first["replayed"], second["replayed"]) == ("done", False, True)
    assert house.statuses() == ["succeeded"]

    house.sql("UPDATE receipts SET status = 'unknown'")
    listed = await achai("receipts", "--status=unknown", LANG="zh_CN.UTF-8")
    assert "未知  intent__HassTurnOff light.desk" in listed.out
    assert (await achai("reconcile", listed.out.split()[0], "failed")).status == 0
    assert house.statuses() == ["failed"]


async def test_a_member_confirms_in_a_second_run(achai, house, member, token_of):
    achai.environment["ACHAI_HA_TOKEN"] = achai.token = await token_of(member)
    asked = await achai("ask", "unlock the front door", stdin="y\n")
    assert (asked.status, house.state("lock.front")) == (3, "locked")
    assert (await achai(*asked.err.rpartition(": achai ")[2].split())).status == 0
    assert house.state("lock.front") == "unlocked"
    assert (await achai("receipts")).status == 6


async def test_piped_lines_are_one_chat_and_a_failure_is_the_status(achai, house):
    house.server.script.append(HttpError(400))
    ran = await achai(stdin="unlock the front door\nyes\ntell me a story\n")
    assert (ran.status, house.state("lock.front")) == (1, "unlocked")
    assert not list(achai.folder.iterdir())


async def test_a_turn_that_is_stopped_or_cut_says_so(achai, modelled, cut):
    for end, status in ((lambda p: p.send_signal(signal.SIGINT), 130), (lambda _: cut(), 4)):
        modelled.server.script.append(hang := Hang(chunk(content="Once")))
        process = await achai.start(("ask", "--json", "a story"), {})
        await hang.started.wait()
        end(process)
        ran = await achai.finish(process)
        await hang.left.wait()
        assert ran.status == status
    assert json.loads(ran.out)["error"]["code"] == "dropped"
    assert "--request-id" in ran.err
    assert len(modelled.server.requests) == 2
