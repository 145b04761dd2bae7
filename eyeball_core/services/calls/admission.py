"""Admission: replay a known key, or commit a new execution and start its attempt."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from datetime import timedelta
from typing import Any, TypeAlias

from attrs import define, evolve, field, frozen

from eyeball_core.domain.errors import ErrorCode, ErrorInfo, EyeballError
from eyeball_core.domain.events import Created
from eyeball_core.domain.execution import Execution, Mode
from eyeball_core.domain.stream import Stream
from eyeball_core.domain.timing import is_queued_work
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.attempt import Attempts
from eyeball_core.services.calls.changes import LONGEST_CALL_SECONDS, job_of
from eyeball_core.services.calls.clearance import Work
from eyeball_core.services.calls.creation import Creation, may_have_landed
from eyeball_core.services.calls.holders import NO_HOLDER, RACE_DELAYS, Claims, Holders, Replay
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.limits import Limits
from eyeball_core.services.calls.pauses import Pauses
from eyeball_core.services.calls.preparation import Preparation
from eyeball_core.services.calls.queue import Worker
from eyeball_core.services.calls.requests import Call, ExecuteRequest
from eyeball_core.services.calls.runs import Run, Runs, inside_tool
from eyeball_core.services.calls.screening import Screening
from eyeball_core.services.calls.threads import Threads
from eyeball_core.services.calls.waiters import Waiters, closed_early
from eyeball_core.services.codec.events import PrivateRequest
from eyeball_core.services.runtime.memory import Memory
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import Tasks
from eyeball_ports.record import Record
from eyeball_ports.store import StoreUnavailable
from eyeball_ports.telemetry import Telemetry

_MAYBE_QUEUED = ErrorInfo(
    ErrorCode.PROVIDER_UNAVAILABLE,
    "The database failed, and the call may have been queued.",
    outcome_unknown=True,
)


class Replayed(Record, frozen=True):
    stream: Stream


class Started(Record, frozen=True):
    """A sync call that has been dispatched."""

    execution_id: str
    attempt: Awaitable[object]


class KeyTaken:
    """Another execution holds the key."""


@frozen
class Refused:
    """No Record, since an error's traceback can put it in a reference cycle."""

    error: Exception


Admitted: TypeAlias = Execution | Replayed | Started | KeyTaken | Refused
"""An Execution is new, and either its caller does not wait for it or it has ended already."""
_Answer: TypeAlias = asyncio.Future[Any]


