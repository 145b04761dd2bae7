"""Configuration, threads, loops and forks."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from eyeball import ConfigurationError, EyeballError
from eyeball.client import AsyncClient, Client
from eyeball.web import asgi_app
from eyeball_core.domain.errors import TooLarge
from support.interfaces import Shop
from support.serving import serving

FORKS = """
import os, sys
from eyeball.client import Client

client = Client(timeout=20, retry_seconds=0)
def echo(value):
    assert client.tools.run("shop.echo", {"value": value}, user_id="ana") == value

for uses_it in (True, False):
    echo("parent")
    if not (child := os.fork()):
        if uses_it:
            echo("child")
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
echo("parent")
"""


@pytest.fixture(scope="module")
def url(sandbox):
    with serving(asgi_app(sandbox.async_eyeball(tools=Shop().tools), "key:p")) as url:
        yield url


def test_a_forked_child_works_and_exits_without_harming_its_parent(url):
    environ = {**os.environ, "EYEBALL_EXECUTOR_URL": f"{url}/", "EYEBALL_API_KEY": "key\r\n"}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKS]
    result = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr


def test_threads_share_one_client(url):
    with Client(url, "key") as client, ThreadPoolExecutor(16) as pool:
        echoes = pool.map(
            lambda n: client.tools.run("shop.echo", {"value": n}, user_id="a"), range(64)
        )
        assert list(echoes) == list(range(64))


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # Each loop ends with its sockets open.
def test_an_async_client_outlives_its_event_loop(url):
    client = AsyncClient(url, "key")
    for _ in range(2):
        assert asyncio.run(client.tools.run("shop.look", {}, user_id="ana")) == {"stock": 3}
    asyncio.run(client.close())


def test_a_closed_client_says_so(url):
    with Client(url, "key") as client:
        client.tools.list()
    with pytest.raises(RuntimeError, match="closed"):
        client.tools.list()
    client.close()


def test_a_wrong_key_is_refused(url):
    with Client(url, "wrong") as client, pytest.raises(EyeballError, match="auth_missing"):
        client.tools.list()


def test_a_file_past_the_clients_own_limit_is_refused_and_not_cut(url, tmp_path):
    (tmp_path / "a.txt").write_bytes(bytes(100))
    with Client(url, "key", file_max_bytes=10) as client, pytest.raises(TooLarge):
        client.files.upload(content=tmp_path / "a.txt")


def test_an_owner_that_a_header_would_alter_is_refused(url):
    with Client(url, "key") as client, pytest.raises(EyeballError, match="space"):
        client.files.upload(name="a", content=b"", user_id="ana ")


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        (None, "SECRET", "EYEBALL_EXECUTOR_URL"),
        ("127.0.0.1:3000", "SECRET", "http://"),
        ("http://127.0.0.1:port", "SECRET", "http://"),
        ("http://me:SECRET@127.0.0.1", "key", "password"),
        ("http://127.0.0.1/?key=SECRET", "key", "query"),
        ("http://127.0.0.1", None, "EYEBALL_API_KEY"),
        ("http://127.0.0.1", "SECRET\nX-Other: 1", "printable"),
        ("http://127.0.0.1", b"SECRET", "a string"),
        (urlsplit("http://127.0.0.1"), "SECRET", "a string"),
    ],
)
def test_bad_settings_fail_at_once_and_are_not_shown(url, key, cause):
    with pytest.raises(ConfigurationError, match=cause) as caught:
        Client(url, key)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    "options", [{"timeout": None}, {"timeout": (3, 30)}, {"retry_seconds": "5"}]
)
def test_a_time_that_is_not_a_number_is_named(options):
    with pytest.raises(ConfigurationError, match=f"{min(options)} must be a number of seconds"):
        Client("http://127.0.0.1", "key", **options)
