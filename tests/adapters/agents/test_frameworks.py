"""The rules that all three integrations keep."""

import asyncio
import json
import logging
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from attrs import evolve

from adapters.agents.frameworks import on_langchain, on_openai_agents, on_pydantic_ai
from eyeball import AsyncEyeball, ConfigurationError, ToolError
from eyeball.agents.guard import Guard
from eyeball.agents.history import Answer, repeat_of
from eyeball.agents.keys import Call
from eyeball.agents.naming import agent_tool_name
from support.waiting import soon

pytestmark = pytest.mark.anyio
ON, OFF = ("switch", {"state": "on"}), ("switch", {"state": "off"})
DONE = '{"status":"succeeded","executionId":"exe_1"}'
HOLDERS = dict.fromkeys(range(2), SimpleNamespace(execution_id="exe_1", labels={}))


async def on_langchain_invoke(script):
    script.blocking = True
    return await asyncio.to_thread(asyncio.run, on_langchain.talk(script))


@pytest.fixture(
    params=[on_pydantic_ai.talk, on_langchain.talk, on_langchain_invoke, on_openai_agents.talk],
    ids=["pydantic_ai", "langchain", "langchain-invoke", "openai_agents"],
)
def talk(request):
    return request.param


@pytest.fixture
def failures():
    """What `switch` raises after its effect, call by call."""
    return []


@pytest.fixture
def tools(effects, failures):
    def switch(state: str) -> str:
        """Turn the lamp on or off."""
        effects.append(state)
        if failures:
            raise failures.pop(0)
        return f"now {state}"

    return [switch]


async def test_on_off_on_runs_three_times_and_a_rerun_replays_them(talk, script, tools, effects):
    assert await talk(script(tools, [ON], [OFF], [ON])) == ["now on", "now off", "now on"]
    *replays, fresh = await talk(script(tools, [ON], [OFF], [ON], [ON], saved="lost"))
    assert [json.loads(each)["output"] for each in replays] == ["now on", "now off", "now on"]
    assert len({json.loads(each)["executionId"] for each in replays}) == 3
    assert (fresh, effects) == ("now on", ["on", "off", "on", "on"])


async def test_a_call_that_is_repeated_in_a_later_run_of_the_conversation_runs_again(
    talk, script, tools, effects
):
    await talk(script(tools, [ON], saved="lost"))
    for _ in range(3):
        await talk(script(tools, [ON]))
    assert effects == ["on"] * 3  # The first of these was a replay.


@dataclass
class Lamp:
    lit: bool
    note: str = "one\ntwo"
    room: str | None = None


@pytest.mark.parametrize("output", [None, 5, {"lit": True}, Lamp(True)], ids=repr)
async def test_a_later_run_knows_any_kind_of_output_for_an_outcome(talk, script, effects, output):
    def switch(state: str):
        """Turn the lamp on or off."""
        effects.append(state)
        return output

    for _ in range(2):
        await talk(script([switch], [ON]))
    assert effects == ["on", "on"]


async def test_two_identical_calls_in_one_reply_both_run_once(talk, script, tools, effects):
    for saved in ("first", "second"):
        await talk(script(tools, [ON, ON], saved=saved))
        assert effects == ["on", "on"]


async def test_users_and_conversations_are_apart_and_label_their_executions(
    talk, script, tools, effects, host
):
    places = [("ana", "a"), ("ana", "b" * 300), ("ben", "a")]
    for number, (user_id, conversation) in enumerate(places):
        options = {"user_id": lambda _, user=user_id: user, "conversation": conversation}
        await talk(script(tools, [ON], saved=str(number), options=options))
    assert len(effects) == 3
    (execution,) = host.executions.list(user_id="ben", labels={"conversation": "a"})
    assert (execution.tool, execution.output) == ("agent.switch", "now on")
    assert execution.labels["call_id"].startswith("call_")
    assert host.executions.input(execution.execution_id) == {"state": "on"}


async def test_an_exception_is_a_doubt_until_it_is_resolved(
    talk, script, tools, effects, failures, host, caplog
):
    failures.append(ConnectionError("secret"))
    with suppress(ConnectionError), caplog.at_level(logging.DEBUG, "eyeball"):
        await talk(script(tools, [ON], saved="lost"))
    (doubt,) = host.executions.list(outcome_unknown=True)
    assert (
        "secret" not in f"{doubt} {[r.getMessage() for r in caplog.records if 'eyeball' in r.name]}"
    )

    def resolve_and_repeat():
        host.executions.resolve(doubt.execution_id, happened=True, by="Kim", output="checked")
        return [ON]

    unknown, resolved, fresh = await talk(script(tools, [ON], resolve_and_repeat, [ON]))
    assert json.loads(unknown)["error"]["outcomeUnknown"]
    assert json.loads(resolved)["resolution"] == {"happened": True, "source": "person"}
    assert (json.loads(resolved)["output"], fresh, effects) == ("checked", "now on", ["on", "on"])


async def test_a_rerun_does_not_repeat_a_call_that_succeeded_at_the_second_try(
    talk, script, tools, effects, failures
):
    failures.append(ToolError("rate_limited", "Busy."))
    busy, done = await talk(script(tools, [ON], [ON]))
    assert (json.loads(busy)["error"]["message"], done) == ("Busy.", "now on")
    (replay,) = await talk(script(tools, [ON], saved="lost"))
    assert (json.loads(replay)["output"], len(effects)) == ("now on", 2)


async def test_arguments_that_the_framework_refuses_leave_no_doubt(talk, script, tools, host):
    refused, done = await talk(script(tools, [("switch", {})], [ON]))
    assert ("outcomeUnknown" in refused, done) == (False, "now on")
    assert not host.executions.list(outcome_unknown=True).executions


