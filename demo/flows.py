"""Add an integration as a user would, by answering its config flow."""

from collections.abc import Callable
from dataclasses import dataclass, field

from homeassistant.config_entries import SOURCE_USER, ConfigEntry, ConfigEntryState
from homeassistant.core import HomeAssistant
from homeassistant.data_entry_flow import FlowResultType, InvalidData
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.translation import async_get_translations

from demo import DemoError, Json

type Answer = Json | Callable[[Json], Json]  # A function gets the form.

GENERIC_PROVIDER = "openai_compatible"


@dataclass(frozen=True)
class Model:
    base_url: str
    name: str | None = None
    api_key: str = field(default="", repr=False)
    provider: str = GENERIC_PROVIDER

    def server_answer(self) -> Json:
        return {"base_url": self.base_url} | ({"api_key": self.api_key} if self.api_key else {})

    def name_from(self, form: Json, key: str) -> str:
        """Return the name that was given, or else the only one that the form offers."""
        if self.name:
            return self.name
        offered = form["data_schema"].schema[key].config.get("options", [])
        names = [option if isinstance(option, str) else option["value"] for option in offered]
        if len(names) == 1:
            return names[0]
        listed = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
        raise DemoError(f"Name a model with --model. The server lists {listed or 'none'}.")


def achai_answers(model: Model | None) -> list[Answer]:
    if model is None:
        return [{"provider": "none"}]
    return [
        {"provider": model.provider},
        model.server_answer(),
        lambda form: {"model": model.name_from(form, "model")},
    ]


async def explain(hass: HomeAssistant, domain: str, result: Json) -> str:
    """Return what the UI would show for a flow that stopped."""
    if result["type"] is FlowResultType.ABORT:
        keys = [f"abort.{result['reason']}"]
    elif errors := result.get("errors"):
        keys = [f"error.{error}" for error in errors.values()]
    else:
        return f"there is no answer to its form {result['step_id']!r}."
    texts = await async_get_translations(hass, "en", "config", {domain})
    message = " ".join(texts.get(f"component.{domain}.config.{key}", key) for key in keys)
    for name, value in (result.get("description_placeholders") or {}).items():
        message = message.replace(f"{{{name}}}", str(value))
    return message


async def add_integration(hass: HomeAssistant, domain: str, answers: list[Answer]) -> ConfigEntry:
    flows, left = hass.config_entries.flow, list(answers)
    result = await flows.async_init(domain, context={"source": SOURCE_USER})
    while result["type"] is not FlowResultType.CREATE_ENTRY:
        if result["type"] is FlowResultType.ABORT or result.get("errors") or not left:
            raise DemoError(f"Could not set up {domain}: {await explain(hass, domain, result)}")
        answer = left.pop(0)
        answer = answer(result) if callable(answer) else answer
        try:
            result = await flows.async_configure(result["flow_id"], answer)
        except InvalidData as err:
            problems = "; ".join(f"{key}: {text}" for key, text in err.schema_errors.items())
            raise DemoError(f"Could not set up {domain}: {problems}") from err
    await hass.async_block_till_done()
    return result["result"]


def agent_of(hass: HomeAssistant, entry: ConfigEntry) -> str:
    """Return the id of the entry's first conversation agent."""
    if entry.state is not ConfigEntryState.LOADED:
        raise DemoError(f"{entry.domain} did not load: {entry.reason or entry.state.value}.")
    for entity in er.async_entries_for_config_entry(er.async_get(hass), entry.entry_id):
        if entity.domain == "conversation":
            return entity.entity_id
    raise DemoError(f"{entry.domain} has no agent. Add one in the UI, or delete the integration.")
