"""For a Toolbox, which sees no history: finds the earlier call that a model is repeating.

A model may get a notice in place of an outcome, such as "awaiting approval" or "outcome unknown",
and make the call again in a later turn. That must lead to the same execution, until the model has
been told how it ended.

The record shows which calls may have given a notice, so that survives a restart. Only this
process's memory knows of an answer that was lost, or that an outcome has been told since.
"""

from collections import OrderedDict
from typing import Any, NamedTuple

from attrs import define, field

from eyeball.agents import offer
from eyeball.agents.keys import hashed_label, key_in_turn, key_of
from eyeball.agents.results import Result
from eyeball.api.executions import AsyncExecutions
from eyeball_core.domain.execution import Execution, Status

_PAGE = 100
_MAX_REMEMBERED = 50_000


class TurnCall(NamedTuple):
    id: str
    tool: str
    arguments: object
    repeat: int
    """How many identical calls came before it in its reply."""
    user_id: str
    connection_id: str | None
    conversation: str
    turn: str
    """As a label: see `turn_label`."""

    def key_in(self, turn: str) -> str:
        return key_in_turn(self.conversation, turn, self.tool, self.arguments, self.repeat)

    @property
    def identity(self) -> str:
        """The same for this call in every turn."""
        return key_of(self.user_id, self.connection_id or "", self.key_in(""))


@define
class _Repeats:
    turns: set[str] = field(factory=set)
    outcome_told: bool = False


_repeats: OrderedDict[str, _Repeats] = OrderedDict()
"""By execution id, for the whole process."""
_unanswered: OrderedDict[str, str] = OrderedDict()
"""By a call's identity: the turn in which it was made, until the host has its outcome."""


async def key_for(executions: AsyncExecutions, call: TurnCall) -> str:
    """The key of the earlier call, if there is one, and otherwise this turn's own."""
    turn = await _turn_that_it_repeats(executions, call) or call.turn
    _remember(_unanswered, call.identity, turn)
    return call.key_in(turn)


def note_answer(call: TurnCall, result: Result) -> None:
    """Call this once the result is sure to reach the host."""
    if result.execution and result.is_final:  # A refusal says nothing of the earlier call.
        _unanswered.pop(call.identity, None)
        if _may_have_given_a_notice(result.execution):
            _repeats_of(result.execution).outcome_told = True


async def _turn_that_it_repeats(executions: AsyncExecutions, call: TurnCall) -> str | None:
    async def made_in(turn: str) -> Execution | None:
        return await executions.find(
            call.tool,
            user_id=call.user_id,
            idempotency_key=call.key_in(turn),
            connection_id=call.connection_id,
        )

    turns = await _turns_with_a_notice(executions, call)
    if unanswered := _unanswered.get(call.identity):
        turns.append(unanswered)
    if not turns or await made_in(call.turn):
        return None
    # Inputs are private, so each turn's key is tried rather than its input compared.
    for earlier in turns:
        execution = await made_in(earlier)
        if execution and (earlier == unanswered or _may_have_given_a_notice(execution)):
            repeats = _repeats_of(execution)
            if call.turn in repeats.turns or not repeats.outcome_told:
                repeats.turns.add(call.turn)
                return earlier
    return None


async def _turns_with_a_notice(executions: AsyncExecutions, call: TurnCall) -> list[str]:
    where: dict[str, Any] = {
        "tool": call.tool,
        "user_id": call.user_id,
        "labels": {"conversation": hashed_label(call.conversation)},
        "limit": _PAGE,
    }
    page = await executions.list(**where)
    found = list(page)
    while page.next_cursor:  # No filter finds a call that was kept waiting.
        page = await executions.list(**where, cursor=page.next_cursor)
        found += page
    turns = (each.labels.get("turn") for each in found if _may_have_given_a_notice(each))
    return [turn for turn in dict.fromkeys(turns) if turn]


def _may_have_given_a_notice(execution: Execution) -> bool:
    return (
        not execution.terminal
        or execution.ended_in_doubt
        or execution.approval is not None
        or execution.run_at is not None
        or _kept_waiting(execution)
        or execution.execution_id in _repeats
    )


def _kept_waiting(execution: Execution) -> bool:
    """Whether it may have been queued or backing off when the model's wait ran out."""
    ran_straight_through = execution.attempts == 1 and execution.status is not Status.CANCELLED
    until = execution.started_at if ran_straight_through else execution.completed_at
    if until is None:
        return False
    return (until - execution.created_at).total_seconds() >= offer.MAX_WAIT_SECONDS


def _repeats_of(execution: Execution) -> _Repeats:
    repeats = _repeats.get(execution.execution_id) or _Repeats()
    _remember(_repeats, execution.execution_id, repeats)
    return repeats


def _remember(memory: OrderedDict[str, Any], key: str, value: object) -> None:
    memory[key] = value
    if len(memory) > _MAX_REMEMBERED:
        memory.popitem(last=False)
