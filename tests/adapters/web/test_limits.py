"""What each server adapter reads, and what it makes of odd requests."""

import asyncio
import json
from typing import NamedTuple

import pytest

from eyeball.web import asgi_app
from eyeball.web.api import DEFAULT_BODY_LIMIT
from eyeball_core.domain.values import MAX_DEPTH
from eyeball_core.services.runtime.settings import MAX_INPUT_BYTES

CHUNK = 64 * 1024
KEY = {"authorization": b"Bearer root", "idempotency-key": b"k"}


class Upload:
    """A body that counts what is read of it. Past its text it is spaces."""

    def __init__(self, text=b"", size=None):
        self.text, self.size, self.taken = text, len(text) if size is None else size, 0

    def read(self, count):
        count = min(count, self.size - self.taken)
        self.taken += count
        return self.text[self.taken - count : self.taken].ljust(count)


class Reply(NamedTuple):
    status: int
    json: dict


def through_wsgi(site, method, path, headers, upload):
    environ = {"REQUEST_METHOD": method, "PATH_INFO": path, "wsgi.input": upload}
    environ["wsgi.input_terminated"] = True
    for name, value in headers.items():
        name = name.upper().replace("-", "_")
        environ[name if name == "CONTENT_LENGTH" else f"HTTP_{name}"] = value.decode("latin-1")
    started = []
    body = b"".join(site.application(environ, lambda status, _: started.append(status)))
    return Reply(int(started[0][:3]), json.loads(body))


def through_asgi(site, method, path, headers, upload, **more):
    async def receive():
        chunk = upload.read(CHUNK)
        return {"type": "http.request", "body": chunk, "more_body": upload.taken < upload.size}

    async def send(message):
        sent.append(message)
        await asyncio.sleep(0)

    sent, pairs = [], [(name.encode(), value) for name, value in headers.items()]
    scope = {"type": "http", "method": method, "path": path, "headers": pairs, **more}
    site.eyeball._thread.run(asgi_app(site.eyeball), scope, receive, send)
    return Reply(sent[0]["status"], json.loads(sent[1]["body"]))


@pytest.fixture(params=[through_asgi, through_wsgi], ids=["asgi", "wsgi"])
def post(request, site):
    def post(upload, headers=KEY, path="/v1/execute", chunked=False):
        length = {} if chunked else {"content-length": b"%d" % upload.size}
        return request.param(site, "POST", path, length | headers, upload)

    return post


def call(value=b"1", size=None):
    return Upload(b'{"tool":"shop.echo","userId":"ana","input":{"value":%b}}' % value, size)


@pytest.mark.parametrize("path", ["/v1/execute", "/v1/files", "/v1/webhooks"])
def test_a_body_declared_too_large_is_not_read(post, path):
    upload = Upload(size=10**12)
    assert (post(upload, path=path).status, upload.taken) == (413, 0)


@pytest.mark.parametrize(
    ("path", "limit"),
    [("/v1/execute", MAX_INPUT_BYTES + 16384), ("/v1/webhooks", DEFAULT_BODY_LIMIT)],
)
def test_an_endless_chunked_body_is_dropped_at_the_limit(post, path, limit):
    upload = Upload(size=10**12)
    reply = post(upload, path=path, chunked=True)
    assert reply.status == 413
    assert f"{limit:,} bytes" in reply.json["error"]["message"]
    assert limit < upload.taken <= limit + CHUNK


@pytest.mark.parametrize("chunked", [False, True])
def test_the_limit_itself_is_allowed(post, chunked):
    text = b'{"url":"https://hooks.example.invalid/","events":["execution.failed"]}'
    for size, status in ((DEFAULT_BODY_LIMIT, 201), (DEFAULT_BODY_LIMIT + 1, 413)):
        assert post(Upload(text, size), path="/v1/webhooks", chunked=chunked).status == status


@pytest.mark.parametrize("chunked", [False, True])
def test_a_stored_keys_first_request_may_have_a_large_body(post, site, chunked):
    token = site.eyeball.keys.create("bot", role="agent").token.encode()
    headers = KEY | {"authorization": b"Bearer " + token}
    assert post(call(size=4 * DEFAULT_BODY_LIMIT), headers, chunked=chunked).status == 200
    assert post(call(size=10**12), headers, chunked=chunked).status == 413


