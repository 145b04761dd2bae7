"""An unknown outcome is closed by a late result, a look-up or a person."""

import asyncio
import pickle
import threading

import pytest

from eyeball import AsyncEyeball, EyeballError, tool
from eyeball_core.domain.errors import Conflict
from support.auditing import VAULT_KEY
from support.bank import LOST, REFUSED, THROTTLED, VANISHED, now, refund, settle
from support.waiting import soon

pytestmark = pytest.mark.anyio


class Slow:
    """A blocking tool that returns, or raises, only when it is let go."""

    def __init__(self, result, **options):
        self.began, self.go = threading.Event(), threading.Event()

        @tool("bank.refund", **options)
        def refund(order: str):
            self.began.set()
            self.go.wait(30)
            if isinstance(result, Exception):
                raise result
            return result

        self.tool = refund


async def resolution(eyeball, execution):
    async def probe():
        return (await now(eyeball, execution)).resolution

    return await soon(probe)


@pytest.mark.parametrize("end", ["timeout", "cancel"])
@pytest.mark.parametrize(("result", "happened"), [({"receipt": 7}, True), (REFUSED, False)])
async def test_a_late_result_resolves_the_doubt(start, end, result, happened, caplog):
    slow = Slow(result, timeout=0.05 if end == "timeout" else 60)
    eyeball = await start(slow.tool)
    job = await refund(eyeball, mode="async")
    await soon(slow.began.is_set)
    if end == "cancel":
        await eyeball.executions.cancel(job.execution_id)
    ended = await eyeball.executions.wait(job.execution_id)
    assert ended.outcome_unknown
    assert "ended with an unknown outcome" in caplog.text
    slow.go.set()
    found = await resolution(eyeball, job)
    assert (found.happened, found.source) == (happened, "late_result")
    assert found.output == (result if happened else None)
    assert (await now(eyeball, job)).error == ended.error
    assert not (await eyeball.executions.list(outcome_unknown=True)).executions


async def test_a_result_after_recovery_has_given_up_resolves_the_doubt(start):
    slow = Slow("receipt")
    stalled, other = await start(slow.tool), await start()
    job = await refund(stalled, mode="async")
    await soon(slow.began.is_set)
    await settle(other, minutes=2)  # past the tool's timeout, and one lease more
    assert (await now(other, job)).outcome_unknown
    slow.go.set()
    assert (await resolution(other, job)).output == "receipt"


async def test_a_result_that_comes_after_erasure_stores_nothing_personal(start):
    slow = Slow("personal", timeout=0.05)
    eyeball = await start(slow.tool)
    job = await refund(eyeball, labels={"name": "personal"})
    await eyeball.audit.erase(user_id="ana")
    slow.go.set()
    assert (await resolution(eyeball, job)).happened
    rows = await eyeball._wiring.store.executions.events([job.execution_id])
    assert "personal" not in repr((rows, await now(eyeball, job)))


async def test_a_look_up_goes_on_until_the_provider_shows_the_effect(start, bank):
    first = await start(bank.tool(lookup=True))
    bank.will(LOST)
    bank.indexed = False
    lost = await refund(first, idempotency_key="k")
    await settle(first, seconds=5)
    await first.close()
    eyeball = await start(bank.tool(lookup=True))
    await settle(eyeball, hours=3)
    assert (await now(eyeball, lost)).outcome_unknown
    bank.indexed = True
    await settle(eyeball, hours=1)
    assert (await resolution(eyeball, lost)).source == "lookup"
    output = await eyeball.tools.run(
        "bank.refund", {"order": "42"}, user_id="ana", idempotency_key="k"
    )
    assert (output, bank.calls) == ({"refunded": 100}, ["42"])


async def test_a_look_up_that_fails_or_finds_nothing_resolves_nothing_and_ends(start, bank):
    asked, sending = [], bank.tool()

    @sending.lookup
    def find(order):
        asked.append(order)
        if len(asked) % 2:
            raise KeyError(order)

    eyeball = await start(sending)
    bank.will(VANISHED)
    lost = await refund(eyeball)
    for _ in range(6):
        await settle(eyeball, hours=6)
    assert ((await now(eyeball, lost)).outcome_unknown, len(asked)) == (True, 4)


async def test_a_person_resolves_a_doubt_once(start, bank):
    eyeball = await start(bank.tool())
    bank.will(LOST)
    lost, done = await refund(eyeball), await refund(eyeball)
    verdict = {"happened": True, "by": "kim", "output": {"id": 1}, "note": "In the dashboard."}
    first = await eyeball.executions.resolve(lost.execution_id, **verdict)
    assert (first.status, first.happened, first.resolution.by) == ("failed", True, "kim")
    assert await eyeball.executions.resolve(lost.execution_id, **verdict) == first
    for execution in (lost, done):
        with pytest.raises(Conflict):
            await eyeball.executions.resolve(execution.execution_id, happened=False, by="lee")
    await eyeball.audit.erase(user_id="ana")
    assert "kim" not in repr(await eyeball.executions.history(lost.execution_id))


