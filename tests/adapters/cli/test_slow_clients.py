"""What `eyeball serve` does with clients that stall, over real sockets and with short ticks."""

import asyncio
import select
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from eyeball.cli import slow_clients
from eyeball.cli.slow_clients import TimedProtocol
from eyeball.web.budgets import STEP_BYTES
from support.serving import serving
from support.waiting import eventually

TICK = 0.02
LONGEST_PATIENCE = 40 * TICK
GET = b"GET /%b HTTP/1.1\r\nhost: x\r\n\r\n"
POST = b"POST /%b HTTP/1.1\r\nhost: x\r\ncontent-length: %d\r\n\r\n"


async def application(scope, receive, send):
    if scope["path"] == "/late":  # as when a body waits for room, or a tool is slow
        await asyncio.sleep(LONGEST_PATIENCE)
    while scope["path"] != "/refused" and (await receive()).get("more_body"):
        pass
    body = bytes(32 * 2**20) if scope["path"] == "/large" else b"done"
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


@pytest.fixture(scope="module")
def server():
    """Its address, and the connections that it has open."""
    opened = set()

    class Watched(TimedProtocol):
        def connection_made(self, transport):
            super().connection_made(transport)
            opened.add(self)

        def connection_lost(self, error):
            super().connection_lost(error)
            opened.remove(self)

    with serving(application, "off", http=Watched, timeout_keep_alive=75) as url:
        yield ("127.0.0.1", urlsplit(url).port), opened


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setattr(slow_clients, "TICK_SECONDS", TICK)
    address, opened = server

    def connect(first=b""):
        client = stack.enter_context(socket.create_connection(address, timeout=30))
        client.sendall(first)
        return client

    with ExitStack() as stack:
        yield connect
    eventually(lambda: not opened)


def read_to_end(client):
    received = b""
    with suppress(ConnectionError):
        while part := client.recv(65536):
            received += part
    return received


def read_answer(client):
    received = b""
    while not received.endswith(b"done"):
        part = client.recv(65536)
        assert part, "closed"
        received += part


def trickle_until_closed(client):
    with suppress(ConnectionError):
        eventually(lambda: client.send(b"a") and select.select([client], [], [], 0)[0])
    assert read_to_end(client) == b""


def test_connections_that_send_nothing_or_stop_halfway_are_closed(connect):
    halves = [b"GET / HT", POST % (b"", 10), POST % (b"", 10) + b"12345"]
    clients = [connect(first) for first in [b""] * 50 + halves]
    assert {read_to_end(client) for client in clients} == {b""}


@pytest.mark.parametrize("first", [b"GET / HTTP/1.1\r\nslow: ", POST % (b"", 10**6)])
def test_a_trickle_of_headers_or_body_is_cut_off(connect, first):
    trickle_until_closed(connect(first))


def test_a_stall_after_a_first_answer_is_cut_off_too(connect):
    second, refused = connect(GET % b""), connect(POST % (b"refused", 10))
    for client in (second, refused):
        read_answer(client)
        client.sendall(b"G")  # Any byte stops uvicorn's keep-alive timer.
    assert read_to_end(second) == read_to_end(refused) == b""


def test_a_client_that_never_reads_its_answer_is_dropped(connect, server):
    client, (_, opened) = connect(GET % b"large"), server
    assert client.recv(12) == b"HTTP/1.1 200"
    eventually(lambda: not opened)


def test_time_that_the_server_takes_and_idle_keep_alive_are_not_held_against_a_client(connect):
    idle, slow_call = connect(GET % b""), connect(GET % b"late")
    read_answer(idle)
    asking = connect((POST % (b"late", 1)).replace(b"host", b"expect: 100-continue\r\nhost"))
    held_back = connect(POST % (b"late", 4 * STEP_BYTES) + bytes(4 * STEP_BYTES))
    assert asking.recv(100).startswith(b"HTTP/1.1 100")
    asking.sendall(b"x")
    idle.sendall(GET % b"")
    for client in (idle, slow_call, asking, held_back):
        read_answer(client)


def test_a_slow_but_steady_body_is_read_to_its_end(connect):
    steps = 10
    client = connect(POST % (b"", steps * STEP_BYTES))
    for _ in range(steps):
        select.select([client], [], [], LONGEST_PATIENCE / steps)
        client.sendall(bytes(STEP_BYTES))
    read_answer(client)


def test_silent_connections_go_sooner_when_file_descriptors_run_short(connect, monkeypatch):
    monkeypatch.setattr(slow_clients, "_HEAD_TICKS", 10**6)
    monkeypatch.setattr(slow_clients, "_crowded_above", lambda: 3)
    clients = [connect() for _ in range(10)]
    eventually(lambda: len(select.select(clients, [], [], 0)[0]) >= 7)


def test_endless_headers_and_endless_pipelining_are_not_kept(connect, monkeypatch):
    monkeypatch.setattr(slow_clients, "TICK_SECONDS", 3600)
    assert b"headers are larger" in read_to_end(connect(b"GET / HTTP/1.1\r\na: " + b"a" * 66_000))
    assert read_to_end(connect(GET % b"late" + GET % b"" * 200)) == b""
