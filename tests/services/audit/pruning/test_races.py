"""What happens while a pruning is under way, or after one has crashed."""

import asyncio

import psycopg
import pytest

from eyeball import CursorPruned, EyeballError, verify_export
from eyeball.storage.sql.executions import SqlExecutions
from eyeball_core.domain.commands import Found
from eyeball_core.domain.consequences import APPROVAL_TOPIC
from eyeball_core.domain.errors import Conflict

pytestmark = pytest.mark.anyio


async def exported(log, **filters):
    return [line async for line in log.audit.export(**filters)]


async def prove_that_it_happened(log, execution_id):
    with log.eyeball._wiring as engine:
        stream, _ = await engine.journal.load(execution_id)
        assert (await engine.journal.handle(stream, Found({"late": True})))[1]


@pytest.mark.parametrize("nth", [1, 2, 4])
async def test_half_a_pruning_can_be_read_and_is_finished_by_the_next(log, crash_pruning, nth):
    await log.calls(2)
    in_doubt = await log.call("lose")
    await log.audit.erase(user_id="ana")
    await log.calls(3)
    before = await crash_pruning(log, nth)
    left = len(await log.ids()) - 1
    new = await log.call()

    assert await log.findings() == []
    assert verify_export(await exported(log)).findings == ()
    assert {entry.execution_id async for entry in log.audit.feed()} == {in_doubt, new}
    rebuilt = await log.audit.rebuild()
    assert (rebuilt.repaired, rebuilt.removed, rebuilt.damaged) == (0, 0, 0)
    assert "Of 2 in all" in await log.audit.report()
    assert (await log.audit.prune(before, dry_run=True)).executions == left
    assert (await log.audit.prune(before)).executions == left > 0
    assert (await log.ids(), await log.findings()) == ({in_doubt, new}, [])


async def test_large_executions_are_deleted_in_separate_transactions(log, before_step, monkeypatch):
    async def count():
        left.append(len(await log.ids()))

    monkeypatch.setattr("eyeball.storage.sql.pruning._BYTES_AT_ONCE", 15_000)
    for _ in range(3):
        await log.call(input={"value": "x" * 5000})
    left = []
    before_step("_delete", count, 2)
    assert ((await log.prune()).executions, left) == (3, [1])


async def test_two_pruners_at_once_delete_each_execution_once(open_log, durable, small_pages):
    one, other = open_log(durable), open_log(durable)
    in_doubt = await one.call("lose")
    for _ in range(6):
        await one.call("refuse", "k", retry_failed=True)
    before = one.cut()
    results = await asyncio.gather(
        one.audit.prune(before), other.audit.prune(before), return_exceptions=True
    )
    assert sum(each.executions for each in results if not isinstance(each, Conflict)) == 6
    assert (await one.ids(), await one.findings()) == ({in_doubt}, [])


@pytest.mark.parametrize(
    ("method", "nth"),
    [("standings", 1), ("standings", 3), ("record", 1), ("prune", 1), ("prune", 3), ("record", 2)],
)
async def test_a_pruner_that_is_overtaken_at_any_step_does_no_harm(
    log, before_step, small_pages, method, nth
):
    in_doubt, *_ = await log.call("lose"), await log.calls(4)
    before = log.cut()
    before_step(method, lambda: log.audit.prune(before), nth)
    (result,) = await asyncio.gather(log.audit.prune(before), return_exceptions=True)
    assert isinstance(result, Conflict) == (method == "standings" or (method, nth) == ("record", 1))
    assert (await log.ids(), await log.findings()) == ({in_doubt}, [])


async def test_an_execution_that_is_replayed_meanwhile_stays(open_log, durable, before_step):
    log = open_log(durable)
    replayed, _ = await log.call(key="k"), await log.call()
    before_step("prune", lambda: log.call(key="k"))
    assert (await log.prune()).executions == 1
    assert (await log.ids(), await log.findings()) == ({replayed}, [])
    assert verify_export(await exported(log)).findings == ()
    assert await log.call(key="k") == replayed
    assert (await log.prune()).executions == 1