@define
class Admission:
    _screening: Screening
    _holders: Holders
    _limits: Limits
    _pauses: Pauses
    _preparation: Preparation
    _creation: Creation
    _journal: Journal
    _attempts: Attempts
    _worker: Worker
    _runs: Runs
    _memory: Memory
    _threads: Threads
    _waiters: Waiters
    _tasks: Tasks
    _node: Node
    _telemetry: Telemetry | None
    _twins: dict[bytes, list[asyncio.Event]] = field(init=False, factory=dict)
    """By each key that is being committed: the other requests that have it."""

    async def execute(self, caller: Caller, request: ExecuteRequest) -> Execution:
        try:
            call = await self._screening.checked(caller, request)
        except EyeballError as refusal:
            async with self._screening.turn_to_look_up(request, refusal):
                earlier = await self._holders.accepted_before(caller, request)
            if earlier is None:
                raise
            stream = await self._journal.observe_replay(earlier)
            return await self._answer_replay(stream, wait=request.mode != Mode.ASYNC)
        # The commit finds a taken key anyway. Looking first costs a query, and is worth it only if
        # something would be spent on the way to the commit.
        look_first = self._limits.metered or self._preparation.needs_io(
            call.tool.spec, call.connection_id, call.file_ids
        )
        if call.tool.spec.blocking and not self._threads.has_room(
            caller.project, call.tool.spec.name
        ):
            look_first = True  # A replay needs no thread.
        for delay in RACE_DELAYS:
            if self._node.closed:
                raise StoreUnavailable("Eyeball is closing.")
            answer: _Answer = asyncio.Future()
            if call.weight:
                self._memory.share(caller.project).take(call.weight)
            self._tasks.spawn(self._shielded(caller, call, look_first, answer), copy_context())
            match await answer:
                case Execution() as execution:
                    return execution
                case None:
                    raise closed_early()
                case Replayed(stream):
                    wait = call.mode is Mode.SYNC
                    del call
                    return await self._answer_replay(stream, wait=wait)
                case Refused(error):
                    try:
                        raise error
                    finally:  # In a cycle with the error, the input would await a collection.
                        del error, answer
                case KeyTaken():
                    look_first = True
                    await asyncio.sleep(delay)
        raise StoreUnavailable(NO_HOLDER)

    async def _answer_replay(self, stream: Stream, *, wait: bool) -> Execution:
        if wait and not stream.state.terminal and not stream.created.held:
            return await self._waiters.wait(stream.state.execution_id)
        return stream.state

    async def _shielded(
        self, caller: Caller, call: Call, look_first: bool, answer: _Answer
    ) -> None:
        """Goes on if its caller hangs up. It runs the attempt too, to save a second task."""
        result: Admitted
        try:
            if call.file_ids:
                keys = await self._holders.with_files(caller, call.user_id, call.keys)
                call = call.replace(keys=keys)
            if call.keys:
                result = await self._admit_under_keys(caller, call, look_first, answer)
            else:
                result = await self._start(caller, call, Claims(()), answer)
        except asyncio.CancelledError:
            closing = StoreUnavailable("Eyeball is closing.", uncertain=True)
            result = Refused(_explained(call, closing))
        except Exception as error:
            if isinstance(error, EyeballError | StoreUnavailable):
                error.__traceback__ = None  # Its frames hold the input, and the error itself.
            result = Refused(_explained(call, error))
        if call.weight:  # If the call has started, its run now accounts for this memory.
            self._memory.share(caller.project).give_back(call.weight)
        if isinstance(result, Started):
            # The answer is now the waiters' to give, so the caller wakes only once.
            self._waiters.expect(result.execution_id, answer)
            await result.attempt
        elif not answer.cancelled():
            answer.set_result(result)

    async def _admit_under_keys(
        self, caller: Caller, call: Call, look_first: bool, answer: _Answer
    ) -> Admitted:
        scope = call.keys[-1].scope
        while True:
            if not look_first:
                claims = Claims(tuple([key.claim() for key in call.keys]))
            elif isinstance(found := await self._holders.look_up(caller, call.keys), Replay):
                if not await self._holders.bind(found):
                    return KeyTaken()
                return Replayed(await self._journal.observe_replay(found.stream))
            else:
                claims = found
            # Concurrent requests with this key wait for one commit, so that only one spends quota.
            if scope not in self._twins:
                break
            self._twins[scope].append(turn := asyncio.Event())
            await turn.wait()
            look_first = True
        self._twins[scope] = []
        try:
            return await self._start(caller, call, claims, answer)
        except EyeballError:
            # A limit or a pause applies only to new executions, and this may be a replay.
            if isinstance(await self._holders.look_up(caller, call.keys), Replay):
                return KeyTaken()
            raise
        finally:
            for turn in self._twins.pop(scope):
                turn.set()

    async def _start(self, caller: Caller, call: Call, claims: Claims, answer: _Answer) -> Admitted:
        if not self._node.running and not inside_tool.get():
            raise EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, "Eyeball is closing.", retry_after=1)
        created, spec = self._creation.created(caller, call, claims), call.tool.spec
        sync = not is_queued_work(created)
        trace = self._telemetry.context() if not sync and self._telemetry else None
        request = PrivateRequest(call.encoded_input, call.connection_id, trace)
        run = committed = None
        if free_slot := self._take_slot(created, sync):
            run = self._runs.begin(created.execution_id, created.project, free_slot)
        try:
            if not sync:
                self._threads.note_async_call(created.execution_id)
            elif run and spec.blocking:
                created = await self._with_a_thread(run, created, answer)
            committed = await self._creation.commit(
                created, request, claims, leased=run is not None, dispatch=spec if sync else None
            )
        finally:
            if run and not (committed and not committed.stream.state.terminal):
                self._runs.end(run)
        if committed is None:
            return KeyTaken()
        stream, work = committed.stream, Work(call.tool, call.input, request)
        if stream.state.terminal:
            return stream.state
        if run is None:
            self._worker.notice(job_of(stream))
            return stream.state
        if call.weight:
            self._runs.take_memory(run, call.weight)
        attempt: Awaitable[object]
        if sync and (spec.retry or spec.idempotent):
            work = work.replace(
                retry_by=created.at + timedelta(seconds=min(spec.timeout, LONGEST_CALL_SECONDS))
            )
            attempt = self._attempts.attempt_with_retries(run, stream, work, committed.context)
        else:
            attempt = self._attempts.attempt(run, stream, work, committed.context)
        if sync:
            return Started(run.execution_id, self._runs.perform(run, attempt))
        # An async call might have run in another process, so it never sees its caller's context.
        self._tasks.spawn(self._runs.perform(run, attempt))
        return stream.state

    async def _with_a_thread(self, run: Run, created: Created, answer: _Answer) -> Created:
        """Nothing is stored during the wait, so a caller that gives up cannot cancel it."""
        must_wait = not self._threads.has_room(created.project, created.tool)
        await self._threads.take_for_sync_call(run, created)
        if must_wait and answer.cancelled():
            raise EyeballError(ErrorCode.EXECUTION_CANCELLED, "The caller stopped waiting.")
        return evolve(created, at=self._node.clock.now()) if must_wait else created

    def _take_slot(self, created: Created, sync: bool) -> Callable[[], None] | None:
        """A call that gets a slot starts here at once, without a trip through the queue."""
        if sync:
            return self._limits.take_sync_slot()
        if created.held or self._pauses.holding(created.project, created.tool, created.user_id):
            return None
        return self._worker.take_slot(created.project)


def _explained(call: Call, error: Exception) -> Exception:
    """A worker may yet find the job, and with no key a retry would be a second one."""
    may_run = call.mode is Mode.ASYNC or call.needs_approval or call.tool.spec.idempotent
    if may_have_landed(error) and may_run and not call.keys:
        return EyeballError.of(_MAYBE_QUEUED)
    return error
