"""JSON Schemas of results in their wire form, derived from their types."""

from collections.abc import Mapping, Sequence
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from eyeball.tools.types.scalars import SCALARS
from eyeball_core.domain.events import Event
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.values import Json
from eyeball_core.services.codec.wire import OFF_THE_WIRE, RECORD_ONLY, Envelope, camel

_UPLOAD = {"type": "string", "contentEncoding": "base64"}


class Schemas:
    def __init__(self) -> None:
        self.named: dict[str, Json] = {}
        """The classes met so far, which schemas refer to as OpenAPI components."""

    def of(self, kind: Any) -> Json:
        """`kind` is a type, or a dict that gives the types of an object's members."""
        origin, arguments = get_origin(kind), get_args(kind)
        if isinstance(kind, dict):
            return _object({name: self.of(each) for name, each in kind.items()}, list(kind))
        if origin in (Union, UnionType):
            return {"oneOf": list(map(self.of, arguments))}
        if origin in (list, tuple, Sequence):
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is Mapping:
            values = {"additionalProperties": self.of(str)} if arguments[1] is str else {}
            return {"type": "object", **values}
        if origin is Literal:
            return {"type": "string", "enum": list(arguments)}
        if kind in SCALARS:
            return SCALARS[kind].schema
        if kind is bytes:  # No tool takes these, so the table has none.
            return _UPLOAD
        if kind.__name__ not in self.named:
            self.named[kind.__name__] = self._define(kind)
        return {"$ref": f"#/components/schemas/{kind.__name__}"}

    def _define(self, kind: Any) -> Json:
        if issubclass(kind, Enum):
            return {"type": "string", "enum": [each.value for each in kind]}
        is_event = kind in get_args(Event)
        members = {"type": self.of(Literal[kind.__name__])} if is_event else {}
        required = list(members)
        for field in attrs.fields(Execution if kind is Envelope else kind):
            name = camel(field.name)
            if (is_event and field.name in OFF_THE_WIRE) or (
                kind is Envelope and field.name in RECORD_ONLY
            ):
                continue
            # A field that has its default is left out, so None never shows as null.
            optional = field.default is None and NoneType in get_args(field.type)
            members[name] = self.of(get_args(field.type)[0] if optional else field.type)
            if field.default is attrs.NOTHING:
                required.append(name)
        return _object(members, required)


def _object(members: dict[str, Json], required: list[str]) -> Json:
    return {"type": "object", "properties": members, "required": required}
