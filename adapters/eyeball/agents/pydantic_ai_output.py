"""Makes the output function of a Pydantic AI agent (`output_type=refund`) run at most once.

Pydantic AI has no hook around the function alone. `wrap_output_process` also covers the output
validators and the other capabilities' hooks, so what is recorded is the result after those.
"""

import sys
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import pairwise
from traceback import walk_tb
from typing import Any

from pydantic import ValidationError
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelRetry, ToolRetryError
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.output import OutputContext

from eyeball.agents import pydantic_ai_results as results
from eyeball.agents.arguments import parsed
from eyeball.agents.attempt import Attempt
from eyeball.agents.guard import Guard, Request
from eyeball.agents.keys import Call, canonical_text
from eyeball.agents.pydantic_ai_retries import doubt_behind
from eyeball.api.tools import output_of
from eyeball_core.domain.errors import ErrorCode, EyeballError

_UNNAMED = "output"
"""Pydantic AI does not say which member of a NativeOutput or a PromptedOutput it will run."""
_ENDED_THE_RUN = "Final result processed."
"""Its answer to the call that gave a run its result."""
_TURNED_DOWN = {"note": "The function ran, and then its result was turned down."}
# What a ModelRetry has passed through shows whether the function had returned by then.
_RAISED_BEFORE_RETURNING = {"before_output_process", "execute_output_function"}
_RAISED_AFTER_RETURNING = {"validate", "after_output_process"}

_models_text: ContextVar[object] = ContextVar("models_text")
_current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)


class OutputFunctions(AbstractCapability[Any]):
    """The output hooks of `AtMostOnce`."""

    _guard: Guard[RunContext[Any]]

    async def before_output_validate(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any
    ) -> Any:
        """Keeps the model's own text, since validation adds defaults that may differ each time."""
        if output_context.has_function and not output_context.tool_call:
            _models_text.set(output)
        return output

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Any
    ) -> Any:
        name = output_context.function_name or _UNNAMED
        if not output_context.has_function or name in self._guard.read_only:
            return await _handle(None, handler, output)
        if ctx.partial_output:  # A stream skips a partial output that is invalid.
            raise ValidationError.from_exception_data(f"{name} runs only on the whole output", [])
        request = await self._request(ctx, name, output_context, output)
        output_type, hosts_error = ctx.agent and ctx.agent.output_type, sys.exc_info()[1]
        async with self._guard.attempt(request) as attempt:
            if attempt.may_run:
                try:
                    result = await _handle(attempt, handler, output)
                except (ModelRetry, ToolRetryError) as retry:
                    if _report_retry(attempt, retry, hosts_error):
                        raise
                except ValidationError as error:  # Pydantic AI would ask for other arguments.
                    attempt.failed(error)
                else:
                    attempt.succeeded(results.recorded(result, output_type))
                    return result
        return _result_from_record(attempt, output_type)

    async def on_output_process_error(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, error: Exception
    ) -> Any:
        """Reports the exception before another capability can turn it into a result."""
        if attempt := _current_attempt.get():
            attempt.failed(error)
        raise error

    async def _request(
        self, ctx: RunContext[Any], name: str, context: OutputContext, output: object
    ) -> Request:
        if part := context.tool_call:
            call = Call(part.tool_call_id, name, part.args)
            earlier = _runs_ended_by_call(ctx.messages, part.tool_name, call.text)
        else:
            text = _models_text.get() if context.object_def else output
            call = Call(ctx.run_id or "", name, _as_arguments(text))
            earlier = _runs_ended_by_text(ctx.messages, call.text)
        request = self._guard.first_request(ctx, call)
        if not earlier:
            return request
        # A repeat in a later run is deliberate, unless an earlier outcome is still unknown.
        holders = await self._guard.bridge.run(partial(self._guard.holders, request, earlier))
        unsettled = (n for n, holder in holders.items() if not (holder and holder.happened))
        return request._replace(repeat=next(unsettled, earlier))


async def _handle(
    attempt: Attempt | None, handler: Callable[[Any], Awaitable[Any]], output: object
) -> Any:
    """The attempt is set even if there is none, since a function may run another agent."""
    token = _current_attempt.set(attempt)
    try:
        return await handler(output)
    finally:
        _current_attempt.reset(token)


def _as_arguments(text: object) -> object:
    try:
        arguments = parsed(text)
    except EyeballError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"text": text}


def _runs_ended_by_call(messages: Sequence[ModelMessage], tool: str, arguments: str) -> int:
    count, identical = 0, set[str]()
    for message in messages:
        if isinstance(message, ModelResponse):
            calls = (call for call in message.tool_calls if call.tool_name == tool)
            identical = {c.tool_call_id for c in calls if canonical_text(c.args) == arguments}
        for part in message.parts:
            if isinstance(part, ToolReturnPart) and part.tool_call_id in identical:
                count += part.content == _ENDED_THE_RUN
    return count


def _runs_ended_by_text(messages: Sequence[ModelMessage], arguments: str) -> int:
    return sum(
        isinstance(message, ModelResponse)
        and any(isinstance(part, UserPromptPart) for part in following.parts)
        and canonical_text(_as_arguments(message.text)) == arguments
        for message, following in pairwise(messages)
    )


def _report_retry(attempt: Attempt, retry: Exception, hosts_error: BaseException | None) -> bool:
    """Returns whether the model may be asked to try again."""
    if isinstance(retry, ToolRetryError) and isinstance(retry.__cause__, ModelRetry):
        retry = retry.__cause__
    passed_through = (
        frame.f_code.co_name
        for frame, _ in walk_tb(retry.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("pydantic_ai.")
    )
    # The outermost counts, since the function may have run another agent.
    steps = _RAISED_BEFORE_RETURNING | _RAISED_AFTER_RETURNING
    step = next((name for name in passed_through if name in steps), None)
    if step in _RAISED_AFTER_RETURNING:
        attempt.succeeded(_TURNED_DOWN)
        return True
    doubt = doubt_behind(retry, hosts_error) if step else retry
    if doubt:
        attempt.failed(doubt)
        return False
    attempt.rejected()
    return True


def _result_from_record(attempt: Attempt, output_type: object) -> Any:
    """The result is the host's, so the host hears of a doubt. A model would try other arguments."""
    execution = attempt.record
    if isinstance(execution, EyeballError):
        raise execution
    if execution.happened is False:
        raise ModelRetry(attempt.result.text)
    record = output_of(execution)
    if record == _TURNED_DOWN:
        raise ModelRetry(attempt.result.text)
    if execution.resolution and not results.is_recorded(record):
        return record  # A person gave it.
    try:
        return results.rebuilt(record, output_type)
    except (LookupError, ValueError):
        raise EyeballError(
            ErrorCode.NOT_SUPPORTED,
            f"{execution.tool} has already run, as {execution.execution_id}, and its result cannot "
            "be built again from JSON. Put the function in the Agent's own output_type, with a "
            "return type that Pydantic can validate. If it changes nothing, name it in read_only.",
            execution=execution,
        ) from None
