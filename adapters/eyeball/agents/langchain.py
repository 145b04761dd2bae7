"""A middleware that makes each tool call of a LangChain agent take effect at most once."""

from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from threading import Lock
from typing import Any, NoReturn, TypeAlias, cast

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, ToolCall, ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel, ValidationError

from eyeball.agents.attempt import Attempt
from eyeball.agents.guard import Guard, Request, Setting
from eyeball.agents.history import Answer, Stamp, Step
from eyeball.agents.keys import Call
from eyeball.agents.results import Result, as_text
from eyeball.agents.schemas import openai_schema
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball_core.domain.errors import ConfigurationError, ErrorCode, ToolError
from eyeball_core.domain.values import Json

Response: TypeAlias = ToolMessage | Command[Any]

_PACKED = "langgraphResponse"
_STAMP = "eyeball"
"""Its place in a ToolMessage's `response_metadata`, which is saved but not sent to the model."""
# It builds only LangChain's own and the standard library's types, whatever a record asks for.
_SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=None)


class AtMostOnce(AgentMiddleware[Any, Any, Any]):
    """Records each call of the agent's tools, and replays one that the model makes again.

    List it last, next to the tools. `user_id` and `conversation` are strings, or functions of the
    ToolRuntime; the conversation is the thread by default. The tools named in `read_only` are left
    alone. `offer` gives the agent Eyeball's tools too, by name or pattern.
    """

    def __init__(
        self,
        eyeball: Eyeball | AsyncEyeball,
        *,
        user_id: Setting[ToolRuntime[Any, Any]],
        conversation: Setting[ToolRuntime[Any, Any]] | None = None,
        read_only: Iterable[str] = (),
        offer: Iterable[str] = (),
    ) -> None:
        if conversation is None:
            conversation = _thread
        self._guard = Guard(eyeball, user_id, conversation, read_only, offer)
        self.tools = [
            StructuredTool(
                name=name,
                description=spec.description,
                args_schema=openai_schema(spec),
                func=_outside_the_middleware,
            )
            for name, spec in self._guard.offered.items()
        ]

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Response]
    ) -> Response:
        guard, call = self._guard, _call(request.tool_call)
        if call.tool in guard.read_only and call.tool not in guard.offered:
            return handler(request)
        keyed = guard.request_blocking(request.runtime, call, list(_history(request.state)))
        if call.tool in guard.offered:
            return _message(keyed, guard.call_offered_blocking(keyed))
        response = None
        with guard.attempt(keyed) as attempt:
            if attempt.may_run:
                with _interrupts_reported(attempt):
                    response = handler(_single_use(request))
                if _report(attempt, request, response, keyed):
                    return response
        return _response_from_record(keyed, attempt.result, response)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Response]]
    ) -> Response:
        guard, call = self._guard, _call(request.tool_call)
        if call.tool in guard.read_only and call.tool not in guard.offered:
            return await handler(request)
        keyed = await guard.request(request.runtime, call, list(_history(request.state)))
        if call.tool in guard.offered:
            return _message(keyed, await guard.call_offered(keyed))
        response = None
        async with guard.attempt(keyed) as attempt:
            if attempt.may_run:
                with _interrupts_reported(attempt):
                    response = await handler(_single_use(request))
                if _report(attempt, request, response, keyed):
                    return response
        return _response_from_record(keyed, attempt.result, response)


def _thread(runtime: ToolRuntime[Any, Any]) -> str:
    # Without a checkpointer, the thread is only in the config.
    thread = runtime.execution_info.thread_id if runtime.execution_info else None
    if thread is None:
        thread = runtime.config.get("configurable", {}).get("thread_id")
    if thread is None:
        raise ConfigurationError(
            "AtMostOnce needs a conversation: put a thread_id in the config, or give conversation=."
        )
    return str(thread)


def _outside_the_middleware(**_: object) -> NoReturn:
    raise ConfigurationError("An offered tool runs only in an agent that has its AtMostOnce.")


def _single_use(request: ToolCallRequest) -> ToolCallRequest:
    """The request with a copy of its tool that a later middleware cannot run a second time."""
    if (tool := request.tool) is None:
        return request
    once, guarded = _SingleUse(tool), copy(tool)  # Other middleware may read its class and fields.
    vars(guarded).update(invoke=once.invoke, ainvoke=once.ainvoke)
    return request.override(tool=guarded)


class _SingleUse:
    def __init__(self, tool: BaseTool) -> None:
        self._tool = tool
        self._used = Lock()

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        with self:
            return self._tool.invoke(*args, **kwargs)

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        with self:
            return await self._tool.ainvoke(*args, **kwargs)

    def __enter__(self) -> None:
        if not self._used.acquire(blocking=False):
            message = "A middleware retried a call that may have acted, so it was not run again."
            raise ToolError(ErrorCode.PROVIDER_ERROR, message, outcome_unknown=True)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, ToolError) and not error.outcome_unknown:
            self._used.release()


