"""Entities that are just a number."""

from contextlib import suppress

from homeassistant.core import State

from ..steps import Step
from .verb import check_range, verb


@verb("number__set_value", "number input_number", "name value", keywords="value 数值")
def set_value(state: State, value: float) -> Step | None:
    """Set a number entity."""
    if state.domain not in ("number", "input_number"):
        return None
    check_range(value, state.attributes.get("min"), state.attributes.get("max"))

    def reached(now: State) -> bool:
        with suppress(ValueError):
            return float(now.state) == value
        return False

    said = f"{value:g} {state.attributes.get('unit_of_measurement') or ''}".strip()
    return Step("set_value", "set", reached, {"value": value}, said)
