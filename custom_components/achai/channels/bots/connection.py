"""Keep one bot connected."""

import asyncio
import logging
import random
from collections.abc import Callable
from enum import StrEnum

from ...language import TranslatedError
from .platform import Incoming, Platform, PlatformError

_LOGGER = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 300.0

_STEADY_SECONDS = 60
_FAILURES_WORTH_A_REPAIR = 5


class State(StrEnum):
    """What a bot's sensor shows."""

    CONNECTING = "connecting"
    CONNECTED = "connected"
    RETRYING = "retrying"
    FAILED = "failed"
    """It stays so until a person restarts or reconfigures the bot."""
    STOPPED = "stopped"


class Connection:
    """Connects again after each loss, waiting twice as long as the time before."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.state = State.STOPPED
        self.problem: TranslatedError | None = None
        self._failures = 0
        self._since: float | None = None

    @property
    def needs_help(self) -> bool:
        """Return whether the problem is more than a passing one."""
        stubborn = self.state is State.RETRYING and self._failures >= _FAILURES_WORTH_A_REPAIR
        return stubborn or self.state is State.FAILED

    async def hold(self, platform: Platform, heard: Callable[[Incoming], None]) -> None:
        """Run until cancelled, or until the platform says that trying again is of no use."""
        self._failures = 0
        self.become(State.CONNECTING)
        while not (error := await self._listen(platform, heard)).lasting:
            if self._since is not None and _now() - self._since >= _STEADY_SECONDS:
                self._failures = 0
            pause = min(FIRST_PAUSE_SECONDS * 2 ** min(self._failures, 30), LONGEST_PAUSE_SECONDS)
            self._failures += 1
            self.become(State.RETRYING, error.cause)
            # Not every home comes back in the same instant after an outage.
            await asyncio.sleep(max(pause * random.uniform(0.8, 1), error.wait))  # noqa: S311
        self.become(State.FAILED, error.cause)

    def become(self, state: State, problem: TranslatedError | None = None) -> None:
        """Show a new state."""
        if (self.state, state) == (State.CONNECTED, State.RETRYING):
            _LOGGER.info("A bot lost its connection: %s", problem)
        elif (self.state, state) == (State.RETRYING, State.CONNECTED):
            _LOGGER.info("A bot is connected again")
        self.state, self.problem = state, problem
        self._changed()

    async def _listen(self, platform: Platform, heard: Callable[[Incoming], None]) -> PlatformError:
        self._since = None
        try:
            await platform.listen(self._ready, heard)
        except PlatformError as err:
            return err
        except Exception as err:
            _LOGGER.exception("A bot's connection failed unexpectedly")
            return PlatformError(TranslatedError("bots", "bot_crashed", error=type(err).__name__))

    def _ready(self) -> None:
        self._since = self._since or _now()
        self.become(State.CONNECTED)


def _now() -> float:
    return asyncio.get_running_loop().time()
