"""The shape of a history, and the record that it adds up to. Nothing here uses `evolve`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import TypeVar

from eyeball_core.domain.events import (
    Approved,
    Cancelled,
    Created,
    Deferred,
    Dispatched,
    Event,
    Failed,
    Outcome,
    ReplayObserved,
    Resolved,
    Succeeded,
)
from eyeball_core.domain.execution import Approval, ApprovalStatus, Resolution

E = TypeVar("E")

_COPIED = (
    *("execution_id", "tool", "tool_version", "catalog_version", "user_id", "source"),
    *("labels", "run_at", "retry_of"),
)


class Outline:
    def __init__(self, created: Created, events: Sequence[Event]) -> None:
        self.created = created
        self.events = events
        self.steps = [event for event in events if not isinstance(event, ReplayObserved)]
        self.dispatches = self.every(Dispatched)
        self.outcome = next((event for event in events if isinstance(event, Outcome)), None)

    def every(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def with_previous(self, kind: type[E]) -> list[tuple[Event, E]]:
        """Pairs of (the event before, an event of this kind). Replays are skipped."""
        return [(before, each) for before, each in pairwise(self.steps) if isinstance(each, kind)]

    @property
    def first_due(self) -> datetime:
        approvals = [each.at for each in self.every(Approved)]
        return max(self.created.at, self.created.run_at or self.created.at, *approvals)

    @property
    def deferred_in_doubt(self) -> list[int]:
        """The numbers of the attempts that were deferred when they may have acted."""
        return [each.attempt for each in self.every(Deferred) if each.error.outcome_unknown]

    @property
    def ended_in_doubt(self) -> bool:
        if isinstance(self.outcome, Cancelled):
            return self.outcome.dispatch_may_have_begun
        return isinstance(self.outcome, Failed) and self.outcome.error.outcome_unknown

    def record(self) -> dict[str, object]:
        """What each attribute of the execution must be."""
        created, outcome, last = self.created, self.outcome, self.steps[-1]
        started = self.dispatches[0].at if self.dispatches else None
        ended = outcome.at if outcome else None
        open_status = "running" if started else "pending"
        resolution = self._resolution()
        known = None if not outcome or self.ended_in_doubt else isinstance(outcome, Succeeded)
        expected = {name: getattr(created, name) for name in _COPIED} | {
            "status": type(outcome).__name__.lower() if outcome else open_status,
            "created_at": created.at,
            "started_at": started,
            "completed_at": ended,
            "latency_ms": ended and (ended - (started or created.at)) // timedelta(milliseconds=1),
            "output": outcome.output if isinstance(outcome, Succeeded) else None,
            "attachments.file_ids": created.file_ids or None,
            "attachments.count": len(created.file_ids) or None,
            "replayed": bool(self.every(ReplayObserved)),
            "attempts": len(self.dispatches),
            "next_attempt_at": last.until if isinstance(last, Deferred) else None,
            "approval": self._approval(),
            "resolution": resolution,
        }
        if isinstance(outcome, Cancelled):
            expected["error.code"] = "execution_cancelled"
            expected["error.retryable"] = False
            expected["cancellation.dispatch_may_have_begun"] = started is not None
        else:
            expected["error"] = outcome.error if isinstance(outcome, Failed) else None
            expected["cancellation"] = None
        expected["outcome_unknown"] = self.ended_in_doubt and resolution is None
        expected["happened"] = resolution.happened if resolution else known
        return expected

    def _approval(self) -> Approval | None:
        if approvals := self.every(Approved):
            return Approval(ApprovalStatus.APPROVED, approvals[0].by, approvals[0].at)
        if isinstance(end := self.outcome, Cancelled) and end.denied:
            return Approval(ApprovalStatus.DENIED, end.denied_by, end.at, end.reason)
        return Approval(ApprovalStatus.REQUIRED) if self.created.needs_approval else None

    def _resolution(self) -> Resolution | None:
        if not (notes := self.every(Resolved)):
            return None
        last = notes[-1]
        return Resolution(last.happened, last.source, last.at, last.output, last.by, last.note)