async def test_proof_outranks_a_person_and_stops_the_successor(start, bank):
    eyeball = await start(bank.tool(lookup=True))
    bank.will(LOST, THROTTLED)
    lost = await refund(eyeball, idempotency_key="k")
    await eyeball.executions.resolve(lost.execution_id, happened=False, by="kim")
    second = await eyeball.executions.retry(lost.execution_id)
    await settle(eyeball, seconds=5)
    await soon(lambda: eyeball.executions.wait(second.execution_id))
    assert (await now(eyeball, second)).status == "cancelled"
    again = await refund(eyeball, idempotency_key="k", retry_failed=True)
    assert (again.execution_id, again.resolution.source) == (lost.execution_id, "lookup")
    with pytest.raises(Conflict):
        await eyeball.executions.resolve(lost.execution_id, happened=False, by="kim")
    with pytest.raises(Conflict, match=lost.execution_id):
        await eyeball.executions.retry(second.execution_id)
    assert len(bank.effects) == 1


async def test_retention_keeps_a_doubt_and_so_its_key(start, bank, clock):
    eyeball = await start(bank.tool())
    bank.will(LOST)
    lost, _ = await refund(eyeball, idempotency_key="k"), await refund(eyeball)
    assert (await eyeball.audit.erase(before=clock.advance(days=2))).executions == 1
    assert (await refund(eyeball, idempotency_key="k")).execution_id == lost.execution_id


async def test_only_input_shows_the_input_and_the_connection(start, bank):
    eyeball = await start(bank.tool(needs_credential=True), vault_key=VAULT_KEY)
    connection = await eyeball.connections.add("bank", {"apiKey": "a"}, user_id="ana")
    done = await refund(eyeball)
    input = await eyeball.executions.input(done.execution_id)
    assert (input, input.connection_id) == ({"order": "42", "cents": 100}, connection.connection_id)
    events = await eyeball.executions.history(done.execution_id)
    assert connection.connection_id.encode() not in pickle.dumps((events, done))
    await eyeball.audit.erase(user_id="ana")
    with pytest.raises(EyeballError, match="erased"):
        await eyeball.executions.input(done.execution_id)


async def test_the_tools_exception_is_the_cause_only_in_its_own_process(start, bank):
    eyeball = await start(bank.tool())
    bank.will(raised := KeyError("private"))
    with pytest.raises(EyeballError) as failure:
        await eyeball.tools.run("bank.refund", {"order": "42"}, user_id="ana")
    assert failure.value.__cause__ is raised
    assert b"private" not in pickle.dumps(failure.value)
    assert (await now(eyeball, failure.value.execution)).cause is None


async def test_labels_are_listed_filtered_and_erased(start, bank):
    eyeball = await start(bank.tool())
    both = await refund(eyeball, labels={"ticket": "t7", "né": 'é "x"'})
    await refund(eyeball, labels={"ticket": "t7"})
    assert len((await eyeball.executions.list(labels={"ticket": "t7"})).executions) == 2
    assert (await eyeball.executions.list(labels=both.labels)).executions == (both,)
    for bad in ({"a": 1}, {"": "a"}, {"a": "a\0"}, {str(n): "a" for n in range(17)}, ["a"]):
        with pytest.raises(EyeballError, match="label"):
            await refund(eyeball, labels=bad)
    await eyeball.audit.erase(user_id="ana")
    assert (await now(eyeball, both)).labels == {}
    assert not (await eyeball.executions.list(labels={"ticket": "t7"})).executions


async def test_an_error_that_our_own_abort_caused_proves_nothing(start):
    @tool("bank.refund", timeout=0.05)
    async def tidy(order: str):
        try:
            await asyncio.Future()
        finally:
            raise REFUSED

    eyeball = await start(tidy)
    lost = await refund(eyeball)
    await settle(eyeball)
    assert (await now(eyeball, lost)).outcome_unknown


@pytest.mark.parametrize("nothing", [False, [], {}, "", 0, "not the output"], ids=repr)
async def test_an_empty_or_misshapen_look_up_result_is_no_proof(bank, clock, nothing):
    sending = bank.tool(output_schema={"not": {"const": "not the output"}})
    sending.lookup(lambda: nothing)
    bank.will(VANISHED)
    async with AsyncEyeball("memory://", tools=[sending], clock=clock) as eyeball:
        lost = await refund(eyeball)
        await settle(eyeball, seconds=5)
        assert (await now(eyeball, lost)).outcome_unknown


async def test_after_proof_the_key_replays_only_the_request_that_acted(start, bank):
    eyeball = await start(bank.tool(lookup=True, key=lambda order: order))
    bank.will(LOST, REFUSED)
    lost = await refund(eyeball)
    await eyeball.executions.resolve(lost.execution_id, happened=False, by="kim")
    assert (await refund(eyeball, cents=900, user_id="ben")).retry_of is None
    await settle(eyeball, seconds=5)
    assert (await refund(eyeball)).execution_id == lost.execution_id
    with pytest.raises(Conflict):
        await refund(eyeball, cents=900, user_id="ben")


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit])
async def test_a_look_up_that_raises_anything_is_asked_again_and_stops_nothing(start, error):
    asked = []

    @tool("bank.refund")
    async def lost(order: str):
        raise LOST

    @lost.lookup
    async def find(order: str):
        asked.append(order)
        if len(asked) == 1:
            raise error
        return "receipt"

    eyeball = await start(lost)
    execution = await refund(eyeball)
    await settle(eyeball, seconds=6)
    await soon(lambda: asked)
    await settle(eyeball, seconds=20)
    assert (await resolution(eyeball, execution)).output == "receipt"
    assert (await refund(eyeball, idempotency_key="another")).attempts == 1
