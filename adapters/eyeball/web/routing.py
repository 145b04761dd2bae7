"""Finds a request's operation, reads its arguments, and builds its answer."""

import re
from base64 import b64encode
from binascii import a2b_base64
from datetime import datetime
from typing import Any, get_args
from urllib.parse import parse_qsl

import eyeball.api.caller
import eyeball.api.root  # noqa: F401  These two declare the operations.
from eyeball.api.operation import OPERATIONS, WHOLE_RESULT, Operation, Parameter
from eyeball_core.domain.errors import ErrorCode, EyeballError, invalid, not_found
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.values import Json
from eyeball_core.services.calls.queries import ExecutionPage
from eyeball_core.services.codec.wire import to_wire, undecoded
from eyeball_ports.web import Request


class Route:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self._pattern = re.compile(operation.path.replace("{id}", "([^/]+)"))
        parameters = operation.parameters
        self.body = {each.wire_name: each for each in parameters if each.place == "body"}
        self.query = {each.wire_name: each for each in parameters if each.place == "query"}
        self._spellings = {_loosely(name): name for name in self.query}
        self._headers = {p.wire_name.lower(): p.name for p in parameters if p.place == "header"}
        self._required = [name for name, each in self.body.items() if each.required]
        # An update with no body is a mistake, and an approval with none is not.
        self.needs_body = bool(self._required) or operation.method != "POST"
        self._encoded = {
            name: each for name, each in self.body.items() if _is(each, bytes, datetime)
        }

    def match(self, request: Request) -> re.Match[str] | None:
        same_method = request.method == self.operation.method
        return self._pattern.fullmatch(request.path) if same_method else None

    def arguments(self, request: Request, body: Json) -> dict[str, Any]:
        """Only names and forms are checked here. Values are the services' to check."""
        arguments = self._from_body(body) if self.body else {}
        for header, name in self._headers.items():
            arguments[name] = request.headers.get(header)
        if self.query:
            arguments |= self._from_query(request.query)
        if self._pattern.groups and (found := self.match(request)):
            arguments[self.operation.parameters[0].name] = found[1]
        return arguments

    def answer(self, request: Request, result: Any) -> tuple[int, Json]:
        operation = self.operation
        if result is None and operation.result is not None:
            raise not_found(operation.noun)
        status = 202 if operation.accepted and not result.terminal else operation.status
        if isinstance(result, Execution):
            result = undecoded(result)
        elif isinstance(result, ExecutionPage):
            result = ExecutionPage(tuple(map(undecoded, result)), result.next_cursor)
        if operation.published and WHOLE_RESULT not in request.headers.get("prefer", ""):
            return status, operation.published.of(result)
        if operation.wrapper:
            value = result if operation.member else list(map(to_wire, result))
            return status, {operation.wrapper: value}
        return status, to_wire(result)

    def _from_body(self, body: Json) -> dict[str, Any]:
        if not isinstance(body, dict):
            raise invalid("The body must be a JSON object.")
        for name, value in body.items():
            if name == "idempotencyKey" and name not in self.body:
                raise invalid("idempotencyKey goes in the Idempotency-Key header.")
            if name not in self.body:
                known = ", ".join(self.body)
                raise invalid(f"The body has an unknown field {name[:40]!r}; it takes {known}.")
            if value is None:
                raise invalid(f"{name} must not be null; leave it out instead.")
        for name in self._required:
            if name not in body:
                raise invalid(f"{name} is required.")
        for name, parameter in self._encoded.items():
            if name in body:  # Replaced in place, so that a file's text can be freed.
                body[name] = _bytes(body[name]) if _is(parameter, bytes) else _time(body[name])
        return {self.body[name].name: value for name, value in body.items()}

    def _from_query(self, query: str) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, text in parse_qsl(query, keep_blank_values=True, errors="surrogateescape"):
            if parameter := self.query.get(name):
                arguments[parameter.name] = _typed(parameter, text)
            elif "labels" in self.query and (label := re.fullmatch(r"labels\[(.*)\]", name, re.S)):
                labels = arguments.setdefault("labels", {})
                if isinstance(labels, dict):
                    labels[label[1]] = text
            elif meant := self._spellings.get(_loosely(name.partition("[")[0])):
                # Ignoring it, as other unknown names are, would list everything.
                right = "labels[NAME]" if meant == "labels" else meant
                raise invalid(f"The query parameter {name[:40]!r} must be spelt {right}.")
        return arguments


def find(request: Request) -> Route:
    if route := _FIXED.get((request.method, request.path)):
        return route
    for route in ROUTES:
        if route.match(request):
            return route
    raise no_route()


def asks_for_metrics(request: Request) -> bool:
    return request.path == "/metrics" and request.method in ("GET", "HEAD")


def no_route() -> EyeballError:
    return EyeballError(ErrorCode.NOT_FOUND, "No such route or method; see GET /openapi.json.")


def _loosely(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def _is(parameter: Parameter, *kinds: type) -> bool:
    return any(each in kinds for each in (parameter.annotation, *get_args(parameter.annotation)))


def _typed(parameter: Parameter, text: str) -> Any:
    """Text that is not of its type is left for the service to refuse, in its own words."""
    if _is(parameter, int) and re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    if _is(parameter, bool):
        return {"true": True, "false": False}.get(text, text)
    if _is(parameter, datetime):
        # An offset's + arrives as a space unless it was escaped.
        return _time(re.sub(r" (\d\d:\d\d)$", r"+\1", text))
    return text


def _time(text: Json) -> Any:
    try:
        return datetime.fromisoformat(text.upper())
    except (AttributeError, ValueError):
        return text


def _bytes(text: Json) -> bytes:
    try:
        content = a2b_base64(text, strict_mode=True)
    except (TypeError, ValueError):
        content = None
    # Strict mode lets stray bits and padding through, and those can only be at the end.
    if content is None or b64encode(content[-(len(content) % 3 or 3) :]).decode() != text[-4:]:
        raise invalid("content must be standard, padded base64, with no spaces or line breaks.")
    return content


ROUTES = list(map(Route, OPERATIONS))
_FIXED = {(route.operation.method, route.operation.path): route for route in ROUTES}
