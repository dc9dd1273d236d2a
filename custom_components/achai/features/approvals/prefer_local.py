"""A repair for each pipeline that acts on commands before the gate sees them."""

from homeassistant.const import EVENT_COMPONENT_LOADED
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir

from ...const import DOMAIN
from ...ha_compat.pipelines import listen_to_pipelines, pipelines
from ...problems import code_span

_ISSUE = "prefer_local"


class PreferLocalWatch:
    """Follows the pipelines, which may be set up after Achai."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._stops: list[CALLBACK_TYPE] = []
        self._following = False

    def start(self) -> None:
        """Check now, and whenever a pipeline changes."""
        self._stops.append(self._hass.bus.async_listen(EVENT_COMPONENT_LOADED, self._check))
        self._check()

    def stop(self) -> None:
        """Withdraw the repair."""
        while self._stops:
            self._stops.pop()()
        ir.async_delete_issue(self._hass, DOMAIN, _ISSUE)

    async def _changed(self, _: object) -> None:
        self._check()

    @callback
    def _check(self, _: Event | None = None) -> None:
        if not self._following and (stop := listen_to_pipelines(self._hass, self._changed)):
            self._following = True
            self._stops.append(stop)
        registry = er.async_get(self._hass)
        names = [
            code_span(pipeline.name)
            for pipeline in pipelines(self._hass)
            if pipeline.prefer_local_intents
            and (agent := registry.async_get(pipeline.conversation_engine))
            and agent.platform == DOMAIN
        ]
        if not names:
            ir.async_delete_issue(self._hass, DOMAIN, _ISSUE)
            return
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            _ISSUE,
            is_fixable=False,
            severity=ir.IssueSeverity.WARNING,
            translation_key=_ISSUE,
            translation_placeholders={"pipelines": ", ".join(sorted(names))},
        )
