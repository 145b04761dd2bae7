import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from agents import Agent, ModelBehaviorError, ToolOutputImage, WebSearchTool, function_tool
from agents.tool_context import ToolContext
from pydantic import BaseModel

from adapters.agents.frameworks.on_openai_agents import talk
from eyeball import ConfigurationError, ToolError
from eyeball.agents.openai_agents import at_most_once

pytestmark = pytest.mark.anyio
PAY = [("pay", {})]


@pytest.mark.parametrize("error", [ConnectionResetError(), ModelBehaviorError("Of an inner agent")])
async def test_the_failure_functions_text_does_not_pass_for_a_success(script, effects, error):
    @function_tool(failure_error_function=lambda *_: "It broke.")
    def pay() -> str:
        effects.append("paid")
        raise error

    first, second = map(json.loads, await talk(script([pay], PAY, PAY)))
    assert (first["detail"], first["error"]["outcomeUnknown"]) == ("It broke.", True)
    assert (second["executionId"], effects) == (first["executionId"], ["paid"])


async def test_without_a_failure_function_the_exception_ends_the_run(script, host):
    @function_tool(failure_error_function=None)
    def pay() -> str:
        raise ConnectionResetError("gone")

    with pytest.raises(Exception, match="gone"):
        await talk(script([pay], PAY))
    assert host.executions.list(outcome_unknown=True).executions


async def test_the_sdks_timeout_is_no_outcome_in_this_run_or_the_next(script, effects):
    @function_tool(timeout=0.5)
    async def pay() -> str:
        effects.append("paid")
        await asyncio.Event().wait()

    await talk(script([pay], PAY, PAY))
    timed_out, *repeats = await talk(script([pay], PAY))
    assert "timed out" in timed_out
    assert [json.loads(each)["error"]["outcomeUnknown"] for each in repeats] == [True, True]
    assert effects == ["paid"]


async def test_arguments_that_validation_would_change_still_need_approval(script, effects):
    async def large(_, arguments, __):
        return arguments["cents"] == 9000

    @function_tool(needs_approval=large)
    def pay(cents: int) -> None:
        effects.append(cents)

    assert await talk(script([pay], [("pay", {"cents": 5})], [("pay", {"cents": "9000"})])) is None
    assert effects == [5]


class Receipt(BaseModel):
    cents: int


async def test_a_replay_keeps_pictures_and_an_output_with_a_schema(script):
    def draw():
        return ToolOutputImage(image_url="data:image/png;base64,AAAA")

    @function_tool(output_type=Receipt)
    def pay(cents: int) -> Receipt:
        return Receipt(cents=1 // cents)

    calls = [("draw", {})], [("pay", {"cents": 1})], [("pay", {"cents": 0})]
    first, second = [await talk(script([draw, pay], *calls, saved=saved)) for saved in "ab"]
    remark, picture = second[0]
    assert (json.loads(remark["text"])["replayed"], [picture]) == (True, first[0])
    assert json.loads(second[1])["output"] == json.loads(first[1]) == {"cents": 1}
    assert json.loads(second[2])["error"]["outcomeUnknown"]


def test_what_cannot_be_protected_is_refused_by_name(host):
    where = {"user_id": "ana", "conversation": "c"}
    search, helper = WebSearchTool(), Agent(name="Helper").as_tool("helper", "Helps.")
    for tool in (search, helper):
        with pytest.raises(ConfigurationError, match=f"{tool.name} is not a function tool"):
            at_most_once(host, [tool], **where)
    assert at_most_once(host, [search], read_only=[search.name], **where) == [search]
    with pytest.raises(ConfigurationError, match="read_only names 'serach'"):
        at_most_once(host, [], read_only=["serach"], **where)
    with pytest.raises(ConfigurationError, match="give an Eyeball or an AsyncEyeball"):
        at_most_once(host.tools, [], **where)


async def test_an_answer_that_the_host_wrote_is_no_outcome(script, effects, tmp_path):
    def pay() -> str:
        effects.append("paid")
        return "receipt"

    await talk(script([pay], PAY))
    with closing(sqlite3.connect(tmp_path / "saved" / "session.db")) as session, session:
        session.execute(
            "UPDATE agent_messages SET message_data = replace(message_data, 'receipt', 'cancelled')"
        )
    _, replay, fresh = await talk(script([pay], PAY, PAY))
    assert (json.loads(replay)["replayed"], fresh, len(effects)) == (True, "receipt", 2)


async def test_a_replay_with_an_output_schema_is_explained_and_counts(script, effects):
    @function_tool(output_type=Receipt)
    def pay() -> Receipt:
        effects.append("paid")
        return Receipt(cents=1)

    await talk(script([pay], PAY, saved="lost"))
    for _ in range(3):
        replay, *_ = await talk(script([pay], PAY))
    assert (json.loads(replay)["replayed"], len(effects)) == (True, 3)


async def test_a_repeat_goes_back_to_the_one_of_two_identical_calls_that_failed(script, effects):
    async def pay(ctx: ToolContext) -> str:
        if ctx.tool_call_id == next(iter(ctx._tool_invocations)):
            raise ToolError("rate_limited", "Busy.")
        effects.append("paid")
        return "paid"

    _, *told = await talk(script([pay], PAY * 2, PAY))
    assert told == effects == ["paid", "paid"]
