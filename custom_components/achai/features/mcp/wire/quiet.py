"""Keep the libraries from logging our traffic, in which they quote addresses and messages."""

import logging
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

_OURS = ContextVar("ours", default=False)
_LOGGERS = (
    "client",  # The `mcp` package's session.
    "mcp.client.streamable_http",
    "mcp.shared.dispatcher",
    "mcp.shared.jsonrpc_dispatcher",
    "httpx2",
    "httpcore2.connection",
    "httpcore2.http11",
    "httpcore2.proxy",
)


@contextmanager
def quiet() -> Generator[None]:
    """Drop their records from this task and those it starts. Other integrations keep theirs."""

    def is_theirs(_: logging.LogRecord) -> bool:
        return not _OURS.get()

    loggers = [logging.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.addFilter(is_theirs)
    try:
        with _OURS.set(True):
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_theirs)
