"""Repairs three mistakes that models make: a raw line break in a string, null for a field left
out, and JSON inside a string.

Only what the schema refuses is touched, so a valid input is never changed, and text that merely
looks like JSON stays text.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from jsonschema_rs import ValidationError, validator_cls_for

from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import EyeballError, invalid
from eyeball_core.domain.values import MAX_DEPTH
from eyeball_core.services.calls.requests import checked_input
from eyeball_core.services.codec.wire import dumps

Path = tuple[str | int, ...]

_ROUNDS = 5
"""JSON that was inside a string may need repairs of its own."""
_MAX_COMMAS = 20_000
"""A larger input is not repaired, since listing an error for each value would stall the loop."""
_ABSENT = object()


class Repairer:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        document = plain(schema)
        validator = validator_cls_for(document)
        self._validator = validator(document, validate_formats=False, offline=True)

    def repaired(self, arguments: object) -> dict[str, Any]:
        """The input that a model meant. Raises EyeballError unless it gave a JSON object."""
        input = checked_input(parsed(arguments))
        if dumps(input).count(b",") > _MAX_COMMAS:
            return input
        for _ in range(_ROUNDS):
            repairs, _ = _repairs(self._validator.iter_errors(input))
            if not repairs:
                break
            for (*steps, last), value in repairs.items():
                parent: Any = input
                for step in steps:
                    parent = parent[step]
                if value is _ABSENT:
                    del parent[last]
                else:
                    parent[last] = value
            input = checked_input(input)
        return input


def parsed(arguments: object) -> object:
    """A model's arguments as a value. Raises EyeballError for text that is not JSON."""
    if isinstance(arguments, str):
        arguments = _from_json(arguments) if arguments.strip() else None
    return {} if arguments is None else arguments


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise invalid(f"The arguments text is nested more than {MAX_DEPTH} deep.") from None
    except ValueError as error:  # It gives the kind and the place, not the text.
        raise invalid(f"The arguments text is not valid JSON: {error}.") from None


def _repairs(errors: Iterable[ValidationError]) -> tuple[dict[Path, object], int]:
    """The value to put at each path, and how many errors that leaves."""
    repairs: dict[Path, object] = {}
    left = 0
    for error in errors:
        path, value = tuple(error.instance_path), error.instance
        if value is None and path and isinstance(path[-1], str):
            repairs[path] = _ABSENT
        elif branches := getattr(error.kind, "context", None):
            # Of a union, take the branch that leaves the fewest errors, with the fewest repairs.
            nearest, unrepaired = min(map(_repairs, branches), key=lambda b: (b[1], len(b[0])))
            repairs |= nearest
            left += unrepaired
        elif error.kind.name == "type" and isinstance(value, str) and path:
            try:
                repairs[path] = _from_json(value)
            except EyeballError:
                left += 1
        else:
            left += 1
    return repairs, left