@pytest.mark.parametrize("key", [b"Bearer wrong", b"Bearer ebk_wrong"])
@pytest.mark.parametrize(("chunked", "most"), [(False, 0), (True, CHUNK)])
def test_a_body_without_a_valid_key_is_not_buffered(post, key, chunked, most):
    upload = call(size=MAX_INPUT_BYTES)
    assert post(upload, {"authorization": key}, chunked=chunked).status == 401
    assert upload.taken <= most


def test_json_at_the_depth_limit_comes_back_exactly(post):
    value = b"[" * (MAX_DEPTH - 1) + b"]" * (MAX_DEPTH - 1)
    assert post(call(value)).json["output"] == json.loads(value)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"[" * MAX_DEPTH + b"]" * MAX_DEPTH, "nested more than"),
        (b"[" * 1_000_000, "nested more than"),
        (b'{"a":' * 200_000, "nested more than"),
        (b"9" * 1001, "digits"),
        (b"9" * 100_000, "not valid JSON"),
        (b"1e999", "not valid JSON"),
        (b"NaN", "not valid JSON"),
        (b'"\\ud800"', "not valid JSON"),
        (b'"\xe9"', "UTF-8"),
    ],
    ids=lambda each: str(each[:12]),
)
def test_json_that_cannot_be_kept_exactly_is_refused_with_its_cause(post, site, value, cause):
    reply = post(call(value))
    assert reply.status == 422
    assert cause in reply.json["error"]["message"]
    assert site.eyeball.executions.list().executions == ()


def test_a_byte_order_mark_and_crlf_are_accepted(post):
    text = b"\xef\xbb\xbf" + call('\r\n"Zoë"\r\n'.encode()).text + b"\r\n"
    assert post(Upload(text)).json["output"] == "Zoë"


def test_header_names_may_have_capitals(post):
    headers = {"Authorization": b"Bearer root", "IDEMPOTENCY-KEY": b"k"}
    assert post(call(), headers).status == 200


def test_a_path_may_end_in_a_slash(post):
    assert post(call(size=4 * DEFAULT_BODY_LIMIT), path="/v1/execute/").status == 200


@pytest.mark.parametrize("root", ["", "/proxy"])
def test_a_mount_that_rewrites_paths_as_litestar_does_is_understood(site, root):
    def get(path):
        scope = {"raw_path": f"{root}/eyeball{path}".encode(), "root_path": root}
        return through_asgi(site, "GET", f"{path}/", {}, Upload(), **scope).json

    assert get("/health")["status"] == "ok"
    assert get("/openapi.json")["servers"] == [{"url": f"{root}/eyeball"}]


def test_a_key_header_is_utf_8_and_the_same_key_as_in_the_library(post, site):
    reply = post(call(), KEY | {"idempotency-key": " Zoë voilà\t".encode()})
    found = site.eyeball.executions.find("shop.echo", user_id="ana", idempotency_key="Zoë voilà")
    assert found.execution_id == reply.json["executionId"]


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("idempotency-key", b"", 422),
        ("idempotency-key", b"  ", 422),
        ("idempotency-key", b"\xff", 422),
        ("idempotency-key", b"k" * 8192, 200),
        ("idempotency-key", b"k" * 8193, 422),
        ("authorization", b"Bearer \xff\xfe", 401),
        ("authorization", b"Bearer " + b"." * 100_000, 401),
        ("authorization", b"BEARER   root", 200),
        ("content-type", b"\xff", 200),
        ("content-length", b"9" * 5000, None),
        ("content-length", b"-1", 200),
    ],
    ids=lambda each: str(each)[:20],
)
def test_odd_headers_get_an_ordinary_answer(post, name, value, status):
    # A server refuses an absurd length itself. If one comes through, the limit still holds.
    assert post(call(size=None if status else 10**12), KEY | {name: value}).status == (
        status or 413
    )


def test_wsgi_does_not_wait_for_a_body_whose_end_the_server_cannot_mark(site):
    upload, started = Upload(size=10**12), []
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": "/v1/tools", "wsgi.input": upload}
    environ["HTTP_AUTHORIZATION"] = "Bearer root"
    site.application(environ, lambda status, _: started.append(status))
    assert (started, upload.taken) == (["200 OK"], 0)
