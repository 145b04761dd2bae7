"""Turns decided events into the appends that a store takes, with all that follows from them.

A whole batch is encoded at once, a step at a time. The interpreter runs a short loop about a third
faster than the same steps spread over many calls.
"""

from collections.abc import Sequence

from eyeball_core.domain import consequences
from eyeball_core.domain.events import Event, Outcome, ReplayObserved, Resolved, Succeeded
from eyeball_core.domain.outputs import Output, as_held
from eyeball_core.domain.stream import Stream
from eyeball_core.services.codec import stored
from eyeball_core.services.codec.events import PrivateRequest, encode_event
from eyeball_core.services.runtime.batcher import MAX_BYTES
from eyeball_core.services.runtime.ids import millis
from eyeball_core.services.runtime.node import Node
from eyeball_ports.executions import Append, KeyClaim, Notice, Projection, StoredEvent
from eyeball_ports.follow_ups import FollowUp
from eyeball_ports.jobs import Job
from eyeball_ports.record import Record

LONGEST_CALL_SECONDS = 86_400


class Change(Record, frozen=True):
    """Events that wait for their commit."""

    append_id: int
    stream: Stream
    """As it is with these events."""
    events: tuple[Event, ...]
    leased: bool
    """Whether this process keeps the job."""
    timeout: float | None
    """That of the call which is being dispatched, if one is."""
    request: PrivateRequest | None = None
    keys: Sequence[KeyClaim] = ()

    @property
    def size(self) -> int:
        """The bytes of its input or output. One that is not encoded yet may fill a batch."""
        if self.request:
            return len(self.request.input)
        first = self.events[0]
        output = as_held(first) if isinstance(first, Succeeded) else None
        if isinstance(output, Output):
            return len(output.json)
        return MAX_BYTES if isinstance(first, Resolved) and first.output is not None else 0


def appends_of(changes: list[Change], node: Node) -> list[Append]:
    lease_end = node.lease_end()
    events = [_stored_events(change) for change in changes]
    projections = [stored.project(change.stream) for change in changes]
    jobs = [_job_after(change, node.owner, lease_end) for change in changes]
    return list(map(_append, changes, events, projections, jobs))


def job_of(
    stream: Stream,
    owner: str | None = None,
    lease_until: int | None = None,
    busy_until: int | None = None,
) -> Job:
    tool, due_at, deadline = consequences.schedule(stream)
    return Job(
        execution_id=stream.created.execution_id,
        project=stream.created.project,
        tool=tool,
        due_at=millis(due_at) if due_at else None,
        deadline=millis(deadline),
        owner=owner,
        lease_until=lease_until,
        busy_until=busy_until,
        weight=stream.created.weight,
        deferred=stream.state.next_attempt_at is not None,
    )


def _stored_events(change: Change) -> tuple[StoredEvent, ...]:
    name, rows = change.stream.created.execution_id, []
    version = len(change.stream.events) - len(change.events)
    for event in change.events:
        version += 1
        body, payload = encode_event(event, change.request)
        rows.append(StoredEvent(name, version, body, payload))
    return tuple(rows)


def _job_after(change: Change, owner: str, lease_end: int) -> Job | None:
    """None if the stream has no job, or keeps the one that it has."""
    stream = change.stream
    if stream.state.terminal or type(change.events[-1]) is ReplayObserved:
        return None
    if not change.leased:
        return job_of(stream)
    busy_until = None
    if change.timeout and stream.in_flight:
        busy_until = lease_end + round(min(change.timeout, LONGEST_CALL_SECONDS) * 1000)
    return job_of(stream, owner, lease_end, busy_until)


def _append(
    change: Change, rows: tuple[StoredEvent, ...], projection: Projection, job: Job | None
) -> Append:
    notices, follow_ups, ends_job = [], [], False
    for event, row in zip(change.events, rows, strict=True):
        if topic := consequences.topic(event):
            notices.append(Notice(topic, row.version, millis(event.at)))
        if isinstance(event, Outcome):
            ends_job = True
            for kind, due_at in consequences.follow_ups(change.stream, event):
                follow_ups.append(FollowUp(row.stream, kind, millis(due_at)))
    return Append(
        append_id=change.append_id,
        events=rows,
        projection=projection,
        keys=change.keys,
        job=job,
        ends_job=ends_job,
        notices=notices,
        follow_ups=follow_ups,
    )
