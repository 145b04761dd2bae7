"""What a model is told of a call. Toolboxes, MCP and the frameworks all say the same."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import evolve

from eyeball.tools.errors import MAX_DETAIL, DetailedError
from eyeball_core.domain.errors import ErrorInfo
from eyeball_core.domain.execution import ApprovalStatus, Execution, Status
from eyeball_core.services.codec.wire import dumps, to_wire

_UNKNOWN = (
    "The outcome is unknown: this call may have taken effect. Do not retry it, with this tool or "
    "another. Tell the user, so that it can be checked."
)
_DO_NOT_REPEAT = (
    "Do not make it again, with this tool or another. Tell the user that it is not done yet."
)
_OPEN = {
    "awaiting_approval": "This call has not run. It will run if a person approves it.",
    "scheduled": "This call has not run. It will run at runAt.",
    "queued": "This call has not run. It is paused or waits for a worker, and will run later.",
    "retrying": "This call has not succeeded yet. It will be tried again at nextAttemptAt.",
}
_REPLAYED = "This call was already made, at madeAt, and did not run again. This is its result."
_HAPPENED = "The outcome was unknown at first. It has since been found that the call took effect."
_NOT_HAPPENED = "It has since been found that the call had no effect."
_ERASED = {"status": "succeeded", "note": "This call was made earlier; its output has been erased."}


class Result(NamedTuple):
    value: Any
    """The tool's output, or else why there is none."""
    failed: bool
    """There is no output: the call failed, or has not ended."""
    execution_id: str | None
    remark: Mapping[str, Any] | None = None
    """What must be said beside an output that is replayed or resolved."""
    execution: Execution | None = None
    """The record that this was made from."""

    @property
    def whole(self) -> Any:
        return {**self.remark, "output": self.value} if self.remark else self.value

    @property
    def text(self) -> str:
        return as_text(self.whole)

    @property
    def is_final(self) -> bool:
        """Whether it says for certain what became of the call."""
        if not self.failed:
            return True
        in_doubt = self.value.get("error", {}).get("outcomeUnknown")
        return not in_doubt and self.value.get("status") not in _OPEN

    @property
    def is_outcome(self) -> bool:
        """Whether the call took effect or a person stopped it, so that a repeat is deliberate."""
        return not self.failed or states_an_outcome(self.text)

    def with_detail(self, text: str | None) -> "Result":
        """For a failure: the tool's own words, which only this model reads."""
        if not (text and self.failed):
            return self
        detail = text[:MAX_DETAIL].encode(errors="backslashreplace").decode()
        return self._replace(value={**self.value, "detail": detail})


def as_text(value: object) -> str:
    return dumps(value).decode()


def failure(
    error: ErrorInfo,
    execution_id: str | None = None,
    cause: BaseException | None = None,
    **more: object,
) -> Result:
    value = {"error": to_wire(error), **more}
    if isinstance(cause, DetailedError) and cause.detail:
        value["detail"] = cause.detail  # It may quote the input, which this model wrote.
    if execution_id:
        value["executionId"] = execution_id
    if error.outcome_unknown:
        value["instruction"] = _UNKNOWN
    return Result(value, True, execution_id)


def result_of(execution: Execution) -> Result:
    result = _ended(execution) if execution.terminal else _still_open(execution)
    return result._replace(execution=execution)


def _ended(execution: Execution) -> Result:
    execution_id, resolution = execution.execution_id, execution.resolution
    remark = _remark(execution)
    if execution.error and not execution.happened:
        error = evolve(execution.error, outcome_unknown=execution.outcome_unknown)
        return failure(error, execution_id, execution.cause, **_refusal(execution), **remark)
    output = resolution.output if resolution else execution.output
    if execution.erased:
        output = _ERASED
    if not remark:
        return Result(output, False, execution_id)
    return Result(
        output, False, execution_id, {"status": "succeeded", "executionId": execution_id, **remark}
    )


def states_an_outcome(text: str) -> bool:
    """Whether this is our own message that a call took effect, or that a person stopped it."""
    if '"executionId":"exe_' not in text:
        return False
    try:
        told = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(told, dict) and told.get("status") in ("succeeded", "denied", "cancelled")


def mentions_success(text: str) -> bool:
    """Whether our message of a success is in the text, though a hook may have added to it."""
    return re.search(r"status\W+succeeded", text) is not None


def _still_open(execution: Execution) -> Result:
    times = {}
    if execution.awaiting_approval:
        status = "awaiting_approval"
    elif execution.next_attempt_at:
        status, times = "retrying", {"nextAttemptAt": to_wire(execution.next_attempt_at)}
    elif execution.run_at:
        status, times = "scheduled", {"runAt": to_wire(execution.run_at)}
    else:
        status = "queued"
    value = {"status": status, "executionId": execution.execution_id, **times, **_replay(execution)}
    value["instruction"] = f"{_OPEN[status]} {_DO_NOT_REPEAT}"
    return Result(value, True, execution.execution_id)


def _replay(execution: Execution) -> dict[str, Any]:
    return {"replayed": True, "madeAt": to_wire(execution.created_at)} if execution.replayed else {}


def _remark(execution: Execution) -> dict[str, Any]:
    remark, notes = _replay(execution), [_REPLAYED] if execution.replayed else []
    if resolution := execution.resolution:
        remark["resolution"] = {"happened": resolution.happened, "source": resolution.source.value}
        notes.append(_HAPPENED if resolution.happened else _NOT_HAPPENED)
    return remark | {"note": " ".join(notes)} if notes else remark


def _refusal(execution: Execution) -> dict[str, Any]:
    """For a call that a person stopped, and that certainly had no effect."""
    if execution.status is not Status.CANCELLED or execution.outcome_unknown:
        return {}
    approval = execution.approval
    if approval and approval.status is ApprovalStatus.DENIED:
        return {"status": "denied"} | ({"reason": approval.reason} if approval.reason else {})
    return {"status": "cancelled"}
