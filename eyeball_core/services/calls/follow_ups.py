"""Does the tasks that outcomes leave behind, again and again until each is done."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime

from attrs import frozen

from eyeball_core.services.runtime.ids import millis
from eyeball_core.services.runtime.logs import log_exception
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import ends_the_task
from eyeball_ports.follow_ups import FollowUp, FollowUpStore


@frozen
class FollowUps:
    _store: FollowUpStore
    _node: Node
    _handlers: Mapping[str, Callable[[str], Awaitable[object]]]
    """By kind. Each is given an execution's id, and returns a time if it is to run again then."""
    _claim_ms: int
    _at_once: int = 256

    async def run_due(self) -> None:
        while self._handlers:
            now = self._node.now_ms()
            tasks = await self._store.claim(
                self._handlers, now, now + self._claim_ms, self._at_once
            )
            done, later = [], []
            for task, result in zip(
                tasks, await asyncio.gather(*map(self.run, tasks)), strict=True
            ):
                if isinstance(result, datetime):
                    later.append(task.replace(due_at=millis(result)))
                elif result:
                    done.append(task)
            if done:
                await self._store.remove(done)
            if later:
                await self._store.postpone(later)
            if len(done) + len(later) < self._at_once:
                return

    async def run(self, task: FollowUp) -> datetime | bool:
        """When to run it again, or else whether it succeeded."""
        try:
            async with asyncio.timeout(self._claim_ms / 2000):  # well within the claim
                result = await self._handlers[task.kind](task.execution_id)
        except BaseException as error:
            if ends_the_task(error):
                raise
            log_exception(f"The task {task.kind}", error, task.execution_id)
            return False
        return result if isinstance(result, datetime) else True
