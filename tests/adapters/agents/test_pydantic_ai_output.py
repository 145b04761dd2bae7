"""Output functions, in each of the ways that a model can call one."""

import json
from dataclasses import dataclass
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, SecretStr, ValidationError
from pydantic_ai import Agent, ModelRetry, NativeOutput, PromptedOutput, TextOutput
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from eyeball import EyeballError, ToolError
from eyeball.agents.pydantic_ai import AtMostOnce

pytestmark = pytest.mark.anyio


class Order(BaseModel):
    id: str
    reference: UUID = Field(default_factory=uuid4)


@dataclass
class Receipt:
    number: int


@pytest.fixture
def failures():
    """What `refund` raises, call by call."""
    return []


@pytest.fixture
def refund(effects, failures):
    async def refund(order: Order) -> Receipt:
        effects.append(order.id)
        if failures:
            raise failures.pop(0)
        return Receipt(len(effects))

    return refund


@pytest.fixture
def agent(host):
    def agent(output_type, says='{"id": "42"}', capabilities=(), **options):
        async def model(messages, info):
            tools = info.output_tools
            return ModelResponse([ToolCallPart(tools[0].name, says) if tools else TextPart(says)])

        async def stream(messages, info):
            yield {0: DeltaToolCall(info.output_tools[0].name, says[:-3])}
            yield {0: DeltaToolCall(json_args=says[-3:])}

        once = AtMostOnce(host, user_id="ana", conversation="c", **options)
        return Agent(
            FunctionModel(model, stream_function=stream),
            output_type=output_type,
            capabilities=[*capabilities, once],
        )

    return agent


@pytest.fixture(params=["tool", "native", "prompted", "text"])
def output_type(request, refund):
    async def refund_by_text(text: str) -> Receipt:
        return await refund(Order.model_validate_json(text))

    return {
        "tool": refund,
        "native": NativeOutput(refund),
        "prompted": PromptedOutput(refund),
        "text": TextOutput(refund_by_text),
    }[request.param]


async def test_a_rerun_gets_an_equal_result_and_a_later_run_repeats_the_call(
    agent, output_type, effects
):
    first, rerun = [await agent(output_type).run("Please.") for _ in range(2)]
    assert (first.output, rerun.output, effects) == (Receipt(1), Receipt(1), ["42"])
    for _ in range(2):
        later = await agent(output_type).run("Again.", message_history=rerun.all_messages())
        assert later.output == Receipt(2)


async def test_the_function_may_ask_for_a_retry_before_it_acts(agent, output_type, failures, host):
    failures += [ModelRetry("Not yet."), ToolError("rate_limited", "Busy.")]
    assert (await agent(output_type).run("Please.", retries={"output": 2})).output == Receipt(3)
    assert [each.happened for each in host.executions.list()] == [True, False, False]


@pytest.mark.parametrize(
    "error", [ModelRetry("Again."), ValidationError.from_exception_data("", [])]
)
async def test_a_doubt_is_raised_until_it_is_resolved(
    agent, refund, failures, effects, host, error
):
    error.__cause__ = ConnectionResetError()
    failures.append(error)
    for _ in range(2):
        with pytest.raises(EyeballError) as raised:
            await agent(refund).run("Please.")
        assert raised.value.outcome_unknown
    doubt = raised.value.execution
    host.executions.resolve(doubt.execution_id, happened=True, by="Kim", output="checked")
    assert ((await agent(refund).run("Please.")).output, effects) == ("checked", ["42"])


async def test_an_exception_that_a_capability_answers_stays_a_doubt(
    agent, refund, failures, effects
):
    class Soothe(AbstractCapability):
        async def on_output_process_error(self, ctx, **_):
            return Receipt(0)

    failures.append(TimeoutError())
    first = await agent(refund, capabilities=[Soothe()]).run("Please.")
    with pytest.raises(EyeballError, match="raised TimeoutError"):
        await agent(refund).run("Again.", message_history=first.all_messages())
    assert (first.output, effects) == (Receipt(0), ["42"])


async def test_a_validators_retry_does_not_repeat_the_call(agent, output_type, effects, host):
    picky = agent(output_type)

    @picky.output_validator
    async def check(receipt):
        raise ModelRetry("Once more.")

    with pytest.raises(Exception, match="Exceeded maximum"):
        await picky.run("Please.")
    assert (effects, [each.happened for each in host.executions.list()]) == (["42"], [True])


async def test_a_stream_calls_the_function_only_with_the_whole_output(agent, refund, effects):
    for _ in range(2):
        async with agent(refund).run_stream("Please.") as run:
            outputs = [each async for each in run.stream_output(debounce_by=None)]
        assert (outputs, effects) == ([Receipt(1)], ["42"])


async def test_two_members_of_a_union_with_the_same_arguments_are_apart(agent, refund, effects):
    def reorder(order: Order) -> str:
        effects.append("reordered")
        return "On its way."

    for kind, result in [("Order", Receipt(1)), ("Order_2", "On its way.")] * 2:
        says = json.dumps({"result": {"kind": kind, "data": {"id": "42"}}})
        assert (await agent(NativeOutput([refund, reorder]), says).run("Please.")).output == result
    assert effects == ["42", "reordered"]


async def test_a_result_that_json_would_change_is_never_replayed(agent, effects):
    def issue(order: Order) -> SecretStr:
        effects.append(order.id)
        return SecretStr("token")

    await agent(issue).run("Please.")
    with pytest.raises(EyeballError, match=r"agent\.issue has already run"):
        await agent(issue).run("Please.")
    assert effects == ["42"]


async def test_a_read_only_function_and_a_plain_type_are_left_alone(agent, refund, host):
    assert (await agent(refund, read_only=["refund"]).run("Please.")).output == Receipt(1)
    assert (await agent(Order).run("Please.")).output.id == "42"
    assert not host.executions.list().executions
