"""What a failed request says about a call's effect, for built-in tools and users' own alike.

An error that is not `outcome_unknown` promises that the whole call had no effect, and a retryable
one may make the whole tool run again. So whatever is not certain here is unknown.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from eyeball.net import client_errors
from eyeball_core.domain.errors import ErrorCode, ProviderInfo, ToolError

UNTRUSTED_CERTIFICATE = (
    "TLS certificate is not trusted: it has expired, is for another host, or comes from an "
    "authority that is missing from the trust store (see SSL_CERT_FILE)."
)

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
_UNCLEAR = "The provider gave no clear answer, so the call may have taken effect."


class Cause(NamedTuple):
    """What a provider means by a refusal, where its status would mislead."""

    code: ErrorCode
    message: str = ""


def http_failure(
    problem: object, *, already_acted: bool, read_only: bool = False, toolkit: str | None = None
) -> ToolError:
    """The `ToolError` to raise for a response or an exception from your own HTTP client.

    It takes those of httpx, requests, aiohttp and urllib. Turn off the client's retries: an
    exception tells only of the last try. Nothing of the URL or the body is read.

    `already_acted` says whether an earlier request of this call has had an effect. If so, the
    outcome is unknown and the tool is not run again. `read_only` says that this request changes
    nothing. With `toolkit`, the error gets a `provider` that holds the status.
    """
    if isinstance(problem, ToolError):
        error = problem
    elif (response := _response(problem)) is not None:
        error = _response_failure(response, toolkit, acts=not read_only)
    elif isinstance(problem, BaseException):
        provider = ProviderInfo(toolkit) if toolkit else None
        error = connection_failure(problem, provider, acts=not read_only)
    else:
        kind = type(problem).__name__
        raise TypeError(f"http_failure takes an HTTP response or an exception, not {kind}.")
    # After a redirect the failure is a later request's, and the first may have been carried out.
    may_have_acted = already_acted or (not read_only and _was_redirected(problem))
    return after_effect(error) if may_have_acted else error


def failure(
    code: ErrorCode,
    provider: ProviderInfo | None,
    unknown: bool,
    retry_after: float | None = None,
    message: str = "",
) -> ToolError:
    if unknown:
        message = f"{message} {_UNCLEAR}".lstrip()
    return ToolError(
        code,
        message or _MESSAGES[code],
        provider=provider,
        retry_after=retry_after,
        outcome_unknown=unknown,
    )


def status_failure(
    status: int,
    headers: Mapping[str, str],
    provider: ProviderInfo | None,
    *,
    acts: bool,
    cause: Cause | None = None,
    wait: float | None = None,
) -> ToolError:
    """For an answer that is no success. `wait` stands in if the headers name no time."""
    usual = ErrorCode.PROVIDER_UNAVAILABLE if status >= 500 else ErrorCode.PROVIDER_ERROR
    code, message = cause or Cause(_BY_STATUS.get(status, usual))
    asked = seconds_to_wait(headers.get("Retry-After", ""))
    # A proxy also answers 503 when the provider dies mid-request, but then names no time.
    refused = (400 <= status < 500 and status != 408) or (status == 503 and asked is not None)
    retry_after = None
    if code is ErrorCode.RATE_LIMITED or status == 503:
        hints = (asked, _seconds_to_reset(headers), wait)
        retry_after = next((hint for hint in hints if hint is not None), None)
    return failure(code, provider, acts and not refused, retry_after, message)


def connection_failure(
    error: BaseException, provider: ProviderInfo | None, *, acts: bool
) -> ToolError:
    """For a request that got no answer."""
    if client_errors.certificate_untrusted(error):
        message = f"The provider's {UNTRUSTED_CERTIFICATE}"
        return ToolError(ErrorCode.PROVIDER_ERROR, message, provider=provider)
    if client_errors.proxy_failed(error):
        message = "The proxy could not be reached, or refused to connect to the provider."
        return ToolError(ErrorCode.PROVIDER_UNAVAILABLE, message, provider=provider)
    unknown = acts and not client_errors.never_connected(error)
    return failure(ErrorCode.PROVIDER_UNAVAILABLE, provider, unknown)


def after_effect(error: ToolError) -> ToolError:
    """The same failure in a call that has already had an effect, which a rerun would repeat."""
    if error.outcome_unknown:
        return error
    return ToolError(
        error.code,
        f"{error.message} An earlier request of this call may already have taken effect.",
        provider=error.error.provider,
        retry_after=error.retry_after,
        outcome_unknown=True,
    )


def seconds_until(moment: datetime) -> int:
    return max(0, math.ceil((moment - datetime.now(UTC)).total_seconds()))


def _response(problem: object) -> Any:
    """Some clients' exceptions hold a response, and others' are one."""
    if isinstance(problem, BaseException) and client_errors.status_is_foreign(problem):
        return None
    candidates = (problem, getattr(problem, "response", None))
    return next((each for each in candidates if _status(each)), None)


def _status(response: object) -> int:
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    return status if isinstance(status, int) else 0


def _response_failure(response: Any, toolkit: str | None, *, acts: bool) -> ToolError:
    status = _status(response)
    provider = ProviderInfo(toolkit, status) if toolkit else None
    return status_failure(status, getattr(response, "headers", None) or {}, provider, acts=acts)


def _was_redirected(problem: object) -> bool:
    if getattr(_response(problem), "history", None):
        return True
    return isinstance(problem, BaseException) and client_errors.followed_a_redirect(problem)


def seconds_to_wait(hint: str) -> float | None:
    """From a header such as Retry-After: a number of seconds or an HTTP date."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", hint := hint.strip()):
        return float(hint) if "." in hint else int(hint)
    with suppress(ValueError, TypeError, OverflowError):
        return seconds_until(parsedate_to_datetime(hint))
    return None


def _seconds_to_reset(headers: Mapping[str, str]) -> float | None:
    hint = headers.get("RateLimit-Reset") or headers.get("X-RateLimit-Reset", "")
    if re.fullmatch(r"\d{10}", hint):  # Some providers give a Unix time, and others a delay.
        return seconds_until(datetime.fromtimestamp(int(hint), UTC))
    return seconds_to_wait(hint)