def _call(call: ToolCall) -> Call:
    return Call(call["id"] or "", call["name"], call["args"])


def _history(state: Any) -> Iterator[Step]:
    for message in state["messages"] if isinstance(state, Mapping) else state.messages:
        if isinstance(message, AIMessage):
            yield [_call(call) for call in message.tool_calls]
        elif isinstance(message, ToolMessage):
            stamp = message.response_metadata.get(_STAMP)
            yield Answer(message.tool_call_id, message.content, Stamp(**stamp) if stamp else None)


def _stamp(response: Response, keyed: Request) -> None:
    """Marks an answer that gives the call's outcome, to tell it from one that the host wrote."""
    for answer in _answers(response, keyed.call.id):
        answer.response_metadata = {**answer.response_metadata, _STAMP: keyed.stamp._asdict()}


@contextmanager
def _interrupts_reported(attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
            attempt.suspended()
        raise


def _report(attempt: Attempt, request: ToolCallRequest, response: Response, keyed: Request) -> bool:
    """Reports the outcome. Returns whether the response may go to the model unchanged."""
    if not any(answer.status == "error" for answer in _answers(response, request.tool_call["id"])):
        attempt.succeeded(_recorded(request, response))
        _stamp(response, keyed)
        return True
    if _never_reached_a_tool(request, response):
        attempt.rejected()
        return True
    # The exception behind this message is gone, and may have been a lost answer.
    attempt.failed()
    return not isinstance(response, ToolMessage)  # A Command's update must still be applied.


def _never_reached_a_tool(request: ToolCallRequest, response: Response) -> bool:
    if request.tool is None:  # A later middleware may have supplied one.
        return isinstance(response, ToolMessage) and "is not a valid tool" in response.text
    schema = request.tool.args_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(request.tool_call["args"])
        except ValidationError as error:
            # The arguments that LangChain injects are missing here, but were not for the tool.
            injected = schema.model_fields.keys() - request.tool.args.keys()
            return any(injected.isdisjoint(each["loc"][:1]) for each in error.errors())
    return False


def _answers(response: object, call_id: str | None) -> Iterator[ToolMessage]:
    """The messages in a tool's response that answer the call."""
    if isinstance(response, ToolMessage) and response.tool_call_id == call_id:
        yield response
    elif isinstance(response, list):
        for each in response:
            yield from _answers(each, call_id)
    elif isinstance(response, Command) and isinstance(update := response.update, dict):
        if isinstance(update.get("messages"), list):
            update["messages"] = convert_to_messages(update["messages"])
        yield from _answers(update.get("messages"), call_id)
    elif isinstance(response, Command):  # Its update is an object of the state's class.
        yield from _answers(getattr(response.update, "messages", None), call_id)


def _recorded(request: ToolCallRequest, response: Response) -> Json:
    """The text that the model reads. A Command, an artifact or a file is kept beside it."""
    match response:
        case ToolMessage(content=str(text), artifact=None):
            return text
    call_id = request.tool_call["id"]
    text = "".join(answer.text for answer in _answers(response, call_id))
    try:
        _, packed = _SERIALIZER.dumps_typed([call_id, response])
    except TypeError:  # A checkpointer could not have saved it either.
        return text
    return {"content": text, _PACKED: b64encode(packed).decode()}


def _response_from_record(keyed: Request, result: Result, error: Response | None) -> Response:
    if result.remark and isinstance(result.value, dict) and _PACKED in result.value:
        response = _replayed(keyed.call, result)
        _stamp(response, keyed)
        return response
    detail = error.text if isinstance(error, ToolMessage) else None
    return _message(keyed, result.with_detail(detail))


def _message(keyed: Request, result: Result) -> ToolMessage:
    call, status = keyed.call, "error" if result.failed else "success"
    message = ToolMessage(result.text, tool_call_id=call.id, name=call.tool, status=status)
    if result.is_outcome:
        _stamp(message, keyed)
    return message


def _replayed(call: Call, result: Result) -> Response:
    unpacked = _SERIALIZER.loads_typed(("msgpack", b64decode(result.value[_PACKED])))
    first_id, response = cast(tuple[str, Response], unpacked)
    for answer in list(_answers(response, first_id)):
        answer.tool_call_id, answer.id = call.id, None
        if isinstance(answer.content, str):
            answer.content = result._replace(value=answer.content).text
        else:
            answer.content = [{"type": "text", "text": as_text(result.remark)}, *answer.content]
    return response
