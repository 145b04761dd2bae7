"""Large bodies and answers are bounded in bytes, and hold up nobody but their own project."""

import asyncio
import io
import json

import pytest

from eyeball import AsyncEyeball, Eyeball, tool
from eyeball.web import asgi, asgi_app, wsgi, wsgi_app
from eyeball.web.budgets import STEP_BYTES, UNCOUNTED_BYTES
from support.waiting import soon

pytestmark = pytest.mark.anyio

KEYS = "busy:busy,quiet:quiet"
MEMORY = 4_000_000
"""A project has room for one LARGE body at a time, and for two LARGE answers."""
LARGE = 400_000


@tool("text.make", read_only=True)
async def make(size: int = 0, padding: object = None) -> str:
    return "x" * size


def body_of(name="text.make", **input):
    return json.dumps({"tool": name, "userId": "ana", "input": input}).encode()


LARGE_BODY = body_of(padding="x" * LARGE)


class Exchange:
    """One request to an ASGI application, from a client that can stall either way."""

    def __init__(self, application, body, key, path, *, sends, reads, chunked):
        self.sending, self.reading = asyncio.Event(), asyncio.Event()
        for gate, is_open in ((self.sending, sends), (self.reading, reads)):
            if is_open:
                gate.set()
        self.upload, self.size = io.BytesIO(body), len(body)
        self.asked = self.gone = False
        self.status, self.headers, self.received = None, {}, b""
        headers = [
            (b"authorization", f"Bearer {key}".encode()),
            (b"idempotency-key", b"%d" % id(self)),
        ]
        if not chunked:
            headers.append((b"content-length", b"%d" % len(body)))
        scope = {
            "type": "http",
            "method": "POST" if body else "GET",
            "path": path,
            "headers": headers,
        }
        self.task = asyncio.create_task(application(scope, self.receive, self.send))

    async def receive(self):
        self.asked = True
        await self.sending.wait()
        if self.gone:
            return {"type": "http.disconnect"}
        part = self.upload.read(64 * 1024)
        return {"type": "http.request", "body": part, "more_body": self.upload.tell() < self.size}

    async def send(self, message):
        if message["type"] == "http.response.start":
            self.status, self.headers = message["status"], dict(message["headers"])
        else:
            if self.received:
                await self.reading.wait()
            self.received += message["body"]

    async def done(self):
        await asyncio.wait_for(self.task, 30)
        return self.status

    @property
    def json(self):
        return json.loads(self.received)


class Server:
    def __init__(self, *tools):
        self.eyeball = AsyncEyeball(
            "memory://", tools=[make, *tools], environ={}, memory_bytes=MEMORY
        )
        self.application = asgi_app(self.eyeball, KEYS)
        self.exchanges = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for exchange in self.exchanges:
            exchange.task.cancel()
        await self.eyeball.close()

    def ask(self, body=b"", key="busy", path="/v1/execute", **habits):
        habits = {"sends": True, "reads": True, "chunked": False} | habits
        self.exchanges.append(exchange := Exchange(self.application, body, key, path, **habits))
        return exchange


@pytest.fixture
async def server():
    async with Server() as server:
        yield server


@pytest.mark.parametrize("chunked", [False, True])
async def test_only_its_own_projects_large_bodies_wait_behind_a_stalled_one(server, chunked):
    stalled = server.ask(LARGE_BODY, sends=False)
    waiting = [server.ask(LARGE_BODY, chunked=chunked) for _ in range(3)]
    assert await server.ask(path="/health").done() == 200
    assert await server.ask(body_of(padding="x" * 1000), chunked=chunked).done() == 200
    assert await server.ask(LARGE_BODY, "quiet", chunked=chunked).done() == 200
    assert max(each.upload.tell() for each in waiting) <= (2 * UNCOUNTED_BYTES if chunked else 0)
    stalled.sending.set()
    assert [await each.done() for each in (stalled, *waiting)] == [200] * 4


async def test_a_body_that_finds_no_room_in_time_is_discarded_and_refused(monkeypatch):
    monkeypatch.setattr(asgi, "WAIT_SECONDS", 0.01)
    async with Server() as server:
        server.ask(LARGE_BODY, sends=False)
        late = server.ask(LARGE_BODY)
        assert (await late.done(), late.upload.tell()) == (429, late.size)
        assert (late.json["error"]["code"], late.headers[b"retry-after"]) == ("rate_limited", b"1")


async def test_small_objects_count_for_what_they_take_once_parsed(monkeypatch):
    monkeypatch.setattr(asgi, "WAIT_SECONDS", 0.01)
    started, finish = asyncio.Event(), asyncio.Event()

    @tool("text.keep")
    async def keep(padding: object) -> None:
        started.set()
        await finish.wait()

    objects = [{"a": 1}] * 4000
    async with Server(keep) as server:
        first = server.ask(body_of("text.keep", padding=objects))
        await started.wait()
        # The tool is unknown, so a body that is parsed gets 422 without waiting in the engine.
        assert await server.ask(body_of("no.such", padding=objects)).done() == 429
        assert await server.ask(body_of("no.such", padding="x" * first.size)).done() == 422
        finish.set()
        assert await first.done() == 200
        assert await server.ask(body_of("no.such", padding=objects)).done() == 422


