"""The client against a real executor, through a gateway that misbehaves on request."""

import json
import pickle
import socket
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from eyeball import Created, Dispatched, ErrorCode, EyeballError, Succeeded
from eyeball.client import Client, NoAnswer
from eyeball.testing.sandbox import Sandbox
from eyeball.web import asgi_app
from eyeball_core.domain.errors import TooLarge
from support.interfaces import Shop
from support.serving import serving

MAIL = {"to": ["ana@example.com"], "subject": "Hello", "body": "Once."}


def relay(forward):
    return forward()


def lose_reply(forward):
    forward()


def answer(status, body=b"<html>", **headers):
    return lambda _: (status, {k.replace("_", "-"): v for k, v in headers.items()}, body)


class Gateway(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.url, self.upstream = f"http://127.0.0.1:{self.server_port}", upstream
        self.script, self.then = [], relay
        """What to do with the next requests, and with the rest."""
        self.keys, self.times = [], []


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        gateway.times.append(time.monotonic())
        if key := self.headers["Idempotency-Key"]:
            gateway.keys.append(key)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            connection = HTTPConnection(gateway.upstream.removeprefix("http://"))
            connection.request(self.command, self.path, body, dict(self.headers))
            with connection.getresponse() as response:
                reply = response.status, {}, response.read()
            connection.close()
            return reply

        if reply := (gateway.script.pop(0) if gateway.script else gateway.then)(forward):
            self.send_response(reply[0])
            for name, value in {"Content-Length": len(reply[2]), **reply[1]}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply[2])

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def gateway(sandbox):
    eyeball = sandbox.async_eyeball(tools=Shop().tools, drain_ms=0)
    with serving(asgi_app(eyeball, "the-api-key:p")) as url, Gateway(url) as gateway:
        threading.Thread(target=gateway.serve_forever, args=(0.01,), daemon=True).start()
        yield gateway
        gateway.shutdown()


