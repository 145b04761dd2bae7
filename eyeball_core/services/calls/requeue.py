"""Gives back a job that this process has leased and is not going to dispatch now."""

from collections.abc import Sequence
from datetime import datetime

from eyeball_core.domain import timing
from eyeball_core.domain.consequences import tool_of
from eyeball_core.domain.stream import Stream
from eyeball_core.services.calls.changes import job_of
from eyeball_core.services.runtime.batcher import Batcher
from eyeball_core.services.runtime.ids import millis, moment
from eyeball_core.services.runtime.node import Node
from eyeball_ports.jobs import Job, JobStore
from eyeball_ports.pauses import StoredPause

_REMEMBERED_MARKS = 8


class Requeue:
    def __init__(self, jobs: JobStore, node: Node) -> None:
        self._jobs = jobs
        self._node = node
        self._release = Batcher(self._release_all).submit

    async def as_it_is(self, stream: Stream) -> None:
        await self._release(job_of(stream))

    async def until(self, stream: Stream, due_at: datetime) -> None:
        await self._release(job_of(stream).replace(due_at=millis(due_at)))

    async def behind(self, stream: Stream, pause: StoredPause, marks: tuple[str, ...]) -> None:
        if pause.until is None:
            await self._marked(stream, pause.pause_id, marks)
        else:
            await self.until(stream, timing.after_throttle(stream, moment(pause.until)))

    async def for_others(self, stream: Stream, reason: str, marks: tuple[str, ...]) -> None:
        """The mark makes this process pass it over."""
        name, tool = stream.created.execution_id, tool_of(stream.created)
        message = f"{name} of {tool} is left to another process. {reason}"
        self._node.warn((tool, reason), message, name)
        await self._marked(stream, self._node.owner, marks)

    async def _marked(self, stream: Stream, mark: str, marks: tuple[str, ...]) -> None:
        blocked_by = tuple(sorted({*marks[-_REMEMBERED_MARKS:], mark}))
        await self._release(job_of(stream).replace(blocked_by=blocked_by))

    async def _release_all(self, jobs: list[Job]) -> Sequence[None]:
        await self._jobs.release(jobs, self._node.owner)
        return [None] * len(jobs)
