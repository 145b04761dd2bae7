"""Between valid JSON and the Python types that tools declare."""

import dataclasses
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, get_type_hints, is_typeddict
from uuid import UUID

import attrs
from cattrs import Converter
from cattrs.strategies import configure_union_passthrough

from eyeball.tools.attachments import attachment
from eyeball_ports.tools import Attachment

# Only what has passed a schema is structured, so cattrs' coercions never see a wrong type.
converter = Converter(detailed_validation=False)
configure_union_passthrough(str | int | float | bool | NoneType, converter)
converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text.upper()))
converter.register_structure_hook(date, lambda text, _: date.fromisoformat(text))
converter.register_structure_hook(UUID, lambda text, _: UUID(text))
converter.register_structure_hook(Decimal, lambda text, _: Decimal(text))
converter.register_structure_hook(Attachment, lambda reference, _: attachment(reference))
converter.register_structure_hook_func(lambda hint: hint is object, lambda value, _: value)


@converter.register_structure_hook_factory(is_typeddict)
def _typed_dict_hook(cls: type) -> Callable[[Any, Any], Any]:
    """The schema has checked which keys are required; cattrs misreads quoted annotations."""
    hints = get_type_hints(cls, localns={cls.__name__: cls})
    return lambda value, _: {k: converter.structure(item, hints[k]) for k, item in value.items()}


def to_json(value: Any) -> Any:
    """One step towards JSON. What has no exact JSON form comes back as it is."""
    match value:
        case Enum():
            return value.value
        case date():
            return value.isoformat()
        case UUID() | Decimal():
            return str(value)
        case Attachment():
            return value  # Its name and bytes are private.
    if hasattr(type(value), "model_dump"):  # pydantic, which most SDKs answer in
        return value.model_dump(mode="json", by_alias=True)
    names = _field_names(type(value))
    return value if names is None else {name: getattr(value, name) for name in names}


def _field_names(cls: type) -> list[str] | None:
    if attrs.has(cls):
        return [field.name for field in attrs.fields(cls)]
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return None
