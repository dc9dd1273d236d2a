"""Suggest an exact phrase for a sentence that a model always turns into the same calls."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import yaml

from ...agent.answer import reply_of
from ...agent.effects import Effect, Level
from ...agent.encoding import Json, encode, plain
from ...agent.messages import AssistantMessage, Call
from ...agent.phrasebook import yes_or_no
from ...agent.receipts import ReceiptStatus
from ...agent.storage import StoreError
from ...agent.turn import BY_MODEL, Turn
from ...home.index import Home, HomeIndex
from ...home.target import EVERYWHERE, HERE
from ...language import TranslatedError, is_spoken
from ...language.loading import Loaded, any_of, entries
from ...language.text import words
from ..base.feature import Shared
from .install import read_pasted
from .library import SkillLibrary
from .phrases import PLACEHOLDER, filled
from .skill import Skill, as_name
from .slots import MAX_SENTENCE_LENGTH, read_sentence, strip_punctuation
from .store import Sighting, SightingStore, Suggestion

_LOGGER = logging.getLogger(__name__)

_MAX_CALLS_LENGTH = 4000
_MAX_REPLY_LENGTH = 200
_MAX_STEM_LENGTH = 30
_MAX_EFFECTS = 50
# What these tools do depends on the speaker, on earlier turns or on the clock.
_CONTEXT_TOOLS = re.compile(r"memory__|home__undo|time__(?!set_timer)")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d:\d\d")
# Words such as "again". This is an extra check: in any language, a sentence is only suggested
# if it once was the first of its chat.
_CONTEXT_WORDS = Loaded(
    "skills",
    lambda files: re.compile(
        any_of(chain(*entries(files, "patterns", "needs_context"))), re.IGNORECASE
    ),
)


class Suggestions:
    """Counts a model's turns, and turns an accepted suggestion into a skill."""

    def __init__(self, shared: Shared) -> None:
        self._hass, self._library, self._index = shared.hass, shared.get(SkillLibrary), shared.index
        self._store = SightingStore(shared.database)

    def after_turn(self, turn: Turn) -> None:
        """Count a stored turn. The reply does not wait for it."""
        seen = _sighting_of(turn, self._index)
        if seen and name_of(seen.text) not in self._library.skills:
            # Eager, so its job is queued before the chat's next turn, and before any unloading.
            self._hass.async_create_task(self._count(seen), "achai sighting", eager_start=True)

    async def listed(self, after: str, limit: int) -> list[Suggestion]:
        """Return a page of suggestions."""
        return await self._store.suggested(after, limit)

    async def accept(self, key: str) -> Skill:
        """Save and load the skill, or raise `TranslatedError`."""
        found = await self._store.find(key)
        text = found and draft(found.text, found.offer["calls"], found.offer["reply"])
        if not text:
            raise TranslatedError("skills", "suggestion_gone")
        skill = await self._library.save(text)
        await self._store.close(key, for_good=False)
        return skill

    async def dismiss(self, key: str) -> None:
        """Never offer this sentence again."""
        await self._store.close(key, for_good=True)

    async def _count(self, seen: Sighting) -> None:
        try:
            await self._store.add(seen)
        except StoreError as err:
            _LOGGER.debug("A sentence was not counted: %s", err)


def _sighting_of(turn: Turn, index: HomeIndex) -> Sighting | None:
    """Return what to count for a finished turn, or None if it does not count."""
    request, text = turn.request, turn.request.text
    if turn.handled_by != BY_MODEL or turn.trace.reflex or request.needs_model or request.limited:
        return None
    calls = [c for m in turn.messages if isinstance(m, AssistantMessage) for c in m.calls]
    if not calls or len(text) > MAX_SENTENCE_LENGTH:
        return None
    if yes_or_no(text) is not None or _CONTEXT_WORDS().search(text):
        return None
    # Prefer the receipts' arguments, which are normalised: "a" and ["a"] are equal there.
    receipts = turn.calls.receipts.values()
    made = [(c.tool, c.arguments) for c in (receipts if len(receipts) == len(calls) else calls)]
    shape = sorted(json.dumps(plain(call), sort_keys=True) for call in made)
    digest = hashlib.sha256("\n".join(shape).encode()).hexdigest()[:24]
    effects = [effect for receipt in receipts for effect in receipt.effects]
    offer = _offer(turn, calls, effects) if _is_harmless(turn, calls) else None
    is_first = not (turn.chat.turns or turn.chat.checkpoint.first_turn or request.earlier)
    alone = bool(offer) and is_first and not request.instructions
    alone = alone and not _depends_on_area(index.view(request.caller), text, calls, turn)
    return Sighting(key_of(text), digest, turn.chat.id, request.id, text, offer, alone)


