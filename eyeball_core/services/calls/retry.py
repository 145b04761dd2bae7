"""`executions.retry`: a new execution with the input and the keys of one that had no effect."""

import asyncio

from attrs import evolve, frozen

from eyeball_core.domain import keys as rules
from eyeball_core.domain.errors import Conflict, ErrorCode
from eyeball_core.domain.events import Created
from eyeball_core.domain.execution import Execution, Mode, Status
from eyeball_core.domain.stream import Stream
from eyeball_core.services.access.callers import Caller, Role
from eyeball_core.services.calls import keys
from eyeball_core.services.calls.changes import job_of
from eyeball_core.services.calls.creation import Creation
from eyeball_core.services.calls.holders import (
    NO_HOLDER,
    RACE_DELAYS,
    Claims,
    Holders,
    Replay,
    conflict,
)
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.limits import Limits
from eyeball_core.services.calls.queries import Executions
from eyeball_core.services.calls.queue import Worker
from eyeball_core.services.calls.requests import context_of, tool_key_of
from eyeball_core.services.calls.review import load_request
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.codec.events import PrivateRequest
from eyeball_core.services.codec.wire import loads
from eyeball_core.services.runtime.ids import millis, new_id
from eyeball_core.services.runtime.node import Node
from eyeball_ports.store import StoreUnavailable
from eyeball_ports.tools import Tool


@frozen
class Retries:
    """It works without the tool, so that an operator's process need not have it."""

    _catalog: Catalog
    _executions: Executions
    _holders: Holders
    _limits: Limits
    _creation: Creation
    _journal: Journal
    _worker: Worker
    _node: Node

    async def retry(self, caller: Caller, execution_id: str) -> Execution:
        caller.check_not_a_grant()
        first = await self._executions.get(caller, execution_id)
        if first.state.status is Status.CANCELLED:
            caller.check_role(Role.OPERATOR)
        for delay in RACE_DELAYS:
            if successor := await self._holders.successor(execution_id):
                if successor.state.retry_of == execution_id and caller.may_read(successor.state):
                    return successor.state
                raise conflict(caller, successor.state, "Its key has passed to another execution.")
            _check_retryable(first)
            first, request = await load_request(self._journal, execution_id)
            try:
                claims = await self._claims(caller, first, request)
            except Conflict:
                if await self._holders.successor(execution_id):
                    continue
                raise
            created = self._created(first.created, request, claims)
            request = PrivateRequest(request.input, request.connection_id)
            if committed := await self._creation.commit(created, request, claims, leased=False):
                self._worker.notice(job_of(committed.stream), warn=False)
                return committed.stream.state
            await asyncio.sleep(delay)
        raise StoreUnavailable(NO_HOLDER)

    async def _claims(self, caller: Caller, first: Stream, request: PrivateRequest) -> Claims:
        _check_retryable(first)  # Proof may have come since the first check.
        if earlier := await self._holders.acted_instead(first):
            raise conflict(caller, earlier.state, "The action has turned out to have happened.")
        execution_id = first.state.execution_id
        held = await self._journal.keys_of(execution_id)
        claims = {
            each.digest: each for each in held if not each.fingerprints.startswith(keys.SUCCESSOR)
        }
        presumed = set(rules.presumed_unsent(first))
        tool = self._same_tool(first.created)
        if tool and tool.spec.has_key:  # It may have gained its key since.
            input = tool.accept(loads(request.input)).input
            key = tool_key_of(tool, input, first.created, request)
            if key.digest not in claims:
                found = await self._holders.look_up(caller, [key])
                if isinstance(found, Replay):
                    raise conflict(caller, found.stream.state, "Another execution has its key.")
                claims |= {each.digest: each for each in found.keys}
                presumed.update(found.presumed_unsent)
        succession = keys.successor_claim(execution_id, held)
        claims[succession.digest] = succession
        return Claims(tuple(claims.values()), first.state, tuple(sorted(presumed)))

    def _created(self, first: Created, request: PrivateRequest, claims: Claims) -> Created:
        now = self._node.clock.now()
        created = evolve(
            first,
            at=now,
            execution_id=new_id("exe", millis(now)),
            mode=Mode.ASYNC,
            metered=self._limits.reserves_usage,
            run_at=first.run_at if first.run_at and first.run_at > now else None,
            needs_approval=first.needs_approval or self._catalog.policy_holds(first.tool),
            retry_of=first.execution_id,
            presumed_unsent=claims.presumed_unsent,
            enqueued=False,
        )
        if (tool := self._same_tool(first)) is None:
            return created
        # A deploy may have repaired the tool, and then the old version has no worker.
        input = tool.accept(loads(request.input)).input
        held = self._catalog.needs_approval(tool, input, context_of(first, request))
        return evolve(
            created,
            tool_version=tool.spec.version,
            read_only=tool.spec.read_only,
            needs_approval=created.needs_approval or held,
        )

    def _same_tool(self, first: Created) -> Tool | None:
        """A built-in tool does not stand in for the host's replacement of it."""
        same_origin = first.built_in in (None, self._catalog.built_in.get(first.tool))
        return self._catalog.find(first.tool) if same_origin else None


def _check_retryable(stream: Stream) -> None:
    if reason := rules.why_not_retryable(stream):
        raise Conflict(ErrorCode.INVALID_INPUT, reason)
