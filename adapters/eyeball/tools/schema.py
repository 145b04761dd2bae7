"""Checks values against a JSON Schema, fills in its defaults and finds its staged files."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from jsonschema_rs import Draft202012Validator, EmailOptions, ValidationError, Validator

from eyeball.tools.attachments import STAGED_FILE
from eyeball.tools.problems import explain
from eyeball_core.domain.copying import plain
from eyeball_core.domain.names import is_id

Schema = dict[str, Any]

SHOWN_ONLY = "x-shown-only"
"""Holds keywords that callers are shown, but that a Checker neither enforces nor fills in."""

_NAMED_SCHEMAS = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
_NESTED_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)


def subschemas(schema: object) -> Iterator[Schema]:
    """Only where a schema can stand, so that a property or a default is never taken for one."""
    if isinstance(schema, list):
        for each in schema:
            yield from subschemas(each)
    elif isinstance(schema, dict):
        yield schema
        yield from subschemas([schema.get(word) for word in _NESTED_SCHEMAS])
        for word in _NAMED_SCHEMAS:
            if isinstance(named := schema.get(word), dict):
                yield from subschemas(list(named.values()))


def published(schema: Schema) -> Schema:
    """A copy in which the keywords that are only shown stand among the others."""
    copy: Schema = plain(schema)
    for each in subschemas(copy):
        while SHOWN_ONLY in each:
            each |= each.pop(SHOWN_ONLY)
    return copy


def compiled(schema: Schema) -> Validator:
    # By default, any text at all may stand before <an@address>.
    bare = EmailOptions(allow_display_text=False)
    return Draft202012Validator(
        schema, validate_formats=True, email_options=bare, mask="the value", offline=True
    )


def _members_with_defaults(schema: object) -> dict[str, Schema]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    members = properties.items() if isinstance(properties, dict) else ()
    return {name: each for name, each in members if isinstance(each, dict) and "default" in each}


class Checker:
    def __init__(
        self, schema: Mapping[str, Any], compile: Callable[[Schema], Validator] = compiled
    ) -> None:
        """Raises ValueError for a schema that is not valid, or that refers to another document."""
        self._root = plain(schema)
        self._validator = compile(self._root)
        self._parts_compiled: dict[int, Validator] = {}
        self._pointers: dict[int, str] = {}
        # By id, the subschemas that `complete` has a reason to visit, and their members that
        # have defaults.
        self._marked: dict[int, dict[str, Schema]] = {}
        self._mark(self._root, "#")

    def problem(self, value: Any, root: str) -> str | None:
        """What is wrong with `value`, naming the place but never what stands there."""
        if self._validator.is_valid(value):
            return None
        try:
            self._validator.validate(value)
        except ValidationError as error:
            return explain(error, self._root, root)
        return None

    def complete(self, value: Any) -> tuple[str, ...]:
        """Fill defaults into a valid value, and return the staged files that it names."""
        file_ids: dict[str, None] = {}
        self._walk(self._root, value, file_ids)
        return tuple(file_ids)

    def _mark(self, node: Any, pointer: str) -> bool:
        below = [
            self._mark(child, f"{pointer}/{quote(str(step).replace('~', '~0').replace('/', '~1'))}")
            for step, child in (node.items() if isinstance(node, dict) else enumerate(node))
            if isinstance(child, dict | list)
        ]
        defaults = _members_with_defaults(node)
        if defaults or any(below) or "$ref" in node or STAGED_FILE in node:
            self._marked[id(node)] = defaults
        self._pointers[id(node)] = pointer
        return id(node) in self._marked

    def _walk(self, schema: Any, value: Any, file_ids: dict[str, None]) -> None:
        if id(schema) not in self._marked:
            return
        if STAGED_FILE in schema and is_id(value, "file"):
            file_ids[value] = None
        for part in self._parts(schema, value):
            self._walk(part, value, file_ids)
        if isinstance(value, dict):
            for name, member in self._marked[id(schema)].items():
                # A default may break its own schema, as in `limit: int = None`. It stays out then.
                if name not in value and self._fits(member, member["default"]):
                    value[name] = plain(member["default"])
            properties, others = schema.get("properties", {}), schema.get("additionalProperties")
            for name, item in value.items():
                if id(member := properties.get(name, others)) in self._marked:
                    self._walk(member, item, file_ids)
        elif isinstance(value, list):
            prefix, others = schema.get("prefixItems", ()), schema.get("items")
            for index, item in enumerate(value):
                self._walk(prefix[index] if index < len(prefix) else others, item, file_ids)

    def _parts(self, schema: dict[str, Any], value: Any) -> list[Any]:
        """The other subschemas that apply to this same value."""
        parts = list(schema.get("allOf", ()))
        if (reference := schema.get("$ref", "")).startswith("#/") or reference == "#":
            target = self._root
            for step in unquote(reference).split("/")[1:]:
                step = step.replace("~1", "/").replace("~0", "~")
                target = target[int(step) if isinstance(target, list) else step]
            parts.append(target)
        branches = schema.get("anyOf") or schema.get("oneOf") or ()
        for branch in branches:
            if branch is True or (branch is not False and self._fits(branch, value)):
                return [*parts, branch]
        return parts

    def _fits(self, part: Any, value: Any) -> bool:
        if id(part) not in self._parts_compiled:
            # By reference into the whole, so that its own references still lead somewhere.
            name = self._root.get("$id", "").partition("#")[0] or "urn:eyeball:schema"
            whole = {"$defs": {"root": self._root | {"$id": name}}}
            self._parts_compiled[id(part)] = compiled(
                whole | {"$ref": name + self._pointers[id(part)]}
            )
        return self._parts_compiled[id(part)].is_valid(value)
