"""Reading, waiting for and cancelling executions."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from attrs import frozen

from eyeball_core.domain import names
from eyeball_core.domain.commands import Cancel
from eyeball_core.domain.errors import ErrorCode, EyeballError, WaitTimeout, invalid, not_found
from eyeball_core.domain.execution import Execution, Status
from eyeball_core.domain.stream import Stream
from eyeball_core.services.access import paging
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.holders import Holders
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.keys import caller_scope, digest_of
from eyeball_core.services.calls.requests import checked_connection
from eyeball_core.services.calls.waiters import Waiters, final_state
from eyeball_core.services.codec.stored import decode_execution
from eyeball_core.services.runtime.ids import first_id
from eyeball_core.services.runtime.logs import log
from eyeball_ports.executions import ExecutionFilter, ExecutionStore

PAGE_BYTES = 4 * 2**20
"""A page ends early once its outputs come to more."""


@frozen
class ExecutionPage:
    executions: tuple[Execution, ...]
    next_cursor: str | None = None

    def __iter__(self) -> Iterator[Execution]:
        return iter(self.executions)


@frozen
class ExecutionQuery:
    status: str | None = None
    tool: str | None = None
    user_id: str | None = None
    outcome_unknown: bool | None = None
    awaiting_approval: bool | None = None
    error_code: str | None = None
    labels: Mapping[str, str] | None = None
    since: datetime | None = None
    until: datetime | None = None


@frozen
class Executions:
    _journal: Journal
    _waiters: Waiters
    _store: ExecutionStore
    _holders: Holders

    async def get(self, caller: Caller, execution_id: str) -> Stream:
        if not (stream := await self._in_project(caller, _checked_id(execution_id))):
            raise not_found("execution")
        caller.check_user(stream.state.user_id)
        caller.check_child(stream.state)
        return stream

    async def find(
        self, caller: Caller, tool: str, user_id: str, key: str, connection_id: str | None
    ) -> Execution | None:
        """The execution that holds a key. Looking is not a replay."""
        caller.check_not_a_grant()
        caller.check_user(user_id)
        scope = names.dotted(tool), names.checked_user(user_id), checked_connection(connection_id)
        execution = await self._holders.current(
            digest_of(caller_scope(caller.project, *scope, key))
        )
        return execution if execution and (execution.erased or caller.may_read(execution)) else None

    async def cancel(self, caller: Caller, execution_id: str) -> Execution:
        caller.check_not_a_grant()
        stream = await self.get(caller, execution_id)
        stream, _ = await self._journal.handle(stream, Cancel(caller.kind))
        return stream.state

    async def wait(self, caller: Caller, execution_id: str, timeout: float | None) -> Execution:
        with self._waiters.watching(_checked_id(execution_id)) as ending:
            execution = (await self.get(caller, execution_id)).state
            if execution.terminal:
                return execution
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    return await final_state(ending)
        execution = (await self.get(caller, execution_id)).state
        if execution.terminal:
            return execution
        raise still_open(execution)

    async def list(
        self, caller: Caller, query: ExecutionQuery, limit: int, cursor: str | None
    ) -> ExecutionPage:
        caller.check_not_a_grant()
        user_id = caller.user_id
        if query.user_id is not None:
            caller.check_user(user_id := names.checked_user(query.user_id))
        if query.status is not None and query.status not in list(Status):
            raise invalid(f"status must be one of {', '.join(Status)}.")
        if not isinstance(query.outcome_unknown, bool | None):
            raise invalid("outcomeUnknown must be true or false.")
        if not isinstance(query.awaiting_approval, bool | None):
            raise invalid("awaitingApproval must be true or false.")
        if query.error_code is not None and query.error_code not in list(ErrorCode):
            raise invalid(f"errorCode must be one of {', '.join(ErrorCode)}.")
        paging.checked_limit(limit)
        if cursor is not None and not await self._in_project(caller, cursor):
            raise paging.bad_cursor()
        ends = [end for end in (cursor, _bound(query.until, "until")) if end]
        where = ExecutionFilter(
            caller.project,
            status=None if query.status is None else Status(query.status).value,
            tool=None if query.tool is None else names.dotted(query.tool),
            user_id=user_id,
            outcome_unknown=query.outcome_unknown,
            awaiting_approval=query.awaiting_approval,
            error_code=None if query.error_code is None else ErrorCode(query.error_code).value,
            labels=None if query.labels is None else names.checked_labels(query.labels),
            from_id=_bound(query.since, "since"),
            before_id=min(ends, default=None),
        )
        page = await self._store.page(where, limit, PAGE_BYTES)
        cursor = page.executions[-1].events[0].stream if page.more else None
        executions = []
        for row in page.executions:
            try:
                executions.append(decode_execution(row).state)
            except EyeballError as damage:  # The rest must stay within reach.
                log.error("%s", damage.message)
        return ExecutionPage(tuple(executions), cursor)

    async def _in_project(self, caller: Caller, execution_id: str) -> Stream | None:
        stream = await self._journal.get(execution_id) if names.is_id(execution_id, "exe") else None
        return stream if stream and stream.created.project == caller.project else None


def still_open(execution: Execution) -> WaitTimeout:
    message = f"Stopped waiting; {execution.execution_id} is still {execution.status}."
    return WaitTimeout(ErrorCode.TIMEOUT, message, execution=execution)


def _checked_id(execution_id: object) -> str:
    if not isinstance(execution_id, str):
        raise invalid("execution_id must be a string, such as an Execution's execution_id.")
    if not names.is_id(execution_id, "exe"):
        raise not_found("execution")
    return execution_id


def _bound(moment: datetime | None, field: str) -> str | None:
    names.check_time(moment, field)
    return first_id("exe", moment) if moment else None
