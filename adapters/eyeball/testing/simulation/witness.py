"""Reads the store after each write, never through an engine, and keeps what it has seen."""

from collections.abc import Callable, Sequence
from typing import Any

from eyeball.testing.invariants import check_invariants, require
from eyeball.testing.outline import Outline
from eyeball.testing.simulation.facts import History, Intent, Pause
from eyeball.testing.simulation.outside import SECRET
from eyeball.testing.simulation.process import Request
from eyeball.testing.simulation.world import PROJECT, World
from eyeball_core.domain.events import Created
from eyeball_core.domain.execution import Execution
from eyeball_core.services.codec import stored
from eyeball_core.services.codec.events import decode_event, decode_request
from eyeball_core.services.codec.wire import loads
from eyeball_ports.executions import ExecutionFilter, StoredEvent, StoredExecution
from eyeball_ports.pauses import StoredPause

ALL = 10_000


class Witness:
    def __init__(self, world: World, on_new: Callable[[History], None]) -> None:
        self.intents: list[Intent] = []
        self.histories: dict[str, History] = {}
        """In the order of their first commits."""
        self.pauses: list[Pause] = []
        self.seized: set[str] = set()
        self._world = world
        self._on_new = on_new

    @property
    def pauses_in_force(self) -> list[Pause]:
        return [pause for pause in self.pauses if not pause.removed_at]

    def observe(self, request: Request, result: Any) -> None:
        match request.name:
            case "executions.append":
                self._world.run_directly(self._read_store())
            case "jobs.seize":
                self.seized.update(job.execution_id for job in result)
            case "pauses.put":
                self._note_pause(*request.perform.args)
            case "pauses.remove":
                for pause in self.pauses_in_force:
                    if pause.pause_id in request.perform.args:
                        pause.removed_at = self._world.clock.now()

    def _note_pause(self, put: StoredPause) -> None:
        known = any(pause.pause_id == put.pause_id for pause in self.pauses_in_force)
        if put.until is None and not known:
            self.pauses.append(Pause(put.pause_id, put.tool, put.user_id, self._world.clock.now()))

    async def _read_store(self) -> None:
        store = self._world.store
        listed = (await store.executions.page(ExecutionFilter(PROJECT), ALL, 2**40)).executions
        executions = {each.events[0].stream: each for each in reversed(listed)}
        require(self.histories.keys() <= executions.keys(), "No execution is lost.", listed)
        streams = await store.executions.events(list(executions))
        with_jobs = await store.jobs.existing(list(executions))
        for name, execution in executions.items():
            known, rows = self.histories.get(name), streams.get(name, ())
            if known is None or known.rows != rows:
                self.histories[name] = _read_history(known, rows, execution, self.intents)
            history = self.histories[name]
            promise = "An execution has a job exactly while it is open."
            require((name in with_jobs) != history.record.terminal, promise, history)
            if history is not known or self._world.disturbed:
                await self._check_filters(history.record)
            if known is None:
                self._on_new(history)

    async def _check_filters(self, record: Execution) -> None:
        where = ExecutionFilter(
            PROJECT,
            status=record.status.value,
            outcome_unknown=record.outcome_unknown,
            awaiting_approval=record.awaiting_approval,
            from_id=record.execution_id,
            before_id=f"{record.execution_id}0",
        )
        found = await self._world.store.executions.count(where)
        require(found == 1, "A list's filters follow from the events.", record)


def _read_history(
    known: History | None,
    rows: Sequence[StoredEvent],
    read: StoredExecution,
    intents: Sequence[Intent],
) -> History:
    if known:
        kept = list(rows[: len(known.rows)]) == list(known.rows)
        require(kept, "Recorded events never change.", known.rows, rows)
    gapless = [row.version for row in rows] == list(range(1, len(read.events) + 1))
    require(gapless, "Versions run from 1 to the record's own, without gaps.", rows, read)
    events = [decode_event(row.stream, row.body, row.payload) for row in rows]
    check_invariants(events)  # First, since decoding an impossible history would raise.
    check_invariants(events, record := stored.decode_execution(read).state)
    public = repr((events, record, [row.body for row in rows]))
    require(SECRET not in public, "Inputs and keys stay private.", public)
    created = events[0]
    assert isinstance(created, Created)
    intent = intents[int(created.labels["request"])]
    input = loads(decode_request(rows[0].payload or "").input)
    as_asked = (intent.tool, intent.user_id, intent.input) == (created.tool, created.user_id, input)
    require(as_asked, "Only what was asked for is recorded.", intent, created, input)
    keys = known.keys if known else intent.keys
    return History(intent, keys, events, record, Outline(created, events), rows)
