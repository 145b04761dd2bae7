"""How each vendor writes a tool, a call and a result. SDK objects are read like dicts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from eyeball.agents.offer import Result
from eyeball.agents.schemas import anthropic_schema, openai_schema
from eyeball_core.domain.names import restricted
from eyeball_ports.tools import ToolSpec

Format = Literal["openai-chat", "openai-responses", "anthropic"]

_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")


class ToolCall(NamedTuple):
    format: Format
    id: str
    name: object
    arguments: object
    cut_short: bool = False
    """The model ran out of tokens, so arguments that look whole may not be."""


def definition(format: Format, spec: ToolSpec) -> dict[str, Any]:
    tool: dict[str, Any] = {"name": restricted(spec.name)}
    if spec.description:
        tool["description"] = spec.description
    if format == "anthropic":
        return tool | {"input_schema": anthropic_schema(spec)}
    # Strict mode has no optional fields and no free-form maps.
    tool |= {"parameters": openai_schema(spec), "strict": False}
    return {"type": "function"} | ({"function": tool} if format == "openai-chat" else tool)


def calls_in(reply: object) -> Iterator[ToolCall]:
    """From a whole response, an assistant message, one call, or a list of those."""
    if reply is None:  # as `tool_calls` is, when there are none
        return
    kind = _get(reply, "type")
    if isinstance(reply, list | tuple):
        for item in reply:
            yield from calls_in(item)
    elif kind == "tool_use":
        yield ToolCall("anthropic", _id(reply, "id"), _get(reply, "name"), _get(reply, "input"))
    elif kind == "function_call":
        name, arguments = _get(reply, "name"), _get(reply, "arguments")
        cut = _get(reply, "status") == "incomplete"
        yield ToolCall("openai-responses", _id(reply, "call_id"), name, arguments, cut)
    elif (function := _get(reply, "function")) or kind == "custom":
        name, arguments = _get(function, "name"), _get(function, "arguments")
        yield ToolCall("openai-chat", _id(reply, "id"), name, arguments)
    elif _get(reply, "role") == "assistant":
        content = _get(reply, "content")
        blocks = content if isinstance(content, list | tuple) else ()
        cut = _get(reply, "stop_reason") in _CUT_OFF
        for number, block in enumerate(blocks, 1):
            for call in calls_in(block):
                yield call._replace(cut_short=cut and number == len(blocks))
        yield from calls_in(_get(reply, "tool_calls"))
    elif choices := _get(reply, "choices"):
        calls = list(calls_in(_get(choices[0], "message")))
        cut = _get(choices[0], "finish_reason") == "length"
        yield from calls[:-1]
        yield from (last._replace(cut_short=cut) for last in calls[-1:])
    elif kind is None:  # With a type, it is text, reasoning or a tool that the vendor runs.
        if (output := _get(reply, "output")) is None:
            raise TypeError(
                f"This {type(reply).__name__} is not a model's reply: give the whole response, "
                "its assistant message, or a list of its tool calls."
            )
        yield from calls_in(output)


def messages(format: Format, answers: Sequence[tuple[ToolCall, Result]]) -> list[Any]:
    match format:
        case "openai-chat":
            return [{"role": "tool", "tool_call_id": c.id, "content": r.text} for c, r in answers]
        case "openai-responses":
            kind = "function_call_output"
            return [{"type": kind, "call_id": c.id, "output": r.text} for c, r in answers]
        case "anthropic":  # All the results of a turn belong in one message.
            blocks = [
                {
                    "type": "tool_result",
                    "tool_use_id": c.id,
                    "content": r.text,
                    "is_error": r.failed,
                }
                for c, r in answers
            ]
            return [{"role": "user", "content": blocks}] if blocks else []


def _get(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _id(item: object, name: str) -> str:
    return str(_get(item, name) or "")
