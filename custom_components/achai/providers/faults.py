"""Classify a server's error response as a `Fault`, and remove keys from its message."""

import re
from collections.abc import Iterable

from ..agent.encoding import Json
from ..agent.model import Fault, ModelError
from ..language.text import HIDDEN, without_keys
from .wire import as_count, as_object, as_objects, as_text

_READ_CHARACTERS = 4000
_SHOWN_CHARACTERS = 400

# Vendors' messages outrank the status: no credit may come as a 400, 402, 403 or 429.
_WORDS = tuple(
    (fault, re.compile(pattern, re.IGNORECASE))
    for fault, pattern in (
        (
            Fault.QUOTA,
            (
                r"insufficient.?(quota|balance|credit|fund)|quota.?exceeded|current quota|overdue"
                r"|arrearage|SetLimitExceeded|credit balance|key limit exceeded|余额不足|欠费"
                r"|billing_error|API usage limits"
            ),
        ),
        (Fault.RATE_LIMIT, r"rate.?limit|too many requests"),
        (
            Fault.OVERFLOW,
            (
                r"context.?(length|size|window)|prompt is too long|exceeds? max message tokens"
                r"|input (is too long|length|token count)|too many tokens|\bn_keep\b|\bn_ctx\b"
                r"|tokens to keep|model token limit|maximum prompt length"
                r"|reduce the length of the messages"
            ),
        ),
        (
            Fault.AUTH,
            (
                r"(invalid|incorrect|missing|valid).?api.?key|authentication.?(error|fail)"
                r"|api.?key.{0,12}(invalid|not valid|expired)"
            ),
        ),
        (
            Fault.UNKNOWN_MODEL,
            (
                r"model.?not.?(found|open|exist)|InvalidEndpoint|(unknown|invalid|no such).?model"
                r"|not a valid model|\bmodel (or endpoint )?\S+ (does not exist|(is )?not found)"
                r"|not_found_error model:|\bmodels/\S+ is (not found|no longer available)"
                r"|deployment.?not.?found|deployment for this resource does not exist"
            ),
        ),
        # Ollama and llama.cpp give these a 500.
        (Fault.REJECTED, r"invalid JSON schema|tool call ids? (should|must) be"),
        # These come as a 403 or 404, though the key and the address are right.
        (Fault.REJECTED, r"moderation|flagged|unsupported.country|your region|no endpoints found"),
    )
)
_STATUSES = {
    401: Fault.AUTH,
    402: Fault.QUOTA,
    403: Fault.AUTH,
    404: Fault.UNREACHABLE,
    405: Fault.UNREACHABLE,
    408: Fault.TIMEOUT,
    409: Fault.SERVER,
    413: Fault.OVERFLOW,
    429: Fault.RATE_LIMIT,
    504: Fault.TIMEOUT,
}
# The server checked the model's own call: Groq, then Ollama and llama.cpp.
_BAD_CALL = re.compile(
    r"tool_use_failed|output_parse_failed|tool call validation failed|failed to call a function"
    r"|error parsing tool call|failed to parse tool call",
    re.IGNORECASE,
)
_AFFORDABLE = re.compile(r"can only afford (\d{1,9})")
# A limit of zero means that the plan does not include the model.
_SPENT = re.compile(r"limit: 0\b|credits are depleted|spend(ing)? cap")
_DELAY = re.compile(r"(\d{1,9}(\.\d{1,9})?)s")  # Google's `RetryInfo`.
# Servers echo a part of a key too, as in "sk-ab***yz".
_KEY_LIKE = re.compile(
    r"\bsk-[\w*.-]+|[\w-]{0,40}\*{3,}[\w-]*|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)"
)


class RefusedError(ModelError):
    """The server answered with an error."""

    def __init__(self, fault: Fault, detail: str, status: int, retry_after: float = 0) -> None:
        super().__init__(fault, detail)
        self.status = status
        self.retry_after = retry_after
        """Seconds that the server asked us to wait before trying again."""


class RefusedCallError(RefusedError):
    """The server refused a tool call that its model wrote."""


def affordable_tokens(error: str) -> int:
    """Return the reply's length that the credit still covers, if OpenRouter's error names it."""
    return int(found[1]) if (found := _AFFORDABLE.search(error)) else 0


def refusal(status: int, body: object, secrets: Iterable[str]) -> RefusedError:
    """Read an error from a response's body, or from an event of a stream (status 200)."""
    body = next(iter(as_objects(body)), body)  # Gemini wraps it in a list.
    error = as_object(body).get("error") or body
    fields = as_object(error)
    if status < 300:
        status = as_count(fields.get("code"))
        status = status if 400 <= status < 600 else 500
    said = fields.get("message") or fields.get("detail") or error or ""
    # OpenRouter puts the words of the vendor behind it into `metadata`.
    notes = (as_object(fields.get("metadata")).get("raw"), *map(fields.get, ("code", "param")))
    words = " ".join(filter(None, (str(said), *map(as_text, notes))))
    if _BAD_CALL.search(f"{as_text(fields.get('code'))} {words[:_READ_CHARACTERS]}"):
        return RefusedCallError(Fault.REJECTED, redact(words, secrets), status)
    fault = _classify(status, f"{as_text(fields.get('type'))} {words[:_READ_CHARACTERS]}")
    details = as_objects(fields.get("details"))
    if status == 429:
        fault = _google_limit(words, details) or fault
    delays = (_DELAY.fullmatch(as_text(detail.get("retryDelay"))) for detail in details)
    retry_after = next((float(delay[1]) for delay in delays if delay), 0)
    return RefusedError(fault, redact(f"HTTP {status} {words}", secrets), status, retry_after)


def _google_limit(words: str, details: list[Json]) -> Fault | None:
    """Tell Google's per-minute limit from a spent quota. Both have the same message."""
    limits = " ".join(
        as_text(violation.get("quotaId"))
        for detail in details
        for violation in as_objects(detail.get("violations"))
    )
    if "PerDay" in limits or _SPENT.search(words):
        return Fault.QUOTA
    return Fault.RATE_LIMIT if "PerMinute" in limits else None


def _classify(status: int, words: str) -> Fault:
    if status == 401:
        return Fault.AUTH
    for fault, pattern in _WORDS:
        if pattern.search(words):
            return fault
    return _STATUSES.get(status, Fault.SERVER if status >= 500 else Fault.REJECTED)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Return one short line of `text`, without keys."""
    text = _KEY_LIKE.sub(HIDDEN, without_keys(text, secrets)[:_READ_CHARACTERS])
    return " ".join(text.split())[:_SHOWN_CHARACTERS].encode(errors="replace").decode()
