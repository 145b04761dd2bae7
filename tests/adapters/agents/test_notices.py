"""What a Toolbox tells a model of a call that has not simply ended, and of its repeats."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from eyeball import AsyncEyeball, Eyeball, EyeballError, Retry, ToolError, tool
from eyeball.agents import AsyncToolbox, Toolbox, call_key, hashed_label, offer, repeats
from eyeball.api.tools import AsyncTools
from support.waiting import soon

WHO = {"user_id": "ana", "conversation": "c1"}


def forget():
    repeats._repeats.clear()
    repeats._unanswered.clear()


@pytest.fixture(autouse=True)
def new_process():
    forget()


@pytest.fixture
def host(effects, monkeypatch):
    monkeypatch.setattr(offer, "MAX_WAIT_SECONDS", 0.3)

    @tool("shop.refund", approval=lambda cents: cents > 100)
    def refund(cents: int) -> int:
        effects.append(cents)
        if cents == 13:
            raise ConnectionResetError
        return cents

    @tool("shop.cancel", key=lambda order, **_: order)
    def cancel(order: str, reason: str) -> None:
        effects.append(order)

    @tool("shop.sync", background=True, retry=Retry(first_delay=600))
    def sync(busy: bool) -> None:
        if busy:
            raise ToolError("rate_limited", "Busy.", retry_after=600)
        effects.append("synced")

    @tool("shop.ship", background=True, retry=Retry(first_delay=1))
    def ship(busy: bool) -> None:
        effects.append("tried")
        if busy and len(effects) == 1:
            raise ToolError("rate_limited", "Busy.", retry_after=1)

    @tool("shop.count", read_only=True)
    def count() -> int:
        return len(effects)

    with Eyeball("memory://", tools=[refund, cancel, sync, ship, count], environ={}) as eyeball:
        yield eyeball


@pytest.fixture
def ask(host):
    def ask(turn, name, **arguments):
        call = {
            "id": "a",
            "function": {"name": f"shop__{name}", "arguments": json.dumps(arguments)},
        }
        (message,) = Toolbox(host, "shop.*", format="openai-chat").run([call], **WHO, turn=turn)
        return json.loads(message["content"])

    return ask


def test_a_call_that_awaits_approval_is_reported_at_once_and_its_repeats_lead_to_it(
    ask, host, effects
):
    held, again, other = (
        ask(1, "refund", cents=500),
        ask(2, "refund", cents=500),
        ask(3, "refund", cents=600),
    )
    assert (held["status"], again["executionId"]) == ("awaiting_approval", held["executionId"])
    assert other["executionId"] != held["executionId"]
    host.executions.approve(held["executionId"], by="Kim")
    host.executions.wait(held["executionId"])
    assert ask(4, "refund", cents=500)["output"] == 500
    assert ask(2, "refund", cents=500)["output"] == 500
    assert ask(5, "refund", cents=500)["status"] == "awaiting_approval"
    assert effects == [500]


@pytest.mark.parametrize("happened", [True, False])
def test_a_doubt_is_replayed_in_later_turns_until_the_model_has_its_resolution(
    ask, host, effects, happened
):
    first, again = ask(1, "refund", cents=13), ask(2, "refund", cents=13)
    assert (again["executionId"], again["error"]["outcomeUnknown"]) == (first["executionId"], True)
    host.executions.resolve(first["executionId"], happened=happened, by="Kim")
    resolved = ask(3, "refund", cents=13)
    assert resolved["resolution"] == {"happened": happened, "source": "person"}
    assert ("error" in resolved, "instruction" in resolved, effects) == (not happened, False, [13])
    ask(4, "refund", cents=13)
    assert effects == [13, 13]


def test_an_old_doubt_is_found_in_a_long_conversation(ask, effects, monkeypatch):
    monkeypatch.setattr("eyeball.agents.repeats._PAGE", 2)
    for turn, cents in enumerate([13, 1, 1, 1, 13]):
        ask(turn, "refund", cents=cents)
    assert effects == [13, 1, 1, 1]


def test_a_scheduled_call_is_reported_with_its_time(ask, host):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0)
    key = call_key("c1", 1, "shop.refund", {"cents": 5})
    host.tools.execute(
        "shop.refund", {"cents": 5}, user_id="ana", idempotency_key=key, run_at=tomorrow
    )
    told = ask(1, "refund", cents=5)
    assert (told["status"], datetime.fromisoformat(told["runAt"])) == ("scheduled", tomorrow)


def test_a_deferred_call_is_reported_with_its_next_attempt(ask, host):
    told = ask(1, "sync", busy=True)
    execution = host.executions.get(told["executionId"])
    assert told["status"] == "retrying"
    assert datetime.fromisoformat(told["nextAttemptAt"]) == execution.next_attempt_at


def test_a_paused_call_is_refused_or_queued_and_neither_is_a_doubt(ask, host, effects):
    host.pauses.pause(tool="shop.*")
    refused, queued = ask(1, "refund", cents=5), ask(2, "sync", busy=False)
    assert ("paused" in refused["error"]["message"], refused["error"]["retryable"]) == (True, True)
    assert (queued["status"], effects) == ("queued", [])
    host.pauses.resume(tool="shop.*")
    host.executions.wait(queued["executionId"])
    assert (ask(3, "sync", busy=False)["status"], effects) == ("succeeded", ["synced"])


@pytest.mark.parametrize("busy", [False, True], ids=["queued", "retrying"])
def test_a_call_that_was_kept_waiting_is_replayed_after_a_restart(ask, host, effects, busy):
    if not busy:
        host.pauses.pause(tool="shop.*")
    first = ask(1, "ship", busy=busy)
    if not busy:
        host.pauses.resume(tool="shop.*")
    host.executions.wait(first["executionId"])
    tries = len(effects)
    forget()  # as in a new process
    assert (ask(2, "ship", busy=busy)["executionId"], len(effects)) == (first["executionId"], tries)


def test_a_conflict_on_the_tools_own_key_is_explained(ask, host, effects):
    ask(1, "cancel", order="42", reason="Late.")
    told = ask(2, "cancel", order="42", reason="It was late.")
    assert host.executions.list().executions[0].execution_id in told["error"]["message"]
    assert ("Do not reword" in told["instruction"], effects) == (True, ["42"])


def test_a_read_is_never_replayed(ask):
    assert [ask(1, "count"), ask(1, "refund", cents=5), ask(1, "count")] == [0, 5, 1]


def test_the_names_of_a_conversation_and_a_turn_are_not_recorded(ask, host, effects):
    for turn in ("token-1", "token-2"):
        ask(turn, "refund", cents=13)
    (execution,) = host.executions.list(labels={"conversation": hashed_label("c1")})
    assert {"c1", "token-1"}.isdisjoint(execution.labels.values())
    assert effects == [13]


@pytest.fixture
def lose_an_answer(monkeypatch):
    """The next call reaches the executor, but its caller gets an error, as over a network."""
    execute = AsyncTools.execute

    async def lose(*args, **options):
        monkeypatch.setattr(AsyncTools, "execute", execute)
        await execute(*args, **options)
        raise EyeballError("provider_unavailable", "The connection was lost.")

    return lambda: monkeypatch.setattr(AsyncTools, "execute", lose)


def test_a_call_whose_answer_was_lost_is_replayed_in_a_later_turn(ask, effects, lose_an_answer):
    lose_an_answer()
    assert ask(1, "refund", cents=7)["error"]["outcomeUnknown"]
    replay = ask(2, "refund", cents=7)
    assert effects == [7]
    assert (replay["output"], ask(3, "refund", cents=7), effects) == (7, 7, [7, 7])


def test_an_outcome_that_was_lost_does_not_count_as_told(ask, host, effects, lose_an_answer):
    doubt = ask(1, "refund", cents=13)
    host.executions.resolve(doubt["executionId"], happened=True, by="Kim")
    lose_an_answer()
    ask(2, "refund", cents=13)
    assert (ask(3, "refund", cents=13)["executionId"], effects) == (doubt["executionId"], [13])


@pytest.mark.anyio
async def test_a_call_whose_turn_was_cancelled_is_replayed_in_a_later_turn(effects):
    may_end = asyncio.Event()

    @tool("shop.pay")
    async def pay() -> None:
        effects.append("paid")
        await may_end.wait()

    reply = [{"id": "a", "function": {"name": "shop__pay", "arguments": "{}"}}]
    async with AsyncEyeball("memory://", tools=[pay], environ={}) as eyeball:
        toolbox = AsyncToolbox(eyeball, "shop.*", format="openai-chat")
        first = asyncio.create_task(toolbox.run(reply, **WHO, turn=1))
        await soon(lambda: effects)
        first.cancel()
        may_end.set()
        (execution,) = await eyeball.executions.list()
        await eyeball.executions.wait(execution.execution_id)
        await toolbox.run(reply, **WHO, turn=2)
    assert effects == ["paid"]


def test_a_slow_call_whose_output_the_model_got_can_be_repeated(effects, monkeypatch):
    monkeypatch.setattr(offer, "MAX_WAIT_SECONDS", 0.001)

    @tool("shop.pay", retry=Retry(first_delay=0.02))
    def pay() -> None:
        effects.append("paid" if effects else "busy")
        if effects == ["busy"]:
            raise ToolError("rate_limited", "Busy.")

    reply = [{"id": "a", "function": {"name": "shop__pay", "arguments": "{}"}}]
    with Eyeball("memory://", tools=[pay], environ={}) as eyeball:
        for turn in (1, 2):
            Toolbox(eyeball, "shop.*", format="openai-chat").run(reply, **WHO, turn=turn)
    assert effects == ["busy", "paid", "paid"]
