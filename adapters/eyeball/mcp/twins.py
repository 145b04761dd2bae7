"""Gives a key to a request that came with none, so that a client's retry is not a second call.

A twin is an earlier call of the same tool with the same arguments. A request gets its twin's key
while that is open or in doubt, and afterwards until this server has told the client how it ended.

A key is made from the arguments and a random name, which the execution keeps as a label. So a
server that has been restarted finds the twin too, and the label says nothing about the input.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from eyeball.agents.keys import canonical_text, key_of
from eyeball.api.executions import AsyncExecutions
from eyeball_core.domain.execution import Execution, Status

_LABEL = "mcp_call"
_PAGE = 100
# In the order that an execution passes through them, so that one which moves on is not missed.
_OPEN_OR_IN_DOUBT: tuple[dict[str, Any], ...] = (
    {"status": Status.PENDING},
    {"status": Status.RUNNING},
    {"outcome_unknown": True},
)


class NamedCall(NamedTuple):
    digest: str
    """Of the tool's name and the arguments."""
    name: str

    @property
    def key(self) -> str:
        return key_of(self.digest, self.name)

    @property
    def labels(self) -> dict[str, str]:
        return {_LABEL: self.name}


class Twins:
    def __init__(self, executions: AsyncExecutions, user_id: str) -> None:
        self._executions = executions
        self._user_id = user_id
        self._choosing = asyncio.Lock()
        self._untold: dict[str, NamedCall] = {}
        """By digest, the calls whose outcomes the client has not been given."""

    async def twin_or_new(self, tool: str, arguments: object) -> NamedCall:
        digest = key_of(tool, canonical_text(arguments or {}))
        async with self._choosing:
            twin = await self._untold_twin(tool, digest) or await self._stored_twin(tool, digest)
            call = self._untold[digest] = twin or NamedCall(digest, os.urandom(16).hex())
            return call

    def outcome_told(self, call: NamedCall) -> None:
        if self._untold.get(call.digest) == call:
            del self._untold[call.digest]

    async def _untold_twin(self, tool: str, digest: str) -> NamedCall | None:
        twin = self._untold.get(digest)
        execution = await self._find(tool, twin) if twin else None
        # One that had no effect can be made again, but the client should hear of a denial.
        if execution and execution.happened is False and execution.approval is None:
            return None
        return twin

    async def _stored_twin(self, tool: str, digest: str) -> NamedCall | None:
        async for execution in self._open_or_in_doubt(tool):
            name = execution.labels.get(_LABEL)
            if name and await self._find(tool, twin := NamedCall(digest, name)):
                return twin
        return None

    async def _open_or_in_doubt(self, tool: str) -> AsyncIterator[Execution]:
        for state in _OPEN_OR_IN_DOUBT:
            cursor = None
            while True:
                page = await self._executions.list(
                    tool=tool, user_id=self._user_id, limit=_PAGE, cursor=cursor, **state
                )
                for execution in page:
                    yield execution
                if not (cursor := page.next_cursor):
                    break

    async def _find(self, tool: str, call: NamedCall) -> Execution | None:
        return await self._executions.find(tool, user_id=self._user_id, idempotency_key=call.key)
