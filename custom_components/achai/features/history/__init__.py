"""What entities did in the past and why, long-term statistics, energy, and the forecast."""

from dataclasses import replace
from functools import partial

from ...agent.request import Request
from ...agent.toolbox import Offer
from ...home.index import HomeIndex
from ..base.feature import Abilities, AgentSettings, Feature, Shared
from .energy import energy_tool, sensors_of
from .explaining import explain_tool
from .history import history_tool
from .questions import causes_reflex
from .reflexes import energy_reflex, weather_reflex
from .statistics import statistics_tool
from .summaries import has_recorder, has_statistics
from .weather import forecast_tool, forecasters


class HistoryFeature(Feature):
    """Reads HA's recorder and weather entities."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools, and the reflexes that call them."""
        if agent.home is None or not agent.has_tools("history"):
            return Abilities()
        reflexes = {
            "weather": partial(weather_reflex, agent.home),
            "energy": partial(energy_reflex, agent.home),
            "causes": partial(causes_reflex, agent.home),
        }
        return Abilities(tools=[HistoryTools(self.shared, agent.home)], reflexes=reflexes)


class HistoryTools:
    """A tool source. A tool with nothing to read is not shown, but says why if it is called."""

    def __init__(self, shared: Shared, index: HomeIndex) -> None:
        self._index = index
        self._history = history_tool(index)
        self._explain = explain_tool(shared)
        self._statistics = statistics_tool(index)
        self._energy = energy_tool(index)
        self._forecast = forecast_tool(index)
        # Offered a name, a model makes up a town. With one forecast, there is none to give.
        schema = self._forecast.spec.parameters
        nameless = {key: value for key, value in schema["properties"].items() if key != "name"}
        self._only_forecast = replace(self._forecast, shown=schema | {"properties": nameless})

    async def __call__(self, request: Request) -> Offer:
        """Return the tools for this caller's view of the home."""
        home = self._index.view(request.caller)
        entities, sensors = home.catalog.entities, home.catalog.in_domain.get("sensor", ())
        recorded = has_recorder(home.hass) and bool(entities)
        measured = recorded and any(has_statistics(home.state(entities[id_])) for id_ in sensors)
        forecasts = len(forecasters(home))
        tools = (
            (self._history, recorded),
            (self._explain, bool(entities)),
            (self._statistics, measured),
            (self._energy, recorded and bool(sensors_of(home, "energy"))),
            (self._forecast if forecasts > 1 else self._only_forecast, forecasts > 0),
        )
        return Offer([tool if works else replace(tool, listed=False) for tool, works in tools])