async def test_room_comes_back_however_a_request_ends(server, monkeypatch):
    gone = server.ask(LARGE_BODY, sends=False)
    cancelled = [server.ask(LARGE_BODY, sends=False) for _ in range(2)]
    gone.gone = True
    gone.sending.set()
    await soon(lambda: cancelled[0].asked)
    for each in reversed(cancelled):
        each.task.cancel()
    assert await server.ask(LARGE_BODY[:-1]).done() == 422
    assert await server.ask(b" " * 2 * UNCOUNTED_BYTES, path="/v1/files").done() == 422
    assert await server.ask(LARGE_BODY).done() == 200
    monkeypatch.setattr(asgi, "STEP_SECONDS", 0.01)
    stalled = server.ask(LARGE_BODY, sends=False)
    assert (await stalled.done(), stalled.json["error"]["retryable"]) == (408, True)
    monkeypatch.undo()
    assert await server.ask(LARGE_BODY).done() == 200


async def test_a_trickle_does_not_keep_its_room(monkeypatch):
    monkeypatch.setattr(asgi, "STEP_SECONDS", 0.05)

    async def trickle():
        await asyncio.sleep(0.001)
        return {"type": "http.request", "body": b" ", "more_body": True}

    monkeypatch.setattr(Exchange, "receive", staticmethod(trickle))
    async with Server() as server:
        assert await server.ask(LARGE_BODY).done() == 408


async def test_unread_answers_are_bounded_and_a_refusal_says_whether_the_call_ran(server):
    unread = [server.ask(body_of(size=LARGE), reads=False) for _ in range(2)]
    await soon(lambda: all(each.received for each in unread))
    assert {len(each.received) for each in unread} == {STEP_BYTES}
    assert await server.ask(body_of(size=LARGE)).done() == 503
    assert await server.ask(path="/v1/executions").done() == 429
    assert await server.ask(body_of(size=1000)).done() == 200
    assert await server.ask(body_of(size=LARGE), "quiet").done() == 200
    for each in unread:
        each.reading.set()
        assert (await each.done(), each.json["output"]) == (200, "x" * LARGE)
    page = server.ask(path="/v1/executions")
    assert (await page.done(), len(page.json["executions"])) == (200, 4)


async def test_an_answer_that_is_never_read_is_given_up(server, monkeypatch):
    monkeypatch.setattr(asgi, "STEP_SECONDS", 0.01)
    for _ in range(3):
        unread = server.ask(body_of(size=LARGE), reads=False)
        assert (await unread.done(), len(unread.received)) == (200, STEP_BYTES)


@pytest.fixture
def post(monkeypatch):
    """Through WSGI. It gives the status, and the answer for the caller to close."""
    monkeypatch.setattr(wsgi, "WAIT_SECONDS", 0.01)

    def post(body, key="busy", stream=None):
        environ = {"REQUEST_METHOD": "POST", "PATH_INFO": "/v1/execute"}
        environ |= {"HTTP_AUTHORIZATION": f"Bearer {key}", "CONTENT_LENGTH": str(len(body))}
        environ["wsgi.input"] = stream or io.BytesIO(body)
        started = []
        answer = application(environ, lambda status, _: started.append(status))
        return int(started[0][:3]), answer

    with Eyeball("memory://", tools=[make], environ={}, memory_bytes=MEMORY) as eyeball:
        application = wsgi_app(eyeball, KEYS)
        yield post


def test_wsgi_refuses_large_bodies_behind_a_stalled_one_until_that_breaks_off(post):
    meanwhile, refused = [], io.BytesIO(LARGE_BODY)

    class Stalling(io.BytesIO):
        def read(self, count):
            if self.tell() > 2 * UNCOUNTED_BYTES:
                for request in ((LARGE_BODY, "busy", refused), (LARGE_BODY, "quiet"), (body_of(),)):
                    meanwhile.append(post(*request)[0])
                raise ConnectionResetError
            return super().read(count)

    with pytest.raises(ConnectionResetError):
        post(LARGE_BODY, stream=Stalling(LARGE_BODY))
    assert (meanwhile, refused.tell()) == ([429, 200, 200], len(LARGE_BODY))
    assert post(LARGE_BODY)[0] == 200


def test_wsgi_counts_an_answer_until_it_is_closed_or_read_to_its_end(post):
    request = body_of(size=LARGE)
    (_, closed), (_, read) = post(request), post(request)
    assert post(request)[0] == 503
    closed.close()
    closed.close()
    assert [post(request)[0] for _ in range(2)] == [200, 503]
    assert json.loads(b"".join(read))["output"] == "x" * LARGE
    assert [post(request)[0] for _ in range(2)] == [200, 503]
