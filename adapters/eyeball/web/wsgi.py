"""Translates between WSGI and the web port."""

from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from eyeball.api.root import Eyeball
from eyeball.web.api import HttpApi, declared_length
from eyeball.web.budgets import UNCOUNTED_BYTES, Budgets, Reservation
from eyeball_core.domain.errors import ConfigurationError, EyeballError, invalid
from eyeball_ports.web import Request, Response

WAIT_SECONDS = 2
"""Short, since a request that waits for room keeps one of the server's threads from others."""
_CHUNK = 64 * 1024


def wsgi_app(eyeball: Eyeball, keys: str | None = None) -> WSGIApplication:
    """The API, to serve or to mount under a prefix.

    It starts nothing until it is used, so it can be made before the server forks.
    """
    if not isinstance(eyeball, Eyeball):
        raise ConfigurationError("wsgi_app takes an Eyeball; give an AsyncEyeball to asgi_app.")
    api = HttpApi(eyeball, keys)
    api.require_keys()
    budgets = Budgets(api, WAIT_SECONDS)

    def answer(environ: WSGIEnvironment, request: Request, reservation: Reservation) -> Response:
        run = eyeball._thread.run

        def take_room(size: int) -> None:
            run(reservation.take_for_body, size)

        if not (limit := api.body_limit(request)):  # Only an unknown key costs a second trip.
            run(api.load_key, request)
            limit = api.body_limit(request)
        try:
            request.body = _read_body(environ, request, limit, take_room)
            return run(reservation.answer)
        except EyeballError as error:
            return api.refuse(request, error)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = _head(environ)
        reservation = Reservation(budgets, request)
        try:
            response = answer(environ, request, reservation)
            if response.body:
                response.headers.append(("content-length", str(len(response.body))))
            status = f"{response.status} {HTTPStatus(response.status).phrase}"
            start_response(status, response.headers)
        except BaseException:
            reservation.release_from_thread()
            raise
        body = b"" if request.method == "HEAD" else response.body
        return _Answer(body, reservation.release_from_thread)

    return application


class _Answer:
    """The server calls `close` when the answer has been sent, or the client has gone."""

    def __init__(self, body: bytes, close: Callable[[], None]) -> None:
        self._body = body
        self.close = close

    def __iter__(self) -> Iterator[bytes]:
        yield self._body
        self.close()  # Some middleware forgets to.


def _head(environ: WSGIEnvironment) -> Request:
    headers = {
        name.removeprefix("HTTP_").replace("_", "-").lower(): _text(value).strip(" \t")
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_"))
    }
    path, query, prefix = (
        _text(environ.get(name, "")) for name in ("PATH_INFO", "QUERY_STRING", "SCRIPT_NAME")
    )
    return Request(environ["REQUEST_METHOD"], path.removesuffix("/"), query, headers, prefix=prefix)


def _text(value: str) -> str:
    """WSGI hands bytes over as Latin-1."""
    return value.encode("latin-1").decode("utf-8", "surrogateescape")


def _read_body(
    environ: WSGIEnvironment, request: Request, limit: int, take_room: Callable[[int], None]
) -> bytearray | None:
    """A lost body is refused, since an empty one can mean "everything", as in a pause."""
    if (declared := declared_length(request)) is not None:
        if declared > limit:
            return None
        length = declared
    elif environ.get("wsgi.input_terminated"):
        length = limit + 1
    else:  # Only a server that decodes chunks marks the end. On any other, reading would hang.
        if limit and any(map(request.headers.get, ("transfer-encoding", "content-length"))):
            raise invalid("This server can read a body only if it has a valid Content-Length.")
        length = 0
    body, stream = bytearray(), environ["wsgi.input"]

    def read_until(size: int) -> None:
        while len(body) < size and (chunk := stream.read(min(_CHUNK, size - len(body)))):
            body.extend(chunk)

    read_until(min(length, UNCOUNTED_BYTES + 1))  # A chunked body may turn out to be small.
    if UNCOUNTED_BYTES < len(body) < length:
        try:
            take_room(length)
        except EyeballError:
            # A client that is still sending would get a reset connection, not its refusal.
            left = length - len(body)
            while left > 0 and (chunk := stream.read(min(_CHUNK, left))):
                left -= len(chunk)
            raise
        read_until(length)
    if declared and len(body) < declared:
        raise invalid("The body is shorter than its Content-Length.")
    return body if len(body) <= limit else None
