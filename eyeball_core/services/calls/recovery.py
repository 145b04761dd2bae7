"""Renews this process's leases, and ends or requeues the work of processes that have died."""

import asyncio
import time

from eyeball_core.domain.commands import Recover
from eyeball_core.services.calls.changes import job_of
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.runs import Runs
from eyeball_core.services.runtime.logs import log_exception
from eyeball_core.services.runtime.node import Node
from eyeball_ports.jobs import JobStore
from eyeball_ports.store import StoreUnavailable

_BATCH = 500


class Recovery:
    def __init__(self, journal: Journal, jobs: JobStore, runs: Runs, node: Node) -> None:
        self._journal = journal
        self._jobs = jobs
        self._runs = runs
        self._node = node
        self._lease_seconds = node.lease_ms / 1000
        # This process may be starting at the end of an outage that it knows nothing of.
        self._last_write = time.monotonic()
        self._sweep_from = self._last_write + self._lease_seconds / 3

    async def renew(self) -> None:
        await self._jobs.enlist(self._node.owner)
        if running := self._runs.execution_ids():
            await self._jobs.renew(running, self._node.owner, self._node.lease_end())

    async def sweep_if_due(self) -> None:
        """After an outage or a stall, wait one lease period, so that live owners can renew."""
        await self._jobs.renew((), self._node.owner, self._node.lease_end())
        now, previous = time.monotonic(), self._last_write
        self._last_write = now
        if now - previous > self._lease_seconds / 2:
            self._sweep_from = now + self._lease_seconds
        if now >= self._sweep_from:
            await self.sweep()

    async def sweep(self) -> None:
        """Seizing a job first means that each one is dealt with by one process."""
        node = self._node
        while True:
            seized = await self._jobs.seize(node.now_ms(), node.owner, node.lease_end(), _BATCH)
            running = self._runs.execution_ids() if seized else ()
            lost = [job.execution_id for job in seized if job.execution_id not in running]
            results = await asyncio.gather(*map(self._recover, lost), return_exceptions=True)
            for execution_id, result in zip(lost, results, strict=True):
                if isinstance(result, StoreUnavailable):
                    raise result
                if result:
                    log_exception("Recovery", result, execution_id)
            if len(seized) < _BATCH:
                return

    async def _recover(self, execution_id: str) -> None:
        stream, _ = await self._journal.load(execution_id)
        if stream.in_flight:
            message = f"{execution_id}: its process died or stalled during the call."
            self._node.warn("recovery", message, execution_id)
        stream, events = await self._journal.handle(stream, Recover())
        if stream.waiting and not events:
            await self._jobs.release([job_of(stream)], self._node.owner)
