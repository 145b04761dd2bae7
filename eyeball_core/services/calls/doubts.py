"""Closes doubts without a person: asks look-ups, and stops a successor that proof has overtaken."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

from attrs import evolve, frozen

from eyeball_core.domain import timing
from eyeball_core.domain.commands import Cancel, Found
from eyeball_core.domain.consequences import lookup_kind
from eyeball_core.domain.errors import Conflict, EyeballError
from eyeball_core.domain.events import CallerKind, Note, Resolved
from eyeball_core.domain.lifecycle import awaits_proof
from eyeball_core.domain.outputs import Output
from eyeball_core.domain.stream import Stream
from eyeball_core.domain.values import Json
from eyeball_core.services.calls.holders import Holders
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.preparation import Preparation
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.codec.events import PrivateRequest
from eyeball_core.services.codec.wire import loads
from eyeball_core.services.runtime.logs import log_exception
from eyeball_core.services.runtime.memory import Memory
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import Tasks, ends_the_task
from eyeball_ports.store import StoreUnavailable
from eyeball_ports.tools import Tool

LOOKUPS_AT_ONCE = 16
LOOKUP_CLAIM_MS = 60_000
_LOOKUP_SECONDS = 25


@frozen
class Doubts:
    _catalog: Catalog
    _preparation: Preparation
    _holders: Holders
    _journal: Journal
    _memory: Memory
    _tasks: Tasks
    _node: Node

    def lookups(self) -> dict[str, Callable[[str], Awaitable[datetime | None]]]:
        """Handlers of follow-up tasks, by kind."""
        return {
            lookup_kind(identity): partial(self._look_up, tool)
            for identity, tool in self._catalog.runnable.items()
            if tool.spec.has_lookup
        }

    def notice(self, stream: Stream, note: Note) -> None:
        if isinstance(note, Resolved) and note.happened:
            self._tasks.spawn(self._stop_successor(stream))

    async def _look_up(self, tool: Tool, execution_id: str) -> datetime | None:
        """Finding nothing proves nothing, since providers index late and a process may stall."""
        if (stream := await self._journal.get(execution_id)) is None:
            return None
        state = stream.state
        if state.erased or state.happened or not awaits_proof(state):
            return None
        try:
            async with (
                asyncio.timeout(_LOOKUP_SECONDS),
                self._memory.share(stream.created.project).reserved(stream.created.weight),
            ):
                stream, request = await self._journal.load(execution_id)
                if request is None:
                    return None
                output = await self._ask(tool, stream, request)
            if output is not None:
                await self._journal.handle(stream, Found(output))
                return None
        except StoreUnavailable:
            raise
        except (EyeballError, TimeoutError) as error:
            why = error.code if isinstance(error, EyeballError) else "timeout"
            message = f"The look-up for {execution_id} of {state.tool} failed: {why}."
            self._node.warn(("look-up", state.tool, why), message, execution_id)
        except BaseException as error:
            if ends_the_task(error):
                raise
            log_exception(f"The look-up of {state.tool}", error, execution_id)
        return timing.next_lookup_at(state.completed_at or state.created_at, self._node.clock.now())

    async def _ask(self, tool: Tool, stream: Stream, request: PrivateRequest) -> Json:
        *_, attempt = stream.doubtful.values()
        connection_id = attempt.connection_id or request.connection_id
        context = await self._preparation.context(stream.created, tool.spec, connection_id)
        context = evolve(context, started_at=stream.state.started_at)
        output = Output.of(await tool.look_up(loads(request.input), context)).frozen()
        if context.staging:
            await context.staging.finish()
        return output

    async def _stop_successor(self, stream: Stream) -> None:
        """If this is cut short, the successor's own preparation makes the same check."""
        last = await self._holders.last_successor(stream)
        if last.waiting and stream.created.execution_id in last.created.presumed_unsent:
            with suppress(Conflict):
                await self._journal.handle(last, Cancel(CallerKind.RESOLUTION))
