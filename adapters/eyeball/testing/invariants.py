"""The lifecycle's promises, stated a second time.

Nothing here uses `decide` or `evolve`. They work a step at a time, and this looks at the shape
of a whole stream, so that a mistake in them does not hide itself.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import pairwise

from eyeball_core.domain.events import (
    Cancelled,
    Created,
    Dispatched,
    Event,
    Failed,
    ReplayObserved,
    Succeeded,
)
from eyeball_core.domain.execution import Execution

_STATUSES: dict[type, str] = {
    Created: "pending",
    Dispatched: "running",
    Succeeded: "succeeded",
    Failed: "failed",
    Cancelled: "cancelled",
}


class InvariantViolation(AssertionError):
    """The message starts with the promise that was broken."""


def require(holds: object, promise: str, *evidence: object) -> None:
    if not holds:
        raise InvariantViolation("\n  ".join((promise, *map(repr, evidence))))


def check_invariants(events: Iterable[Event], execution: Execution | None = None) -> None:
    """Raises InvariantViolation unless `events`, oldest first, are a possible history.

    An `execution`, if given, must be exactly what they add up to.
    """
    stream = list(events)
    kinds = [type(event) for event in stream]
    steps = [event for event in stream if not isinstance(event, ReplayObserved)]
    outcomes = [event for event in stream if isinstance(event, Succeeded | Failed | Cancelled)]
    dispatched = Dispatched in kinds
    promises = {
        "A stream starts with Created.": kinds[:1] == [Created],
        "An execution is created once.": kinds.count(Created) <= 1,
        "An execution is dispatched at most once.": kinds.count(Dispatched) <= 1,
        "A replay is recorded at most once.": kinds.count(ReplayObserved) <= 1,
        "Only a replay may follow an outcome.": outcomes in ([], steps[-1:]),
        "Only dispatched work succeeds.": dispatched or Succeeded not in kinds,
        "Recorded times never run backwards.": all(a.at <= b.at for a, b in pairwise(steps)),
        "A cancellation says whether dispatch may have begun.": all(
            event.dispatch_may_have_begun == dispatched
            for event in outcomes
            if isinstance(event, Cancelled)
        ),
        "Undispatched work has a known outcome.": dispatched
        or not any(isinstance(event, Failed) and event.error.outcome_unknown for event in outcomes),
    }
    for promise, holds in promises.items():
        require(holds, promise, *stream)
    if execution is not None:
        for name, value in _expected(steps, ReplayObserved in kinds).items():
            found = _reading(execution, name)
            require(found == value, f"A record's {name} follows from its events.", found, *stream)


def _expected(steps: Sequence[Event], replayed: bool) -> dict[str, object]:
    created, last = steps[0], steps[-1]
    assert isinstance(created, Created)
    started = next((event.at for event in steps if isinstance(event, Dispatched)), None)
    ended = None if isinstance(last, Created | Dispatched) else last.at
    copied = ("execution_id", "tool", "tool_version", "catalog_version", "user_id", "source")
    expected = {name: getattr(created, name) for name in copied} | {
        "status": _STATUSES[type(last)],
        "created_at": created.at,
        "started_at": started,
        "completed_at": ended,
        "latency_ms": ended and (ended - (started or created.at)) // timedelta(milliseconds=1),
        "output": last.output if isinstance(last, Succeeded) else None,
        "attachments.file_ids": created.file_ids or None,
        "attachments.count": len(created.file_ids) or None,
        "replayed": replayed,
    }
    if isinstance(last, Cancelled):
        return expected | {
            "error.code": "execution_cancelled",
            "error.retryable": False,
            "cancellation.dispatch_may_have_begun": started is not None,
        }
    return expected | {"error": getattr(last, "error", None), "cancellation": None}


def _reading(value: object, path: str) -> object:
    for name in path.split("."):
        value = value and getattr(value, name)
    return value
