"""Serves tools to one MCP client, on behalf of one user."""

import asyncio
import os
from collections.abc import Coroutine
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TextIO, TypeVar

import anyio
import anyio.lowlevel
from attrs import define, field
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from eyeball.agents.offer import NOT_OFFERED, Offer, result_of_error
from eyeball.agents.results import Result, as_text
from eyeball.agents.schemas import public_schema
from eyeball.api.executions import AsyncExecutions
from eyeball.mcp.twins import NamedCall, Twins
from eyeball.tools.schema import Checker, Schema
from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import Conflict, EyeballError
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.names import restricted
from eyeball_core.services.runtime.logs import log
from eyeball_ports.tools import ToolSpec

T = TypeVar("T")
Request = ServerRequestContext[Any]

IDEMPOTENCY_KEY = "eyeball/idempotencyKey"
EXECUTION_ID = "eyeball/executionId"
_MISFIT = "This call succeeded, so do not repeat it. Its output is gone or has an older form."


@define
class _Call:
    tool: str
    key: Any
    """The client's, or else None until one has been chosen."""
    named: NamedCall | None = None
    cancelled: bool = False
    task: asyncio.Task[Result] = field(init=False)


class ToolServer:
    def __init__(self, offer: Offer, executions: AsyncExecutions, user_id: str) -> None:
        self._offer = offer
        self._executions = executions
        self._user_id = user_id
        self._outputs = {
            spec.name: Checker(schema) for spec in offer.specs if (schema := _output_schema(spec))
        }
        self._twins = Twins(executions, user_id)
        self._calls: dict[str, _Call] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def serve(self, stdout: TextIO) -> None:
        """Until the client closes standard input. That cancels none of its calls."""
        server = self.protocol_server()
        async with stdio_server(stdout=anyio.wrap_file(stdout)) as (read, write):
            await server.run(read, write, server.create_initialization_options())
        await asyncio.gather(*self._tasks - {call.task for call in self._calls.values()})

    def protocol_server(self) -> Server[Any]:
        server = Server(
            "eyeball",
            version=version("eyeball-core"),
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        server.add_notification_handler(
            "notifications/cancelled", types.CancelledNotificationParams, self._cancelled
        )
        return server

    async def _list(self, _: Request, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(spec) for spec in self._offer.specs])

    async def _call(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if (spec := self._offer.find(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, NOT_OFFERED.message)
        call = _Call(spec.name, (request.meta or {}).get(IDEMPOTENCY_KEY))
        # So a request is either cancelled before it starts, or in `_calls` when the notice comes.
        await anyio.lowlevel.checkpoint_if_cancelled()
        call.task = self._start(self._run(call, spec, params.arguments))
        request_id = str(request.request_id)
        self._calls[request_id] = call
        call.task.add_done_callback(lambda _: self._calls.pop(request_id, None))
        result = await asyncio.shield(call.task)
        if call.named and not call.cancelled and result.is_final:
            self._twins.outcome_told(call.named)
        return _answer(result, self._outputs.get(spec.name))

    async def _run(self, call: _Call, spec: ToolSpec, arguments: object) -> Result:
        if call.key is None and spec.read_only:
            call.key = os.urandom(16).hex()  # A cancellation finds the execution by it.
        elif call.key is None:
            try:
                call.named = await self._twins.twin_or_new(spec.name, arguments)
            except Exception as raised:
                return result_of_error(spec, raised)
            call.key = call.named.key
        labels = call.named.labels if call.named else None
        return await self._offer.call(spec, arguments, self._user_id, call.key, labels=labels)

    async def _cancelled(self, _: Request, params: types.CancelledNotificationParams) -> None:
        if call := self._calls.get(str(params.request_id)):
            call.cancelled = True
            self._start(self._cancel(call))

    async def _cancel(self, call: _Call) -> None:
        try:
            while not call.task.done():  # Its first commit may still be on its way.
                if execution := await self._execution_of(call):
                    if self._is_awaited_by_another(call):
                        return
                    with suppress(Conflict):  # It has just ended by itself.
                        await self._executions.cancel(execution.execution_id)
                    return
                await asyncio.wait([call.task], timeout=0.01)
        except EyeballError as error:
            log.warning("Could not cancel a call of %s: %s", call.tool, error)

    async def _execution_of(self, call: _Call) -> Execution | None:
        if call.key is None:
            return None
        return await self._executions.find(
            call.tool, user_id=self._user_id, idempotency_key=call.key
        )

    def _is_awaited_by_another(self, call: _Call) -> bool:
        return any(
            (other.tool, other.key) == (call.tool, call.key) and not other.cancelled
            for other in self._calls.values()
        )

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _listed(spec: ToolSpec) -> types.Tool:
    return types.Tool(
        name=restricted(spec.name),
        title=spec.name,
        description=spec.description or None,
        input_schema=public_schema(spec),
        output_schema=_output_schema(spec),
        annotations=types.ToolAnnotations(
            read_only_hint=spec.read_only,
            destructive_hint=not spec.read_only,
            idempotent_hint=spec.read_only,
        ),
    )


def _output_schema(spec: ToolSpec) -> Schema | None:
    schema = spec.output_schema
    return plain(schema) if schema and schema.get("type") == "object" else None


def _answer(result: Result, promised: Checker | None) -> types.CallToolResult:
    # A replay may have been erased, or recorded under another schema. A client would raise on it,
    # and its model would never learn that the call was made.
    if promised and not result.failed and promised.problem(plain(result.value), "output"):
        remark = {**(result.remark or {}), "status": "succeeded", "instruction": _MISFIT}
        result = Result(remark | {"output": result.value}, True, result.execution_id)
    # The first block repeats the structured content, so a remark has a block of its own.
    said = [result.value, result.remark] if result.remark else [result.value]
    answer = types.CallToolResult(
        content=[types.TextContent(text=as_text(each)) for each in said],
        is_error=result.failed,
        _meta={EXECUTION_ID: result.execution_id} if result.execution_id else None,
    )
    if not result.failed:  # Clients would hold an error against the output schema.
        output = plain(result.value)
        # Before 2026-07-28, the protocol allows only an object here.
        answer.structured_content = output if isinstance(output, dict) else {"result": output}
    return answer
