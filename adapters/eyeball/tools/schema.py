"""Checks values against a JSON Schema, fills in its defaults and finds its staged files."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from jsonschema_rs import Draft202012Validator, EmailOptions, ValidationError

from eyeball.tools.attachments import STAGED_FILE
from eyeball_core.domain.names import is_id
from eyeball_core.domain.values import path_text, plain


class Checker:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        """Raises ValueError for a schema that is not valid, or that refers to another document."""
        self._root = plain(schema)
        self._validator = _compile(self._root)
        self._branches: dict[int, Draft202012Validator] = {}
        # The ids of the subschemas that `complete` has a reason to visit.
        self._marked: set[int] = set()
        self._mark(self._root)

    def problem(self, value: Any, root: str) -> str | None:
        """What is wrong with `value`, naming the place but never what stands there."""
        if self._validator.is_valid(value):
            return None
        try:
            self._validator.validate(value)
        except ValidationError as error:
            return f"{path_text(root, error.instance_path)}: {error.message[:300]}."
        return None

    def complete(self, value: Any) -> tuple[str, ...]:
        """Fill defaults into a valid value, and return the staged files that it names."""
        file_ids: dict[str, None] = {}
        self._walk(self._root, value, file_ids)
        return tuple(file_ids)

    def _mark(self, node: Any) -> bool:
        children = node.values() if isinstance(node, dict) else node
        below = [self._mark(child) for child in children if isinstance(child, dict | list)]
        if any(below) or any(word in node for word in ("default", "$ref", STAGED_FILE)):
            self._marked.add(id(node))
        return id(node) in self._marked

    def _walk(self, schema: Any, value: Any, file_ids: dict[str, None]) -> None:
        if id(schema) not in self._marked:
            return
        if STAGED_FILE in schema and is_id(value, "file"):
            file_ids[value] = None
        for part in self._parts(schema, value):
            self._walk(part, value, file_ids)
        if isinstance(value, dict):
            properties = schema.get("properties", {})
            for name, member in properties.items():
                if name not in value and member not in (True, False) and "default" in member:
                    value[name] = plain(member["default"])
            others = schema.get("additionalProperties")
            for name, item in value.items():
                self._walk(properties.get(name, others), item, file_ids)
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
        for branch in schema.get("anyOf") or schema.get("oneOf") or ():
            if self._branch(branch).is_valid(value):
                return [*parts, branch]
        return parts

    def _branch(self, branch: Any) -> Draft202012Validator:
        if id(branch) not in self._branches:
            shared = {k: self._root[k] for k in ("$defs", "definitions") if k in self._root}
            self._branches[id(branch)] = _compile({**shared, "allOf": [branch]})
        return self._branches[id(branch)]


def _compile(schema: dict[str, Any]) -> Draft202012Validator:
    # By default, any text at all may stand before <an@address>.
    bare = EmailOptions(allow_display_text=False)
    return Draft202012Validator(
        schema, validate_formats=True, email_options=bare, mask="the value", offline=True
    )
