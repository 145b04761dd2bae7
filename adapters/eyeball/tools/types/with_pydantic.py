"""Types that Pydantic describes and validates.

Import this only for a Pydantic object in hand: Pydantic is not a dependency.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from eyeball.tools.attachments import Files
from eyeball.tools.schema import SHOWN_ONLY, Schema, subschemas
from eyeball.tools.types.loaders import Form, Unfit, as_is
from eyeball.tools.types.members import NO_DEFAULT, Member
from eyeball_core.domain.copying import plain
from eyeball_core.services.codec.wire import dumps

Named = Callable[[Any, str, Callable[[], Form]], Form]

# Pydantic reads formats and patterns in its own way. And if we filled in a default, a model
# could no longer tell which of its fields the caller had set.
_LEFT_TO_PYDANTIC = ("format", "pattern", "default")

# What Pydantic puts into a message from the type. Anything else may come from the input.
_FROM_THE_TYPE = {
    *("gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places", "whole_digits"),
    *("min_length", "max_length", "actual_length", "field_type", "pattern", "class_name"),
    *("expected", "expected_schemes", "expected_version", "discriminator"),
}


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # They only repeat the field's name.


def form_of(hint: Any, named: Named) -> Form:
    adapter: TypeAdapter[Any] = TypeAdapter(hint)
    document = adapter.json_schema(schema_generator=_WithoutTitles)
    definitions = document.pop("$defs", {})

    def adopted(theirs: Schema) -> Form:
        schema = plain(theirs)
        for each in list(subschemas(schema)):
            if reference := each.pop("$ref", None):
                name = reference.rpartition("/")[2]
                target = named((adapter, name), name, partial(adopted, definitions[name]))
                each |= target.schema | each
            if "oneOf" in each:  # Only Pydantic can tell its branches apart.
                each["anyOf"] = each.pop("oneOf")
                each.pop("discriminator", None)
            if shown := {word: each.pop(word) for word in _LEFT_TO_PYDANTIC if word in each}:
                each[SHOWN_ONLY] = each.get(SHOWN_ONLY, {}) | shown
        return Form(schema, as_is)

    def load(value: Any, _: Files) -> Any:
        try:
            # As JSON, so that a strict model still takes a date from a string.
            return adapter.validator.validate_json(dumps(value))
        except ValidationError as refusal:
            raise _unfit(refusal.errors(include_input=False)[0], value) from None

    return Form(adopted(document).schema, load, constrained=True, copies=True)


def constraints_of(field: FieldInfo) -> list[Any]:
    """Without what it says of the member, such as a default, which is `with_field`'s to read."""
    if field.discriminator is None and field.json_schema_extra is None:
        return field.metadata
    rest = Field(discriminator=field.discriminator, json_schema_extra=field.json_schema_extra)
    return [*field.metadata, rest]


def with_field(member: Member, field: FieldInfo) -> Member:
    alias = field.validation_alias or member.key
    if not isinstance(alias, str):
        raise TypeError(f"{member.name}: the alias of a parameter must be one string")
    if getattr(field, "default_factory_takes_validated_data", False):
        raise TypeError(f"{member.name}: outside a model, a default_factory takes no arguments")
    if field.is_required() or member.default is not NO_DEFAULT:
        return member._replace(key=alias)
    return member._replace(
        key=alias,
        required=False,
        default=NO_DEFAULT if field.default_factory else field.default,
        make_default=partial(field.get_default, call_default_factory=True),
    )


def dump(value: object) -> Any:
    """A value of one of Pydantic's own types, such as a URL. A secret stays masked."""
    return _adapter(type(value)).dump_python(value, mode="json", by_alias=True, warnings=False)


_adapter: Callable[[type], TypeAdapter[Any]] = lru_cache(256)(TypeAdapter)


def _unfit(error: ErrorDetails, value: Any) -> Unfit:
    path, message = _path(error["loc"], value), error["msg"]
    # Only Pydantic's own errors have a URL. The others are worded by the type's author.
    if "url" not in error or error["type"] in ("value_error", "assertion_error"):
        return Unfit("the value was turned down by a validator", message, path)
    if error.get("ctx", {}).keys() <= _FROM_THE_TYPE:
        return Unfit(message.replace("Input should", "the value should", 1), None, path)
    return Unfit(f"the value was turned down as {error['type']}", message, path)


def _path(location: Sequence[str | int], value: Any) -> list[str | int]:
    """Pydantic's location also names the branches of unions, which are not in the input."""
    path = []
    for step in location:
        try:
            value = value[step]
        except (LookupError, TypeError):
            continue
        path.append(step)
    return path
