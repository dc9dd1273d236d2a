"""A row of `messages` as the message that it holds."""

import json
import sqlite3

from ..agent.messages import AssistantMessage, Call, Message, ToolMessage, UserMessage


def message_of(row: sqlite3.Row) -> Message:
    """Read the row's role, text and data."""
    data = json.loads(row["data"])
    if row["role"] == "user":
        lists = {"tools": tuple(data["tools"]), "attachments": tuple(data.get("attachments", ()))}
        return UserMessage(row["text"], **data | lists)
    if row["role"] == "assistant":
        calls = tuple(Call(**call) for call in data["calls"])
        return AssistantMessage(row["text"], **data | {"calls": calls})
    return ToolMessage(**data | {"targets": tuple(data["targets"])})