async def test_an_execution_that_is_retried_meanwhile_hands_its_key_on(log, before_step):
    first = await log.call("refuse", "k")
    before_step("prune", lambda: log.executions.retry(first))
    await log.prune()
    (retry,) = await log.ids()
    assert (
        await log.executions.find("shop.refuse", user_id="ana", idempotency_key="k")
    ).retry_of == first
    assert (retry != first, await log.findings()) == (True, [])
    with pytest.raises(EyeballError, match="not_found"):
        await log.executions.retry(first)


async def test_a_doubt_that_is_resolved_while_the_log_is_read_stays(log, before_step):
    in_doubt, _ = await log.call("lose"), await log.call()
    before_step("standings", lambda: log.executions.resolve(in_doubt, happened=True, by="ops"))
    await log.prune()
    assert (await log.ids(), await log.findings()) == ({in_doubt}, [])


async def test_late_proof_keeps_an_execution_with_its_retry_and_its_erasure_receipt(
    log, crash_pruning
):
    first = await log.call("lose", "k")
    await log.executions.resolve(first, happened=False, by="ops")
    second = await log.call("lose", "k", retry_failed=True)
    await log.executions.resolve(second, happened=True, by="ops")
    await log.call()
    await log.audit.erase(user_id="ana")
    before = await crash_pruning(log, 1)
    await prove_that_it_happened(log, first)
    assert await log.findings() == []
    assert verify_export(await exported(log)).findings == ()
    assert "are missing" not in await log.audit.report()
    await log.audit.prune(before)
    assert (await log.ids(), await log.findings()) == ({first, second}, [])
    assert verify_export(await exported(log)).findings == ()


async def test_a_replay_that_loses_the_race_is_still_answered(log, monkeypatch):
    first, before = await log.call(key="k"), log.cut()
    real = SqlExecutions.append

    async def append(self, batch):
        if batch[0].events[0].version > 1:
            monkeypatch.undo()
            assert (await log.audit.prune(before)).executions == 1
        return await real(self, batch)

    monkeypatch.setattr(SqlExecutions, "append", append)
    assert await log.call(key="k") == first
    assert (await log.ids(), await log.findings()) == (set(), [])


@pytest.mark.parametrize("nth", [1, 2, 4])
async def test_readers_that_a_pruning_overtakes_report_no_damage(
    open_log, before_step, small_pages, nth
):
    async def overtaken():
        log = open_log("memory://")
        await log.calls(5)
        await log.audit.erase(user_id="ana")
        before = log.cut()
        await log.call()
        before_step("entries", lambda: log.audit.prune(before), nth)
        return log

    assert await (await overtaken()).findings() == []
    assert (await (await overtaken()).audit.rebuild()).damaged == 0
    for filters in ({}, {"project": "default"}):
        with pytest.raises(Conflict, match="pruned during the export"):
            await exported(await overtaken(), **filters)
    with pytest.raises(CursorPruned):
        _ = [entry async for entry in (await overtaken()).audit.feed()]


async def test_a_report_that_a_pruning_overtakes_starts_again(log, before_step, small_pages):
    await log.calls(3)
    before = log.cut()
    await log.call()
    before_step("first_bodies", lambda: log.audit.prune(before), 2)
    page = await log.audit.report()
    assert ("Of 1 in all" in page, "The log is pruned" in page) == (True, True)


async def test_a_delivery_for_a_deleted_endpoint_keeps_nothing(open_log, postgres):
    log = open_log(postgres, require_approval=["shop.*"])
    hook = await log.eyeball.webhooks.create("https://example.com/hook", events=[APPROVAL_TOPIC])
    async with await psycopg.AsyncConnection.connect(postgres) as host:
        held = await log.eyeball.tools.enqueue("shop.echo", {}, user_id="ana", transaction=host)
        await log.eyeball.webhooks.delete(hook.endpoint_id)  # It cannot see the new delivery yet.
    await log.executions.deny(held.execution_id, by="ben")
    await log.prune()
    assert await log.ids() == set()
