"""Runs a step and has it judged. At the end it stops the faults, and lets everything finish."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar
from unittest.mock import patch

from eyeball.testing.invariants import require
from eyeball.testing.simulation.choices import DAY, SECOND
from eyeball.testing.simulation.facts import Ask, History, Intent, Verb
from eyeball.testing.simulation.judge import Judge
from eyeball.testing.simulation.process import Process
from eyeball.testing.simulation.provider import Outcome, ProviderCall
from eyeball.testing.simulation.world import LEASE_MS, PROJECT, Fault, World
from eyeball_core.domain.errors import ErrorCode
from eyeball_core.domain.events import Deferred, Failed
from eyeball_core.domain.execution import Execution
from eyeball_core.services.access.callers import Caller, Role
from eyeball_core.services.engine import Engine
from eyeball_core.services.runtime.logs import log
from eyeball_ports.store import StoreUnavailable

T = TypeVar("T")
Chore = Callable[[Engine], Awaitable[object]]

CALLER = Caller(PROJECT, role=Role.OPERATOR, name="eve")
CHORES: dict[str, Chore] = {
    "sweep": lambda engine: engine.recovery.sweep(),
    "work": lambda engine: engine.worker.poll(),
    "watch": lambda engine: engine.waiters.poll(),
    "renew": lambda engine: engine.recovery.renew(),
    "settle": lambda engine: engine.follow_ups.run_due(),
    "look up": lambda engine: engine.lookups.run_due(),
    "read pauses": lambda engine: engine.pauses.refresh(),
    "tidy": lambda engine: engine.sealer.tidy() if engine.sealer else asyncio.sleep(0),
}
_RETRIES_MS = 2 * SECOND
_LONGEST_BACK_OFF_MS = 1000 * SECOND


class Driver:
    def __init__(self, world: World) -> None:
        self.world = world
        self.judge = Judge(world)
        self.can_go_on = True
        """False once a step has failed, and after closing."""
        self._chores: list[asyncio.Task[None]] = []
        # An engine logs the errors that it swallows, so the judge must get every line, however
        # the test has set up logging.
        self._captured_log = patch.multiple(log, isEnabledFor=lambda _: True, handle=self._keep)
        self._captured_log.start()

    def run(self, faults: Iterable[Fault] = ()) -> None:
        self.can_go_on = False
        self.world.run(faults)
        for task in [task for task in self._chores if task.done()]:
            self._chores.remove(task)
            if not task.cancelled():
                task.result()
        self.judge.check()
        self.can_go_on = True

    def ask(
        self,
        engine: int,
        verb: Verb,
        about: Intent | str,
        call: Callable[[Engine], Coroutine[Any, Any, Execution]],
        faults: Iterable[Fault],
    ) -> None:
        process, now = self.world.processes[engine], self.world.clock.now()
        before = {name: history.record for name, history in self.judge.histories.items()}
        task = process.start(_as_a_caller(process, call))
        self.judge.answers.asks.append(Ask(verb, about, process, now, task, before))
        self.run(faults)

    def chore(self, engine: int, chore: Chore, faults: Iterable[Fault] = ()) -> None:
        process = self.world.processes[engine]
        self._chores.append(process.start(_ignoring_outages(chore, process.engine)))
        self.run(faults)

    def everywhere(self, *chores: str) -> None:
        for name in chores:
            self.chore(0, CHORES[name])
            self.chore(1, CHORES[name])

    def advance(self, milliseconds: int, faults: Iterable[Fault] = ()) -> None:
        """The first seconds pass in small steps, so that retries take their course."""
        plan = iter(faults)
        for step in (*[_RETRIES_MS // 4] * 4, milliseconds):
            if step := min(step, milliseconds):
                milliseconds -= step
                self.world.advance(step)
                self.run(plan)

    def answer(self, call: ProviderCall, outcome: Outcome, faults: Iterable[Fault] = ()) -> None:
        before = self.judge.histories[call.execution_id]
        self.world.provider.answer(call, outcome)
        self.run(faults)
        if not call.process.troubled:
            self.judge.check_result(call, before)

    def in_flight(self) -> list[ProviderCall]:
        return [call for call in self.world.provider.calls if call.waiting]

    def calm(self) -> None:
        """Stop the faults, run the chores on time for over a lease, and check the calls left."""
        world, histories = self.world, self.judge.histories
        hazards, world.hazards = world.hazards, {}
        self.advance(_RETRIES_MS)
        while world.held:
            world.held.pop(0)()
            self.run()
            self.advance(_RETRIES_MS)
        seized = self.judge.witness.seized
        safe = [c for c in self.in_flight() if not c.aborted and c.execution_id not in seized]
        for _ in range(3):
            self.everywhere("renew")
            self.advance(LEASE_MS // 2)
            self.everywhere("sweep")
        self.everywhere("watch", "watch")  # The first poll passes over a run that is new.
        for call in self.in_flight():
            history = histories[call.execution_id]
            if call in safe and not call.process.closing:
                promise = "A live owner that renews keeps its execution."
                require(not _was_interrupted(history), promise, history)
            stopped = call.aborted or not history.record.terminal
            require(stopped, "A call is aborted when its execution ends.", history)
        world.hazards = hazards

    def wind_down(self) -> None:
        self.world.hazards = {}
        self.calm()
        while self.judge.witness.pauses_in_force:
            self.unpause(0)
        self._let_due_work_finish()
        if not self._at_rest():
            for _ in range(2):  # Past any approval's deadline, and then any last look-up.
                self.advance(8 * DAY)
                self._let_due_work_finish()
        self.judge.check_end()

    def unpause(self, engine: int, faults: Iterable[Fault] = ()) -> None:
        pause = self.judge.witness.pauses_in_force[0]
        self.chore(engine, lambda e: e.pauses.resume(CALLER, pause.tool, pause.user_id), faults)

    def close(self) -> None:
        self.can_go_on = False
        self._captured_log.stop()

    def _let_due_work_finish(self) -> None:
        for turn in range(len(self.judge.histories) + 4):
            self.advance(_LONGEST_BACK_OFF_MS if turn else LEASE_MS * 4)
            self.everywhere("read pauses", "sweep", "work")
            while calls := self.in_flight():
                self.answer(calls[0], "output")
            self.everywhere("watch", "settle", "look up")
            due = [each for each in self.judge.histories.values() if self._is_due(each)]
            if (not due and turn) or self._at_rest():
                return
        require(False, "Work that is due gets done.", *due)

    def _is_due(self, history: History) -> bool:
        held = (
            history.record.awaiting_approval or history.outline.first_due > self.world.clock.now()
        )
        return not (held or history.record.terminal)

    def _at_rest(self) -> bool:
        histories, usage_log = self.judge.histories, self.world.usage_log
        ended = all(history.record.terminal for history in histories.values())
        found = not any(map(self.judge.is_yet_to_be_found, histories.values()))
        settled = not usage_log or histories.keys() <= usage_log.settled.keys()
        return ended and found and settled and not self.judge.answers.asks

    def _keep(self, record: logging.LogRecord) -> None:
        self.judge.logged.append(record.getMessage())


def _was_interrupted(history: History) -> bool:
    errors = [each.error for each in history.events if isinstance(each, Deferred | Failed)]
    return bool(errors) and errors[-1].code is ErrorCode.EXECUTION_INTERRUPTED


async def _as_a_caller(process: Process, call: Callable[[Engine], Awaitable[T]]) -> T:
    try:
        return await call(process.engine)
    except asyncio.CancelledError:
        task = asyncio.current_task()
        asked = not process.alive or (task and task.cancelling())
        require(asked, "A caller that has not hung up gets an answer or an error.")
        raise


async def _ignoring_outages(chore: Chore, engine: Engine) -> None:
    with suppress(StoreUnavailable):
        await chore(engine)
