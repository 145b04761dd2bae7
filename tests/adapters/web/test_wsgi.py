import json
import signal
from http.client import HTTPConnection
from io import BytesIO

import pytest

from eyeball import ConfigurationError
from eyeball.client import Client
from eyeball.web import wsgi_app
from support.serving import gunicorn, running
from support.waiting import eventually, free_port

HOST = """
import os, time
from eyeball import Eyeball, tool
from eyeball.web import wsgi_app

@tool("shop.hold")
def hold() -> int:
    "End when the gate opens, and say in which process."
    while not os.path.exists("gate"):
        time.sleep(0.01)
    return os.getpid()

eyeball = Eyeball(tools=[hold])
application = wsgi_app(eyeball, "root:default")
"""
HOOKS = """
def worker_exit(server, worker):
    open("stopped serving", "w").close()
"""


@pytest.fixture
def host(tmp_path, sandbox):
    (tmp_path / "host.py").write_text(HOST)
    (tmp_path / "gunicorn.conf.py").write_text(HOOKS)
    port = free_port()
    with running(gunicorn("host:application", port), port, tmp_path, sandbox.environ) as process:
        yield process, port


def test_a_forked_worker_drains_its_running_calls_before_it_exits(host, tmp_path, sandbox, sqlite):
    process, port = host
    with Client(f"http://127.0.0.1:{port}", "root") as client:
        id = client.tools.execute("shop.hold", {}, user_id="ana", mode="async").execution_id
        eventually(lambda: client.executions.get(id).started_at)
    process.send_signal(signal.SIGTERM)
    eventually((tmp_path / "stopped serving").exists)
    (tmp_path / "gate").touch()
    assert process.wait(30) == 0
    with sandbox.eyeball(database=sqlite) as eyeball:
        execution = eyeball.executions.get(id)
    assert execution.status == "succeeded"
    assert execution.output != process.pid


def test_gunicorn_passes_on_a_chunked_body(host):
    connection = HTTPConnection("127.0.0.1", host[1], timeout=30)
    chunks = iter([b'{"name":"a.bin","content":"', *[b"AAAA" * 25_000] * 3, b'"}'])
    connection.request("POST", "/v1/files", chunks, {"Authorization": "Bearer root"})
    assert json.load(connection.getresponse())["size"] == 225_000
    connection.close()


def test_making_the_application_starts_nothing(new_site, sqlite, tmp_path):
    with new_site(sqlite) as site:
        assert site.eyeball._thread._running is None
        assert list(tmp_path.iterdir()) == []


def test_a_readiness_probe_starts_the_background_work(new_site, sqlite):
    with new_site(sqlite, worker_concurrency=0) as first:
        queued = first.eyeball.tools.execute("shop.echo", {"value": 1}, user_id="a", mode="async")
    with new_site(sqlite) as second:
        assert second.ask("GET", "/ready").status_code == 200
        assert eventually(lambda: second.shop.calls) == [1]
        assert second.eyeball.executions.wait(queued.execution_id, 30).output == 1


def test_an_async_eyeball_is_sent_to_the_asgi_adapter(sandbox):
    with pytest.raises(ConfigurationError, match="asgi_app"):
        wsgi_app(sandbox.async_eyeball(), "root:default")


@pytest.mark.parametrize(
    "lost",
    [
        {"CONTENT_LENGTH": "19"},
        {"CONTENT_LENGTH": "19", "wsgi.input_terminated": True},
        {"CONTENT_LENGTH": "9" * 20},
        {"HTTP_TRANSFER_ENCODING": "chunked"},
    ],
    ids=str,
)
def test_a_lost_body_does_not_count_as_a_pause_of_everything(site, lost):
    def pause(key):
        environ = {"REQUEST_METHOD": "POST", "PATH_INFO": "/v1/pauses", "wsgi.input": BytesIO()}
        environ |= {"HTTP_AUTHORIZATION": f"Bearer {key}", **lost}
        return json.loads(b"".join(site.application(environ, lambda *_: None))).get("error", {})

    error = pause(site.eyeball.keys.create("ops", role="operator").token)
    assert not site.eyeball.pauses.list()
    assert error["code"] == "invalid_input"
    assert "Content-Length" in error["message"]
    assert pause("wrong")["code"] == "auth_missing"
