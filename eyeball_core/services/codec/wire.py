"""Results in their published JSON form: camelCase names, and nothing for what is absent."""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeVar, get_args

import attrs
import msgspec.json
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from eyeball_core.domain.copying import freeze
from eyeball_core.domain.errors import invalid
from eyeball_core.domain.events import Event
from eyeball_core.domain.execution import SUCCEEDED, Execution
from eyeball_core.domain.outputs import Output, as_held
from eyeball_core.domain.projection import with_changes
from eyeball_core.domain.values import MAX_DEPTH, Json
from eyeball_core.services.runtime.ids import timestamp

T = TypeVar("T")

dumps = msgspec.json.encode
loads = msgspec.json.decode

_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
OFF_THE_WIRE = {
    *("project", "metered", "built_in", "presumed_unsent", "once", "enqueued", "weight"),
    *("backoff", "has_lookup", "connection_id", "credential_revision", "doubt_inherited"),
}
"""Fields of events that only the engine needs."""
RECORD_ONLY = (
    *("user_id", "created_at", "started_at", "completed_at"),
    *("replayed", "source", "attachments"),
)
"""Fields of an execution that its envelope lacks."""
_converter = Converter(detailed_validation=False, unstruct_collection_overrides={tuple: list})


def parse_json(data: bytes | bytearray | str, what: str) -> Json:
    try:
        return loads(data[3:] if data[:3] == BOM_UTF8 else data)
    except RecursionError:
        raise invalid(f"{what} is nested more than {MAX_DEPTH} deep.") from None
    except UnicodeError:
        raise invalid(f"{what} is not UTF-8.") from None
    except ValueError as error:  # msgspec gives the kind and the offset, not the text.
        detail = str(error).removeprefix("JSON is malformed: ")
        raise invalid(f"{what} is not valid JSON: {detail}.") from None


def to_wire(result: object) -> Json:
    return _converter.unstructure(result)


def from_wire(data: Json, kind: type[T]) -> T:
    """For trusted JSON only: cattrs coerces. Members that it does not know are ignored."""
    return _converter.structure(data, kind)


def undecoded(execution: Execution) -> Execution:
    """For `to_wire` and then `dumps` alone, which pass its output's bytes on as they are."""
    if type(output := as_held(execution)) is not Output:
        return execution
    return with_changes(execution, output=msgspec.Raw(output.json))


class Envelope:
    """Stands for the part of a record that answers POST /v1/execute."""


def envelope(execution: Execution) -> Json:
    return _record_unstructurer(RECORD_ONLY)(execution)


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def _overrides(kind: type) -> dict[str, Any]:
    def rule(field: "attrs.Attribute[Any]") -> Any:
        if field.name in OFF_THE_WIRE and kind in _EVENTS.values():
            return override(omit=True)
        if field.type in (Json, Mapping[str, str], Mapping[str, Any], Mapping[str, Any] | None):
            return override(
                rename=camel(field.name),
                unstruct_hook=lambda value: value,
                struct_hook=lambda value, _: freeze(value),
            )
        return override(rename=camel(field.name))

    return {field.name: rule(field) for field in attrs.fields(kind)}


def _members_unstructurer(kind: type, without: tuple[str, ...] = ()) -> Callable[[Any], Json]:
    overrides = _overrides(kind)
    overrides.update(dict.fromkeys(without, override(omit=True)))
    return make_dict_unstructure_fn(
        kind, _converter, _cattrs_omit_if_default=True, _cattrs_include_init_false=True, **overrides
    )


@cache
def _record_unstructurer(without: tuple[str, ...]) -> Callable[[Execution], Json]:
    members = _members_unstructurer(Execution, without)

    def record(execution: Execution) -> Json:
        view = members(execution)
        if "output" not in view and execution.status is SUCCEEDED:
            view["output"] = None  # What the tool returned, rather than an absent field.
        if execution.attempts == 1:
            del view["attempts"]
        return view

    return record


def _unstructurer(kind: type) -> Callable[[Any], Json]:
    if kind is Execution:
        return _record_unstructurer(())
    members = _members_unstructurer(kind)
    if kind in _EVENTS.values():
        return lambda event: {"type": kind.__name__, **members(event)}
    return members


def _structurer(kind: type) -> Callable[[Json, Any], Any]:
    structure: Callable[[Json, Any], Any]
    structure = make_dict_structure_fn(kind, _converter, **_overrides(kind))

    def record(view: Json, _: object) -> Any:
        return structure({"attempts": int("startedAt" in view), **view}, kind)

    return record if kind is Execution else structure


def _known_events(events: Json, _: object) -> tuple[Event, ...]:
    return tuple(
        from_wire(each, _EVENTS[each["type"]]) for each in events if each["type"] in _EVENTS
    )


_converter.register_structure_hook(float, lambda number, _: number)  # 12 must not become 12.0
_converter.register_structure_hook_func(lambda kind: kind == tuple[Event, ...], _known_events)
_converter.register_unstructure_hook(datetime, timestamp)
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_converter.register_unstructure_hook_factory(attrs.has, _unstructurer)
_converter.register_structure_hook_factory(attrs.has, _structurer)