async def test_a_read_only_tool_is_left_alone(talk, script, tools, effects, host):
    for saved in ("first", "second"):
        await talk(script(tools, [ON], saved=saved, options={"read_only": ["switch"]}))
    assert (effects, host.executions.list().executions) == (["on", "on"], ())


async def test_with_no_conversation_nothing_runs(talk, script, tools, effects):
    with pytest.raises(Exception, match="conversation must be a non-blank string"):
        await talk(script(tools, [ON], options={"conversation": lambda _: None}))
    with pytest.raises(ConfigurationError, match="conversation must be"):
        await talk(script(tools, [ON], options={"conversation": ""}))
    assert not effects


async def test_a_paused_tool_is_not_run_and_keeps_its_key(talk, script, tools, effects, host):
    host.pauses.pause(tool="agent.*")

    def resume_and_repeat():
        host.pauses.resume(tool="agent.*")
        return [ON]

    paused, done = await talk(script(tools, [ON], resume_and_repeat))
    assert ("paused" in paused, done, effects) == (True, "now on", ["on"])


async def test_offered_tools_are_keyed_alike_and_reads_are_not(talk, script, effects):
    refund, count = ("shop__refund", {"cents": 5, "note": None}), ("shop__count", {})
    options = {"offer": ["shop.*"]}
    assert await talk(script([], [count], [refund], options=options)) == ["0", "5"]
    read, replay, fresh = await talk(
        script([], [count], [refund], [refund], saved="lost", options=options)
    )
    assert (read, json.loads(replay)["replayed"], fresh, effects) == ("1", True, "5", [5, 5])


async def test_a_held_call_is_reported_at_once_and_asked_for_once(talk, script, effects, host):
    refund, options = ("shop__refund", {"cents": 500}), {"offer": "shop.refund"}

    async def ask():
        return json.loads((await talk(script([], [refund], options=options)))[-1])

    held, again = await ask(), await ask()
    assert (held["status"], again["executionId"]) == ("awaiting_approval", held["executionId"])
    host.executions.deny(held["executionId"], by="Kim", reason="Too much.")
    denied, second = await ask(), await ask()
    assert (denied["status"], denied["reason"]) == ("denied", "Too much.")
    host.executions.approve(second["executionId"], by="Kim")
    assert ((await ask())["output"], effects) == (500, [500])


async def test_an_async_eyeball_serves_too(talk, script, tools, effects, durable):
    async with AsyncEyeball(durable, environ={}) as eyeball:
        for saved in ("first", "second"):
            await talk(script(tools, [ON], saved=saved, eyeball=eyeball))
        (execution,) = await eyeball.executions.list()
    assert (effects, execution.replayed) == (["on"], True)


@pytest.mark.parametrize("talk", [on_pydantic_ai.talk, on_langchain.talk, on_openai_agents.talk])
class TestAnAsyncTool:
    async def test_stays_on_its_loop_and_keeps_its_context(self, talk, script):
        loop, tenant = asyncio.get_running_loop(), ContextVar("tenant")

        async def where() -> str:
            """Say where this runs."""
            return f"{asyncio.get_running_loop() is loop} {tenant.get()}"

        tenant.set("acme")
        assert await talk(script([where], [("where", {})])) == ["True acme"]

    async def test_leaves_a_doubt_when_its_run_is_cancelled(self, talk, script, host):
        started = asyncio.Event()

        async def hang() -> str:
            """Never answer."""
            started.set()
            await asyncio.Event().wait()

        run = asyncio.create_task(talk(script([hang], [("hang", {})])))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])
        await soon(lambda: host.executions.list(outcome_unknown=True).executions)

    async def test_resolves_its_execution_if_that_was_cancelled(self, talk, script, host):
        async def finish() -> str:
            """Go on after a cancellation."""
            (running,) = host.executions.list()
            host.executions.cancel(running.execution_id)
            return "finished"

        assert await talk(script([finish], [("finish", {})])) == ["finished"]
        resolution = await soon(lambda: host.executions.list().executions[0].resolution)
        assert (resolution.happened, resolution.output) == (True, "finished")


def test_a_repeat_goes_back_to_the_call_whose_outcome_is_missing():
    a, b, c = (Call(id, "pay", {"x": 1, "y": 2}) for id in "abc")
    history = [[a, evolve(b, arguments='{"y":2, "x":1}')], Answer("a", "Busy."), Answer("b", DONE)]
    assert [repeat_of(each, [*history, [c]], HOLDERS) for each in (a, b, c)] == [0, 1, 0]
    assert repeat_of(a, [*history, [c], Answer("c", DONE), [a]], HOLDERS) == 2


def test_an_answer_to_another_call_with_the_same_id_is_no_outcome():
    pay, look = Call("call_0", "pay", {}), Call("call_0", "look", {})
    assert repeat_of(pay, [[pay], [look], Answer("call_0", DONE), [pay]], HOLDERS) == 0


def test_every_tool_gets_a_valid_name():
    assert agent_tool_name("refundOrder") == agent_tool_name("refund-order") == "agent.refund_order"
    odd = [agent_tool_name(name) for name in ("2fa", "退款", "a" * 64, "a" * 65, "_")]
    assert len(set(odd)) == 5
    assert all(len(name) <= 63 and name.isascii() for name in odd)


async def test_an_integration_still_works_after_its_eyeball_is_started_again(host):
    guard = Guard(host, "ana", "c", (), ())
    for number in range(2):
        async with guard.attempt(guard.first_request(None, Call("a", "pay", {"n": number}))) as run:
            run.succeeded("paid")
        assert run.record.happened
        await asyncio.to_thread(host.close)
        host.start()
