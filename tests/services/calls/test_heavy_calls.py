"""Calls with large inputs keep within the memory budget, and reads of large values take turns."""

import asyncio
import gc
import tracemalloc
import weakref
from contextlib import AsyncExitStack

import pytest

from eyeball import AsyncEyeball, ErrorCode, EyeballError, Status, tool
from eyeball.storage import open_store
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls import screening
from eyeball_core.services.calls.requests import ExecuteRequest
from support.waiting import soon

pytestmark = pytest.mark.anyio

TEXT = "x" * 100_000
MEMORY = 4_000_000
"""A project has room for two calls with TEXT."""


class Mill:
    """A tool that counts its calls in flight, and holds them until it is opened."""

    def __init__(self):
        self.open, self.inside, self.most = asyncio.Event(), 0, 0

        @tool("mill.grind")
        async def grind(load: object) -> None:
            self.inside += 1
            self.most = max(self.most, self.inside)
            try:
                await self.open.wait()
                await asyncio.sleep(0.005)
            finally:
                self.inside -= 1

        self.tool = grind


@tool("mill.echo")
async def echo(load: object) -> object:
    return load


@pytest.fixture
def mill():
    return Mill()


@pytest.fixture
async def start(mill):
    async with AsyncExitStack() as stack:

        async def start(database="memory://", *tools, **options):
            options = {"memory_bytes": MEMORY, "drain_ms": 0} | options
            eyeball = AsyncEyeball(database, tools=[mill.tool, echo, *tools], **options)
            return await stack.enter_async_context(eyeball)

        yield start


def call(eyeball, name="mill.grind", load=TEXT, **options):
    return asyncio.create_task(
        eyeball.tools.execute(name, {"load": load}, user_id="ana", **options)
    )


async def check_all_room_is_free(eyeball, mill):
    mill.open.clear()
    await soon(lambda: mill.inside == 0)
    calls = [call(eyeball) for _ in range(2)]
    await soon(lambda: mill.inside == 2)
    mill.open.set()
    await asyncio.gather(*calls)


@pytest.mark.parametrize("load", [TEXT, [{"a": 1}] * 1300], ids=["text", "small objects"])
async def test_heavy_calls_wait_for_room_and_all_succeed(start, mill, load):
    eyeball = await start()
    calls = [call(eyeball, load=load) for _ in range(8)]
    await soon(lambda: mill.inside >= 2)
    mill.open.set()
    assert {each.status for each in await asyncio.gather(*calls)} == {Status.SUCCEEDED}
    assert mill.most == 2


async def test_light_calls_and_other_projects_pass_the_calls_that_wait(start, mill):
    eyeball = await start()
    calls = [call(eyeball) for _ in range(8)]
    await soon(lambda: mill.inside == 2)
    assert (await call(eyeball, "mill.echo", "light")).output == "light"
    with eyeball._wiring as engine:
        request = ExecuteRequest("mill.echo", {"load": TEXT}, "ben")
        assert (await engine.admission.execute(Caller("other"), request)).output == TEXT
    mill.open.set()
    await asyncio.gather(*calls)


async def test_a_worker_runs_a_heavy_backlog_a_few_at_a_time(durable, start, mill):
    producer = await start(durable, worker_concurrency=0)
    jobs = await asyncio.gather(*(call(producer, mode="async") for _ in range(8)))
    worker = await start(durable)
    await soon(lambda: mill.inside >= 2)
    mill.open.set()
    ended = [await worker.executions.wait(job.execution_id, 30) for job in jobs]
    assert ({each.status for each in ended}, mill.most) == ({Status.SUCCEEDED}, 2)


async def test_closing_hands_back_the_jobs_that_wait_for_room(sqlite, start, mill):
    producer = await start(sqlite, worker_concurrency=0)
    jobs = await asyncio.gather(*(call(producer, mode="async") for _ in range(5)))
    closing = await start(sqlite, lease_ms=600_000)
    await soon(lambda: mill.inside == 2)
    await closing.close()
    mill.open.set()
    worker = await start(sqlite)
    ended = [await worker.executions.wait(job.execution_id, 30) for job in jobs]
    assert sorted(each.status for each in ended) == [Status.FAILED] * 2 + [Status.SUCCEEDED] * 3


