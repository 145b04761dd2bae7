"""The web port's implementation: authenticate, limit, route, and turn errors into responses."""

import asyncio
import os
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from math import ceil
from typing import TYPE_CHECKING

from eyeball import config, console
from eyeball.api.operation import USER_HEADER, Scope
from eyeball.web import routing
from eyeball.web.keyring import Keyring
from eyeball.web.rate_limits import SharedBuckets, TokenBuckets
from eyeball.web.refusal_log import RefusalLog
from eyeball.web.stored_keys import StoredKeys
from eyeball_core.domain.errors import (
    ConfigurationError,
    Conflict,
    ErrorCode,
    EyeballError,
    TooLarge,
    forbidden,
    invalid,
)
from eyeball_core.domain.values import MAX_VALUES, Json
from eyeball_core.services.access.api_keys import TOKEN_PREFIX
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.quota import Allowance, Throttled
from eyeball_core.services.codec.wire import dumps, parse_json, to_wire
from eyeball_core.services.connections.secrets import VaultLocked
from eyeball_core.services.runtime.logs import Warnings, log, log_exception
from eyeball_core.services.runtime.settings import MAX_INPUT_BYTES
from eyeball_ports.web import Request, Response

if TYPE_CHECKING:
    from eyeball.api.root import AsyncEyeball, Eyeball

DEFAULT_BODY_LIMIT = 128 * 1024
"""The limit for routes that take no input or file."""
_SLACK = 16 * 1024
_READY_SECONDS = 3
_JSON = ("content-type", "application/json")
_STATUS = {
    ErrorCode.INVALID_INPUT: 422,
    ErrorCode.NOT_SUPPORTED: 422,
    ErrorCode.AUTH_MISSING: 401,
    ErrorCode.AUTH_EXPIRED: 401,
    ErrorCode.AUTH_INSUFFICIENT_SCOPE: 403,
    ErrorCode.NOT_FOUND: 404,
    ErrorCode.RATE_LIMITED: 429,
    ErrorCode.PROVIDER_UNAVAILABLE: 503,
    ErrorCode.EXECUTION_INTERRUPTED: 503,
}
_USER_HEADER = USER_HEADER.lower()
_ONLY_STORED_KEYS = (
    "A request was refused. EYEBALL_API_KEYS is not set, so only keys from `eyeball keys create` "
    "are accepted."
)


