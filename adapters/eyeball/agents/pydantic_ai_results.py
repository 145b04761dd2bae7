"""Records what a Pydantic AI output function returned, and builds it again for a replay.

The host's code reads this result, so a replay must give an equal object or nothing. A record names
its type, but only a type that the agent declares is ever built.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import isroutine
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from pydantic_ai import NativeOutput, PromptedOutput, TextOutput, ToolOutput

from eyeball.agents.outputs import recordable
from eyeball.agents.results import as_text
from eyeball_core.domain.values import Json

_TYPE = "pythonType"


def recorded(result: object, output_type: object) -> Json:
    value = recordable(result)
    for name, declared in _declared_types(output_type).items():
        with suppress(Exception):  # The type's validators, and the result's `==`, may raise any.
            copy = _built(declared, value)
            if type(copy) is type(result) and copy == result:
                return {_TYPE: name, "value": value}
    return {_TYPE: None, "value": value}


def is_recorded(record: Json) -> bool:
    return isinstance(record, dict) and _TYPE in record


def rebuilt(record: Json, output_type: object) -> Any:
    """Raises LookupError or ValueError if that cannot be done."""
    if not is_recorded(record):
        raise LookupError(_TYPE)
    return _built(_declared_types(output_type)[record[_TYPE]], record["value"])


def _built(declared: Any, value: Json) -> Any:
    return TypeAdapter(declared).validate_json(as_text(value))


def _declared_types(output_type: object) -> dict[str, Any]:
    return {"json": Any} | {repr(each): each for each in _types_in(output_type)}


def _types_in(spec: object) -> Iterator[Any]:
    match spec:
        case (
            ToolOutput(output=inner)
            | TextOutput(output_function=inner)
            | NativeOutput(outputs=inner)
            | PromptedOutput(outputs=inner)
        ):
            yield from _types_in(inner)
        case Sequence():
            for each in spec:
                yield from _types_in(each)
        case _ if isroutine(spec):
            with suppress(NameError):  # An annotation names a class that is out of reach.
                yield get_type_hints(spec).get("return", Any)
        case _:
            yield spec
