"""What a person does with an execution: read its input, approve, deny and resolve."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen

from eyeball_core.domain.commands import Approve, Deny, Resolve
from eyeball_core.domain.copying import freeze
from eyeball_core.domain.errors import MAX_MESSAGE, ErrorCode, EyeballError, invalid
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.stream import Stream
from eyeball_core.domain.values import Json, NotJson
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.changes import job_of
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.queries import Executions
from eyeball_core.services.calls.queue import Worker
from eyeball_core.services.codec.events import PrivateRequest
from eyeball_core.services.codec.stored import damaged
from eyeball_core.services.codec.wire import loads
from eyeball_core.services.files import Files, StagedFile


@frozen
class Attempted:
    """The private part of an execution."""

    input: Mapping[str, Any]
    connection_id: str | None = None
    """The one that was used, or else the one that was asked for."""
    files: tuple[StagedFile, ...] = ()


@frozen
class Review:
    _executions: Executions
    _journal: Journal
    _files: Files
    _worker: Worker

    async def input(self, caller: Caller, execution_id: str) -> Attempted:
        await self._executions.get(caller, execution_id)
        stream, request = await load_request(self._journal, execution_id)
        used = stream.dispatches[-1].connection_id if stream.state.attempts else None
        files = await self._files.describe(stream.created) if stream.created.file_ids else ()
        return Attempted(loads(request.input), used or request.connection_id, files)

    async def approve(self, caller: Caller, execution_id: str, by: object) -> Execution:
        stream = await self._executions.get(caller, execution_id)
        command = Approve(caller.signature(by), await self._journal.created_hash(execution_id))
        stream, events = await self._journal.handle(stream, command)
        if events:
            self._worker.notice(job_of(stream), warn=False)
        return stream.state

    async def deny(
        self, caller: Caller, execution_id: str, by: object, reason: object
    ) -> Execution:
        stream = await self._executions.get(caller, execution_id)
        command = Deny(caller.kind, caller.signature(by), _checked_remark(reason, "reason"))
        stream, _ = await self._journal.handle(stream, command)
        return stream.state

    async def resolve(
        self,
        caller: Caller,
        execution_id: str,
        happened: object,
        by: object,
        output: Json,
        note: object,
    ) -> Execution:
        stream = await self._executions.get(caller, execution_id)
        if not isinstance(happened, bool):
            raise invalid("happened must be true or false.")
        if output is not None and not happened:
            raise invalid("An action that did not happen has no output.")
        try:
            output = freeze(output)
        except NotJson as error:
            raise invalid(error.describe("output")) from None
        command = Resolve(happened, caller.signature(by), output, _checked_remark(note, "note"))
        stream, events = await self._journal.handle(stream, command)
        if events and stream.state.erased:  # The store has dropped what was personal in it.
            stream = await self._executions.get(caller, execution_id)
        return stream.state


async def load_request(journal: Journal, execution_id: str) -> tuple[Stream, PrivateRequest]:
    stream, request = await journal.load(execution_id)
    if stream.state.erased:
        raise EyeballError(ErrorCode.NOT_FOUND, "The execution's input has been erased.")
    if request is None:
        raise damaged(f"in {execution_id}, whose input is not as approved")
    return stream, request


def _checked_remark(text: object, field: str) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str) or len(text) > MAX_MESSAGE:
        raise invalid(f"{field} must be text of at most {MAX_MESSAGE:,} characters.")
    return text.encode(errors="backslashreplace").decode()
