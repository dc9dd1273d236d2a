"""What the steps of the options flow share."""

from collections.abc import Iterable, Mapping
from typing import Any

import probatio
from homeassistant.config_entries import ConfigFlowResult, OptionsFlow
from homeassistant.helpers.selector import (
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TextSelector,
    TextSelectorConfig,
)

from ..problems import CauseError, code_span
from ..runtime import Runtime

type Answers = dict[str, Any]

TEXT = TextSelector()
TEXTS = TextSelector(TextSelectorConfig(multiple=True))
PASTE = TextSelector(TextSelectorConfig(multiline=True))

_MOST_LISTED = 30


def choice(options: Iterable[str], *, multiple: bool = False) -> SelectSelector:
    """Return a choice among users' own names, which need no translation."""
    names = list(options)
    mode = SelectSelectorMode.LIST if len(names) <= _MOST_LISTED else SelectSelectorMode.DROPDOWN
    return SelectSelector(SelectSelectorConfig(options=names, multiple=multiple, mode=mode))


def listed(lines: Iterable[str]) -> str:
    """Return a Markdown list for a form's description."""
    return "\n".join(f"- {code_span(line)}" for line in lines) or "–"


def filled_in(answers: Mapping[str, Any]) -> Answers:
    """Drop the fields that were left empty."""
    stripped = {k: v.strip() if isinstance(v, str) else v for k, v in answers.items()}
    return {key: value for key, value in stripped.items() if value not in (None, "", [], {})}


class OptionSteps(OptionsFlow):
    """Each form saves its own keys, and leaves the others."""

    @property
    def _runtime(self) -> Runtime:
        runtime: Runtime = self.config_entry.runtime_data
        return runtime

    def _save(self, changes: Mapping[str, Any]) -> ConfigFlowResult:
        options = {**self.config_entry.options, **changes}
        return self.async_create_entry(
            data={key: value for key, value in options.items() if value not in (None, "", [], {})}
        )

    def _form(
        self,
        step_id: str,
        fields: Mapping[Any, Any],
        values: Mapping[str, Any] | None = None,
        error: CauseError | None = None,
        **placeholders: str,
    ) -> ConfigFlowResult:
        """Show a form. A field that is named by a plain string is optional."""
        marked = {probatio.Optional(k) if type(k) is str else k: v for k, v in fields.items()}
        detail = error.text(self.hass.config.language) if error else ""
        return self.async_show_form(
            step_id=step_id,
            data_schema=self.add_suggested_values_to_schema(probatio.Schema(marked), values or {}),
            errors={"base": "refused"} if error else None,
            description_placeholders=placeholders | {"detail": detail},
        )
