"""The client's errors and exit statuses."""

from enum import IntEnum

from .words import say


class Exit(IntEnum):
    """The exit status. The first four are named after a turn's status."""

    DONE = 0
    FAILED = 1
    NEEDS_APPROVAL = 3
    UNKNOWN = 4
    USAGE = 2
    UNREACHABLE = 5
    FORBIDDEN = 6
    INTERRUPTED = 130


class ClientError(Exception):
    """An error that is printed without a traceback. Its code is also the key of its text."""

    def __init__(self, status: Exit, code: str, /, **values: object) -> None:
        super().__init__(say(code, **values))
        self.status, self.code = status, code


class DroppedError(ClientError):
    """The connection broke after something was sent, so the request may have been carried out."""

    def __init__(self) -> None:
        super().__init__(Exit.UNKNOWN, "dropped")


def refusal(code: str, message: str) -> ClientError:
    """Return the error for what Home Assistant answered."""
    if code in ("unknown_command", "not_loaded", "service_not_found"):
        return ClientError(Exit.UNREACHABLE, "no_achai")
    # An admin's action has no code of its own for this.
    if code == "unauthorized" or message == "Unauthorized":
        return ClientError(Exit.FORBIDDEN, "admins_only")
    error = ClientError(Exit.FAILED, "refused", message=message)
    error.code = code
    return error
