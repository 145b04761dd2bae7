"""Makes each call of an OpenAI Agents SDK agent's tools take effect at most once.

The SDK shows a tool neither this run's earlier calls nor a tool's exception, so this reads a few
of its private members. The tests cover each of them.
"""

from collections.abc import Iterable
from copy import copy
from typing import Any
from weakref import WeakKeyDictionary

from agents import FunctionTool, ModelBehaviorError, Tool
from agents import tool as sdk
from agents.function_schema import function_schema
from agents.tool_context import ToolContext
from pydantic import ValidationError

from eyeball.agents.arguments import parsed
from eyeball.agents.guard import Guard, Request, Setting
from eyeball.agents.keys import Call
from eyeball.agents.openai_history import history_of, remember_answer
from eyeball.agents.outputs import recordable
from eyeball.agents.results import Result, as_text
from eyeball.agents.schemas import openai_schema
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import ConfigurationError, ToolError

_CONTENT_TYPES = ("text", "image", "file")


def at_most_once(
    eyeball: Eyeball | AsyncEyeball,
    tools: Iterable[Tool] = (),
    *,
    user_id: Setting[ToolContext[Any]],
    conversation: Setting[ToolContext[Any]],
    read_only: Iterable[str] = (),
    offer: Iterable[str] = (),
) -> list[Tool]:
    """Copies of `tools` that record each call, and replay one that the model makes again.

    `user_id` and `conversation` are strings, or functions of the ToolContext. The tools named in
    `read_only` are returned as they are. `offer` adds Eyeball's tools, by name or pattern.
    """
    guard, tools = Guard(eyeball, user_id, conversation, read_only, offer), list(tools)
    for tool in tools:
        if not isinstance(getattr(tool, "name", None), str):
            raise ConfigurationError("tools must be the SDK's tools: use @function_tool.")
    if unknown := guard.read_only - {tool.name for tool in tools}:
        raise ConfigurationError(f"read_only names {min(unknown)!r}, which is not among the tools.")
    own = [tool if tool.name in guard.read_only else _protected(guard, tool) for tool in tools]
    return [*own, *(_offered(guard, name) for name in guard.offered)]


def _protected(guard: Guard[ToolContext[Any]], tool: Tool) -> FunctionTool:
    if not isinstance(tool, FunctionTool) or tool._is_agent_tool:
        raise ConfigurationError(
            f"{tool.name} is not a function tool, and cannot be protected. Give it to the agent "
            "beside these tools. If it is an agent, protect its own tools."
        )
    protected = copy(tool)
    protected.on_invoke_tool = _Invoker(guard, tool)
    return protected


def _offered(guard: Guard[ToolContext[Any]], name: str) -> FunctionTool:
    async def invoke(ctx: ToolContext[Any], arguments: str) -> str:
        request = await _request(guard, ctx, arguments)
        result = await guard.call_offered(request)
        remember_answer(ctx, request.stamp if result.is_outcome else None)
        return result.text

    spec = guard.offered[name]
    return FunctionTool(
        name, spec.description, openai_schema(spec), invoke, strict_json_schema=False
    )


class _Invoker(sdk._FailureHandlingFunctionToolInvoker):
    """Only for this class does the SDK validate arguments before it asks `needs_approval`."""

    def __init__(self, guard: Guard[ToolContext[Any]], tool: FunctionTool) -> None:
        self._guard = guard
        self._tool = tool
        self._errors: WeakKeyDictionary[object, Exception] = WeakKeyDictionary()
        note_error: Any = self._note_error
        watched = sdk.set_function_tool_failure_error_function(copy(tool), note_error)
        self._invoke = watched.on_invoke_tool
        self._invoke_tool_impl = getattr(self._invoke, "_invoke_tool_impl", self._invoke)

    def __agents_bind_function_tool__(self, function_tool: FunctionTool) -> "_Invoker":
        return self

    async def __call__(self, ctx: ToolContext[Any], input: str) -> Any:
        request, detail = await _request(self._guard, ctx, input), None
        async with self._guard.attempt(request) as attempt:
            if attempt.may_run:
                try:
                    output = await self._invoke(ctx, input)
                except ModelBehaviorError:
                    if self._are_invalid(input):
                        attempt.rejected()
                    raise
                finally:
                    error = self._errors.pop(ctx, None)
                if error is None:
                    attempt.succeeded(recordable(output))
                    remember_answer(ctx, request.stamp)
                    return output
                if isinstance(error, ModelBehaviorError) and self._are_invalid(input):
                    attempt.rejected()
                    return output
                attempt.failed(error)
                detail = None if isinstance(error, ToolError) else str(output)
        result = attempt.result.with_detail(detail)
        remember_answer(ctx, request.stamp if result.is_outcome else None)
        return self._answer(ctx, result)

    async def _note_error(self, ctx: ToolContext[Any], error: Exception) -> str | None:
        """Stands in for the tool's failure function, whose text would pass for an output."""
        self._errors[ctx] = error
        return await sdk.maybe_invoke_function_tool_failure_error_function(
            function_tool=self._tool, context=ctx, error=error
        )

    def _are_invalid(self, arguments: str) -> bool:
        """ModelBehaviorError does not prove it: an agent inside the tool may raise that too."""
        function = getattr(self._tool, "__wrapped__", None)
        if function is None:
            return False
        try:
            model = function_schema(function, strict_json_schema=False).params_pydantic_model
            model.model_validate(parsed(arguments))
        except Exception as error:
            return isinstance(error, ValidationError)
        return False

    def _answer(self, ctx: ToolContext[Any], result: Result) -> Any:
        if self._tool.output_json_schema:
            # The SDK lets only a failure differ from the schema, and an explanation never fits.
            setattr(ctx, sdk._DEFAULT_FAILURE_HANDLED_ATTR, True)
        items = result.value if isinstance(result.value, list) else [result.value]
        if result.remark and items and all(map(_is_content, items)):
            return [{"type": "text", "text": as_text(result.remark)}, *plain(items)]
        return result.text


def _is_content(item: object) -> bool:
    return isinstance(item, dict) and item.get("type") in _CONTENT_TYPES


async def _request(guard: Guard[ToolContext[Any]], ctx: ToolContext[Any], input: str) -> Request:
    call = Call(ctx.tool_call_id, ctx.qualified_tool_name, input)
    return await guard.request(ctx, call, history_of(ctx, call))