class HttpApi:
    def __init__(
        self,
        eyeball: "Eyeball | AsyncEyeball",
        keys: str | None = None,
        *,
        bucket_file: str | None = None,
    ) -> None:
        """`keys` is written as EYEBALL_API_KEYS is, and defaults to it.

        The keys in the database are accepted too. The workers of `eyeball serve` share their rate
        limits through a `bucket_file`.
        """
        self.wiring = eyeball._wiring
        environ = self.wiring.environ
        self._keyring = Keyring(environ.get("EYEBALL_API_KEYS", "") if keys is None else keys)
        self._stored_keys = StoredKeys(self.wiring)
        self._warnings = Warnings()
        self._refusals = RefusalLog()
        self._execute_buckets = _buckets(
            environ, "EXECUTE_PER_MINUTE", "EXECUTE_BURST", 60, bucket_file
        )
        self._other_buckets = _buckets(
            environ, "REQUESTS_PER_MINUTE", "REQUEST_BURST", 120, bucket_file
        )
        self._limits = {
            "/v1/execute": MAX_INPUT_BYTES + _SLACK,
            "/v1/files": ceil(self.wiring.settings.file_max_bytes / 3) * 4 + _SLACK,
        }

    @property
    def limits_rates(self) -> bool:
        return bool(self._execute_buckets or self._other_buckets)

    def require_keys(self) -> None:
        """The database's own keys may come later, so it is enough that it can hold them."""
        if not self._keyring and self.wiring.store.api_keys is None:
            raise ConfigurationError(
                "The API needs a key: set EYEBALL_API_KEYS, or pass keys=, as key:project."
            )

    def add_operator_key(self, name: str, project: str | None = None) -> str:
        """A new key that only this object accepts. By default, for the first key's project."""
        project = project or self._keyring.first_project or self.wiring.caller.project
        return self._keyring.add_operator(project, name)

    async def load_key(self, request: Request) -> None:
        """Await this before `body_limit`, which cannot ask the database about a new key."""
        if self._may_be_stored(token := _token(request)):
            # An outage, or a closed Eyeball. `handle` meets it too, and answers.
            with suppress(EyeballError, RuntimeError):
                await self._stored_keys.caller(token)

    def body_limit(self, request: Request, caller: Caller | None = None) -> int:
        return self._limit(request) if caller or self.known_caller(request) else 0

    def known_caller(self, request: Request) -> Caller | None:
        """Without asking the database, so it is not enough to admit the request."""
        token = _token(request)
        with suppress(EyeballError):  # an expired grant
            return self._local_caller(token) or self._stored_keys.last_known(token)
        return None

    async def handle(self, request: Request, caller: Caller | None = None) -> Response:
        """A host that has authenticated the request itself passes the `caller`."""
        headers = [_JSON]
        try:
            if request.path.startswith("/v1/") or routing.asks_for_metrics(request):
                caller = caller or await self._authenticate(request)
                self._admit(request, caller, headers)
                if routing.asks_for_metrics(request):
                    from eyeball.web.metrics import scrape

                    return await scrape(self.wiring, caller)
                status, answer = await self._serve(request, caller)
            elif file := console.static_file(request):
                return file
            else:
                status, answer = await self._serve_without_key(request, headers)
            if status == 204:
                return Response(status, headers[1:], b"")
            return Response(status, headers, dumps(answer))
        except EyeballError as error:
            return self._refuse(request, caller, error, headers)
        except ConfigurationError as error:
            log.error("%s", error)
        except Exception as error:
            log_exception("A request", error)
        internal = EyeballError(ErrorCode.PROVIDER_ERROR, "An internal error.")
        return self._refuse(request, caller, internal, headers)

    def refuse(self, request: Request, error: EyeballError, status: int | None = None) -> Response:
        """For a server adapter that turns a request away itself."""
        return self._refuse(request, self.known_caller(request), error, [_JSON], status)

    def _refuse(
        self,
        request: Request,
        caller: Caller | None,
        error: EyeballError,
        headers: list[tuple[str, str]],
        status: int | None = None,
    ) -> Response:
        request_id = f"req_{os.urandom(16).hex()}"
        response = _refusal(error, request_id, headers)
        response.status = status or response.status
        self._refusals.add(request_id, response.status, error.code, request, caller)
        return response

    def _admit(self, request: Request, caller: Caller, headers: list[tuple[str, str]]) -> None:
        if (named := request.headers.get(_USER_HEADER)) is not None:
            caller.check_user(named)
        if buckets := self._execute_buckets if _executes(request) else self._other_buckets:
            now = self.wiring.clock.now().timestamp()
            headers += _allowance_headers(buckets.take(caller.project, now))

    async def _serve(self, request: Request, caller: Caller) -> tuple[int, Json]:
        route, body = routing.find(request), None
        caller.check_role(route.operation.role)
        if route.operation.authorize:
            route.operation.authorize(caller)
        if route.body:
            body = self._read(request) if request.body != b"" or route.needs_body else {}
            if isinstance(body, dict) and isinstance(body.get("userId"), str):
                caller.check_user(body["userId"])
            if _executes(request):
                _check_voice_headers(request, caller)
        arguments = route.arguments(request, body)
        with self.wiring as engine:
            scope = Scope(engine, caller, over_network=True)
            return route.answer(request, await route.operation.function(scope, **arguments))

    async def _serve_without_key(
        self, request: Request, headers: list[tuple[str, str]]
    ) -> tuple[int, Json]:
        match request.method, request.path:
            case "GET" | "HEAD", "/health":
                return 200, {"status": "ok", "service": "executor"}
            case "GET" | "HEAD", "/ready":
                headers.append(("cache-control", "no-store"))
                return await self._readiness()
            case "GET", "/openapi.json":
                from eyeball.web.openapi import document

                return 200, document(request.prefix)
        raise routing.no_route()

    async def _readiness(self) -> tuple[int, Json]:
        with self.wiring as engine:
            # The schema is brought up to date on connecting, so one query vouches for both.
            database = await _succeeds(self.wiring.store.check())
            credentials = database and await _succeeds(engine.connections.check_key())
            results = {"database": database, "migrations": database, "credentials": credentials}
            results["queue"] = database and engine.healthy
        ready = all(results.values())
        return 200 if ready else 503, {
            "status": "ready" if ready else "not_ready",
            "service": "executor",
            "checks": {name: {"status": "ok" if ok else "error"} for name, ok in results.items()},
        }

    async def _authenticate(self, request: Request) -> Caller:
        token = _token(request)
        if caller := self._local_caller(token):
            return caller
        if self._may_be_stored(token) and (caller := await self._stored_keys.caller(token)):
            self._check_body_was_read(request)
            return caller
        if token and not (self._keyring or token.startswith(TOKEN_PREFIX)):
            self._warnings.warn("keys", _ONLY_STORED_KEYS)
        raise EyeballError(ErrorCode.AUTH_MISSING, "Send a valid key: Authorization: Bearer KEY.")

    def _local_caller(self, token: str) -> Caller | None:
        """Listed keys and grants need no database."""
        grants = self.wiring.grants
        return self._keyring.caller(token) or (grants.verify(token) if grants else None)

    def _may_be_stored(self, token: str) -> bool:
        return token.startswith(TOKEN_PREFIX) and not self._keyring.caller(token)

    def _check_body_was_read(self, request: Request) -> None:
        """If the key became known only after `body_limit`, a 413 would be untrue."""
        length = declared_length(request)
        if request.body is None and length is not None and length <= self._limit(request):
            message = "The key was not yet known when the body arrived. Send the request again."
            raise EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, message, retry_after=1)

    def _limit(self, request: Request) -> int:
        return self._limits.get(request.path, DEFAULT_BODY_LIMIT)

    def _read(self, request: Request) -> Json:
        limit, data = self._limit(request), request.body
        if data is None or len(data) > limit:
            raise TooLarge(ErrorCode.INVALID_INPUT, f"The body is larger than {limit:,} bytes.")
        # Parsing comes before the count of values, and an empty array costs thirty times its bytes.
        if len(data) > MAX_VALUES and data.count(b"[") + data.count(b"{") > MAX_VALUES:
            raise invalid(f"The body opens more than {MAX_VALUES:,} brackets.")
        if isinstance(data, bytearray):  # An adapter's buffer, which need not outlive the parsing.
            request.body = b""
        return parse_json(data, "The body")


