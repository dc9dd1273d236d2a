"""The options forms for MQTT devices and for the broker."""

from collections.abc import Iterable

import probatio
from homeassistant.config_entries import ConfigFlowResult
from homeassistant.data_entry_flow import section
from homeassistant.helpers.selector import (
    BooleanSelector,
    SelectSelector,
    SelectSelectorConfig,
    SelectSelectorMode,
)

from ...const import (
    CONF_IOT_DEVICES,
    CONF_IOT_KEEP_DAYS,
    CONF_MQTT_CHAT,
    CONF_MQTT_CLIENT_ID,
    CONF_MQTT_HOST,
    CONF_MQTT_PASSWORD,
    CONF_MQTT_PORT,
    CONF_MQTT_TLS,
    CONF_MQTT_TOPIC_IN,
    CONF_MQTT_TOPIC_OUT,
    CONF_MQTT_USERNAME,
    DEFAULT_TOPIC_IN,
    DEFAULT_TOPIC_OUT,
)
from ...files.json_text import parse_json
from ...language import TranslatedError
from ..base.flow import (
    PASSWORD,
    PASTE,
    TEXT,
    TEXTS,
    Answers,
    OptionSteps,
    choice,
    filled_in,
    listed,
    whole_number,
)
from .broker import check_broker
from .chat import check_topics
from .definition import name_of, parse_device, raw_devices
from .device import key_of, text_of
from .hub import MqttHub


def _words(key: str, options: str) -> SelectSelector:
    mode = SelectSelectorMode.DROPDOWN
    return SelectSelector(
        SelectSelectorConfig(options=options.split(), translation_key=f"device_{key}", mode=mode)
    )


_MORE = {
    "description": TEXT,
    "aliases": TEXTS,
    "area": TEXT,
    "min": TEXT,
    "max": TEXT,
    "choices": TEXTS,
    "payload_on": TEXT,
    "payload_off": TEXT,
    "json_path": TEXT,
    "availability_topic": TEXT,
    "qos": _words("qos", "0 1 2"),
    "approval": _words("approval", "allow confirm admin"),
}
_DEVICE_FIELDS = {
    probatio.Required("name"): TEXT,
    probatio.Required("topic"): TEXT,
    probatio.Required("type"): _words("type", "float int bool string"),
    probatio.Required("access"): _words("access", "read write read_write"),
    "command_topic": TEXT,
    "unit": TEXT,
    "more": section(
        probatio.Schema({probatio.Optional(key): field for key, field in _MORE.items()}),
        {"collapsed": True},
    ),
}


