"""Blanks the text in receipts and stored responses, when it is forgotten or its chat is deleted.

The tool, the targets and the outcome stay on record. So does a request's id, so that the request
still cannot run twice.
"""

import json
import sqlite3
from collections.abc import Collection

from homeassistant.core import valid_entity_id

from ..agent.encoding import Json, encode

FORGOTTEN = "[forgotten]"


def blank_receipts(sql: sqlite3.Connection, where: str, *values: object) -> None:
    """Blank the receipts that meet a condition. A call that waits can then no longer run."""
    query = f"SELECT rowid, tool, effects FROM indexed_receipts WHERE {where}"  # noqa: S608
    for rowid, tool, effects in sql.execute(query, values).fetchall():
        sql.execute(
            "UPDATE receipts SET arguments = '{}', effects = ?,"
            " error = iif(error NOTNULL, ?, NULL),"
            " status = iif(status = 'waiting', 'denied', status) WHERE rowid = ?",
            (encode([_effect(each, tool) for each in json.loads(effects)]), FORGOTTEN, rowid),
        )


def blank_responses(sql: sqlite3.Connection, where: str, *values: object, speech: str = "") -> None:
    """Blank the responses of the requests that meet a condition."""
    query = f"SELECT rowid, response FROM requests WHERE response NOTNULL AND {where}"  # noqa: S608
    for rowid, stored in sql.execute(query, values).fetchall():
        response = encode(blanked_response(json.loads(stored)) | {"speech": speech})
        sql.execute("UPDATE requests SET response = ? WHERE rowid = ?", (response, rowid))


def blank_chats(sql: sqlite3.Connection, chats: Collection[sqlite3.Row]) -> None:
    """Blank what outlives these rows of `chats`."""
    if not chats:
        return
    ids = encode([chat["id"] for chat in chats])
    blank_receipts(sql, "chat_id IN (SELECT value FROM json_each(?))", ids)
    for chat in chats:
        where = "conversation_id = ? AND caller = ? AND agent = ?"
        blank_responses(sql, where, chat["conversation_id"], chat["caller"], chat["agent"])


def blanked_response(response: Json) -> Json:
    """Return a response without its speech, its structured answer and its calls' arguments."""
    receipts = [
        receipt | {"arguments": {}, "error": receipt.get("error") and FORGOTTEN}
        for receipt in response.get("receipts", ())
    ]
    data = {"data": None} if "data" in response else {}
    return response | data | {"speech": "", "receipts": receipts}


def _effect(effect: Json, tool: str) -> Json:
    """Keep a device's effect whole only if it holds no text, such as a brightness."""
    is_device = valid_entity_id(effect["target"])
    if is_device and effect["verb"] != "run_with" and not _has_text(effect["data"]):
        return effect
    name = effect["name"] if is_device else tool.partition("__")[2].replace("_", " ") or tool
    bare: Json = {"data": {}, "verb": "run", "value": "", "before": None, "after": None}
    return effect | bare | {"name": name}


def _has_text(value: object) -> bool:
    if isinstance(value, dict):
        return _has_text(list(value.values()))
    return any(map(_has_text, value)) if isinstance(value, list) else isinstance(value, str)


def flush_log(sql: sqlite3.Connection) -> None:
    """Empty the write-ahead log, which still holds the pages as they were."""
    sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").close()
