"""A capability that makes each tool call of a Pydantic AI agent take effect at most once."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from attrs import evolve
from pydantic import TypeAdapter
from pydantic_ai import RunContext, Tool
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed
from pydantic_ai.messages import (
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    is_multi_modal_content,
)
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from eyeball.agents.guard import Guard, Request, Setting
from eyeball.agents.history import Answer, Step
from eyeball.agents.keys import Call
from eyeball.agents.outputs import recordable
from eyeball.agents.pydantic_ai_output import OutputFunctions
from eyeball.agents.pydantic_ai_retries import doubt_behind
from eyeball.agents.results import Result, as_text
from eyeball.agents.schemas import openai_schema
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball_core.domain.copying import plain
from eyeball_core.domain.values import Json

_current_call: ContextVar[ToolCallPart] = ContextVar("current_call")
_BUILT_IN = ("tool-search", "capability-load")
"""These kinds of tool change only the run, so a rerun needs them to run again."""
_TOOL_RETURN: TypeAdapter[ToolReturn[Any]] = TypeAdapter(ToolReturn)


class AtMostOnce(OutputFunctions):
    """Records each call of the agent's tools and output functions, and replays a repeated one.

    List it last. `user_id` and `conversation` are strings, or functions of the RunContext. The
    tools and output functions named in `read_only` are left alone. `offer` gives the agent
    Eyeball's tools too, by name or pattern.
    """

    def __init__(
        self,
        eyeball: Eyeball | AsyncEyeball,
        *,
        user_id: Setting[RunContext[Any]],
        conversation: Setting[RunContext[Any]],
        read_only: Iterable[str] = (),
        offer: Iterable[str] = (),
    ) -> None:
        self._guard = Guard(eyeball, user_id, conversation, read_only, offer)
        self._offered = [_offered(self._guard, name) for name in self._guard.offered]

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a live Eyeball, which an agent's spec cannot."""

    def get_toolset(self) -> AbstractToolset[Any] | None:
        return FunctionToolset(self._offered, id="eyeball") if self._offered else None

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Guarded(toolset, self._guard)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        """Only passes the call on, since a toolset is not given it.

        `handler` runs other capabilities' hooks too. They can turn the tool's exception into a
        result, or its result into a retry, so what it returns is not what happened.
        """
        token = _current_call.set(call)
        try:
            return await handler(args)
        finally:
            _current_call.reset(token)


@dataclass
class _Guarded(WrapperToolset[Any]):
    guard: Guard[RunContext[Any]]

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        guard = self.guard
        if name in guard.read_only or name in guard.offered or tool.tool_def.tool_kind in _BUILT_IN:
            return await super().call_tool(name, tool_args, ctx, tool)
        detail, hosts_error = None, sys.exc_info()[1]
        async with guard.attempt(await _request(guard, ctx, name, tool_args)) as attempt:
            if attempt.may_run:
                try:
                    output = await super().call_tool(name, tool_args, ctx, tool)
                except (ApprovalRequired, CallDeferred):
                    attempt.suspended()
                    raise
                except (ModelRetry, ToolFailed) as error:
                    if (doubt := doubt_behind(error, hosts_error)) is None:
                        attempt.rejected()
                        raise
                    attempt.failed(doubt)
                    detail = error.message
                else:
                    attempt.succeeded(_recorded(output))
                    return output
        return _answer_with_files(attempt.result.with_detail(detail))


def _offered(guard: Guard[RunContext[Any]], name: str) -> Tool[Any]:
    async def call(ctx: RunContext[Any], /, **arguments: Any) -> Any:
        return _answer(await guard.call_offered(await _request(guard, ctx, name, arguments)))

    spec = guard.offered[name]
    return Tool.from_schema(
        call, name, spec.description, openai_schema(spec), takes_ctx=True, strict=False
    )


async def _request(
    guard: Guard[RunContext[Any]], ctx: RunContext[Any], name: str, validated: dict[str, Any]
) -> Request:
    """The model's own arguments are preferred, since defaults can differ from run to run."""
    part = _current_call.get(None)
    # Another toolset may have put a prefix on the name, or be making this call by itself.
    if part and part.tool_call_id == ctx.tool_call_id and part.tool_name.endswith(name):
        call = _call(part)
    else:
        call = Call(ctx.tool_call_id or "", name, recordable(validated))
    return await guard.request(ctx, evolve(call, tool=name), list(_history(ctx, call, name)))


def _call(part: ToolCallPart) -> Call:
    return Call(part.tool_call_id, part.tool_name, part.args)


def _history(ctx: RunContext[Any], call: Call, name: str) -> Iterator[Step]:
    """The conversation so far, with this call and its like written as they are run.

    A toolset may have put a prefix on the name, and a reviewer may have edited the arguments.
    """
    replies = [
        [_call(part) for part in message.parts if isinstance(part, ToolCallPart)]
        for message in ctx.messages
    ]
    own = [each for reply in replies for each in reply if each.id == call.id]
    as_made = own[-1] if own and own[-1].tool == call.tool else call

    def as_run(earlier: Call) -> Call:
        if as_made.is_identical_to(earlier):
            return Call(earlier.id, name, call.arguments)
        return evolve(earlier, tool=name) if earlier.tool == call.tool else earlier

    for message, reply in zip(ctx.messages, replies, strict=True):
        yield [as_run(each) for each in reply]
        for part in message.parts:
            if isinstance(part, ToolReturnPart):
                yield Answer(part.tool_call_id, part.content)


def _recorded(output: object) -> Json:
    if any(map(is_multi_modal_content, _items(output))):
        output = ToolReturn(output)  # which can be read back with its files
    return recordable(output)


def _answer(result: Result) -> Any:
    if result.failed:
        raise ToolFailed(result.text)
    return plain(result.whole)


def _answer_with_files(result: Result) -> Any:
    output = plain(result.value)
    if not (result.remark and isinstance(output, dict) and output.get("kind") == "tool-return"):
        return _answer(result)
    returned = _TOOL_RETURN.validate_json(as_text(output))
    returned.return_value = [dict(result.remark), *_items(returned.return_value)]
    return returned


def _items(output: Any) -> list[Any]:
    return output if isinstance(output, list) else [output]