class DeviceSteps(OptionSteps):
    """The steps that add, change and remove devices."""

    subjects = ("devices",)

    _device = ""
    """The name of the device that is being changed."""

    @property
    def _devices(self) -> list[object]:
        return raw_devices(self.config_entry.options.get(CONF_IOT_DEVICES, []))

    @property
    def _device_names(self) -> list[str]:
        return [name_of(raw) or "?" for raw in self._devices]

    async def async_step_devices(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Show the menu."""
        steps = ["device", "device_paste", *["device_edit", "device_remove"] * bool(self._devices)]
        in_file = listed(self._shared.get(MqttHub).file_devices)
        names = {"own": listed(self._device_names), "in_file": in_file}
        return self.async_show_menu(
            step_id="devices", menu_options=steps, description_placeholders=names
        )

    async def async_step_device(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Add a device, or change the chosen one."""
        error = None
        if user_input is not None:
            raw = filled_in(user_input | user_input.get("more", {}) | {"more": None})
            others = self._devices_but([self._device])
            try:
                name = parse_device(raw).name
                if key_of(name) in (key_of(name_of(other)) for other in others):
                    raise TranslatedError("forms", "name_taken", name=name)
            except TranslatedError as err:
                error = err
            else:
                return self._save({CONF_IOT_DEVICES: [*others, raw]})
        return self._form("device", _DEVICE_FIELDS, user_input or self._device_as_stored(), error)

    async def async_step_device_edit(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Ask which one to change."""
        if user_input is None:
            fields = {probatio.Required("name"): choice(self._device_names)}
            return self._form("device_edit", fields)
        self._device = user_input["name"]
        return await self.async_step_device()

    async def async_step_device_paste(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Take JSON. A device replaces the one of its name."""
        error = None
        if user_input is not None:
            try:
                pasted = _pasted(user_input["text"])
            except TranslatedError as err:
                error = err
            else:
                others = self._devices_but(map(name_of, pasted))
                return self._save({CONF_IOT_DEVICES: [*others, *pasted]})
        return self._form("device_paste", {probatio.Required("text"): PASTE}, user_input, error)

    async def async_step_device_remove(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Remove the chosen devices."""
        if user_input is None:
            return self._form("device_remove", {"names": choice(self._device_names, multiple=True)})
        return self._save({CONF_IOT_DEVICES: self._devices_but(user_input.get("names", ()))})

    def _devices_but(self, names: Iterable[str]) -> list[object]:
        gone = {key_of(name) for name in names if name}
        return [raw for raw in self._devices if key_of(name_of(raw) or "?") not in gone]

    def _device_as_stored(self) -> Answers:
        """Return the device that is being changed as the form has it, however it was pasted."""
        raw = next((raw for raw in self._devices if name_of(raw) == self._device), None)
        try:
            device = parse_device(raw)
        except TranslatedError:
            return {"name": self._device, "type": "float", "access": "read"}
        plain = ["description", "area", "min", "max", "availability_topic"]
        # The defaults are left out, or they would stand in the way of another type.
        if (device.payload_on, device.payload_off) != ("ON", "OFF"):
            plain += ["payload_on", "payload_off"]
        more = {key: text_of(value) for key in plain if (value := getattr(device, key)) is not None}
        return {
            "name": device.name,
            "type": device.type,
            "access": device.access,
            "topic": device.state_topic or device.command_topic,
            "command_topic": device.command_topic if device.state_topic else "",
            "unit": device.unit,
            "more": more
            | {
                "aliases": list(device.aliases),
                "choices": list(map(text_of, device.choices)),
                "json_path": "".join(map(_step, device.json_path)).removeprefix("."),
                "qos": str(device.qos),
                "approval": device.approval.value,
            },
        }


def _step(key: str) -> str:
    return f".{key}" if key.isidentifier() else f'["{key}"]'


def _pasted(text: str) -> list[object]:
    if not (pasted := raw_devices(parse_json(text))):
        raise TranslatedError("forms", "nothing_pasted")
    seen = set[str]()
    for number, raw in enumerate(pasted, 1):
        try:
            name = parse_device(raw).name
        except TranslatedError as err:
            raise TranslatedError(
                "forms", "of_one", name=name_of(raw) or f"#{number}", cause=err
            ) from err
        if key_of(name) in seen:
            raise TranslatedError("forms", "name_taken", name=name)
        seen.add(key_of(name))
    return pasted


_BROKER_FIELDS = {
    CONF_MQTT_HOST: TEXT,
    CONF_MQTT_PORT: whole_number(1, 65535),
    CONF_MQTT_USERNAME: TEXT,
    CONF_MQTT_PASSWORD: PASSWORD,
    CONF_MQTT_CLIENT_ID: TEXT,
    CONF_MQTT_TLS: BooleanSelector(),
    CONF_MQTT_CHAT: BooleanSelector(),
    CONF_MQTT_TOPIC_IN: TEXT,
    CONF_MQTT_TOPIC_OUT: TEXT,
    CONF_IOT_KEEP_DAYS: whole_number(1, 3650),
}
_LOGIN = (CONF_MQTT_HOST, CONF_MQTT_PORT, CONF_MQTT_USERNAME)


class BrokerSteps(OptionSteps):
    """The step for the broker, the chat's topics, and how long readings are kept."""

    subjects = ("broker",)

    async def async_step_broker(self, user_input: Answers | None = None) -> ConfigFlowResult:
        """Test and save the settings."""
        stored, error = self.config_entry.options, None
        if user_input is not None:
            given = dict.fromkeys(_BROKER_FIELDS) | filled_in(user_input)
            # The stored password is never shown, and never goes to another broker.
            is_same = all(given[key] == stored.get(key) for key in _LOGIN)
            given[CONF_MQTT_PASSWORD] = user_input.get(CONF_MQTT_PASSWORD) or (
                stored.get(CONF_MQTT_PASSWORD) if is_same else None
            )
            try:
                check_topics(
                    given[CONF_MQTT_TOPIC_IN] or DEFAULT_TOPIC_IN,
                    given[CONF_MQTT_TOPIC_OUT] or DEFAULT_TOPIC_OUT,
                )
                if given[CONF_MQTT_HOST]:
                    await check_broker(self.hass, {k: v for k, v in given.items() if v})
            except TranslatedError as err:
                withheld = stored.get(CONF_MQTT_PASSWORD) and not given[CONF_MQTT_PASSWORD]
                again = withheld and err.key == "bad_login"
                error = TranslatedError("mqtt", "password_again") if again else err
            else:
                return self._save(given)
        shown = {**stored, CONF_MQTT_PASSWORD: None} if user_input is None else user_input
        return self._form("broker", _BROKER_FIELDS, shown, error)
