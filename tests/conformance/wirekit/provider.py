"""A loopback Gmail and Twilio that can hang, fail and count calls."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conformance.wirekit.provider_api import Call, healthy_answer
from conformance.wirekit.support import LOOPBACK, Json, eventually

Answer = tuple[int, Json, dict[str, str]]


class FakeProvider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.calls: list[Call] = []
        """Every request since the last reset, except profile look-ups."""
        self._lock = threading.Lock()
        self._open = threading.Event()
        self._open.set()
        self._failure: Answer | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def hang(self) -> None:
        """Count incoming calls but do not answer them until `release`."""
        self._open.clear()

    def release(self) -> None:
        self._open.set()

    def fail(self, status: int, message: str = "Refused.", retry_after: int | None = None) -> None:
        """Answer every call, including hanging ones, with this error."""
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        body = {"error": {"code": status, "message": message}}
        self._failure = (status, body, headers)

    def recover(self) -> None:
        self._failure = None

    def reset(self) -> None:
        self.recover()
        self.release()
        self.calls.clear()

    def await_calls(self, count: int) -> None:
        eventually(lambda: len(self.calls) >= count, f"{count} provider call(s)")

    def only(self, kind: str) -> Call:
        """The single call of this kind; fails if there are none or several."""
        found = [call for call in self.calls if call.kind == kind]
        assert len(found) == 1, f"wanted one {kind}: {[c.target for c in self.calls]}"
        return found[0]

    def sent_subjects(self) -> list[str]:
        return [str(c.mail["Subject"]) for c in self.calls if c.kind == "send"]

    def answer(self, call: Call) -> Answer:
        if call.kind == "profile":
            return (*healthy_answer(call, 0), {})
        with self._lock:
            self.calls.append(call)
            serial = len(self.calls)
        self._open.wait()
        return self._failure or (*healthy_answer(call, serial), {})


class _Handler(BaseHTTPRequestHandler):
    server: FakeProvider

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                raise ConnectionAbortedError("request was cut short")
            return body
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _serve(self) -> None:
        # The server under test may hang up at any point, for example on cancel.
        with suppress(ConnectionError):
            call = Call(self.command, self.path, self.headers, self._body())
            status, document, headers = self.server.answer(call)
            body = json.dumps(document).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json; charset=UTF-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self) -> None:
        self._serve()

    def do_POST(self) -> None:
        self._serve()

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""
