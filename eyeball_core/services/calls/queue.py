"""Claims queued jobs and hands them to `attempt`. Each project has slots of its own."""

import asyncio
from collections import Counter
from collections.abc import Callable
from functools import partial

from attrs import define, field

from eyeball_core.domain.consequences import tool_of
from eyeball_core.services.calls.attempt import Attempts
from eyeball_core.services.calls.changes import job_of
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.pauses import Pauses
from eyeball_core.services.calls.runs import Run, Runs
from eyeball_core.services.calls.waiters import Waiters
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.runtime.memory import Memory
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.settings import Settings
from eyeball_core.services.runtime.tasks import Tasks
from eyeball_ports.jobs import Job, JobStore, Queue


@define
class Worker:
    _catalog: Catalog
    _attempts: Attempts
    _pauses: Pauses
    _journal: Journal
    _waiters: Waiters
    _jobs: JobStore
    _runs: Runs
    _memory: Memory
    _tasks: Tasks
    _node: Node
    _settings: Settings
    _busy: Counter[str] = field(init=False, factory=Counter)
    _backlog: dict[str, set[Queue]] = field(init=False, factory=dict)
    """By project: the queues that are thought to have due jobs."""
    _claiming: bool = field(init=False, default=False)

    def take_slot(self, project: str) -> Callable[[], None] | None:
        """A function that frees the slot. None if there is none, or older jobs are waiting."""
        if project in self._backlog or not self._room(project):
            return None
        self._busy[project] += 1
        return partial(self._free_slot, project)

    def notice(self, job: Job, *, warn: bool = True) -> None:
        """This process has queued a job, so there is no need to wait for the next poll."""
        if job.tool in self._catalog.runnable:
            if job.due_at is not None and job.due_at <= self._node.now_ms():
                self._add(Queue(job.project, job.tool))
        elif warn:
            message = f"{job.execution_id} is queued for a process that can run {job.tool}."
            self._node.warn(job.tool, message, job.execution_id)

    async def poll(self) -> None:
        if self._takes_jobs:
            for queue in await self._jobs.due_queues(self._catalog.runnable, self._node.now_ms()):
                if self._node.owner not in queue.blocked_by and not self._pauses.blocks(queue):
                    self._add(queue)

    async def retry_awaited(self) -> None:
        """For a process that takes no jobs. There may be no worker, and its callers would hang."""
        awaited = self._waiters.awaited_elsewhere() if self._settings.worker_concurrency else ()
        for stream in await asyncio.gather(*map(self._journal.get, awaited)):
            due_at = stream.state.next_attempt_at if stream else None
            if not (stream and due_at and due_at <= self._node.clock.now() and self._node.running):
                continue
            created = stream.created
            runnable = tool_of(created) in self._catalog.runnable
            if runnable and (free_slot := self.take_slot(created.project)):
                # It needs no claim, since recording Dispatched takes the job.
                self._start(job_of(stream), free_slot)

    @property
    def _takes_jobs(self) -> bool:
        wanted = self._settings.worker and self._settings.worker_concurrency > 0
        return wanted and self._node.running

    def _room(self, project: str) -> int:
        return self._settings.worker_concurrency - self._busy[project]

    def _add(self, queue: Queue) -> None:
        if self._takes_jobs:
            self._backlog.setdefault(queue.project, set()).add(queue)
            self._wake(queue.project)

    def _free_slot(self, project: str) -> None:
        self._busy[project] -= 1
        self._wake(project)

    def _wake(self, project: str) -> None:
        if not self._claiming and self._can_claim(project):
            self._claiming = True
            self._tasks.spawn(self._claim_while_there_is_room())

    def _can_claim(self, project: str) -> bool:
        return project in self._backlog and self._takes_jobs and self._room(project) > 0

    async def _claim_while_there_is_room(self) -> None:
        try:
            while projects := list(filter(self._can_claim, self._backlog)):
                for project in projects:
                    if self._can_claim(project):
                        await self._claim(project)
                await asyncio.sleep(0)
        finally:
            self._claiming = False

    async def _claim(self, project: str) -> None:
        node, queues, slots = self._node, self._backlog.pop(project), self._room(project)
        queues = {queue for queue in queues if not self._pauses.blocks(queue)}
        self._busy[project] += slots
        try:
            jobs = await self._jobs.claim(
                queues, node.now_ms(), node.owner, node.lease_end(), slots
            )
        finally:
            self._busy[project] -= slots
        if len(jobs) == slots:
            self._backlog.setdefault(project, set()).update(queues)
        for job in jobs:
            self._busy[project] += 1
            self._start(job, partial(self._free_slot, project))

    def _start(self, job: Job, free_slot: Callable[[], None]) -> None:
        run = self._runs.begin(job.execution_id, job.project, free_slot)
        attempt = (
            self._attempt_heavy(run, job)
            if job.weight
            else self._attempts.attempt_queued(run, job.blocked_by)
        )
        self._tasks.spawn(self._runs.perform(run, attempt))

    async def _attempt_heavy(self, run: Run, job: Job) -> None:
        """Its input is not read until there is room for it."""
        async with self._memory.share(job.project).reserved(job.weight):
            if self._node.running:
                await self._attempts.attempt_queued(run, job.blocked_by)
            else:
                await self._jobs.release([job], self._node.owner)
