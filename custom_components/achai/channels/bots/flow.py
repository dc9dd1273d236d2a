"""Add or reconfigure a bot."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import probatio
from homeassistant.config_entries import (
    SOURCE_RECONFIGURE,
    ConfigEntryState,
    ConfigSubentryFlow,
    SubentryFlowResult,
)
from homeassistant.const import CONF_NAME, CONF_PLATFORM
from homeassistant.data_entry_flow import section
from homeassistant.helpers.selector import (
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
    TextSelector,
)
from yarl import URL

from ...const import CONF_AGENT, CONF_BASE_URL, CONF_GROUP_MEMORY, SUBENTRY_AGENT, SUBENTRY_BOT
from ...features.base.feature import shared_of
from ...features.base.flow import PASSWORD, FormError, is_key, labelled
from .bots import Bots
from .platforms import PLATFORMS, account_of
from .platforms.base import PlatformError, Setting
from .platforms.integration import IntegrationClient

_ADVANCED = "advanced"
_SCHEMES = ("http", "https", "ws", "wss")


class BotFlow(ConfigSubentryFlow):
    """The flow of a `bot` subentry. Each platform has a step of its own name, for its texts."""

    _stored: Mapping[str, Any] = {}

    def __getattr__(self, name: str) -> Callable[..., Awaitable[SubentryFlowResult]]:
        if (platform := name.removeprefix("async_step_")) in PLATFORMS and platform != name:
            return partial(self._step, platform)
        raise AttributeError(name)

    async def async_step_user(self, user_input: dict[str, Any] | None = None) -> SubentryFlowResult:
        """Ask for the platform."""
        if not self._agents():
            return self.async_abort(reason="no_agent")
        if user_input:
            return await self._step(user_input[CONF_PLATFORM], None)
        choice = SelectSelector(
            SelectSelectorConfig(options=list(PLATFORMS), translation_key="bot_platform")
        )
        schema = probatio.Schema({probatio.Required(CONF_PLATFORM): choice})
        return self.async_show_form(step_id="user", data_schema=schema, last_step=False)

    async def async_step_reconfigure(
        self, user_input: dict[str, Any] | None = None
    ) -> SubentryFlowResult:
        """Show the platform's form. The account cannot change, as senders' ids depend on it."""
        if not self._agents():
            return self.async_abort(reason="no_agent")
        subentry = self._get_reconfigure_subentry()
        self._stored = subentry.data
        await PLATFORMS.load(subentry.data[CONF_PLATFORM])
        return self._form(
            subentry.data[CONF_PLATFORM], {**subentry.data, CONF_NAME: subentry.title}
        )

    async def _step(self, platform: str, given: dict[str, Any] | None) -> SubentryFlowResult:
        await PLATFORMS.load(platform)
        if given is None:
            if self._accounts(platform) == {}:
                return self.async_abort(reason=f"no_{platform}")
            return self._form(platform, {CONF_NAME: PLATFORMS[platform].__name__})
        given = {**given, CONF_BASE_URL: given.get(_ADVANCED, {}).get(CONF_BASE_URL, "")}
        try:
            data = self._data(platform, given)
            await self._check(data)
        except FormError as err:
            return self._form(platform, given, err)
        title = given[CONF_NAME].strip()
        if self.source != SOURCE_RECONFIGURE:
            return self.async_create_entry(title=title, data=data, unique_id=account_of(data))
        subentry = self._get_reconfigure_subentry()
        return self.async_update_and_abort(self._get_entry(), subentry, title=title, data=data)

    def _data(self, platform: str, given: Mapping[str, Any]) -> dict[str, Any]:
        if not given[CONF_NAME].strip():
            raise FormError("name_required", field=CONF_NAME)
        data = {CONF_PLATFORM: platform, CONF_AGENT: given[CONF_AGENT]}
        if address := given[CONF_BASE_URL].strip():
            data[CONF_BASE_URL] = _checked_address(address)
        if groups := given.get(CONF_GROUP_MEMORY, () if self._groups() else self._allowed()):
            data[CONF_GROUP_MEMORY] = list(groups)
        # A stored secret is never sent to another address than it was given for.
        moved = data.get(CONF_BASE_URL) != self._stored.get(CONF_BASE_URL)
        for setting in PLATFORMS[platform].settings:
            kept = "" if setting.secret and moved else self._stored.get(setting.key, "")
            data[setting.key] = value = given.get(setting.key, "").strip() or kept
            if not value:
                raise FormError("required", field=setting.key)
            if not is_key(value):
                raise FormError("bad_characters", field=setting.key)
        return data

    async def _check(self, data: Mapping[str, Any]) -> None:
        kind = PLATFORMS[data[CONF_PLATFORM]]
        taken = {sub.unique_id for sub in self._get_entry().get_subentries_of_type(SUBENTRY_BOT)}
        if not self._stored and account_of(data) in taken:
            raise FormError("already_added")
        keys = (CONF_BASE_URL, *(setting.key for setting in kind.settings))
        if all(data.get(key) == self._stored.get(key) for key in keys):
            return  # Its agent or its groups can be changed while the platform is unreachable.
        try:
            await kind.create(self.hass, data).check()
        except PlatformError as err:
            raise FormError("refused", err.text(self.hass.config.language)) from err

    def _form(
        self, platform: str, values: Mapping[str, Any], error: FormError | None = None
    ) -> SubentryFlowResult:
        agents = self._agents()
        agent = values.get(CONF_AGENT, next(iter(agents)))
        schema: dict[Any, Any] = {
            probatio.Required(CONF_NAME, default=values[CONF_NAME]): TextSelector()
        }
        accounts = self._accounts(platform)
        for setting in PLATFORMS[platform].settings[bool(self._stored) :]:
            if accounts:
                chosen_account = values.get(setting.key, next(iter(accounts)))
                schema[probatio.Required(setting.key, default=chosen_account)] = _choice(accounts)
            else:
                schema |= self._field(setting, values.get(setting.key))
        if agent in agents:
            schema[probatio.Required(CONF_AGENT, default=agent)] = _choice(agents)
        else:  # It was deleted. Another may have more rights, so none is chosen in advance.
            unchosen = probatio.Required(CONF_AGENT, description={"suggested_value": ""})
            schema[unchosen] = _choice(agents)
        if groups := self._groups():
            chosen = {"suggested_value": list(values.get(CONF_GROUP_MEMORY, ()))}
            field = probatio.Optional(CONF_GROUP_MEMORY, description=chosen)
            schema[field] = _choice(groups, multiple=True)
        if accounts is None:
            address = {"suggested_value": values.get(CONF_BASE_URL)}
            advanced = {probatio.Optional(CONF_BASE_URL, description=address): TextSelector()}
            schema[probatio.Optional(_ADVANCED)] = section(
                probatio.Schema(advanced), {"collapsed": not values.get(CONF_BASE_URL)}
            )
        return self.async_show_form(
            step_id=platform,
            data_schema=probatio.Schema(schema),
            errors=error.errors if error else None,
            description_placeholders={"detail": error.detail if error else ""},
        )

    def _field(self, setting: Setting, value: str | None) -> dict[Any, Any]:
        if setting.choices:
            config = SelectSelectorConfig(
                options=list(setting.choices), translation_key=f"bot_{setting.key}"
            )
            default = value if value in setting.choices else setting.choices[0]
            return {probatio.Required(setting.key, default=default): SelectSelector(config)}
        if setting.secret:
            marker = probatio.Optional if self._stored else probatio.Required
            return {marker(probatio.Secret(setting.key)): PASSWORD}
        return {
            probatio.Required(setting.key, description={"suggested_value": value}): TextSelector()
        }

    def _accounts(self, platform: str) -> dict[str, str] | None:
        """Return the accounts to choose from, if one of HA's integrations holds the login."""
        kind = PLATFORMS[platform]
        return kind.accounts(self.hass) if issubclass(kind, IntegrationClient) else None

    def _agents(self) -> dict[str, str]:
        subentries = self._get_entry().get_subentries_of_type(SUBENTRY_AGENT)
        return {subentry.subentry_id: subentry.title for subentry in subentries}

    def _allowed(self) -> list[str]:
        return list(self._stored.get(CONF_GROUP_MEMORY, ()))

    def _groups(self) -> dict[str, str]:
        """Name each group as its notify entity is named: platforms do not tell their names."""
        entry = self._get_entry()
        if not self._stored or entry.state is not ConfigEntryState.LOADED:
            return {}
        chats = shared_of(entry).get(Bots).chats.of(self._get_reconfigure_subentry().subentry_id)
        known = {c.id: f"…{c.id[-4:]} ({c.name})" for c in chats if c.kind == "group"}
        return {id_: f"…{id_[-4:]}" for id_ in self._allowed()} | known


def _choice(labels: Mapping[str, str], *, multiple: bool = False) -> SelectSelector:
    mode = SelectSelectorMode.LIST if multiple else SelectSelectorMode.DROPDOWN
    return SelectSelector(
        SelectSelectorConfig(options=labelled(labels), multiple=multiple, mode=mode)
    )


def _checked_address(text: str) -> str:
    try:
        url = URL(text)
    except ValueError:
        raise FormError("bad_address") from None
    if url.scheme not in _SCHEMES or not url.host or url.user or url.query_string:
        raise FormError("bad_address")
    return text.rstrip("/")
