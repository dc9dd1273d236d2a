"""Set up a model (provider, connection, then model), and replace a key that stopped working."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, override

import probatio
from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntry,
    ConfigSubentry,
    ConfigSubentryFlow,
    SubentryFlowResult,
)
from homeassistant.const import CONF_API_KEY, CONF_MODEL
from homeassistant.data_entry_flow import FlowHandler, FlowResult
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.helpers.selector import (
    BooleanSelector,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TextSelector,
)

from ..agent.model import Fault, ModelError
from ..const import (
    CONF_BASE_URL,
    CONF_CONNECT_TIMEOUT,
    CONF_CONTEXT_TOKENS,
    CONF_KEEP_ALIVE,
    CONF_MAX_TOKENS,
    CONF_PROVIDER,
    CONF_STALL_TIMEOUT,
    CONF_TEMPERATURE,
    CONF_THINKING,
    CONF_TOTAL_TIMEOUT,
    CONF_VISION,
    DEFAULT_CONTEXT_TOKENS,
    NO_MODEL,
    SUBENTRY_MODEL,
)
from ..features.base.flow import (
    CONTEXT_TOKENS,
    PASSWORD,
    SECRET_KEY,
    FormError,
    is_key,
    number,
    whole_number,
)
from ..imported import Imported
from ..providers.discovery import (
    Server,
    base_urls,
    find_server,
    reported_info,
    try_model,
    without_credentials,
)
from ..providers.vendors import (
    CONF_REPORTED_TOKENS,
    CONF_REPORTED_VISION,
    VENDORS,
    Settings,
    Vendor,
    default_timeouts,
)
from .names import model_title, titles_of, was_renamed

CONF_FORGET_KEY = "forget_key"
CONF_TRY_OUT = "try_out"

_LATE = Imported[Any](__name__.rsplit(".", 2)[0], try_out="tryout.run.TryOut")

_MODEL_FIELDS: dict[Any, Any] = {
    probatio.Optional(CONF_TRY_OUT): BooleanSelector(),
    probatio.Optional(CONF_THINKING): BooleanSelector(),
    probatio.Optional(CONF_VISION): BooleanSelector(),
    probatio.Optional(CONF_CONTEXT_TOKENS): CONTEXT_TOKENS,
    probatio.Optional(CONF_MAX_TOKENS): whole_number(1, 1_000_000),
    probatio.Optional(CONF_TEMPERATURE): number(0, 2, step=0.05),
    probatio.Optional(CONF_CONNECT_TIMEOUT): number(1, 120),
    probatio.Optional(CONF_STALL_TIMEOUT): number(1, 3600),
    probatio.Optional(CONF_TOTAL_TIMEOUT): number(1, 3600),
}
_OLLAMA_FIELDS: dict[Any, Any] = {probatio.Optional(CONF_KEEP_ALIVE): whole_number(-1, 604_800)}


class ModelSteps[ResultT: FlowResult[Any, Any]](FlowHandler[Any, ResultT, Any]):
    """The steps that first set-up, adding a model and reconfiguring one have in common."""

    _providers: tuple[str, ...] = tuple(VENDORS)
    _stored: Mapping[str, Any] = MappingProxyType({})
    _choices: Mapping[str, Any] | None = None
    _vendor: Vendor
    _server: Server
    _connection: dict[str, Any]
    _tried: dict[str, Any]
    """The model of the try-out, which is saved only if the user then keeps it."""
    _try_out: asyncio.Task[str] | None = None

    @abstractmethod
    def _finish(self, data: dict[str, Any] | None) -> ResultT:
        """Save a model that works, or None if the user chose to have none."""

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Ask for the provider."""
        if user_input is None:
            return self._provider_form({}, {})
        if user_input[CONF_PROVIDER] == NO_MODEL:
            return self._finish(None)
        self._vendor = VENDORS[user_input[CONF_PROVIDER]]
        return await self.async_step_connection()

    async def async_step_connection(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Ask for the address and the key, and test them."""
        if user_input is None:
            same = self._stored.get(CONF_PROVIDER) == self._vendor.id
            return self._connection_form(self._stored_address if same else self._vendor.base_url)
        try:
            await self._connect(user_input)
        except FormError as err:
            return self._connection_form(user_input[CONF_BASE_URL], err)
        return await self.async_step_model()

    async def async_step_model(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Ask for the model, and try it."""
        if user_input is None:
            return self._model_form()
        self._choices = user_input
        data = self._connection | user_input | {CONF_MODEL: user_input[CONF_MODEL].strip()}
        wants_try_out = data.pop(CONF_TRY_OUT, False)
        if not data[CONF_MODEL]:
            return self._model_form(FormError("model_required", field=CONF_MODEL))
        session = async_get_clientsession(self.hass)
        try:
            await try_model(session, data)
        except ModelError as err:
            error = _explain(err, data)
            # A server may list its models for anyone, and a flow has no button to go back.
            if err.fault in (Fault.AUTH, Fault.UNREACHABLE):
                address = self._server.base_url
                stored = address == self._stored.get(CONF_BASE_URL)
                return self._connection_form(self._stored_address if stored else address, error)
            return self._model_form(error)
        info = await reported_info(session, data, self._server)
        if info.window:
            data[CONF_REPORTED_TOKENS] = info.window
        if info.vision:
            data[CONF_REPORTED_VISION] = True
        if not wants_try_out:
            return self._finish(data)
        self._tried, self._try_out = data, None
        return await self.async_step_try_out()

    async def async_step_try_out(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Show the try-out's progress. HA cancels its task when the dialog is closed."""
        if self._try_out is None:
            self._try_out = self.hass.async_create_background_task(
                self._run_try_out(), "achai try-out", eager_start=False
            )
        if self._try_out.done():
            return self.async_show_progress_done(next_step_id="report")
        return self.async_show_progress(
            step_id="try_out", progress_action="try_out", progress_task=self._try_out
        )

    async def async_step_report(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Say how the model did, and ask whether to keep it."""
        assert self._try_out
        return self.async_show_menu(
            step_id="report",
            menu_options=["keep", "model"],
            description_placeholders={"report": self._try_out.result()},
        )

    async def async_step_keep(self, user_input: dict[str, Any] | None = None) -> ResultT:
        """Save the model that was tried."""
        return self._finish(self._tried)

    async def _run_try_out(self) -> str:
        await _LATE.load("try_out")
        report: str = await _LATE["try_out"](self.hass, self._tried).run(self.async_update_progress)
        return report

    @property
    def _stored_address(self) -> str:
        return without_credentials(self._stored.get(CONF_BASE_URL, ""))

    async def _connect(self, answers: Mapping[str, Any]) -> None:
        addresses = base_urls(answers[CONF_BASE_URL], self._vendor)
        if not addresses:
            raise FormError("invalid_url", field=CONF_BASE_URL)
        key = answers.get(CONF_API_KEY, "").strip()
        if not is_key(key):
            raise FormError("malformed_key", field=CONF_API_KEY)
        # A stored key is only ever sent to the address that it was entered for.
        if self._stored_address in addresses and not (key or answers.get(CONF_FORGET_KEY)):
            addresses, key = [self._stored[CONF_BASE_URL]], self._stored.get(CONF_API_KEY, "")

        data = {CONF_PROVIDER: self._vendor.id} | ({CONF_API_KEY: key} if key else {})
        try:
            self._server = await find_server(async_get_clientsession(self.hass), data, addresses)
        except ModelError as err:
            raise _explain(err, data) from None
        self._connection = data | {CONF_BASE_URL: self._server.base_url}

    def _provider_form(self, more: Mapping[Any, Any], placeholders: dict[str, str]) -> ResultT:
        choice = SelectSelectorConfig(
            options=list(self._providers),
            translation_key=CONF_PROVIDER,
            mode=SelectSelectorMode.LIST,
        )
        schema = probatio.Schema({probatio.Required(CONF_PROVIDER): SelectSelector(choice), **more})
        return self.async_show_form(
            step_id="user",
            data_schema=self.add_suggested_values_to_schema(schema, self._stored),
            description_placeholders=placeholders,
            last_step=False,
        )

    def _connection_form(self, address: str, error: FormError | None = None) -> ResultT:
        fields: dict[Any, Any] = {
            probatio.Required(CONF_BASE_URL, default=address or probatio.UNDEFINED): TextSelector(),
            probatio.Optional(SECRET_KEY): PASSWORD,
        }
        if self._stored.get(CONF_API_KEY):
            fields[probatio.Optional(CONF_FORGET_KEY)] = BooleanSelector()
        return self.async_show_form(
            step_id="connection",
            data_schema=probatio.Schema(fields),
            errors=error.errors if error else None,
            description_placeholders={
                "example": self._vendor.base_url or "http://192.168.1.20:8080/v1",
                "detail": error.detail if error else "",
            },
            last_step=False,
        )

    def _model_form(self, error: FormError | None = None) -> ResultT:
        names = sorted(self._server.models, key=str.casefold)
        listed = SelectSelectorConfig(
            options=names, custom_value=True, mode=SelectSelectorMode.DROPDOWN
        )
        picker = SelectSelector(listed) if names else TextSelector()
        suggested = dict(self._choices or self._stored)
        if len(names) == 1:
            suggested.setdefault(CONF_MODEL, names[0])
        tuning = _MODEL_FIELDS | (_OLLAMA_FIELDS if self._vendor.protocol == "ollama" else {})
        timeouts = default_timeouts(self._vendor)
        return self.async_show_form(
            step_id="model",
            data_schema=self.add_suggested_values_to_schema(
                probatio.Schema({probatio.Required(CONF_MODEL): picker} | tuning), suggested
            ),
            errors=error.errors if error else None,
            description_placeholders={
                "window": f"{DEFAULT_CONTEXT_TOKENS:,}",
                "connect": f"{timeouts.connect:g}",
                "stall": f"{timeouts.stall:g}",
                "total": f"{timeouts.total:g}",
                "detail": error.detail if error else "",
            },
            last_step=True,
        )


def _explain(err: ModelError, data: Mapping[str, Any]) -> FormError:
    if err.fault is Fault.AUTH and CONF_API_KEY not in data:
        return FormError("key_required", err.detail)
    return FormError.of(err)


class ModelFlow(ModelSteps[SubentryFlowResult], ConfigSubentryFlow):
    """The flow of a `model` subentry."""

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Go through the same forms, starting from what is stored."""
        self._stored = self._get_reconfigure_subentry().data
        return await self.async_step_user()

    @override
    def _finish(self, data: dict[str, Any] | None) -> SubentryFlowResult:
        assert data is not None
        entry = self._get_entry()
        if self.source != SOURCE_RECONFIGURE:
            title = model_title(data, titles_of(entry, SUBENTRY_MODEL))
            return self.async_create_entry(title=title, data=data)
        subentry = self._get_reconfigure_subentry()
        others = titles_of(entry, SUBENTRY_MODEL, subentry)
        title = subentry.title if was_renamed(subentry) else model_title(data, others)
        return self.async_update_and_abort(entry, subentry, title=title, data=data)


class NewKeyFlow(RepairsFlow):
    """Asks for a key, tests it and saves it."""

    def __init__(self, entry_id: str, subentry_id: str) -> None:
        self._entry_id = entry_id
        self._subentry_id = subentry_id

    async def async_step_init(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Start. `user_input` is the repair's data here, not a form's."""
        return await self.async_step_key()

    async def async_step_key(self, user_input: dict[str, Any] | None = None) -> RepairsFlowResult:
        """Ask for the key."""
        entry = self.hass.config_entries.async_get_entry(self._entry_id)
        subentry = entry.subentries.get(self._subentry_id) if entry else None
        if entry is None or subentry is None:  # The model is gone, and its problem with it.
            return self.async_create_entry(data={})
        error = None
        if user_input is not None:
            try:
                await self._replace(entry, subentry, user_input[CONF_API_KEY].strip())
            except FormError as err:
                error = err
            else:
                return self.async_create_entry(data={})
        return self.async_show_form(
            step_id="key",
            data_schema=probatio.Schema({probatio.Required(SECRET_KEY): PASSWORD}),
            errors=error.errors if error else None,
            description_placeholders={
                "model": subentry.title,
                "address": without_credentials(Settings.read(subentry.data).base_url),
                "detail": error.detail if error else "",
            },
        )

    async def _replace(self, entry: ConfigEntry, subentry: ConfigSubentry, key: str) -> None:
        if not is_key(key):
            raise FormError("malformed_key", field=CONF_API_KEY)
        data = {**subentry.data, CONF_API_KEY: key}
        try:
            await try_model(async_get_clientsession(self.hass), data)
        except ModelError as err:
            raise FormError.of(err) from None
        self.hass.config_entries.async_update_subentry(entry, subentry, data=data)
