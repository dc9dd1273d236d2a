"""The field that picks one of the entry's models, for an agent or an AI task."""

from collections.abc import Mapping

from homeassistant.config_entries import ConfigEntry
from homeassistant.helpers.selector import SelectSelector, SelectSelectorConfig, SelectSelectorMode

from ..const import SUBENTRY_MODEL
from ..features.base.flow import labelled

FIRST_MODEL = "first"


def model_titles(entry: ConfigEntry) -> dict[str, str]:
    """Return the title of each model, by its subentry's id."""
    return {
        model.subentry_id: model.title for model in entry.get_subentries_of_type(SUBENTRY_MODEL)
    }


def model_choice(labels: Mapping[str, str]) -> SelectSelector:
    """Return a list of models, in which words such as `first` and `none` are translated."""
    return SelectSelector(
        SelectSelectorConfig(
            options=labelled(labels),
            translation_key="agent_model",
            mode=SelectSelectorMode.DROPDOWN,
        )
    )
