"""How executions and their events read in a terminal."""

from collections.abc import Sequence
from datetime import UTC, datetime

from attrs import astuple
from rich.text import Text

from eyeball.cli import advice
from eyeball.cli.display import print_fields, print_json, print_table, say, styled
from eyeball.config import SECONDS
from eyeball_core.domain.events import (
    Approved,
    Cancelled,
    Created,
    Deferred,
    Dispatched,
    Event,
    Failed,
    ReplayObserved,
    Resolved,
    Succeeded,
)
from eyeball_core.domain.execution import (
    Approval,
    ApprovalStatus,
    Execution,
    Resolution,
    ResolutionSource,
    Status,
)
from eyeball_core.services.codec.wire import to_wire
from eyeball_core.services.runtime.ids import timestamp

_COLOURS = {Status.SUCCEEDED: "green", Status.FAILED: "red", Status.CANCELLED: "yellow"}
_EVIDENCE = {
    ResolutionSource.LATE_RESULT: "the tool's late result",
    ResolutionSource.LOOKUP: "a look-up at the provider",
    ResolutionSource.ATTEMPTS: "every attempt's answer",
}


def in_flight(execution: Execution) -> bool:
    return execution.status is Status.RUNNING and execution.next_attempt_at is None


def status(execution: Execution) -> Text:
    colour = "green" if execution.happened else _COLOURS.get(execution.status, "cyan")
    return styled(", ".join(filter(None, (execution.status, _detail(execution)))), colour)


def age(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    return next((f"{seconds // n}{unit}" for unit, n in SECONDS.items() if seconds >= n), "0s")


def print_executions(executions: Sequence[Execution]) -> None:
    rows = [
        (each.execution_id, age(each.created_at), each.tool, _user(each), status(each))
        for each in executions
    ]
    print_table(rows, ("ID", "AGE", "TOOL", "USER", "STATUS"))


def print_execution(execution: Execution, as_json: bool = False) -> None:
    if as_json:
        print_json(to_wire(execution))
        return
    error, latency, resolution = execution.error, execution.latency_ms, execution.resolution
    details = astuple(error.provider) if error and error.provider else ()
    print_fields(
        {
            "Execution": execution.execution_id,
            "Tool": f"{execution.tool} {execution.tool_version}",
            "User": _user(execution),
            "Labels": ", ".join(f"{name}={value}" for name, value in execution.labels.items()),
            "Status": status(execution),
            "Created": timestamp(execution.created_at),
            "Run at": _time(execution.run_at),
            "Retry of": execution.retry_of,
            "Approval": _approval(execution.approval) if execution.approval else None,
            "Attempts": str(execution.attempts) if execution.attempts > 1 else None,
            "Next attempt": _time(execution.next_attempt_at),
            "Latency": None if latency is None else f"{latency:,} ms",
            "Replayed": "yes" if execution.replayed else None,
            "Session": execution.source.session_id if execution.source else None,
            "Files": " ".join(execution.attachments.file_ids) if execution.attachments else None,
            "Error": f"{error.code}: {error.message}" if error else None,
            "Provider": " ".join(str(detail) for detail in details if detail),
            "Resolution": _verdict(resolution) if resolution else None,
            "Advice": _advice(execution),
        }
    )
    output = resolution.output if resolution else execution.output
    if not execution.erased and (execution.status is Status.SUCCEEDED or output is not None):
        say(styled("Output", "dim"))
        print_json(output)


def print_events(events: Sequence[Event]) -> None:
    rows = [(timestamp(event.at), type(event).__name__, meaning(event)) for event in events]
    print_table(rows, ("TIME", "EVENT", "MEANING"))


def meaning(event: Event) -> str:
    match event:
        case Created():
            return f"accepted in {event.mode} mode"
        case Dispatched():
            return "recorded before calling the provider"
        case Succeeded():
            return "the output was stored"
        case Failed():
            return event.error.code
        case Cancelled(denied=True):
            return _remarked(f"denied by {event.denied_by or '(erased)'}", event.reason)
        case Cancelled():
            when = "after" if event.dispatch_may_have_begun else "before"
            return f"by {event.by}, {when} dispatch"
        case ReplayObserved():
            return "the key came again; nothing was sent"
        case Approved():
            return f"by {event.by or '(erased)'}"
        case Deferred():
            return f"attempt {event.attempt}: {event.error.code}; next at {timestamp(event.until)}"
        case Resolved():
            return _verdict(event)


def _user(execution: Execution) -> str:
    return execution.user_id or "(erased)"


def _time(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None


def _detail(execution: Execution) -> str | None:
    """What the status alone would hide."""
    if execution.outcome_unknown:
        return "outcome unknown"
    if execution.resolution:
        return "but it happened" if execution.happened else "did not happen"
    if execution.awaiting_approval:
        return "awaiting approval"
    if execution.approval and execution.approval.status is ApprovalStatus.DENIED:
        return "denied"
    if execution.next_attempt_at:
        return "waiting to retry"
    is_ahead = execution.run_at and execution.run_at > datetime.now(UTC)
    if execution.status is Status.PENDING and is_ahead:
        return "scheduled"
    return None


def _approval(approval: Approval) -> str:
    if approval.at is None:
        return approval.status
    decision = f"{approval.status} by {approval.by or '(erased)'} at {timestamp(approval.at)}"
    return _remarked(decision, approval.reason)


def _verdict(resolution: Resolution | Resolved) -> str:
    source = _EVIDENCE.get(resolution.source) or resolution.by or "a person (erased)"
    verdict = "it happened" if resolution.happened else "it did not happen"
    return _remarked(f"{verdict}, according to {source}", resolution.note)


def _remarked(text: str, remark: str | None) -> str:
    return f"{text}: {remark}" if remark else text


def _advice(execution: Execution) -> str | None:
    def command(verb: str) -> str:
        return advice.command(f"executions {verb} {execution.execution_id}")

    if execution.awaiting_approval:
        return f"Read {command('input')}, and then approve or deny it."
    if execution.status is Status.PENDING or execution.next_attempt_at:
        return "It is queued: `eyeball worker` or `eyeball serve` runs it when due, unless paused."
    if execution.outcome_unknown:
        return (
            "The call may have taken effect, so do not repeat it. Check with the provider, and "
            f"then run {command('resolve')} with --happened or --not-happened."
        )
    if execution.status is Status.FAILED and not (execution.happened or execution.erased):
        needs_no_fix = execution.resolution or (execution.error and execution.error.retryable)
        condition = "" if needs_no_fix else "Once the cause is fixed, "
        return f"It had no effect. {condition}{command('retry')} queues it again."
    return None
