"""The figures of a real engine. The store contract checks the counting on every store."""

from datetime import UTC, datetime, timedelta

import pytest

from eyeball import Eyeball, EyeballError, tool
from eyeball.testing import ManualClock
from eyeball_core.services.stats.records import QueueStats
from support.interfaces import Shop
from support.waiting import eventually


@pytest.fixture
def clock():
    return ManualClock(datetime(2030, 1, 10, 12, 30, tzinfo=UTC))


@pytest.fixture
def start(sqlite, clock):
    opened = []

    def open_one(**options):
        usual = {"tools": Shop().tools, "clock": clock, "drain_ms": 0, "environ": {}}
        opened.append(Eyeball(sqlite, **usual | options))
        opened[-1].start()
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


def call(eyeball, name, input=None, **options):
    return eyeball.tools.execute(f"shop.{name}", input or {}, user_id="ana", **options)


def test_each_open_execution_is_in_one_state_and_in_no_outcome(start, clock):
    eyeball = start()
    running, deferred = call(eyeball, "hold"), call(eyeball, "fail", mode="async")
    call(eyeball, "refund")
    call(eyeball, "echo", run_at=clock.now() + timedelta(hours=1))
    eyeball.executions.cancel(call(eyeball, "refund").execution_id)
    eventually(lambda: eyeball.executions.get(running.execution_id).started_at)
    eventually(lambda: eyeball.executions.get(deferred.execution_id).next_attempt_at)
    stats = eyeball.stats.get(hours=1)
    assert stats.queue == QueueStats(due=0, running=1, scheduled=1, deferred=1, awaiting_approval=1)
    assert [(each.succeeded, each.failed, each.cancelled) for each in stats.outcomes] == [(0, 0, 1)]
    assert (stats.failures, stats.stranded, stats.unknown_outcomes) == ((), (), 0)


def test_failures_leave_the_window_and_a_doubt_stays_until_it_is_resolved(start, clock):
    eyeball = start(worker=False)
    doubt = call(eyeball, "lose").execution_id
    clock.advance(hours=30)
    for name in ("fail", "lose", "lose", "echo"):
        last = call(eyeball, name)
    stats = eyeball.stats.get()
    assert [(each.tool, each.code, each.count) for each in stats.failures] == [
        ("shop.lose", "timeout", 2),
        ("shop.fail", "rate_limited", 1),
    ]
    assert (len(stats.outcomes), stats.outcomes[-1].start) == (
        24,
        last.created_at.replace(minute=0),
    )
    assert stats.unknown_outcomes == 3
    eyeball.executions.resolve(doubt, happened=True, by="kim")
    month = eyeball.stats.get(hours=720)
    assert (month.unknown_outcomes, len(month.outcomes)) == (2, 30)
    assert [each.failed for each in month.outcomes[-3:]] == [0, 1, 3]
    for hours in (0, 721, 1.5, True):
        with pytest.raises(EyeballError, match="hours must be"):
            eyeball.stats.get(hours=hours)


def test_a_worker_is_alive_until_it_closes_or_falls_silent(start, clock):
    later = ManualClock(clock.now())
    reader = start(worker_concurrency=0, clock=later)
    first, _ = start(), start()
    eventually(lambda: len(reader.stats.get().workers) == 2)
    first.close()
    assert len(reader.stats.get().workers) == 1
    later.advance(seconds=21)
    assert reader.stats.get().workers == ()


def test_jobs_are_stranded_when_workers_lack_their_tool_or_have_passed_them_over(start, clock):
    @tool("shop.echo")
    async def stricter(value: int) -> None: ...

    front, began = start(worker=False, worker_concurrency=0), clock.now()
    for name in ("echo", "echo", "look"):
        call(front, name, mode="async")

    def stranded():
        return [(each.tool, each.jobs, each.oldest_due_at) for each in front.stats.get().stranded]

    both = [("shop.echo@1", 2, began), ("shop.look@1 read-only", 1, began)]
    assert stranded() == both
    start(tools=[stricter])
    eventually(lambda: front.stats.get().workers and stranded() == both)
    front.pauses.pause()
    start()
    # The new worker leases the paused jobs for a moment, and then gives them back.
    eventually(lambda: stranded() == [] and front.stats.get().queue.due == 3)
    assert [each.started_at for each in front.executions.list()] == [None] * 3
