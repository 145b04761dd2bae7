"""The database's keys on a running server. Only the cache's clock is simulated."""

import asyncio

import pytest

from eyeball.web import HttpApi, Request
from eyeball.web.stored_keys import READ_GAP_SECONDS, RENEW_SECONDS, StoredKeys
from eyeball_ports.store import StoreUnavailable
from support.proxy import Proxy
from support.waiting import soon

pytestmark = pytest.mark.anyio
PROMISED_SECONDS = 5


class Server:
    """It stands in front of the store's keys, to count reads and to spoil them."""

    def __init__(self, eyeball, keys="listed:default"):
        self.eyeball, self.now, self.reads, self.fault = eyeball, 0.0, 0, None
        self.keys_read = 0
        self.api = HttpApi(eyeball, keys)
        self.api._stored_keys = StoredKeys(eyeball._wiring, lambda: self.now)
        with eyeball._wiring as engine:
            self._keys = engine.api_keys
            engine.api_keys = self

    def __getattr__(self, name):
        return getattr(self._keys, name)

    async def callers(self, *digests):
        callers = await self._keys.callers(*digests)
        self.keys_read += len(callers)
        self.reads += 1
        if self.fault:
            await self.fault()
        return callers

    async def new_key(self, name="bot"):
        return (await self.eyeball.keys.create(name, role="agent")).token

    async def status(self, token):
        request = Request("GET", "/v1/tools", "", {"authorization": f"Bearer {token}"})
        await self.api.load_key(request)
        return (await self.api.handle(request)).status

    async def statuses(self, tokens):
        return set(await asyncio.gather(*map(self.status, tokens)))


@pytest.fixture
async def server(sandbox):
    async with sandbox.async_eyeball() as eyeball:
        yield Server(eyeball)


async def test_creating_and_revoking_take_effect_in_time(sandbox, database):
    async with sandbox.async_eyeball(database=database) as eyeball:
        server = Server(eyeball, keys="")
        first = await server.new_key("first")
        assert await server.status(first) == 200
        second = await server.new_key("second")
        assert await server.status(second) == 200
        await eyeball.keys.revoke("first")
        server.now += PROMISED_SECONDS
        assert (await server.status(first), await server.status(second)) == (401, 200)


async def test_requests_share_one_read_and_do_not_wait_to_renew_it(server):
    key = await server.new_key()
    assert (await server.statuses([key] * 20), server.reads) == ({200}, 1)
    server.fault = (gate := asyncio.Event()).wait
    server.now += RENEW_SECONDS
    assert await server.statuses([key] * 20) == {200}
    await soon(lambda: server.reads == 2)
    gate.set()


async def test_unknown_tokens_share_a_read_and_others_cause_none(server):
    assert await server.statuses(["listed", "wrong", ""]) == {200, 401}
    assert server.reads == 0
    for round in range(1, 4):
        for _ in range(2):
            assert await server.statuses(f"ebk_{round}_{each}" for each in range(100)) == {401}
        assert server.reads == round
        server.now += READ_GAP_SECONDS


async def test_only_the_keys_in_use_are_read(server):
    first, *_ = [await server.new_key(f"user{each}") for each in range(5)]
    assert (await server.status(first), server.keys_read) == (200, 1)


async def test_keys_that_arrive_during_a_read_wait_for_it_and_share_the_next(server):
    keys = [await server.new_key(f"user{each}") for each in range(3)]
    server.fault = (gate := asyncio.Event()).wait
    requests = []
    for token in (*keys, "ebk_wrong"):
        requests.append(asyncio.create_task(server.status(token)))
        await asyncio.sleep(0)
        await soon(lambda: server.reads)
    assert server.reads == 1
    gate.set()
    assert (await asyncio.gather(*requests), server.reads) == ([200, 200, 200, 401], 2)


async def test_a_key_that_was_forgotten_for_lack_of_room_is_read_again(server, monkeypatch):
    monkeypatch.setattr("eyeball.web.stored_keys._REMEMBERED_KEYS", 1)
    first, second = await server.new_key("first"), await server.new_key("second")
    assert [await server.status(key) for key in (first, second, first)] == [200] * 3
    assert server.reads == 3


async def test_a_server_with_no_listed_key_says_why_it_refuses_one(server, caplog):
    server = Server(server.eyeball, keys="")
    assert await server.statuses(["", "ebk_wrong"]) == {401}
    assert "EYEBALL_API_KEYS" not in caplog.text
    assert await server.statuses(["listed"] * 3) == {401}
    assert caplog.text.count("EYEBALL_API_KEYS is not set") == 1


async def test_a_failed_read_is_not_repeated_for_each_request(server):
    async def fail():
        raise StoreUnavailable("Down.")

    server.fault = fail
    assert [await server.status(f"ebk_{each}") for each in range(20)] == [503] * 20
    assert server.reads == 1


async def test_a_read_that_hangs_holds_no_later_request_and_admits_no_revoked_key(server):
    key = await server.new_key()
    assert await server.status(key) == 200
    server.fault = (gate := asyncio.Event()).wait
    server.now += RENEW_SECONDS
    assert await server.status(key) == 200
    await soon(lambda: server.reads == 2)
    await server.eyeball.keys.revoke("bot")
    server.now += PROMISED_SECONDS
    assert (await server.status(key), await server.status("listed")) == (503, 200)
    assert await server.status("ebk_new") == 503
    gate.set()  # Its answer is from before the revocation.
    await soon(server.api._stored_keys._latest.done.is_set)
    assert await server.status(key) == 401


async def test_an_outage_stops_stored_keys_and_not_listed_ones(sandbox, postgres):
    with Proxy(postgres) as proxy:
        async with (
            sandbox.async_eyeball(database=proxy.url) as eyeball,
            sandbox.async_eyeball(database=postgres) as elsewhere,
        ):
            server = Server(eyeball)
            revoked, kept = await server.new_key("revoked"), await server.new_key("kept")
            assert await server.statuses([revoked, kept]) == {200}
            proxy.go_down()
            await elsewhere.keys.revoke("revoked")
            server.now += PROMISED_SECONDS
            assert await server.statuses([revoked, kept]) == {503}
            assert await server.status("listed") == 200
            proxy.recover()

            async def recovered():
                server.now += READ_GAP_SECONDS
                return await server.status(kept) == 200

            await soon(recovered)
            assert await server.status(revoked) == 401


async def test_a_body_left_unread_for_a_key_not_yet_known_is_not_called_too_large(server):
    headers = {"authorization": f"Bearer {await server.new_key()}", "content-length": "50"}
    request = Request("POST", "/v1/files", "", headers, None)
    assert server.api.body_limit(request) == 0
    assert (await server.api.handle(request)).status == 503
    assert server.api.body_limit(request) > 50
