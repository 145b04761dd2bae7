"""Sends a request until it is answered, and says what is known if it never is."""

import asyncio
import os
import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import BytesIO
from math import inf
from typing import Any, NamedTuple, TypeVar

import aiohttp
from yarl import URL

from eyeball.client.sessions import Sessions
from eyeball.net import client_errors
from eyeball.net.failures import UNTRUSTED_CERTIFICATE, seconds_to_wait
from eyeball.net.proxies import proxy_for
from eyeball_core.domain.errors import (
    ConfigurationError,
    Conflict,
    ErrorCode,
    ErrorInfo,
    EyeballError,
    TooLarge,
)
from eyeball_core.domain.values import Json
from eyeball_core.services.codec.wire import from_wire, loads

T = TypeVar("T")

_CONNECT_SECONDS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 4.0
_WORTH_ANOTHER_TRY = (408, 429, 502, 503, 504)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class NoAnswer(EyeballError):
    """The executor gave no usable answer. With `outcome_unknown`, it may have acted anyway."""

    idempotency_key: str | None = None
    """Set by `tools.execute` and `tools.run`. Repeating the call with this key is always safe."""

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"idempotency_key": self.idempotency_key}


class _Failure(NamedTuple):
    error: EyeballError
    may_have_acted: bool
    transient: bool
    """Whether another try could succeed."""


class Transport:
    def __init__(self, url: str, api_key: str, timeout: float, retry_seconds: float) -> None:
        for name, text in (("url", url), ("api_key", api_key)):
            if not isinstance(text, str):
                raise ConfigurationError(f"{name} must be a string, not {type(text).__name__}.")
        for name, seconds in (("timeout", timeout), ("retry_seconds", retry_seconds)):
            if not isinstance(seconds, int | float):
                raise ConfigurationError(f"{name} must be a number of seconds.")
        if not (0 < timeout < inf and 0 <= retry_seconds < inf):
            raise ConfigurationError("timeout must be above 0, and retry_seconds 0 or more.")
        self._url = _checked_url(url)
        self._proxy = _checked_proxy(self._url)
        self._headers = {"Authorization": _bearer(api_key), "Content-Type": "application/json"}
        self._timeout = aiohttp.ClientTimeout(timeout, connect=min(_CONNECT_SECONDS, timeout / 2))
        self._retry_seconds = retry_seconds
        self.sessions = Sessions()

    async def ask(
        self,
        method: str,
        target: str,
        read: Callable[[Json], T],
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        acts: bool = False,
        repeatable: bool = True,
    ) -> T:
        """`acts` says that it changes something, and `repeatable` that doing so twice is safe."""
        in_doubt, pause, deadline = False, _FIRST_PAUSE, inf
        while True:
            outcome = await self._try(method, target, read, body, headers or {})
            if not isinstance(outcome, _Failure):
                return outcome
            error = outcome.error
            in_doubt |= acts and outcome.may_have_acted
            deadline = min(deadline, time.monotonic() + self._retry_seconds)
            wait = (error.retry_after or 0) + pause * random.uniform(0.5, 1)
            safe = repeatable or not in_doubt
            if not (outcome.transient and safe) or time.monotonic() + wait > deadline:
                break
            await asyncio.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)
        # An earlier try may have acted, unless the request is invalid and every try was refused.
        if in_doubt and error.code is not ErrorCode.INVALID_INPUT:
            raise unknown_outcome("The request may have been carried out.", error)
        raise error

    async def _try(
        self,
        method: str,
        target: str,
        read: Callable[[Json], T],
        body: bytes | None,
        headers: Mapping[str, str],
    ) -> T | _Failure:
        session = await self.sessions.current()
        try:
            async with session.request(
                method,
                URL(self._url + target, encoded=True),
                data=None if body is None else BytesIO(body),
                headers={**self._headers, **headers},
                timeout=self._timeout,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                answer = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            # Keep only the error's type. aiohttp's errors can hold the request's headers.
            sent = not client_errors.never_connected(error)
            problem = "gave no answer" if sent else "cannot be reached"
            message = f"{self._url} {problem} ({type(error).__name__})."
            if client_errors.certificate_untrusted(error):
                message += f" Its {UNTRUSTED_CERTIFICATE}"
            transient = not (isinstance(error, aiohttp.ClientSSLError) or self.sessions.closed)
            return _Failure(NoAnswer(ErrorCode.PROVIDER_UNAVAILABLE, message), sent, transient)
        status = response.status
        if status < 300:
            with suppress(*_MALFORMED):
                return read(None if status == 204 else loads(answer))
        refusal = _refusal(status, answer) or self._not_from_eyeball(response)
        return _Failure(refusal, not 300 <= status < 500, status in _WORTH_ANOTHER_TRY)

    def _not_from_eyeball(self, response: aiohttp.ClientResponse) -> EyeballError:
        """The error for an answer that came from a proxy or the wrong server."""
        status = response.status
        message = f"{self._url} answered HTTP {status}"
        if status in (413, 414, 431):
            return TooLarge(ErrorCode.INVALID_INPUT, f"{message}: the request is too large for it.")
        if status in _WORTH_ANOTHER_TRY:
            code = ErrorCode.RATE_LIMITED if status == 429 else ErrorCode.PROVIDER_UNAVAILABLE
            wait = seconds_to_wait(response.headers.get("Retry-After", ""))
            return NoAnswer(code, f"{message}.", retry_after=wait)
        kind = "a redirect, which is not followed" if status // 100 == 3 else "not as Eyeball does"
        return NoAnswer(ErrorCode.PROVIDER_ERROR, f"{message}, {kind}: check the URL.")


def unknown_outcome(known: str, cause: EyeballError) -> NoAnswer:
    message = f"{known} {cause.message}"
    return NoAnswer(cause.code, message, retry_after=cause.retry_after, outcome_unknown=True)


def _refusal(status: int, answer: bytes) -> EyeballError | None:
    try:
        error = from_wire(loads(answer)["error"], ErrorInfo)
    except _MALFORMED:
        return None
    kinds: dict[int, type[EyeballError]] = {409: Conflict, 413: TooLarge}
    return kinds.get(status, EyeballError).of(error)


def _checked_url(text: str) -> str:
    with suppress(ValueError):
        url = URL(text.strip())
        extras = "@" in url.raw_authority or url.query_string or url.fragment
        if url.scheme in ("http", "https") and url.host and not extras:
            return str(url).rstrip("/")
    raise ConfigurationError(
        "Pass the executor's URL, or set EYEBALL_EXECUTOR_URL: http:// or https://, a host and "
        "any prefix, with no user, password, query or # part."
    )


def _checked_proxy(url: str) -> URL | None:
    try:
        return proxy_for(URL(url), os.environ)
    except EyeballError as error:
        raise ConfigurationError(error.message) from None


def _bearer(api_key: str) -> str:
    key = api_key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ConfigurationError("Pass an API key of printable ASCII, or set EYEBALL_API_KEY.")
    return f"Bearer {key}"
