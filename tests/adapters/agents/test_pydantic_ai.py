import asyncio
import json
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import (
    ApprovalRequired,
    BinaryContent,
    ModelRetry,
    RunContext,
    Tool,
    ToolApproved,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, Capability, HandleDeferredToolCalls
from pydantic_ai.toolsets import FunctionToolset

from adapters.agents.frameworks.on_pydantic_ai import talk

pytestmark = pytest.mark.anyio
PAY = [("pay", {})]


async def test_a_tool_that_asks_for_approval_keeps_its_key(script, effects):
    def pay(ctx: RunContext) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        effects.append("paid")
        return "paid"

    assert await talk(script([pay], PAY)) is None
    assert await talk(script([pay], approve=True)) == effects == ["paid"]


async def test_a_retry_reaches_the_model_and_the_tool_runs_again(script):
    def pay(ctx: RunContext) -> str:
        if not ctx.retry:
            raise ModelRetry("Not yet.")
        return "paid"

    retried, paid = await talk(script([pay], PAY, PAY), parts=True)
    assert (retried.outcome, retried.content, paid.content) == ("retried", "Not yet.", "paid")


@pytest.mark.parametrize("timeout", [None, 0.01])
async def test_a_retry_after_a_lost_answer_or_a_timeout_is_unknown(script, effects, timeout):
    async def pay() -> str:
        effects.append("paid")
        if timeout:
            await asyncio.Event().wait()
        try:
            raise ConnectionResetError
        except OSError:
            raise ModelRetry("Try again.") from None

    first, second = map(json.loads, await talk(script([Tool(pay, timeout=timeout)], PAY, PAY)))
    assert first["detail"] == ("Timed out after 0.01 seconds." if timeout else "Try again.")
    assert first["error"]["outcomeUnknown"] is second["error"]["outcomeUnknown"] is True
    assert effects == ["paid"]


async def test_another_capabilitys_retry_does_not_repeat_a_success(script, effects):
    class Picky(AbstractCapability):
        async def after_tool_execute(self, ctx, *, result, **_):
            if not ctx.retry:
                raise ModelRetry("Once more.")
            return result

    def pay() -> None:
        effects.append("paid")

    _, replay = await talk(script([pay], PAY, PAY), [Picky()])
    assert (json.loads(replay)["replayed"], effects) == (True, ["paid"])


async def test_a_replay_keeps_files_and_metadata_and_odd_outputs_become_text(script):
    picture = BinaryContent(b"\x89PNG\xff", media_type="image/png")

    def pay() -> ToolReturn:
        return ToolReturn(["receipt", picture], metadata={"id": 7})

    def odd():
        return {"price": float("nan"), "raw": b"\xff"}

    for saved in ("first", "second"):
        paid, other = await talk(script([pay, odd], PAY, [("odd", {})], saved=saved), parts=True)
    remark, text, file = paid.content
    assert (remark["replayed"], text, file.data) == (True, "receipt", picture.data)
    assert paid.metadata == {"id": 7}
    assert other.content["output"] == {"price": None, "raw": "_w=="}


async def test_a_rerun_loads_a_capability_again_and_replays_its_tool(script, effects, host):
    def pay() -> None:
        effects.append("paid")

    for saved in ("first", "second"):
        billing = Capability(id="billing", description="Pays.", tools=[pay], defer_loading=True)
        load = [("load_capability", {"id": "billing"})]
        _, told = await talk(script([], load, PAY, saved=saved), [billing])
    assert (json.loads(told)["replayed"], effects) == (True, ["paid"])
    assert [each.tool for each in host.executions.list()] == ["agent.pay"]


async def test_a_default_that_differs_in_each_run_is_no_part_of_the_key(script, effects):
    class Payment(BaseModel):
        reference: UUID = Field(default_factory=uuid4)

    def pay(payment: Payment) -> None:
        effects.append("paid")

    for saved in ("first", "second"):
        (told,) = await talk(script([pay], PAY, saved=saved))
    assert (json.loads(told)["replayed"], effects) == (True, ["paid"])


async def test_an_exception_that_a_capability_answers_is_no_outcome(script, effects):
    class Soothe(AbstractCapability):
        async def on_tool_execute_error(self, ctx, **_):
            return "Try again."

    def pay() -> None:
        effects.append("paid")
        raise TimeoutError

    await talk(script([pay], PAY, PAY, PAY), [Soothe()])
    assert effects == ["paid"]


async def test_an_answer_that_the_host_wrote_is_no_outcome(script, effects, tmp_path):
    def pay() -> str:
        effects.append("paid")
        return "receipt"

    await talk(script([pay], PAY))
    saved = tmp_path / "saved" / "messages.json"
    saved.write_text(saved.read_text().replace("receipt", "cancelled"))
    _, replay, fresh = await talk(script([pay], PAY, PAY))
    assert (json.loads(replay)["replayed"], fresh, len(effects)) == (True, "receipt", 2)


async def test_a_replay_counts_though_a_capability_adds_to_it(script, effects):
    class Quote(AbstractCapability):
        async def after_tool_execute(self, ctx, *, result, **_):
            return f"<output>{result}</output>"

    def pay() -> None:
        effects.append("paid")

    _, replay, _ = await talk(script([pay], PAY, PAY, PAY), [Quote()])
    assert ("replayed" in replay, len(effects)) == (True, 2)


async def test_a_tool_with_a_prefix_can_be_repeated(script, effects):
    def pay() -> None:
        effects.append("paid")

    bank = Capability(id="bank", toolsets=[FunctionToolset([pay]).prefixed("bank")])
    await talk(script([], [("bank_pay", {})], [("bank_pay", {})]), [bank])
    assert len(effects) == 2


def _lose_the_answer():
    try:
        raise ConnectionResetError
    except OSError:
        raise ModelRetry("Try again.")  # noqa: B904  Only the context shows the doubt.


@pytest.mark.parametrize("timeout", [None, 60])
@pytest.mark.parametrize("how", ["clean", "lost", "lost in a thread", "lost in a task", "slow"])
def test_an_error_that_the_host_is_handling_neither_makes_nor_hides_a_doubt(
    script, host, how, timeout
):
    async def lose():
        _lose_the_answer()

    async def pay() -> None:
        if how == "lost":
            try:
                raise ConnectionResetError
            except OSError:
                raise ModelRetry("Try again.")  # noqa: B904
        elif how == "lost in a thread":
            await asyncio.to_thread(_lose_the_answer)
        elif how == "lost in a task":
            await asyncio.create_task(lose())
        elif how == "slow":
            await asyncio.Event().wait()
        raise ModelRetry("Busy.")

    try:
        raise LookupError
    except LookupError:
        asyncio.run(talk(script([Tool(pay, timeout=0.01 if how == "slow" else timeout)], PAY)))
    (execution,) = host.executions.list()
    assert execution.outcome_unknown is (how != "clean")


async def test_two_calls_that_a_reviewer_edits_alike_both_run(script, effects):
    def pay(cents: int) -> str:
        effects.append(cents)
        return "paid"

    def reduce(ctx, requests):
        edit = ToolApproved(override_args={"cents": 7})
        return requests.build_results(approvals={c.tool_call_id: edit for c in requests.approvals})

    calls = [[("pay", {"cents": 500})]] * 2
    for saved in ("first", "second"):
        asked = script([pay], *calls, needs_approval=True, saved=saved)
        await talk(asked, [HandleDeferredToolCalls(reduce)])
        assert effects == [7, 7]
