"""The executions that this process is working on, and so holds the leases of."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from eyeball_core.services.runtime.memory import Memory

T = TypeVar("T")

inside_tool = ContextVar("inside_tool", default=False)
"""A call that is being drained may still make calls of its own."""


class Run:
    """One stretch of work on one execution. It occupies a slot, and memory, until it ends."""

    def __init__(self, execution_id: str, project: str, free_slot: Callable[[], None]) -> None:
        self.execution_id = execution_id
        self.project = project
        self.weight = 0
        self.free_slot = free_slot
        self.free_thread: Callable[[], None] | None = None
        self.aborted: str | None = None
        """The error code or status of the outcome that took the place of its own."""
        self.cause: BaseException | None = None
        """What the tool last raised."""
        self.late: asyncio.Future[Any] | None = None
        """The result of a call that was aborted and could not be stopped."""
        self._in_tool: asyncio.Task[Any] | None = None

    async def call_tool(self, call: Awaitable[T]) -> T:
        """Only this is cancelled by an abort, so that the run's own writes are never cut short."""
        self._in_tool = asyncio.current_task()
        self.cause = None
        inside_tool.set(True)
        try:
            return await call
        finally:
            self._in_tool = None

    def abort(self, outcome: str) -> None:
        if not self.aborted:
            self.aborted = outcome
            if self._in_tool:
                self._in_tool.cancel()


class Runs:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        # A job that was requeued while it stalled here can be claimed here again, hence a list.
        self._runs: dict[str, list[Run]] = {}

    def begin(self, execution_id: str, project: str, free_slot: Callable[[], None]) -> Run:
        run = Run(execution_id, project, free_slot)
        self._runs.setdefault(execution_id, []).append(run)
        return run

    def take_memory(self, run: Run, weight: int) -> None:
        run.weight = weight
        self._memory.share(run.project).take(weight)

    async def perform(self, run: Run, work: Awaitable[object]) -> None:
        """Work that breaks off stops renewing its lease, and so is recovered like a crash."""
        try:
            await work
        finally:
            self.end(run)

    def end(self, run: Run) -> None:
        runs = self._runs[run.execution_id]
        runs.remove(run)
        if not runs:
            del self._runs[run.execution_id]
        if run.weight:
            self._memory.share(run.project).give_back(run.weight)
        if free_thread := run.free_thread:
            if run.late:  # Its thread is still in the tool.
                run.late.add_done_callback(lambda _: free_thread())
            else:
                free_thread()
        run.free_slot()

    def abort(self, execution_id: str, outcome: str) -> None:
        for run in self._runs.get(execution_id, ()):
            run.abort(outcome)

    def cause(self, execution_id: str) -> BaseException | None:
        return next((run.cause for run in self._runs.get(execution_id, ()) if run.cause), None)

    def execution_ids(self) -> set[str]:
        return {name for name, runs in self._runs.items() if not all(r.aborted for r in runs)}
