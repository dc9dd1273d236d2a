"""What the steps of the options flow share."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import probatio
from homeassistant.config_entries import ConfigFlowResult, OptionsFlow
from homeassistant.const import CONF_API_KEY
from homeassistant.helpers.selector import (
    NumberSelector,
    NumberSelectorConfig,
    NumberSelectorMode,
    SelectOptionDict,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TextSelector,
    TextSelectorConfig,
    TextSelectorType,
)

from ...agent.model import Fault, ModelError
from ...language import TranslatedError
from ...problems import code_span
from ...providers.faults import RefusedError
from .feature import Shared, shared_of

type Answers = dict[str, Any]

TEXT = TextSelector()
TEXTS = TextSelector(TextSelectorConfig(multiple=True))
PASTE = TextSelector(TextSelectorConfig(multiline=True))

_MOST_LISTED = 30
SECRET_KEY = probatio.Secret(CONF_API_KEY)
PASSWORD = TextSelector(TextSelectorConfig(type=TextSelectorType.PASSWORD, autocomplete="off"))
_KEYS = {
    Fault.UNREACHABLE: "cannot_connect",
    Fault.CUT_OFF: "cannot_connect",
    Fault.TIMEOUT: "timeout",
    Fault.AUTH: "invalid_auth",
    Fault.QUOTA: "quota",
    Fault.BUDGET: "quota",
    Fault.RATE_LIMIT: "rate_limit",
    Fault.UNKNOWN_MODEL: "unknown_model",
    Fault.OVERFLOW: "rejected",
    Fault.REJECTED: "rejected",
    Fault.SERVER: "server_error",
}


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

    subjects: ClassVar[tuple[str, ...]] = ()
    """Its steps that the menu of the options offers."""

    @property
    def _shared(self) -> Shared:
        return shared_of(self.config_entry)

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
        error: TranslatedError | None = None,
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


def number(least: float, most: float, step: float = 1) -> NumberSelector:
    """Return a box for a number, which unlike a slider can be left empty."""
    return NumberSelector(
        NumberSelectorConfig(min=least, max=most, step=step, mode=NumberSelectorMode.BOX)
    )


def whole_number(least: int, most: int) -> probatio.All[int]:
    """Return a box whose value is stored as an integer."""
    return probatio.All(number(least, most), probatio.Coerce(int))


CONTEXT_TOKENS = whole_number(1024, 10_000_000)


def labelled(labels: Mapping[str, str]) -> list[SelectOptionDict]:
    """Return the options of a list, from each value's label."""
    return [SelectOptionDict(value=value, label=label) for value, label in labels.items()]


def is_key(text: str) -> bool:
    """Return whether `text` fits in a header. A pasted key can bring unseen characters along."""
    return text.isascii() and text.isprintable()


class FormError(Exception):
    """An error to show on a form: a translation key, and the words that go into it."""

    def __init__(self, key: str, detail: str = "", *, field: str = "base") -> None:
        super().__init__(key)
        self.errors = {field: key}
        self.detail = detail

    @classmethod
    def of(cls, err: ModelError) -> Self:
        """Name the cause of a failed request."""
        if err.fault is Fault.UNREACHABLE and isinstance(err, RefusedError):
            return cls("wrong_address", err.detail)
        return cls(_KEYS[err.fault], err.detail)