@pytest.fixture
def connect(gateway):
    clients = []

    def connect(url=gateway.url, **options):
        clients.append(Client(url, "the-api-key", **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


def send(client, **options):
    return client.tools.run("gmail.send_email", MAIL, user_id="ana", **options)


def failure(client, **options):
    with pytest.raises(EyeballError) as caught:
        send(client, **options)
    return caught.value


def cut_short(forward):
    status, _, body = forward()
    return status, {"Content-Length": len(body)}, body[:20]


def time_out_at_the_gateway(forward):
    forward()
    return 504, {}, b"<html>"


@pytest.mark.parametrize("fault", [lose_reply, cut_short, time_out_at_the_gateway])
def test_a_lost_reply_without_a_key_still_gives_one_execution_and_one_mail(
    gateway, connect, sandbox, fault
):
    gateway.script = [fault, fault]
    client = connect()
    assert send(client)["messageId"]
    assert (len(gateway.keys), len(set(gateway.keys))) == (3, 1)
    assert (len(client.executions.list().executions), len(sandbox.outbox)) == (1, 1)


def test_giving_up_says_that_the_outcome_is_unknown_and_hands_over_the_key(
    gateway, connect, sandbox
):
    gateway.then = lose_reply
    error = pickle.loads(pickle.dumps(failure(connect(retry_seconds=0.2))))
    assert (type(error), error.outcome_unknown, error.retryable) == (NoAnswer, True, False)
    assert error.idempotency_key not in repr(error)
    gateway.then = relay
    assert send(connect(), idempotency_key=error.idempotency_key)["messageId"]
    assert len(sandbox.outbox) == 1


def test_a_silent_server_is_given_up_on(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        error = failure(connect(url, timeout=1, retry_seconds=0))
    assert (type(error), error.outcome_unknown) == (NoAnswer, True)


def test_a_refused_connection_is_retryable_since_nothing_was_sent(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = failure(connect(f"http://127.0.0.1:{closed.getsockname()[1]}", retry_seconds=0.2))
    assert (error.code, error.retryable) == (ErrorCode.PROVIDER_UNAVAILABLE, True)
    assert (error.__context__, error.outcome_unknown) == (None, False)


def test_a_later_refusal_does_not_clear_the_doubt(gateway, connect):
    gateway.script = [lose_reply, answer(429, Retry_After=3600)]
    error = failure(connect())
    assert (error.outcome_unknown, error.retryable) == (True, False)


def envelope_only(forward):
    status, headers, body = forward()
    return status, headers, body.replace(b'"createdAt"', b'"unknown"')


@pytest.mark.parametrize("script", [[envelope_only], [relay]], ids=["record", "wait"])
def test_run_never_invites_a_second_call_once_the_first_is_accepted(gateway, connect, script):
    gateway.script, gateway.then = list(script), answer(429, Retry_After=3600)
    error = failure(connect(), mode="async")
    assert (type(error), error.retryable) == (NoAnswer, False)
    assert "exe_" in error.message


def revoke_the_api_key(_):
    return 401, {}, b'{"error": {"code": "auth_missing", "message": "Unknown API key."}}'


def still_running(forward):
    status, headers, body = forward()
    record = json.loads(body) | {"status": "running"}
    record.pop("completedAt", None)
    return status, headers, json.dumps(record).encode()


@pytest.mark.parametrize("fault", [lose_reply, revoke_the_api_key])
def test_a_run_that_stops_waiting_hands_over_its_key(gateway, connect, sandbox, fault):
    gateway.script, gateway.then = [relay, still_running], fault
    error = failure(connect(retry_seconds=0), mode="async")
    assert (type(error), error.outcome_unknown) == (NoAnswer, True)
    gateway.then = relay
    assert send(connect(), mode="async", idempotency_key=error.idempotency_key)["messageId"]
    assert len(sandbox.outbox) == 1


def test_it_waits_as_long_as_retry_after_says(gateway, connect):
    gateway.script = [answer(503, Retry_After=1)]
    assert send(connect())["messageId"]
    assert gateway.times[1] - gateway.times[0] >= 1


def test_a_wait_beyond_the_budget_is_left_to_the_caller(gateway, connect):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    gateway.then = answer(429, Retry_After=later)
    error = failure(connect())
    assert (error.code, error.retryable, len(gateway.keys)) == (ErrorCode.RATE_LIMITED, True, 1)
    assert 3000 < error.retry_after <= 3600


def test_the_executors_own_rate_limit_is_waited_out(sandbox):
    limits = {
        "EYEBALL_RATE_LIMIT_EXECUTE_PER_MINUTE": "60",
        "EYEBALL_RATE_LIMIT_EXECUTE_BURST": "1",
    }
    application = asgi_app(sandbox.async_eyeball(environ=limits), "key:p")
    with serving(application) as url, Client(url, "key") as client:
        assert send(client) != send(client)
    assert len(sandbox.outbox) == 2


def test_a_redirect_is_not_followed(gateway, connect):
    gateway.script = [answer(307, Location=f"{gateway.url}/v1/execute")]
    assert "redirect" in failure(connect()).message
    assert len(gateway.times) == 1


@pytest.mark.parametrize(
    ("reply", "kind", "unknown"),
    [
        (answer(200), NoAnswer, True),
        (answer(200, b"{}"), NoAnswer, True),
        (answer(500), NoAnswer, True),
        (answer(404), NoAnswer, False),
        (answer(403, b'{"error":"denied"}'), NoAnswer, False),
        (answer(413), TooLarge, False),
    ],
)
def test_an_answer_that_is_not_eyeballs_is_named_as_such(gateway, connect, reply, kind, unknown):
    gateway.script = [reply]
    error = failure(connect())
    assert (type(error), error.outcome_unknown, error.retryable) == (kind, unknown, False)
    assert "HTTP" in error.message


def test_a_wrong_url_is_not_taken_for_a_key_that_was_never_used(gateway, connect):
    client = connect(f"{gateway.url}/wrong")
    with pytest.raises(EyeballError, match="No such route"):
        client.executions.find("shop.echo", user_id="ana", idempotency_key="k")


def test_unknown_fields_and_event_types_are_passed_over(gateway, connect):
    def newer(forward):
        status, headers, body = forward()
        news = json.loads(body, object_hook=lambda each: {**each, "novelty": [1]})
        news.get("events", []).insert(1, {"type": "Novelty"})
        return status, headers, json.dumps(news).encode()

    gateway.then = newer
    client = connect()
    execution = client.tools.execute("shop.echo", {"value": 1}, user_id="ana")
    events = client.executions.history(execution.execution_id)
    assert list(map(type, events)) == [Created, Dispatched, Succeeded]
    assert client.executions.list().executions == (execution,)
    assert client.tools.execute("shop.fail", {}, user_id="ana").error.retry_after == 7
    assert client.tools.get("shop.look").read_only
    with pytest.raises(EyeballError, match="not_supported"):
        client.tools.run("shop.nothing", {}, user_id="ana")


def test_a_request_that_is_not_safe_to_repeat_is_sent_once(gateway, connect):
    gateway.script, client = [lose_reply], connect()
    with pytest.raises(NoAnswer) as caught:
        client.webhooks.create("https://hooks.example.invalid/", active=False)
    assert (caught.value.outcome_unknown, len(client.webhooks.list().webhooks)) == (True, 1)
