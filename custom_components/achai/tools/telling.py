"""A feature's error as a tool's."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..agent.tool import ToolError
from ..problems import CauseError


@contextmanager
def told(spoken_in: str | None = None) -> Iterator[None]:
    """Tell the model of a `CauseError`, and with a language, the user too where no model does."""
    try:
        yield
    except CauseError as err:
        raise ToolError(str(err), speech=err.text(spoken_in) if spoken_in else "") from err