def declared_length(request: Request) -> int | None:
    declared = request.headers.get("content-length", "")
    return int(declared) if declared.isdecimal() and len(declared) < 20 else None


def _executes(request: Request) -> bool:
    return request.path == "/v1/execute" and request.method == "POST"


def _token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _check_voice_headers(request: Request, caller: Caller) -> None:
    if caller.source is None:
        if "x-eyeball-execution-id" in request.headers:
            raise forbidden("An API key cannot choose an execution's id.")
    elif request.headers.get("x-eyeball-voice-session-id") not in (None, caller.source.session_id):
        raise forbidden("This grant is for another session.")


def _refusal(error: EyeballError, request_id: str, headers: list[tuple[str, str]]) -> Response:
    status = _STATUS.get(error.code, 500)
    if isinstance(error, Conflict | TooLarge):
        status = 409 if isinstance(error, Conflict) else 413
    if isinstance(error, VaultLocked):  # The caller's own key was fine.
        status = 500
    if isinstance(error, Throttled):
        headers = [_JSON, *_allowance_headers(error.allowance)]
    if error.retry_after is not None:
        headers.append(("retry-after", str(ceil(error.retry_after))))
    if status == 401:
        headers.append(("www-authenticate", "Bearer"))
    answer = {"error": to_wire(error.error), "requestId": request_id}
    return Response(status, headers, dumps(answer))


def _allowance_headers(allowance: Allowance) -> list[tuple[str, str]]:
    return [
        ("ratelimit-limit", str(allowance.limit)),
        ("ratelimit-remaining", str(allowance.remaining)),
        ("ratelimit-reset", str(allowance.reset)),
    ]


def _buckets(
    environ: Mapping[str, str], rate_name: str, burst_name: str, usual_rate: int, file: str | None
) -> TokenBuckets | None:
    rate = config.number(environ, f"EYEBALL_RATE_LIMIT_{rate_name}", 1)
    burst = config.number(environ, f"EYEBALL_RATE_LIMIT_{burst_name}", 1)
    if rate is None and burst is None:
        return None
    rate = rate or usual_rate
    burst = burst or 2 * rate
    return SharedBuckets(rate, burst, file, rate_name) if file else TokenBuckets(rate, burst)


async def _succeeds(check: Awaitable[None]) -> bool:
    """A slow check is left to the store's own time limit: cancelling it would wait even longer."""
    outcome = asyncio.gather(check, return_exceptions=True)
    await asyncio.wait([outcome], timeout=_READY_SECONDS)
    return outcome.done() and outcome.result()[0] is None
