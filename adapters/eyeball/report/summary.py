"""The facts in a report. The figures are folded from the log, not read from projections."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from heapq import nlargest

from attrs import Factory, define, frozen

from eyeball.report.verdict import Verdict, project_in, streams_of, verdict_for
from eyeball_core.domain.errors import invalid, supported
from eyeball_core.domain.events import ReplayObserved
from eyeball_core.domain.execution import Execution, Status
from eyeball_core.domain.lifecycle import awaits_proof
from eyeball_core.domain.names import check_time
from eyeball_core.domain.projection import evolve
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.audit.feed import pages
from eyeball_core.services.audit.horizon import Horizon, horizon_of
from eyeball_core.services.audit.results import Checkpoint, Progress
from eyeball_core.services.audit.verify import verify
from eyeball_core.services.codec.events import decode_event
from eyeball_core.services.codec.stored import UNREADABLE
from eyeball_core.services.engine import Engine
from eyeball_core.services.runtime.ids import first_id
from eyeball_ports.audit import AuditStore
from eyeball_ports.ledger import Entry

OUTCOMES = ("succeeded", "failed", "cancelled", "unknown", "open")
_LISTED_DOUBTS = 100


@frozen
class Period:
    """When an execution was created: from `since` on, and before `until`."""

    since: datetime | None = None
    until: datetime | None = None

    def __attrs_post_init__(self) -> None:
        check_time(self.since, "since")
        check_time(self.until, "until")
        if self.since and self.until and self.since >= self.until:
            raise invalid("since must be earlier than until.")

    def select(self, entries: Sequence[Entry]) -> list[Entry]:
        """Ids sort by the time of their creation. This also leaves out receipts."""
        first = first_id("exe", self.since) if self.since else "exe_"
        end = first_id("exe", self.until) if self.until else "exf"  # after every exe_ id
        return [each for each in entries if first <= str(each.stream) < end]


@define
class ToolFigures:
    outcomes: Counter[str] = Factory(Counter)
    latencies: Counter[int] = Factory(Counter)
    """Of dispatched calls, in milliseconds, to three significant figures."""

    def percentile(self, percent: int) -> int | None:
        left = self.latencies.total() * percent
        for latency, count in sorted(self.latencies.items()):
            if (left := left - 100 * count) <= 0:
                return latency
        return None


@define
class Summary:
    project: str
    made_at: datetime
    period: Period
    verdict: Verdict
    pruned_before: datetime | None
    events: int = 0
    tools: defaultdict[str, ToolFigures] = Factory(lambda: defaultdict(ToolFigures))
    by_span: defaultdict[int, Counter[str]] = Factory(lambda: defaultdict(Counter))
    """Outcomes by time of creation. A key is a span's start, in minutes since the Unix epoch."""
    span_minutes: int = 1
    causes: defaultdict[tuple[str, str], Counter[str]] = Factory(lambda: defaultdict(Counter))
    """Failed and unknown outcomes, by error code and tool."""
    replays: int = 0
    resolved: int = 0
    """Those that ended in doubt, and whose outcome is known by now."""
    resolved_by_a_person: int = 0
    in_doubt: list[Execution] = Factory(list)
    """The newest ones, newest first."""
    is_complete: bool = True
    """False if damage kept part of the log from being counted."""


_SPANS = (1, 5, 15, 60, 360, 1440, 7 * 1440, 28 * 1440, 364 * 1440)
_MOST_SPANS = 60


async def summarise(
    engine: Engine,
    caller: Caller,
    period: Period,
    given: Checkpoint | None,
    progress: Progress | None,
) -> Summary:
    store, project = supported(engine.ports.store.audit, "the ledger and audit"), caller.project
    while True:
        horizon = await horizon_of(store)
        verdict = await verdict_for(store, project, await verify(store, given, progress), given)
        summary = Summary(project, engine.ports.clock.now(), period, verdict, horizon.before)
        await _fold(summary, store, horizon)
        # Start again if a pruning began meanwhile, since it may have removed events midway.
        if (await horizon_of(store)).number == horizon.number:
            return summary


async def _fold(summary: Summary, store: AuditStore, horizon: Horizon) -> None:
    unfinished: dict[str, Execution] = {}  # Open, or in a doubt that a note may yet resolve.
    async for entries in pages(store, 0, summary.verdict.checkpoint.position):
        staying = [each for each in summary.period.select(entries) if not horizon.is_going(each)]
        for entry in await _in_project(store, summary.project, staying):
            try:
                _apply(summary, unfinished, entry, horizon)
            except UNREADABLE:
                summary.is_complete = False
    for state in unfinished.values():
        _count(summary, state)
    in_doubt = (state for state in unfinished.values() if state.outcome_unknown)
    summary.in_doubt = nlargest(_LISTED_DOUBTS, in_doubt, key=lambda state: state.execution_id)


async def _in_project(store: AuditStore, project: str, entries: list[Entry]) -> list[Entry]:
    """Unlike the feed, this goes on past damage, which may be another project's."""
    known = {e.stream: named for e in entries if e.version == 1 and (named := project_in(e.body))}
    ours = await streams_of(store, project, {each.stream for each in entries} - known.keys())
    return [each for each in entries if each.stream in ours or known.get(each.stream) == project]


def _apply(
    summary: Summary, unfinished: dict[str, Execution], entry: Entry, horizon: Horizon
) -> None:
    summary.events += 1
    event = decode_event(entry.stream, entry.body or "", None)
    if isinstance(event, ReplayObserved):
        summary.replays += 1
        return
    if entry.stream not in unfinished and horizon.may_lack_the_start_of(event):
        return
    state = evolve(unfinished.pop(entry.stream, None), event)
    if state.terminal and not awaits_proof(state):
        _count(summary, state)
    else:
        unfinished[entry.stream] = state


def _outcome(state: Execution) -> str:
    """A resolved doubt counts as what it turned out to be."""
    if not state.terminal:
        return "open"
    if state.outcome_unknown:
        return "unknown"
    return Status.SUCCEEDED.value if state.happened else state.status.value


def _count(summary: Summary, state: Execution) -> None:
    outcome = _outcome(state)
    if state.resolution:
        summary.resolved += 1
        if not state.resolution.proven:
            summary.resolved_by_a_person += 1
    figures = summary.tools[state.tool]
    figures.outcomes[outcome] += 1
    if state.error and outcome in ("failed", "unknown"):
        summary.causes[state.error.code, state.tool][outcome] += 1
    if state.started_at and state.latency_ms is not None:
        figures.latencies[round(state.latency_ms, 3 - len(str(state.latency_ms)))] += 1
    minute = int(state.created_at.timestamp() // 60)
    start = minute - minute % summary.span_minutes
    is_new = start not in summary.by_span
    summary.by_span[start][outcome] += 1
    if is_new:
        _widen_spans(summary)


def _widen_spans(summary: Summary) -> None:
    """Merge spans until the chart can show them all. Each length divides the next."""
    extent = max(summary.by_span) - min(summary.by_span)
    longer = (span for span in _SPANS if span >= summary.span_minutes)
    span = next((span for span in longer if extent < span * _MOST_SPANS), _SPANS[-1])
    if span != summary.span_minutes:
        merged: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for start, outcomes in summary.by_span.items():
            merged[start - start % span] += outcomes
        summary.by_span, summary.span_minutes = merged, span
