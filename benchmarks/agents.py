"""The agents that can be measured, and how each is set up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from homeassistant.components.conversation import HOME_ASSISTANT_AGENT
from homeassistant.core import HomeAssistant

from demo import Json
from demo.flows import Answer, Model, achai_answers, add_integration, agent_of


def llama_cpp_answers(model: Model) -> list[Answer]:
    return [model.server_answer(), lambda form: {"chat_model": model.name_from(form, "chat_model")}]


ANSWERS: dict[str, Callable[[Model], list[Answer]]] = {
    "achai": achai_answers,
    "llama_cpp": llama_cpp_answers,
}


@dataclass(frozen=True)
class Agent:
    label: str
    domain: str | None
    settings: Json = field(default_factory=dict, hash=False)  # Merged into its agent subentry.

    def with_settings(self, settings: Json) -> Self:
        return replace(self, settings=self.settings | settings)

    async def add_to(self, hass: HomeAssistant, model: Model) -> str:
        """Set the agent up through its config flow, and return its id."""
        if self.domain is None:
            return HOME_ASSISTANT_AGENT
        entries = hass.config_entries
        entry = await add_integration(hass, self.domain, ANSWERS[self.domain](model))
        if self.settings:
            await entries.async_unload(entry.entry_id)
            for subentry in list(entry.subentries.values()):
                if subentry.subentry_type == "conversation":
                    data = subentry.data | self.settings
                    entries.async_update_subentry(entry, subentry, data=data)
            await entries.async_setup(entry.entry_id)
            await hass.async_block_till_done()
        return agent_of(hass, entry)


ACHAI = Agent("Achai", "achai")
ACHAI_WITHOUT_REFLEXES = Agent("Achai, reflexes off", "achai", {"reflexes": False})
BUILT_IN = Agent("Built-in agent", None)
LLAMA_CPP = Agent("llama_cpp", "llama_cpp")
