"""Write a family's past into Achai's database in bulk: chats, receipts, memories and manuals.

It imports `custom_components`, so import it only once Home Assistant has loaded its own copy.
"""

import json
import sqlite3
import time
from collections.abc import Sequence
from itertools import batched, chain

import numpy as np

from benchmarks.neighbours.model import vector_of
from benchmarks.prose import Prose, Size
from custom_components.achai.features.knowledge.store import SCOPE
from custom_components.achai.features.memory.store import ASSISTANT, HOUSEHOLD, chat_name
from custom_components.achai.search.nearest import VectorIndex
from custom_components.achai.search.passages import Passage, add_passages
from custom_components.achai.store.chat_list import index_chats
from custom_components.achai.store.receipts import file_receipts

SECONDS = 5 * 365 * 86400
CHUNKS_A_MANUAL = 100
PEOPLE = ("Ann", "Ben", "Cai", "Dora")
ENDLESS_SHARE = 0.1  # Of the turns are in one chat that never ends, as a bot's does not.


class Past:
    """Copies the last turn and the last receipt that Achai itself stored, with other words."""

    def __init__(self, sql: sqlite3.Connection, prose: Prose) -> None:
        sql.row_factory = sqlite3.Row
        self.sql, self.prose, self.random = sql, prose, prose.random
        self.chat, self.receipt = self.last("chats"), self.last("receipts")
        self.turn = [self.last("messages", f"role = '{role}'") for role in ("user", "assistant")]
        self.passages: list[tuple[Passage, str, dict[str, object]]] = []
        sql.execute("PRAGMA foreign_keys = ON")
        for table in ("chats", "receipts", "requests", "memories"):
            sql.execute(f"DELETE FROM {table}")

    def last(self, table: str, where: str = "TRUE") -> dict[str, object]:
        query = f"SELECT * FROM {table} WHERE {where} ORDER BY rowid DESC"
        return dict(self.sql.execute(query).fetchone())

    def insert(self, table: str, row: dict[str, object]) -> int:
        query = f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        return self.sql.execute(query, row).lastrowid

    def write(self, size: Size) -> None:
        turns, began = size.messages // 2, time.time() - SECONDS
        chat, endless = self.open_chat("first", began), self.open_chat("endless", began)
        for number in range(turns):
            now = began + number * (SECONDS - 3600) / turns
            if number and self.random.random() < 0.25:
                chat = self.open_chat(f"old{number}", now)
            into = endless if number and self.random.random() < ENDLESS_SHARE else chat
            self.add_turn(into, f"old{number}", now, self.prose.rare if not number else "")
            for call in range(
                number * size.receipts // turns, (number + 1) * size.receipts // turns
            ):
                place = {"chat_id": into["id"], "request_id": f"old{number}", "time": now}
                self.insert("receipts", self.receipt | place | {"id": f"{call:026}"})
            if number % (turns // size.facts) == 0:
                fact = Passage(HOUSEHOLD, "", 0, PEOPLE[0], now, self.prose.text(5))
                self.remember(fact, "fact", {"chat": "", "digest": f"{number:064}"})
        self.sql.execute("INSERT INTO archives SELECT id, turns, turns FROM chats")
        for number in range(size.manuals):
            self.add_manual(f"manual{number}", self.prose.rare if not number else "")
        for batch in batched(self.passages, 5000, strict=False):
            self.index(batch)
        for _ in chain(file_receipts(self.sql), index_chats(self.sql)):
            pass

    def open_chat(self, name: str, now: float) -> dict[str, object]:
        chat = self.chat | {"id": None, "conversation_id": name, "created": now, "updated": now}
        chat |= {"head": None, "turns": 0}
        return chat | {"id": self.insert("chats", chat), "speaker": self.random.choice(PEOPLE)}

    def add_turn(self, chat: dict, request_id: str, now: float, extra: str) -> None:
        name, turn = chat_name(chat["id"], chat["created"]), chat["turns"]
        texts = (f"{self.prose.text(6)} {extra}".strip(), self.prose.text(14))
        for side, text in enumerate(texts):
            row = {"id": None, "chat_id": chat["id"], "parent": chat["head"], "turn": turn}
            row |= {"request_id": request_id, "time": now, "text": text}
            chat["head"] = self.insert("messages", self.turn[side] | row)
            speaker = (chat["speaker"], ASSISTANT)[side]
            origin = {"chat": name, "chat_id": chat["id"], "first_turn": turn, "last_turn": turn}
            passage = Passage(HOUSEHOLD, name, 2 * turn + side, speaker, now, text)
            self.remember(passage, "message", origin)
        chat["turns"] += 1
        query = "UPDATE chats SET head = :head, turns = :turns, updated = :now WHERE id = :id"
        self.sql.execute(query, chat | {"now": now})

    def remember(self, passage: Passage, kind: str, more: dict[str, object]) -> None:
        row = {"id": f"{len(self.passages):012x}", "kind": kind, "digest": "", "subject": ""}
        self.passages.append((passage, "memories", row | {"came_by": "extracted"} | more))

    def add_manual(self, name: str, extra: str) -> None:
        row = {"id": name, "base": "default", "folder": "", "title": name, "source": name}
        self.sql.execute("INSERT OR IGNORE INTO folders VALUES (:base, '')", row)
        self.insert("documents", row | {"chunks": CHUNKS_A_MANUAL, "error": json.dumps(None)})
        for position in range(CHUNKS_A_MANUAL):
            heading, text = self.prose.text(2), f"{self.prose.text(90)} {extra * (position == 7)}"
            passage = Passage(SCOPE, name, position, f"{name} {heading}", None, text)
            self.passages.append((passage, "chunks", {"page": position // 2, "heading": heading}))

    def index(self, batch: Sequence[tuple[Passage, str, dict[str, object]]]) -> None:
        passages = [passage for passage, _, _ in batch]
        ids = add_passages(self.sql, passages)
        for id_, (_, table, row) in zip(ids, batch, strict=True):
            self.insert(table, row | {"passage_id": id_})
        (mean,) = self.sql.execute("SELECT mean FROM search_state").fetchone()
        for scope in {passage.scope for passage in passages if mean}:
            texts = {i: p.text for i, p in zip(ids, passages, strict=True) if p.scope == scope}
            vectors = np.array([*map(vector_of, texts.values())], np.float32)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            VectorIndex(mean, extension=False).add(self.sql, scope, [*texts], vectors)
