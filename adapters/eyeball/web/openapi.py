"""The OpenAPI document, derived from the operations and their types."""

from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from types import NoneType
from typing import Any, Literal, get_args
from urllib.parse import quote

from eyeball.api.operation import WHOLE_RESULT, Operation, Parameter
from eyeball.web.routing import ROUTES
from eyeball.web.schemas import Schemas
from eyeball_core.domain.errors import ErrorInfo
from eyeball_core.domain.names import MAX_IDEMPOTENCY_KEY, MAX_LABELS
from eyeball_core.domain.values import Json
from eyeball_core.services.access.paging import MAX_LIMIT
from eyeball_core.services.stats.report import MAX_HOURS
from eyeball_core.services.webhooks.endpoints import EVERY_OUTCOME, TOPICS

_REFUSAL = {"error": ErrorInfo, "requestId": str}
# What a parameter's annotation does not say, by its name on the wire.
_CONSTRAINTS: dict[str, Json] = {
    "id": {"pattern": "^[A-Za-z0-9_-]+$"},
    "limit": {"minimum": 1, "maximum": MAX_LIMIT},
    "hours": {"minimum": 1, "maximum": MAX_HOURS},
    "labels": {"maxProperties": MAX_LABELS},
    "url": {"format": "uri"},
    "events": {"items": {"enum": [*TOPICS, EVERY_OUTCOME]}, "minItems": 1, "uniqueItems": True},
    "Idempotency-Key": {
        "maxLength": MAX_IDEMPOTENCY_KEY,
        "description": "Required unless the tool is read-only.",
    },
    "X-Eyeball-User-Id": {"description": "The user who owns the file."},
}
_HEALTH = {"status": Literal["ok"], "service": str}
_READINESS = {
    "status": Literal["ready", "not_ready"],
    "service": str,
    "checks": {
        name: {"status": Literal["ok", "error"]}
        for name in ("database", "migrations", "credentials", "queue")
    },
}


def document(prefix: str) -> Json:
    return {**_document(), "servers": [{"url": quote(prefix, errors="surrogateescape") or "/"}]}


@cache
def _document() -> Json:
    schemas = Schemas()
    paths: dict[str, dict[str, Json]] = {}
    for operation in (route.operation for route in ROUTES):
        entry = _entry(operation, schemas)
        paths.setdefault(operation.path, {})[operation.method.lower()] = entry
    for name, summary, answer, statuses in (
        ("health", "Say that the process is alive.", _HEALTH, [200]),
        ("ready", "Say whether it can take work.", _READINESS, [200, 503]),
    ):
        probe = {"operationId": name, "summary": summary, "security": []}
        paths[f"/{name}"] = {"get": probe | {"responses": _responses(statuses, answer, schemas)}}
    refusal = {"description": "The request was refused.", **_content(schemas.of(_REFUSAL))}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Eyeball", "version": version("eyeball-core")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.named,
            "responses": {"Refusal": refusal},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _entry(operation: Operation, schemas: Schemas) -> Json:
    refusals = {kind: {"$ref": "#/components/responses/Refusal"} for kind in ("4XX", "5XX")}
    statuses = [operation.status, 202] if operation.accepted else [operation.status]
    answer = _without_none(operation.result)
    if operation.published or operation.wrapper:
        answer = operation.published.shape if operation.published else {operation.wrapper: answer}
    entry: dict[str, Json] = {
        "operationId": operation.name,
        "summary": (operation.function.__doc__ or "").partition("\n")[0],
        "description": _description(operation),
        "parameters": [
            {"name": p.wire_name, "in": p.place, "required": p.required, "schema": _of(p, schemas)}
            | ({"style": "deepObject", "explode": True} if p.wire_name == "labels" else {})
            for p in operation.parameters
            if p.place != "body"
        ],
        "responses": _responses(statuses, answer, schemas) | refusals,
    }
    if members := [each for each in operation.parameters if each.place == "body"]:
        properties = {each.wire_name: _of(each, schemas) for each in members}
        required = [each.wire_name for each in members if each.required]
        body = {"type": "object", "properties": properties, "additionalProperties": False}
        body |= {"required": required} if required else {}
        entry["requestBody"] = {"required": bool(required), **_content(body)}
    return entry


def _description(operation: Operation) -> str:
    text = f"The key needs at least the {operation.role} role."
    if operation.published:
        text += f" With the header `Prefer: {WHOLE_RESULT}`, the answer is the whole record."
    return text


def _of(parameter: Parameter, schemas: Schemas) -> Json:
    schema = schemas.of(_without_none(parameter.annotation))
    if schema == {"type": "string"}:
        schema = schema | {"minLength": 1}
    if isinstance(parameter.default, int):
        schema = schema | {"default": parameter.default}
    return schema | _CONSTRAINTS.get(parameter.wire_name, {})


def _without_none(annotation: Any) -> Any:
    """The first member of an optional type. The rest are only other ways to write it in Python."""
    return get_args(annotation)[0] if NoneType in get_args(annotation) else annotation


def _responses(statuses: list[int], answer: Any, schemas: Schemas) -> Json:
    content = {} if answer is None else _content(schemas.of(answer))
    return {str(each): {"description": HTTPStatus(each).phrase, **content} for each in statuses}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
