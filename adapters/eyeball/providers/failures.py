"""Turns a provider's refusal into ours. Nothing that the provider wrote freely gets through."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec
from attrs import field, frozen

from eyeball_core.domain.errors import ErrorCode, ProviderInfo, ToolError

_BY_STATUS = {
    **dict.fromkeys((400, 409, 413, 422), ErrorCode.INVALID_INPUT),
    401: ErrorCode.AUTH_MISSING,
    403: ErrorCode.AUTH_INSUFFICIENT_SCOPE,
    404: ErrorCode.NOT_FOUND,
    408: ErrorCode.TIMEOUT,
    429: ErrorCode.RATE_LIMITED,
}
_MESSAGES = {
    ErrorCode.INVALID_INPUT: "The provider refused the input.",
    ErrorCode.AUTH_MISSING: "The provider does not accept the connection's credential.",
    ErrorCode.AUTH_EXPIRED: "The connection's token has expired or was revoked.",
    ErrorCode.AUTH_INSUFFICIENT_SCOPE: "The connection lacks the permission for this call.",
    ErrorCode.NOT_FOUND: "The provider has no such item.",
    ErrorCode.RATE_LIMITED: "The provider's rate limit or quota is used up.",
    ErrorCode.PROVIDER_UNAVAILABLE: "The provider is temporarily unavailable.",
    ErrorCode.PROVIDER_ERROR: "The provider could not carry out the call.",
    ErrorCode.TIMEOUT: "The provider gave up on the request.",
}
_REQUEST_ID = re.compile(r"RQ[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RETRY_TIME = re.compile(rb"Retry after (\d{4}-[\d-]+T[\d:.]+Z)")


@frozen
class Reply:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


@frozen
class Dialect:
    """How one provider words its errors."""

    reason: Callable[[Any], str | None] = lambda _: None
    """Finds the provider's own code in an error's body."""
    reasons: Mapping[str, ErrorCode | None] = field(factory=dict)
    """The codes that may be shown, each with what it means if the status does not say."""
    statuses: Mapping[int, ErrorCode] = field(factory=dict)
    """Statuses with a meaning of their own here. Each says that nothing was done."""
    numbered: bool = False
    """Whether any five-digit code may be shown."""


def failure(
    code: ErrorCode, provider: ProviderInfo, unknown: bool, retry_after: float | None = None
) -> ToolError:
    message = _MESSAGES[code]
    if unknown:
        message = "The provider gave no clear answer, so the call may have taken effect."
    return ToolError(
        code, message, provider=provider, retry_after=retry_after, outcome_unknown=unknown
    )


def refusal(toolkit: str, dialect: Dialect, reply: Reply, acts: bool, sent: str) -> ToolError:
    """The failure for a reply that is no success. `sent` is what must not come back in it."""
    status, reason = reply.status, None
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # It may be HTML, or empty.
        found = dialect.reason(reply.json())
        if found in dialect.reasons or (dialect.numbered and re.fullmatch(r"\d{5}", found or "")):
            reason = found
    settled = status in dialect.statuses or status == 503 or (400 <= status < 500 and status != 408)
    usual = ErrorCode.PROVIDER_UNAVAILABLE if status >= 500 else ErrorCode.PROVIDER_ERROR
    code = dialect.statuses.get(status) or _BY_STATUS.get(status, usual)
    if status < 500:
        code = dialect.reasons.get(reason or "") or code
    request_id = reply.headers.get("request-id") or reply.headers.get("Twilio-Request-Id") or ""
    shown = _REQUEST_ID.fullmatch(request_id) and request_id not in sent
    provider = ProviderInfo(toolkit, status, reason, request_id if shown else None)
    waits = code is ErrorCode.RATE_LIMITED or status == 503
    return failure(code, provider, acts and not settled, _retry_after(reply) if waits else None)


def _retry_after(reply: Reply) -> float | None:
    now = datetime.now(UTC)
    with suppress(ValueError, TypeError):
        if hint := reply.headers.get("Retry-After") or reply.headers.get("RateLimit-Reset"):
            if re.fullmatch(r"\d{1,9}(\.\d+)?", hint):
                return float(hint) if "." in hint else int(hint)
            seconds = (parsedate_to_datetime(hint) - now).total_seconds()
        elif reset := reply.headers.get("X-RateLimit-Reset"):
            seconds = int(reset[:12]) - now.timestamp()
        elif written := _RETRY_TIME.search(reply.body):
            seconds = (datetime.fromisoformat(written[1].decode()) - now).total_seconds()
        else:
            return None
        return max(0, math.ceil(seconds))
    return None
