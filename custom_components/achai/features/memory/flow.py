"""The options forms for search (embeddings) and for memory (archiving and chunk sizes)."""

from collections.abc import Mapping
from typing import Any

from homeassistant.config_entries import ConfigFlowResult
from homeassistant.helpers.selector import SelectSelector, SelectSelectorConfig

from ...const import (
    CONF_ARCHIVE_KEEP,
    CONF_ARCHIVE_OVERLAP,
    CONF_ARCHIVE_THRESHOLD,
    CONF_CHUNK_OVERLAP,
    CONF_CHUNK_TOKENS,
    CONF_EMBEDDING,
    CONF_EMBEDDING_API_KEY,
    CONF_EMBEDDING_HUB,
    CONF_EMBEDDING_MODEL,
    CONF_EMBEDDING_URL,
    CONF_KEYWORD_WEIGHT,
    CONF_MEMORY_KEEP_DAYS,
    CONF_VECTOR_WEIGHT,
    DEFAULT_ARCHIVE_KEEP,
    DEFAULT_ARCHIVE_OVERLAP,
    DEFAULT_ARCHIVE_THRESHOLD,
    DEFAULT_CHUNK_OVERLAP,
    DEFAULT_CHUNK_TOKENS,
    DEFAULT_WEIGHT,
    EMBEDDINGS,
)
from ...language import TranslatedError
from ...search.embedding import check_embedding
from ...search.embedding.offer import needs_consent, offer_placeholders
from ..base.flow import PASSWORD, TEXT, Answers, OptionSteps, filled_in, number, whole_number

# A value that equals its default is not stored, so that it follows later releases.
_DEFAULTS: Answers = {
    CONF_KEYWORD_WEIGHT: DEFAULT_WEIGHT,
    CONF_VECTOR_WEIGHT: DEFAULT_WEIGHT,
    CONF_ARCHIVE_THRESHOLD: DEFAULT_ARCHIVE_THRESHOLD,
    CONF_ARCHIVE_KEEP: DEFAULT_ARCHIVE_KEEP,
    CONF_ARCHIVE_OVERLAP: DEFAULT_ARCHIVE_OVERLAP,
    CONF_CHUNK_TOKENS: DEFAULT_CHUNK_TOKENS,
    CONF_CHUNK_OVERLAP: DEFAULT_CHUNK_OVERLAP,
}
_SEARCH = {
    CONF_EMBEDDING: SelectSelector(
        SelectSelectorConfig(options=list(EMBEDDINGS), translation_key="embedding")
    ),
    CONF_EMBEDDING_MODEL: TEXT,
    CONF_EMBEDDING_HUB: TEXT,
    CONF_EMBEDDING_URL: TEXT,
    CONF_EMBEDDING_API_KEY: PASSWORD,
    CONF_KEYWORD_WEIGHT: number(0.1, 10, 0.1),
    CONF_VECTOR_WEIGHT: number(0, 10, 0.1),
}
_MEMORY = {
    CONF_MEMORY_KEEP_DAYS: whole_number(1, 36500),
    CONF_ARCHIVE_THRESHOLD: whole_number(4, 1000),
    CONF_ARCHIVE_KEEP: whole_number(0, 500),
    CONF_ARCHIVE_OVERLAP: whole_number(0, 50),
    CONF_CHUNK_TOKENS: whole_number(50, 1000),
    CONF_CHUNK_OVERLAP: whole_number(0, 500),
}


def _keeps_endpoints_model(stored: Mapping[str, Any], given: Answers) -> bool:
    """Return whether a switch to the built-in model would download the endpoint's by its name."""
    return (
        given.get(CONF_EMBEDDING) == "builtin"
        and stored.get(CONF_EMBEDDING) in ("endpoint", "off")
        and CONF_EMBEDDING_URL in stored
        and given.get(CONF_EMBEDDING_MODEL, "") == stored.get(CONF_EMBEDDING_MODEL)
    )


class MemorySteps(OptionSteps):
    """Steps of the options flow."""

    subjects = ("memory", "search")

    async def async_step_search(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Test and save the embedding model."""
        stored, error = self.config_entry.options, None
        if user_input is not None:
            given = filled_in(user_input)
            # The stored key is never shown, and never goes to another address.
            if given.get(CONF_EMBEDDING_URL) == stored.get(CONF_EMBEDDING_URL):
                given = filled_in(
                    {CONF_EMBEDDING_API_KEY: stored.get(CONF_EMBEDDING_API_KEY)} | given
                )
            if _keeps_endpoints_model(stored, given):
                del given[CONF_EMBEDDING_MODEL]
            try:
                await check_embedding(self.hass, given)
            except TranslatedError as err:
                error = err
            else:
                return self._save_changed(_SEARCH, given)
        shown = {**_DEFAULTS, **stored, CONF_EMBEDDING_API_KEY: None}
        if not await needs_consent(self.hass, stored):  # Saving a weight must start no download.
            shown.setdefault(CONF_EMBEDDING, EMBEDDINGS[0])
        size = offer_placeholders(self.hass)
        return self._form("search", _SEARCH, user_input or shown, error, **size)

    async def async_step_memory(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Set how chats are archived and documents are cut."""
        error = None
        if user_input is not None:
            values = _DEFAULTS | user_input
            if values[CONF_ARCHIVE_KEEP] >= values[CONF_ARCHIVE_THRESHOLD]:
                error = TranslatedError("forms", "keeps_all")
            elif 2 * values[CONF_CHUNK_OVERLAP] > values[CONF_CHUNK_TOKENS]:
                error = TranslatedError("forms", "overlaps_most")
            else:
                return self._save_changed(_MEMORY, user_input)
        shown = user_input or {**_DEFAULTS, **self.config_entry.options}
        return self._form("memory", _MEMORY, shown, error)

    def _save_changed(self, fields: Answers, given: Answers) -> ConfigFlowResult:
        changed = {key: value for key, value in given.items() if value != _DEFAULTS.get(key)}
        return self._save(dict.fromkeys(fields) | changed)
