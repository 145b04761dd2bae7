"""Waits on this machine for the browser to come back from a provider's consent page."""

import os
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self
from urllib.parse import SplitResult, parse_qs, urlsplit

from eyeball.cli.display import note
from eyeball_core.domain.errors import ConfigurationError, ErrorCode, EyeballError, invalid

_IPV4_LOOPBACK = ("127.0.0.1", "localhost")


class Arrival(NamedTuple):
    address: str
    show: Callable[[str], None]
    """Gives the browser this text as its page."""


def loopback_address(uri: object) -> SplitResult | None:
    """Its parts, if it is an address on which this command can listen."""
    with suppress(ValueError):
        parts = urlsplit(str(uri))
        if parts.scheme == "http" and parts.hostname in _IPV4_LOOPBACK and parts.port != 0:
            return parts
    return None


class Listener(socketserver.ThreadingTCPServer):
    """Each request gets a thread, since browsers also open connections that they never use."""

    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # On Windows it would share the port.

    def __init__(self, redirect_uri: str) -> None:
        """It takes a free port if the URI has none."""
        if (parts := loopback_address(redirect_uri)) is None:
            raise invalid("--redirect-uri must start with http://127.0.0.1 or http://localhost.")
        try:
            super().__init__(("127.0.0.1", parts.port or 0), _Page)
        except OSError as error:
            message = f"Cannot listen on port {parts.port or 0}: {error.strerror}"
            raise ConfigurationError(message) from None
        host = f"{parts.hostname}:{self.server_address[1]}"
        self.redirect_uri = parts._replace(netloc=host).geturl()
        self._state: list[str] = []
        self._arrivals: SimpleQueue[Arrival] = SimpleQueue()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def expect(self, consent_url: str) -> None:
        self._state = parse_qs(urlsplit(consent_url).query)["state"]

    def offer(self, arrival: Arrival) -> bool:
        """Whether it answers the expected sign-in. Nothing else ends the wait."""
        query = parse_qs(arrival.address.partition("?")[2].partition("#")[0])
        if query.get("state") != self._state or query.keys().isdisjoint({"code", "error"}):
            return False
        self._arrivals.put(arrival)
        return True

    def accept_pasted(self) -> None:
        """For a browser on another machine, which cannot reach this one's loopback."""
        threading.Thread(target=self._read_pasted, daemon=True).start()

    def wait(self, seconds: float) -> Arrival:
        try:
            return self._arrivals.get(timeout=seconds)
        except Empty:
            message = "Nobody finished the sign-in in time. Start it again."
            raise EyeballError(ErrorCode.TIMEOUT, message) from None

    def handle_error(self, *_: object) -> None:
        """Print nothing, since browsers often hang up early."""

    def _read_pasted(self) -> None:
        # Unbuffered, because Python aborts at exit if a thread holds a buffer's lock.
        with suppress(OSError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as lines:
            for line in lines:
                address = line.decode(errors="replace").strip()
                if self.offer(Arrival(address, lambda _: None)):
                    return
                if address:
                    note("That is not the address that this sign-in ended on. Paste all of it.")


class _Page(BaseHTTPRequestHandler):
    server: Listener

    def do_GET(self) -> None:
        shown = threading.Event()

        def show(text: str) -> None:
            with suppress(OSError):  # The tab may have been closed.
                self._send(200, text)
            shown.set()

        if self.server.offer(Arrival(self.path, show)):
            shown.wait()  # Returning would close the connection.
        else:
            self._send(404, "Eyeball is waiting for another address.")

    def log_message(self, *_: object) -> None:
        """Log nothing, since the address holds the secret code."""

    def _send(self, status: int, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
