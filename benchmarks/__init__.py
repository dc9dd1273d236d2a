"""Measure Achai beside Home Assistant's own agents, in simulated homes."""

import homeassistant  # noqa: F401  Installs its import aliases before anything else loads.


class BenchError(Exception):
    """A problem that the user can put right, told without a traceback."""