async def test_closing_refuses_the_calls_that_wait_for_room(start, mill):
    eyeball = await start()
    calls = [call(eyeball) for _ in range(5)]
    await soon(lambda: mill.inside == 2)
    await eyeball.close()
    waited = await asyncio.wait_for(asyncio.gather(*calls[2:], return_exceptions=True), 30)
    assert {error.code for error in waited} == {ErrorCode.PROVIDER_UNAVAILABLE}
    await asyncio.wait(calls)


async def test_a_call_that_finds_no_room_in_time_is_refused_and_not_stored(
    start, mill, monkeypatch
):
    eyeball = await start()
    calls = [call(eyeball) for _ in range(2)]
    await soon(lambda: mill.inside == 2)
    monkeypatch.setattr(screening, "_MEMORY_WAIT_SECONDS", 0.01)
    with pytest.raises(EyeballError, match="rate_limited: Too many calls with a large input"):
        await call(eyeball)
    mill.open.set()
    await asyncio.gather(*calls)
    assert len((await eyeball.executions.list()).executions) == 2


async def test_room_comes_back_after_replays_refusals_and_cancels(start, mill):
    eyeball = await start()
    await asyncio.gather(*(call(eyeball, "mill.echo", idempotency_key="k") for _ in range(4)))
    with pytest.raises(EyeballError, match="key"):
        await call(eyeball, "mill.echo", TEXT + "!", idempotency_key="k")
    job = await call(eyeball, mode="async")
    running, *waiting = [call(eyeball) for _ in range(3)]
    await soon(lambda: mill.inside == 2)
    for hung_up in (running, *waiting):
        hung_up.cancel()
    await eyeball.executions.cancel(job.execution_id)
    mill.open.set()
    await check_all_room_is_free(eyeball, mill)


async def test_large_inputs_that_are_refused_together_are_not_all_held_at_once(start):
    eyeball, load = await start(), {"load": TEXT * 2, "unknown": 1}
    tracemalloc.start()
    try:
        calls = [
            eyeball.tools.execute("mill.echo", load, user_id="u", idempotency_key=str(n))
            for n in range(100)
        ]
        refusals = await asyncio.gather(*calls, return_exceptions=True)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert {each.code for each in refusals} == {ErrorCode.INVALID_INPUT}
    assert peak < MEMORY


async def test_a_refused_input_is_freed_without_the_garbage_collector(start):
    class Load(dict):
        pass

    eyeball = await start()
    await call(eyeball, "mill.echo", idempotency_key="k")
    load = Load(text=TEXT)
    alive = weakref.ref(load)
    gc.disable()
    try:
        with pytest.raises(EyeballError, match="key"):
            await eyeball.tools.execute(
                "mill.echo", {"load": load}, user_id="ana", idempotency_key="k"
            )
        del load
        await soon(lambda: alive() is None, 5)
    finally:
        gc.enable()


async def test_tools_that_fill_the_budget_can_still_make_heavy_calls(start):
    @tool("mill.pass_on")
    async def pass_on(load: object) -> object:
        return await eyeball.tools.run("mill.echo", {"load": load}, user_id="ana")

    eyeball = await start("memory://", pass_on)
    calls = asyncio.gather(*(call(eyeball, "mill.pass_on") for _ in range(4)))
    assert [each.output for each in await calls] == [TEXT] * 4


async def test_large_outputs_are_read_one_at_a_time(durable, start, monkeypatch):
    store = open_store(durable)
    kind, loaded = type(store.executions), []
    get = kind.get

    async def watched(self, *arguments):
        found = await get(self, *arguments)
        loaded.append(sum(len(e.payload or "") for each in found.values() for e in each.events))
        return found

    monkeypatch.setattr(kind, "get", watched)
    eyeball = await start(durable)
    done = [await call(eyeball, "mill.echo") for _ in range(4)]
    read = await asyncio.gather(*(eyeball.executions.get(each.execution_id) for each in done))
    assert [each.output for each in read] == [TEXT] * 4
    assert len(TEXT) < max(loaded) < 2 * len(TEXT)
    await store.close()


async def test_a_page_of_large_outputs_is_short_and_the_next_goes_on(durable, start):
    eyeball = await start(durable)
    done = [await call(eyeball, "mill.echo", name * 2_200_000) for name in "abc"]
    first = await eyeball.executions.list()
    rest = await eyeball.executions.list(cursor=first.next_cursor)
    assert ([*first, *rest], rest.next_cursor) == (done[::-1], None)
    assert len(first.executions) == 2
