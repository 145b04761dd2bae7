"""Leases: what becomes of work whose process dies, stalls or merely has company."""

import asyncio
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from eyeball import Credential, ErrorCode, Status
from eyeball.testing.clock import ManualClock
from faults.leases import renewed_after
from faults.shop import Books, story
from support.auditing import sql
from support.waiting import soon

pytestmark = pytest.mark.anyio

STUCK_BEFORE_DISPATCH = """
import asyncio, time
from eyeball import Eyeball
from faults.shop import pay

class NeverAnswers:
    async def resolve(self, *_):
        print("claimed")
        await asyncio.Event().wait()

with Eyeball(tools=[pay], credentials=NeverAnswers()):
    time.sleep(120)
"""

BLOCKS_ITS_LOOP = """
import sys, time
from pathlib import Path
from eyeball import Eyeball, tool
from faults.shop import pay

@tool("shop.pay", timeout=60)
async def blocking(folder: str):
    paid = await pay(folder, "a")
    print("called")
    while not Path(folder, "open").exists():
        time.sleep(0.01)
    return paid

with Eyeball(tools=[blocking], worker=False) as eyeball:
    eyeball.tools.execute("shop.pay", {"folder": sys.argv[1]}, user_id="ana")
"""

SPINS_100_THREADS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from eyeball import Eyeball, tool

all_started = threading.Barrier(100, lambda: print("spinning"))

@tool("shop.spin", timeout=120)
def spin():
    all_started.wait()
    while not Path(sys.argv[1], "open").exists():
        sum(range(100_000))

with Eyeball(tools=[spin], worker=False) as eyeball, ThreadPoolExecutor(100) as callers:
    for _ in range(100):
        callers.submit(eyeball.tools.execute, "shop.spin", {}, user_id="ana")
"""


class AnyConnection:
    async def resolve(self, *_):
        return Credential({})


async def outstay_the_lease(durable, engine, lease_ms):
    """Until the lease has lapsed, and another process has swept since."""
    lapsed = "SELECT 1 FROM eyeball.jobs WHERE lease_until < {:.0f}"
    await soon(lambda: sql(durable, lapsed.format(time.time() * 1000)))
    sweeper = await engine(durable, lease_ms=lease_ms, worker=False)
    with sweeper._wiring as other:
        await other.recovery.sweep()
    return sweeper


async def test_a_process_whose_loop_is_blocked_keeps_its_call_past_the_lease(
    durable, engine, launch, shop
):
    await launch(durable, BLOCKS_ITS_LOOP, str(shop.folder), LEASE_MS=300)
    sweeper = await outstay_the_lease(durable, engine, 300)
    shop.open()
    (running,) = (await sweeper.executions.list()).executions
    ended = await sweeper.executions.wait(running.execution_id, 30)
    assert await story(sweeper, ended) == ["Created", "Dispatched", "Succeeded"]


async def test_a_process_keeps_its_calls_beside_100_cpu_bound_tools(durable, engine, launch, shop):
    busy = await launch(durable, SPINS_100_THREADS, str(shop.folder), LEASE_MS=100)
    sweeper = await outstay_the_lease(durable, engine, 100)
    shop.open()
    assert await busy.exit_code() == 0
    calls = (await sweeper.executions.list(limit=100)).executions
    assert [each.status for each in calls] == [Status.SUCCEEDED] * 100


async def test_a_stopped_process_keeps_its_call_until_the_timeout_and_is_not_sent_again(
    durable, engine, launch, shop
):
    stopped = await launch(durable, BLOCKS_ITS_LOOP, str(shop.folder), LEASE_MS=300)
    sweeper = await outstay_the_lease(durable, engine, 300)
    stopped.child.send_signal(signal.SIGSTOP)  # by now in the middle of no write
    await outstay_the_lease(durable, engine, 300)
    (call,) = (await sweeper.executions.list()).executions
    assert call.status is Status.RUNNING

    later = ManualClock(datetime.now(UTC) + timedelta(seconds=61))
    await engine(durable, lease_ms=300, clock=later)
    ended = await sweeper.executions.wait(call.execution_id, 30)
    assert (ended.error.code, ended.outcome_unknown) == (ErrorCode.EXECUTION_INTERRUPTED, True)

    shop.open()
    stopped.child.send_signal(signal.SIGCONT)
    assert await stopped.exit_code() == 0
    assert await story(sweeper, ended) == ["Created", "Dispatched", "Failed", "Resolved"]
    assert shop.read() == ["a"]


async def test_a_process_that_starts_during_a_send_leaves_it_alone(durable, engine, launch, shop):
    first = await engine(durable, lease_ms=1500)
    sending = shop.execute(first, held=True)
    await soon(shop.read)
    await launch(durable, "worker", LEASE_MS=300)
    # By then the first lease is over, and the newcomer has swept many times.
    await renewed_after(durable, 1.5, lease_ms=1500)
    shop.open()
    assert (await sending).status is Status.SUCCEEDED
    assert shop.read() == ["a"]


async def test_a_job_whose_worker_dies_before_dispatch_runs_elsewhere_once(
    durable, engine, launch, shop
):
    caller = await engine(durable, worker_concurrency=0)
    order, connection = shop.order("a"), "conn_" + "0" * 26
    started = await caller.tools.execute(
        "shop.pay", order, user_id="ana", mode="async", connection_id=connection
    )
    doomed = await launch(durable, STUCK_BEFORE_DISPATCH, LEASE_MS=500)
    await engine(durable, lease_ms=500, credentials=AnyConnection())
    waiting = asyncio.ensure_future(caller.executions.wait(started.execution_id, 30))
    doomed.child.kill()
    assert (await waiting).status is Status.SUCCEEDED
    assert shop.read() == ["a"]


async def test_calls_whose_process_dies_after_dispatch_end_interrupted(
    durable, engine, launch, shop
):
    doomed = await launch(durable, "serve", LEASE_MS=1000)
    survivor = await engine(durable, lease_ms=1000, worker=False)
    cut_off = shop.post(doomed, "sync", held=True)
    _, accepted = await shop.post(doomed, "async", "async", held=True)
    await soon(lambda: len(shop.read()) == 2)
    waiters = asyncio.gather(
        shop.execute(survivor, "sync", held=True),
        survivor.executions.wait(accepted["executionId"], 30),
    )
    doomed.child.kill()
    for ended in await waiters:
        assert ended.error.code is ErrorCode.EXECUTION_INTERRUPTED
        assert (ended.error.outcome_unknown, ended.error.retryable) == (True, False)
    assert sorted(shop.read()) == ["async", "sync"]
    assert isinstance(cut_off.exception(), Exception)


async def test_work_that_nobody_takes_in_a_day_fails_undispatched(database, engine, shop):
    clock, books = ManualClock(), Books()
    eyeball = await engine(database, clock=clock, usage=books, worker_concurrency=0, lease_ms=300)
    started = await shop.execute(eyeball, mode="async")
    clock.advance(hours=24)
    ended = await eyeball.executions.wait(started.execution_id, 30)
    assert (ended.error.code, ended.error.outcome_unknown) == (ErrorCode.TIMEOUT, False)
    await soon(lambda: books.told == {ended.execution_id: ["reserve", "release"]})
    assert shop.read() == []
