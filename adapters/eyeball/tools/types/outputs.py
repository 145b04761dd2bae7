"""From Python values to JSON."""

import dataclasses
import sys
from collections import deque
from collections.abc import Callable
from enum import Enum
from functools import lru_cache, partial
from typing import Any

import attrs

from eyeball.tools.types.hints import has_pydantic_schema
from eyeball.tools.types.scalars import SCALARS
from eyeball_ports.tools import Attachment


def to_json(value: Any) -> Any:
    """One step towards JSON, for `plain` and `freeze`. Anything else comes back as it is."""
    cls: type = type(value)
    return _step_for(cls)(value)


@lru_cache(maxsize=1000)
def _step_for(cls: type[Any]) -> Callable[[Any], Any]:
    """Found once for each class, since an output may hold thousands of its instances."""
    if issubclass(cls, Enum):
        return lambda member: member.value
    for base in cls.__mro__:
        if (scalar := SCALARS.get(base)) and scalar.dump:
            return scalar.dump
    if issubclass(cls, Attachment):
        return lambda file: {"fileId": file.file_id}  # Its name and bytes are private.
    if issubclass(cls, set | frozenset):
        return _in_order
    if issubclass(cls, deque):
        return list
    if hasattr(cls, "model_dump"):
        return _model_dumper(cls)
    if attrs.has(cls):
        return partial(_members, [field.name for field in attrs.fields(cls)])
    if dataclasses.is_dataclass(cls):
        return partial(_members, [field.name for field in dataclasses.fields(cls)])
    return _of_another_library


def _model_dumper(cls: type[Any]) -> Callable[[Any], Any]:
    """Warnings are off, because they quote the value."""
    pydantic = sys.modules.get("pydantic.main")
    if pydantic and cls.model_dump is getattr(pydantic.BaseModel, "model_dump", None):
        # It only calls the serializer, which takes half the time by itself.
        return lambda model: model.__pydantic_serializer__.to_python(
            model, mode="json", by_alias=True, warnings=False
        )
    return lambda model: model.model_dump(mode="json", by_alias=True, warnings=False)


def _members(names: list[str], record: object) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _of_another_library(value: Any) -> Any:
    cls = type(value)
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        # `tolist` would turn a time into a bare count of nanoseconds.
        return (value.astype(str) if value.dtype.kind in "mM" else value).tolist()
    if has_pydantic_schema(cls) and not isinstance(value, str | int | float | list | tuple | dict):
        from eyeball.tools.types.with_pydantic import dump

        return dump(value)
    return value


def _in_order(items: set[Any] | frozenset[Any]) -> list[Any]:
    """A set's own order differs from one process to the next."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
