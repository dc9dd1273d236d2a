"""Give a running Home Assistant its owner, its furniture and Achai."""

import hashlib
import json
from dataclasses import astuple

from homeassistant.auth.const import GROUP_ID_ADMIN
from homeassistant.auth.providers.homeassistant import async_get_provider
from homeassistant.components import assist_pipeline, conversation
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant

from demo import simulator
from demo.flows import Model, achai_answers, add_integration, agent_of
from demo.furnishing import furnished_home
from demo.meter import backfill
from demo.past import invent_past
from demo.simulator.rooms import arrange, remove_areas
from demo.state import USERNAME, State

# Assist names languages as its sentences do.
SPOKEN = {"en": "en", "zh-Hans": "zh-CN"}


def entry_of(hass: HomeAssistant, domain: str) -> ConfigEntry | None:
    return next(iter(hass.config_entries.async_entries(domain)), None)


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


async def add_owner(hass: HomeAssistant, password: str) -> None:
    if any(user.is_owner for user in await hass.auth.async_get_users()):
        return
    provider = async_get_provider(hass)
    await provider.async_add_auth(USERNAME, password)
    user = await hass.auth.async_create_user("Demo", group_ids=[GROUP_ID_ADMIN])
    credentials = await provider.async_get_or_create_credentials({"username": USERNAME})
    await hass.auth.async_link_user(user, credentials)


async def furnish(hass: HomeAssistant, state: State, language: str) -> None:
    """Arrange the home only when its language or furniture is new, so that edits in the UI last."""
    entry, home = entry_of(hass, simulator.DOMAIN), furnished_home(language)
    if entry and state.home_digest == digest_of(home):
        return
    if state.language and state.language != language:
        remove_areas(hass, furnished_home(state.language))
    entry = entry or await add_integration(hass, simulator.DOMAIN, [])
    arrange(hass, entry, home)
    if not state.language:  # Later, the recorder has rows of its own.
        backfill(hass)
        invent_past(hass)
    for entity_id in hass.states.async_entity_ids(("scene", "script")):
        async_expose_entity(hass, conversation.DOMAIN, entity_id, True)
    pipeline = assist_pipeline.async_get_pipeline(hass)
    await assist_pipeline.async_update_pipeline(
        hass, pipeline, language=language, conversation_language=SPOKEN[language]
    )
    state.language, state.home_digest = language, digest_of(home)


async def choose_agent(hass: HomeAssistant, agent_id: str) -> None:
    pipeline = assist_pipeline.async_get_pipeline(hass)
    await assist_pipeline.async_update_pipeline(
        hass, pipeline, conversation_engine=agent_id, prefer_local_intents=False
    )


async def add_achai(hass: HomeAssistant, state: State, model: Model | None) -> ConfigEntry:
    """Set Achai up anew when the model's settings changed, and otherwise keep it as it is."""
    digest = digest_of(astuple(model)) if model else None
    entry = entry_of(hass, "achai")
    if entry is None or digest != state.model_digest:
        if entry:
            await hass.config_entries.async_remove(entry.entry_id)
        entry = await add_integration(hass, "achai", achai_answers(model))
        state.entry_id, state.model_digest = entry.entry_id, digest
    await choose_agent(hass, agent_of(hass, entry))
    return entry


async def remove_achai(hass: HomeAssistant, state: State) -> None:
    """Take out what an earlier run added, but not an Achai that was added by hand."""
    if (entry := entry_of(hass, "achai")) and entry.entry_id == state.entry_id:
        await hass.config_entries.async_remove(entry.entry_id)
    if entry_of(hass, "achai") is None:
        await choose_agent(hass, conversation.HOME_ASSISTANT_AGENT)
    state.entry_id = state.model_digest = None
