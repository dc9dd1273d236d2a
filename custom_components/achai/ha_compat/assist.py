"""The internals of Assist that Achai reuses: its sentence templates and its platforms' tools."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from hassil import util
from hassil.recognize import RecognizeResult
from homeassistant.components import conversation
from homeassistant.components.conversation.const import METADATA_CUSTOM_SENTENCE
from homeassistant.components.conversation.default_agent import (
    DefaultAgent,
    LanguageIntents,
    _get_match_error_response,
)
from homeassistant.components.llm import DATA_PLATFORMS
from homeassistant.core import HomeAssistant
from homeassistant.helpers.intent import MatchFailedError

type Sentences = LanguageIntents
"""One language's templates, responses and error messages."""

fold_case: Callable[[str], str] = getattr(util, "fold_case", str.casefold)
"""Folds text as hassil folds its templates. The hassil of HA 2026.11 uses `casefold`."""


async def load_sentences(hass: HomeAssistant, language: str) -> Sentences | None:
    """Return the sentences of HA's default agent, with the user's own, if it has the language."""
    agent = conversation.async_get_agent(hass)
    assert isinstance(agent, DefaultAgent)
    return await agent.async_get_or_load_intents(language)


def is_custom_sentence(result: RecognizeResult) -> bool:
    """Return whether the sentence is from the user's `custom_sentences`."""
    return bool((result.intent_metadata or {}).get(METADATA_CUSTOM_SENTENCE))


def response_to(error: MatchFailedError) -> tuple[str, dict[str, Any]]:
    """Return the key of HA's own message for a failed match, and the values of its template."""
    key, values = _get_match_error_response(error)
    return str(getattr(key, "value", key)), values


async def llm_platforms(hass: HomeAssistant) -> Mapping[str, Any]:
    """Return each integration's `llm` platform, by domain."""
    # All callers share one load, so a cancelled turn must not cancel it for the others.
    return await asyncio.shield(hass.data[DATA_PLATFORMS].async_get_platforms())
