"""The ways in which a call ends with no result."""


class CallError(Exception):
    """The server turned the call down."""


class NotSentError(CallError):
    """The call certainly did not reach a tool, and a new connection may do better."""


class UnansweredError(CallError):
    """The call may have run."""
