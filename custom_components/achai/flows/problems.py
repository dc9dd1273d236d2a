"""What is wrong with the answers to a form."""

from typing import Self

from ..agent.model import Fault, ModelError
from ..providers.faults import RefusedError


class FormError(Exception):
    """An error to show on a form: a translation key, and the words that go into it."""

    def __init__(self, key: str, detail: str = "", *, field: str = "base") -> None:
        super().__init__(key)
        self.errors = {field: key}
        self.detail = detail

    @classmethod
    def of(cls, err: ModelError) -> Self:
        """Name the cause of a failed request."""
        if err.fault is Fault.UNREACHABLE and isinstance(err, RefusedError):
            return cls("wrong_address", err.detail)
        return cls(_KEYS[err.fault], err.detail)


_KEYS = {
    Fault.UNREACHABLE: "cannot_connect",
    Fault.CUT_OFF: "cannot_connect",
    Fault.TIMEOUT: "timeout",
    Fault.AUTH: "invalid_auth",
    Fault.QUOTA: "quota",
    Fault.BUDGET: "quota",
    Fault.RATE_LIMIT: "rate_limit",
    Fault.UNKNOWN_MODEL: "unknown_model",
    Fault.OVERFLOW: "rejected",
    Fault.REJECTED: "rejected",
    Fault.SERVER: "server_error",
}
