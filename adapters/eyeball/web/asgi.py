"""Translates between ASGI and the web port."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import unquote

from eyeball.web.api import HttpApi, declared_length
from eyeball.web.budgets import STEP_BYTES, STEP_SECONDS, UNCOUNTED_BYTES, Budgets, Reservation
from eyeball_core.domain.errors import ConfigurationError, ErrorCode, EyeballError
from eyeball_core.services.runtime.logs import log
from eyeball_ports.web import Request, Response, WebApi

if TYPE_CHECKING:
    from eyeball.api.root import AsyncEyeball, Eyeball

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
Application: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

WAIT_SECONDS = 30
"""How long a large request waits for room at each step."""
_READ_UNASKED = 16 * 1024
"""A body this small is read before its key is checked."""
_NO_LIFESPAN = (
    "asgi_app got no lifespan event, so a shutdown will not wait for running calls, and their "
    "outcomes will be unknown. Give it an AsyncEyeball, and put `async with eyeball:` in the host "
    "application's lifespan."
)


def asgi_app(eyeball: "Eyeball | AsyncEyeball", keys: str | None = None) -> Application:
    """The API, to serve or to mount under a prefix. Lifespan events are used if they come."""
    return application_of(HttpApi(eyeball, keys))


def application_of(api: HttpApi) -> Application:
    api.require_keys()
    budgets = Budgets(api, WAIT_SECONDS)
    warned = False

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        nonlocal warned
        if scope["type"] == "lifespan":
            return await _live(api, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        if not (api.wiring.opened or warned):  # At exit, the loop that ran the calls is gone.
            warned = True
            log.warning(_NO_LIFESPAN)
        request = _head(scope)
        await api.load_key(request)
        reservation = Reservation(budgets, request)
        try:
            if response := await _answer(api, request, reservation, receive):
                await _send(response, send)
        finally:
            reservation.release()
        return None

    return application


def _head(scope: Message) -> Request:
    headers: dict[str, str] = {}
    for raw_name, raw_value in scope["headers"]:
        name = raw_name.decode("latin-1").lower()
        value = raw_value.decode("utf-8", "surrogateescape")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value.strip(" \t")
    prefix, path = _split_path(scope)
    query = scope.get("query_string", b"").decode("utf-8", "surrogateescape")
    return Request(scope["method"], path, query, headers, b"", prefix)


def _split_path(scope: Message) -> tuple[str, str]:
    """The mount's prefix, and the rest."""
    prefix = scope.get("root_path", "")
    path = scope["path"].removesuffix("/")  # A Litestar mount adds a slash to every path.
    if prefix and path.startswith(f"{prefix}/"):
        return prefix, path.removeprefix(prefix)
    # Litestar also cuts its prefix off without reporting it.
    asked = unquote(scope.get("raw_path") or b"").removesuffix("/")
    if asked.startswith(prefix) and asked.endswith(path):
        prefix = asked.removesuffix(path) or prefix
    return prefix, path


async def _answer(
    api: HttpApi, request: Request, reservation: Reservation, receive: Receive
) -> Response | None:
    """None if the client went away."""
    try:
        if await _read_body(api, request, reservation, receive):
            return await reservation.answer()
        return None
    except EyeballError as error:
        return api.refuse(request, error)
    except TimeoutError:
        message = f"The body came too slowly: under {STEP_BYTES:,} bytes in {STEP_SECONDS} s."
        too_slow = EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, message, retry_after=1)
        return api.refuse(request, too_slow, status=408)


async def _read_body(
    api: WebApi, request: Request, reservation: Reservation, receive: Receive
) -> bool:
    """False if the client went away."""
    length = declared_length(request)
    limit = length if length is not None and length <= _READ_UNASKED else api.body_limit(request)
    body, large = bytearray(), False
    while (length or 0) <= limit and len(body) <= limit:
        if not large and (length or len(body)) > UNCOUNTED_BYTES:
            try:
                await reservation.take_for_body(length or limit)
            except EyeballError:
                if "expect" not in request.headers or body:
                    await _discard(_paced(receive), limit)
                raise
            large, receive = True, _paced(receive)
        message = await receive()
        if message["type"] == "http.disconnect":
            return False
        body += message.get("body", b"")
        if not message.get("more_body"):
            request.body = body
            return True
    request.body = None
    return True


async def _discard(receive: Receive, most: int) -> None:
    """A client that is still sending would get a reset connection, and never see its refusal."""
    while most > 0 and (message := await receive()).get("more_body"):
        most -= len(message.get("body", b""))


def _paced(receive: Receive) -> Receive:
    """It raises TimeoutError for a client that would keep its room by sending slowly."""
    now = asyncio.get_running_loop().time
    deadline, owed = now() + STEP_SECONDS, STEP_BYTES

    async def paced() -> Message:
        nonlocal deadline, owed
        async with asyncio.timeout_at(deadline):
            message = await receive()
        owed -= len(message.get("body", b""))
        if owed <= 0:
            deadline, owed = now() + STEP_SECONDS, STEP_BYTES
        return message

    return paced


async def _send(response: Response, send: Send) -> None:
    body = response.body
    headers = [(name.encode(), value.encode()) for name, value in response.headers]
    if body:
        headers.append((b"content-length", b"%d" % len(body)))
    start = {"type": "http.response.start", "status": response.status, "headers": headers}
    if len(body) <= UNCOUNTED_BYTES:
        await send(start)
        return await send({"type": "http.response.body", "body": body})
    # A server takes a part only when the one before has left, so it never buffers the whole.
    # The server logs an unfinished answer as an error, so its own timeout should come first.
    patience = 1.5 * STEP_SECONDS
    with suppress(TimeoutError):
        async with asyncio.timeout(patience):
            await send(start)
        for at in range(0, len(body), STEP_BYTES):
            part, more = body[at : at + STEP_BYTES], at + STEP_BYTES < len(body)
            async with asyncio.timeout(patience):
                await send({"type": "http.response.body", "body": part, "more_body": more})
    return None


async def _live(api: HttpApi, receive: Receive, send: Send) -> None:
    await receive()
    try:
        await api.wiring.open()
    except ConfigurationError as error:
        return await send({"type": "lifespan.startup.failed", "message": str(error)})
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await api.wiring.close()
    return await send({"type": "lifespan.shutdown.complete"})
