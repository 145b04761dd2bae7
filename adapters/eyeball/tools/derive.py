"""A JSON Schema from type annotations."""

import dataclasses
import inspect
import typing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, Union
from uuid import UUID

import attrs

from eyeball.tools.attachments import ATTACHMENT_SCHEMA
from eyeball.tools.convert import to_json
from eyeball_core.domain.values import NotJson, plain
from eyeball_ports.tools import Attachment

Schema = dict[str, Any]
NO_DEFAULT: Any = inspect.Parameter.empty

_SCALARS: dict[object, Schema] = {
    Any: {},
    object: {},
    NoneType: {"type": "null"},
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
    UUID: {"type": "string", "format": "uuid"},
    Decimal: {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"},
    Attachment: ATTACHMENT_SCHEMA,
}


class Member(NamedTuple):
    name: str
    annotation: Any
    required: bool
    default: Any = NO_DEFAULT


def derive(members: Iterable[Member]) -> Schema:
    """The schema of a closed object. Raises TypeError for a type that JSON cannot carry."""
    deriver = _Deriver()
    schema = deriver.closed_object(members)
    return schema | {"$defs": deriver.definitions} if deriver.definitions else schema


class _Deriver:
    """Classes are written in place, which models read best, unless they contain themselves."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._enclosing: list[type] = []
        self._recursive: dict[type, str] = {}

    def closed_object(self, members: Iterable[Member]) -> Schema:
        properties, required = {}, []
        for member in members:
            try:
                _refuse_constraints(member.default)
                schema = self.schema(member.annotation)
            except TypeError as error:
                raise TypeError(f"{member.name}: {error}") from None
            properties[member.name] = schema | _default(
                member.default, typed=bool(schema.keys() - {"description"})
            )
            if member.required:
                required.append(member.name)
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def schema(self, hint: Any) -> Schema:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (Annotated, Required, NotRequired):
            _refuse_constraints(*args[1:])
            notes = [note for note in args[1:] if isinstance(note, str)]
            return self.schema(args[0]) | ({"description": " ".join(notes)} if notes else {})
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin in (Union, UnionType):
            return {"anyOf": [self.schema(arg) for arg in args]}
        if origin is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
            values = plain(list(args or hint), to_json)
            kinds = {type(value) for value in values}
            return (self.schema(kinds.pop()) if len(kinds) == 1 else {}) | {"enum": values}
        if origin is tuple and args and args[-1] is not ...:
            items = [self.schema(arg) for arg in args]
            return {"type": "array", "prefixItems": items, "items": False, "minItems": len(args)}
        if origin in (list, tuple, Sequence, set, frozenset):
            unique = {"uniqueItems": True} if origin in (set, frozenset) else {}
            return {"type": "array", "items": self.schema(args[0] if args else Any), **unique}
        if origin in (dict, Mapping) and (not args or args[0] is str):
            return {"type": "object", "additionalProperties": self.schema(args[1] if args else Any)}
        if isinstance(hint, typing.NewType):
            return self.schema(hint.__supertype__)
        if hasattr(hint, "__value__"):  # a `type` statement
            return self.schema(hint.__value__)
        if attrs.has(hint) or dataclasses.is_dataclass(hint) or typing.is_typeddict(hint):
            return self._class(hint)
        raise TypeError(f"{inspect.formatannotation(hint)} has no JSON form")

    def _class(self, cls: Any) -> Schema:
        if cls in self._enclosing:
            self._recursive.setdefault(cls, f"{cls.__name__}{len(self._recursive) or ''}")
        else:
            self._enclosing.append(cls)
            schema = self.closed_object(_members(cls))
            self._enclosing.pop()
            if cls not in self._recursive:
                return schema
            self.definitions[self._recursive[cls]] = schema
        return {"$ref": f"#/$defs/{self._recursive[cls]}"}


def _members(cls: Any) -> Iterator[Member]:
    hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    if typing.is_typeddict(cls):
        for name, hint in hints.items():  # `__required_keys__` cannot see into quoted annotations.
            marks = {Required: True, NotRequired: False}
            yield Member(
                name, hint, marks.get(typing.get_origin(hint), name in cls.__required_keys__)
            )
        return
    if attrs.has(cls):  # cattrs overlooks a quoted name inside brackets
        attrs.resolve_types(cls, localns={cls.__name__: cls})
    parameters = inspect.signature(cls).parameters
    for field in attrs.fields(cls) if attrs.has(cls) else dataclasses.fields(cls):
        if parameter := parameters.get(getattr(field, "alias", field.name)):
            default = parameter.default
            yield Member(field.name, hints.get(field.name, Any), default is NO_DEFAULT, default)


def _refuse_constraints(*notes: object) -> None:
    if any(type(note).__module__.startswith(("pydantic", "annotated_types")) for note in notes):
        raise TypeError("such constraints would not be enforced; put them in input_schema")


def _default(value: Any, *, typed: bool) -> Schema:
    """Python is left to supply a default that would not come back from JSON, such as a factory."""
    if value is NO_DEFAULT or value is attrs.NOTHING:
        return {}
    try:
        default = plain(value, to_json if typed else None)
    except NotJson:
        return {}
    return {"default": default} if typed or repr(default) == repr(value) else {}
