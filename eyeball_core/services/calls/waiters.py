"""Tells callers and runs that an execution has ended, in whichever process it did."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.stream import Stream
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.runs import Runs
from eyeball_core.services.runtime.node import Node
from eyeball_ports.jobs import JobStore

Ending: TypeAlias = asyncio.Future[Execution | None]
"""Only Waiters completes one: with the terminal execution, or with None on closing."""


class Waiters:
    def __init__(self, journal: Journal, jobs: JobStore, runs: Runs, node: Node) -> None:
        self._endings: dict[str, list[Ending]] = {}
        self._running_at_last_poll: set[str] = set()
        self._journal = journal
        self._jobs = jobs
        self._runs = runs
        self._node = node
        journal.on_outcome(self.ended)

    def expect(self, execution_id: str, ending: Ending) -> None:
        self._endings.setdefault(execution_id, []).append(ending)
        if self._node.closed:
            self.close()

    @contextmanager
    def watching(self, execution_id: str) -> Iterator[Ending]:
        """Read the execution inside this, since it may have ended a moment ago."""
        ending: Ending = asyncio.Future()
        self.expect(execution_id, ending)
        try:
            yield ending
        finally:
            ending.cancel()

    async def wait(self, execution_id: str) -> Execution:
        with self.watching(execution_id) as ending:
            await self._read(execution_id)
            return await final_state(ending)

    def ended(self, stream: Stream) -> None:
        execution = stream.state
        if execution.error and (cause := self._runs.cause(execution.execution_id)):
            execution = execution.with_cause(cause)
        for ending in self._endings.pop(execution.execution_id, ()):
            if not ending.done():
                ending.set_result(execution)
        outcome = execution.error.code if execution.error else execution.status
        self._runs.abort(execution.execution_id, outcome)

    async def poll(self) -> None:
        """Notice outcomes that other processes have recorded, with one query for all."""
        running, before = self._runs.execution_ids(), self._running_at_last_poll
        self._running_at_last_poll = running
        # Most runs are over before the next poll, and the newest have no job yet.
        if watched := self._watched() - (running - before):
            closed = watched.difference(await self._jobs.existing(watched))
            await asyncio.gather(*map(self._read, closed & self._watched() if closed else ()))

    def awaited_elsewhere(self) -> set[str]:
        """Executions that a caller here waits for, and that are not running here."""
        return self._watched() - self._runs.execution_ids()

    def close(self) -> None:
        while self._endings:
            for ending in self._endings.popitem()[1]:
                if not ending.done():
                    ending.set_result(None)

    def _watched(self) -> set[str]:
        """This also forgets the callers that have stopped waiting."""
        waiting = {name: [e for e in each if not e.done()] for name, each in self._endings.items()}
        self._endings = {name: endings for name, endings in waiting.items() if endings}
        return self._runs.execution_ids() | self._endings.keys()

    async def _read(self, execution_id: str) -> None:
        try:
            stream = await self._journal.get(execution_id)
        except EyeballError:  # One damaged stream must not keep the others' callers waiting.
            return
        if stream and stream.state.terminal:
            self.ended(stream)


async def final_state(ending: Ending) -> Execution:
    if execution := await ending:
        return execution
    raise closed_early()


def closed_early() -> EyeballError:
    message = "Eyeball closed before the execution ended. Repeat the call with the same key."
    return EyeballError(ErrorCode.EXECUTION_INTERRUPTED, message, outcome_unknown=True)