def _is_harmless(turn: Turn, calls: Sequence[Call]) -> bool:
    """Return whether each call was allowed outright, and worked. A lookup leaves no receipt."""
    asks = reply_of(turn).endswith(("?", "？"))
    if turn.failure or turn.calls.replaced or asks or len(turn.calls.receipts) != len(calls):
        return False
    return all(
        (receipt.status, receipt.level, receipt.approval_id, receipt.request_id)
        == (ReceiptStatus.SUCCEEDED, Level.ALLOW, None, turn.request.id)
        and not _CONTEXT_TOOLS.match(receipt.tool)
        for receipt in turn.calls.receipts.values()
    )


def _offer(turn: Turn, calls: Sequence[Call], effects: Sequence[Effect]) -> Json | None:
    request = turn.request
    declared = plain([{"tool": call.tool, "arguments": call.arguments} for call in calls])
    if len(encoded := encode(declared)) > _MAX_CALLS_LENGTH or _DATE_OR_TIME.search(encoded):
        return None
    # In a language in which Achai cannot read out receipts, keep the model's reply.
    can_say = is_spoken(request.phrases.language)
    reply = "" if can_say or len(reply_of(turn)) > _MAX_REPLY_LENGTH else plain(reply_of(turn))
    if draft(request.text, declared, reply) is None:
        return None
    summary = [[e.target, e.name, e.verb, e.value] for e in effects[:_MAX_EFFECTS]]
    return {"calls": declared, "reply": reply, "effects": summary}


def _depends_on_area(home: Home, text: str, calls: Sequence[Call], turn: Turn) -> bool:
    """Return whether the model may have chosen a device because the speaker was near it."""
    if home.here is None or _mentions(text, home.here.keys):
        return False
    for call, receipt in zip(calls, turn.calls.receipts.values(), strict=True):
        if call.arguments.get("area") in (HERE, [HERE], EVERYWHERE, [EVERYWHERE]):
            continue
        entities = home.catalog.get(t for t in receipt.targets if t in home.catalog.entities)
        near = [entity for entity in entities if entity.area_id in home.here.area_ids]
        if not all(_mentions(text, entity.keys) for entity in near):
            return True
    return False


def _mentions(text: str, keys: Sequence[tuple[str, ...]]) -> bool:
    said = f" {' '.join(words(text))} "
    return any(key and f" {' '.join(key)} " in said for key in keys)


def key_of(sentence: str) -> str:
    """Return a hash that is equal for all the sentences that one phrase would match."""
    keys = read_sentence(strip_punctuation(sentence)).keys
    return hashlib.sha256("\0".join(keys).encode(errors="replace")).hexdigest()[:24]


def name_of(sentence: str) -> str:
    """Return the name of the skill that is made from a sentence."""
    return as_name(f"{as_name(sentence)[:_MAX_STEM_LENGTH]} {key_of(sentence)[:6]}")


def draft(sentence: str, calls: Sequence[Json], reply: str) -> str | None:
    """Return the text of a skill with this one phrase, or None if it would not parse back alike."""
    said = " ".join(sentence.split())
    phrase = {"say": [said], "calls": _escaped(calls)} | (
        {"reply": _escaped(reply)} if reply else {}
    )
    # With no body, it takes no room in a model's prompt.
    fields = {"name": name_of(sentence), "description": said}
    whole = fields | {"metadata": {"achai-phrases": [phrase]}}
    head = yaml.safe_dump(whole, allow_unicode=True, sort_keys=False, width=10_000)
    try:
        text, skill = read_pasted(f"---\n{head}---\n")
        (read,) = skill.phrases
    except TranslatedError, ValueError:
        return None
    made = [{"tool": call.tool, "arguments": filled(call.arguments, str)} for call in read.calls]
    return text if made == calls and key_of(read.templates[0].text) == key_of(sentence) else None


def _escaped(value: Any) -> Any:
    """Double the braces that would be read as a slot."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_escaped, value)]
    return PLACEHOLDER.sub(r"{\g<0>}", value) if isinstance(value, str) else value
