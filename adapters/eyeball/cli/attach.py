"""`tools run --attach`: stages files, and names them in the input."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from eyeball.api.root import Eyeball
from eyeball.tools.attachments import STAGED_FILE
from eyeball_core.domain.errors import invalid
from eyeball_ports.tools import ToolSpec

Plan = dict[str, list[Path]]
"""The files for each field of an input."""


class _FileField(NamedTuple):
    takes_object: bool
    """Whether it names a file by an object with a `fileId`, rather than by the id alone."""
    is_list: bool = False


def plan(spec: ToolSpec, input: Mapping[str, Any], arguments: Sequence[str]) -> Plan:
    fields = _file_fields(spec)
    planned: Plan = {name: [] for name in input}  # in the order that a record lists its files
    for argument in arguments:
        field, _, path = argument.partition("=")
        if field not in fields or not path:
            if len(fields) != 1:
                choice = f"takes files as {', '.join(fields)}: write --attach FIELD=FILE"
                raise invalid(f"{spec.name} {choice if fields else 'takes no files'}.")
            field, path = next(iter(fields)), argument
        if not Path(path).is_file():
            raise invalid(f"Cannot attach {path}: it is not a file.")
        if not fields[field].is_list:
            if field in input or planned.get(field):
                raise invalid(f"input.{field} takes one file, and was given more.")
        elif not isinstance(input.get(field, []), list):
            raise invalid(f"input.{field} must be a list.")
        planned.setdefault(field, []).append(Path(path))
    return planned


def stage(
    eyeball: Eyeball, spec: ToolSpec, input: dict[str, Any], planned: Plan, user_id: str
) -> None:
    """A repeated command stages the files again, and the same bytes make the same request."""
    fields = _file_fields(spec)
    for field, paths in planned.items():
        for path in paths:
            file_id = eyeball.files.upload(content=path, user_id=user_id).file_id
            takes_object, is_list = fields[field]
            reference = {"fileId": file_id, "name": path.name} if takes_object else file_id
            if is_list:
                input.setdefault(field, []).append(reference)
            else:
                input[field] = reference


def _file_fields(spec: ToolSpec) -> dict[str, _FileField]:
    schemas = spec.input_schema.get("properties", {})
    return {name: field for name, schema in schemas.items() if (field := _as_file_field(schema))}


def _as_file_field(schema: Any) -> _FileField | None:
    """None unless the schema takes a file or a list of files."""
    if not isinstance(schema, Mapping):
        return None
    if STAGED_FILE in schema:
        return _FileField(takes_object=False)
    if _as_file_field(schema.get("properties", {}).get("fileId")):
        return _FileField(takes_object=True)
    if item := _as_file_field(schema.get("items")):
        return item._replace(is_list=True)
    branches = (branch for word in ("anyOf", "oneOf", "allOf") for branch in schema.get(word, ()))
    return next(filter(None, map(_as_file_field, branches)), None)
