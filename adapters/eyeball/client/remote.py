"""The Backend of an executor that is reached over HTTP. Each operation says how it is sent.

The server checks every request. A check is made here too only where HTTP or JSON would alter
the value on the way, and then it is the server's own.
"""

import asyncio
import re
import secrets
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from types import NoneType
from typing import Any, Unpack, get_args
from urllib.parse import urlencode

from eyeball.api.executions import AsyncExecutions
from eyeball.api.operation import WHOLE_RESULT, Operation, Parameter
from eyeball.api.tools import AsyncTools, CallOptions
from eyeball.client.transport import NoAnswer, Transport, unknown_outcome
from eyeball_core.domain import names
from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import EyeballError, invalid, not_found
from eyeball_core.domain.execution import Execution, Status
from eyeball_core.domain.outputs import Output
from eyeball_core.domain.projection import with_changes
from eyeball_core.domain.values import Json, NotJson
from eyeball_core.services.access.paging import checked_limit
from eyeball_core.services.calls.queries import still_open
from eyeball_core.services.calls.requests import checked_connection, checked_input
from eyeball_core.services.codec.wire import dumps, from_wire

_FIRST_POLL, _LONGEST_POLL = 0.02, 1.0
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "user_id": names.checked_user,
    "idempotency_key": names.checked_key,
    "connection_id": checked_connection,
    "input": checked_input,
    "tool": names.dotted,
    "limit": checked_limit,
    "labels": names.checked_labels,
}


class RemoteTools(AsyncTools):
    async def run(
        self, tool: str, input: Mapping[str, Any], *, user_id: str, **options: Unpack[CallOptions]
    ) -> Any:
        """Like `execute`, but waits and returns the output. Raises EyeballError if it has none."""
        # The wait can lose its answer too, and then the caller still needs the key.
        with _one_key(options.get("idempotency_key")) as key:
            options["idempotency_key"] = key
            return await super().run(tool, input, user_id=user_id, **options)


class Remote:
    def __init__(self, transport: Transport, max_file_bytes: int) -> None:
        self.max_file_bytes = max_file_bytes
        self._transport = transport
        self._executions = AsyncExecutions(self)

    async def perform(self, operation: Operation, /, *args: Any, **kwargs: Any) -> Any:
        bound = operation.signature.bind(None, *args, **kwargs)
        bound.apply_defaults()
        if operation.name == "execute":
            return await self._execute(operation, bound.arguments)
        try:
            return await self._send(operation, bound.arguments, partial(_result, operation))
        except EyeballError as error:
            # Compare the message too: an unknown route is also `not_found`, but proves nothing.
            optional = NoneType in get_args(operation.result)
            if optional and error.error == not_found(operation.noun).error:
                return None
            raise

    async def wait(self, execution_id: str, timeout: float | None) -> Execution:
        execution, pause = None, _FIRST_POLL
        try:
            execution = await self._executions.get(execution_id)
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not execution.terminal:
                        await asyncio.sleep(pause)
                        execution = await self._executions.get(execution_id)
                        pause = min(1.5 * pause, _LONGEST_POLL)
        except EyeballError as error:
            # The call goes on. From `tools.run`, a refusal would invite a second one.
            if execution or error.retryable or isinstance(error, NoAnswer):
                raise unknown_outcome(f"Stopped waiting for {execution_id}.", error) from None
            raise
        if execution.terminal:
            return execution
        raise still_open(execution)

    async def _execute(self, operation: Operation, arguments: dict[str, Any]) -> Execution:
        with _one_key(arguments["idempotency_key"]) as key:
            answer = await self._send(operation, arguments | {"idempotency_key": key}, _executed)
            return answer if isinstance(answer, Execution) else await self._record_of(*answer)

    async def _record_of(self, execution_id: str, status: Status) -> Execution:
        try:
            return await self._executions.get(execution_id)
        except EyeballError as error:
            known = f"{execution_id} was accepted (status {status}), but its record is unreadable."
            raise unknown_outcome(known, error) from None

    async def _send(
        self, operation: Operation, arguments: dict[str, Any], read: Callable[[Json], Any]
    ) -> Any:
        places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "header": {}, "body": {}}
        for parameter in operation.parameters:
            value = arguments[parameter.name]
            # A default is left out, since a server with only the published API may not know it.
            if parameter.required or value is not parameter.default:
                places[parameter.place][parameter.wire_name] = _encoded(operation, parameter, value)
        target = operation.path.format_map(places["path"])
        for name, value in places["query"].pop("labels", {}).items():
            places["query"][f"labels[{name}]"] = value
        if places["query"]:
            target += "?" + urlencode(places["query"], errors="surrogatepass")
        has_body = any(parameter.place == "body" for parameter in operation.parameters)
        return await self._transport.ask(
            operation.method,
            target,
            read,
            dumps(places["body"]) if has_body else None,
            places["header"] | ({"Prefer": WHOLE_RESULT} if operation.published else {}),
            acts=operation.acts,
            repeatable=operation.repeatable,
        )


@contextmanager
def _one_key(given: str | None) -> Iterator[str]:
    """The key for every try of a call: the caller's, or a new one. A NoAnswer carries it out."""
    key = secrets.token_urlsafe(24) if given is None else names.checked_key(given)
    try:
        yield key
    except NoAnswer as error:
        error.idempotency_key = key
        raise


def _encoded(operation: Operation, parameter: Parameter, value: Any) -> Json:
    if parameter.place == "path":
        if not isinstance(value, str):
            raise invalid(f"{parameter.name} must be a string.")
        # Escaping would not do: servers decode `%2F` before they route.
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,200}", value):
            raise not_found(operation.noun)
        return value
    if parameter.name == "tool" and operation.noun == "pause":
        value = names.checked_pattern(value)
    elif check := _CHECKS.get(parameter.name):
        value = check(value)
    elif isinstance(value, datetime):
        value = value.isoformat()
    elif parameter.annotation is bytes:
        value = b64encode(value).decode()
    elif parameter.place == "body":
        try:
            value = plain(value)
        except NotJson as error:
            raise invalid(error.describe(parameter.wire_name)) from None
    if parameter.place == "header" and value != value.strip(" "):
        raise invalid(f"{parameter.name} must not start or end with a space: a header loses it.")
    return str(value).lower() if parameter.place == "query" and isinstance(value, bool) else value


def _result(operation: Operation, answer: Json) -> Any:
    if operation.result is None:
        return None
    if operation.result is Execution:
        return _record(answer)
    return from_wire(answer[operation.wrapper] if operation.wrapper else answer, operation.result)


def _record(answer: Json) -> Execution:
    """Its output is held as an embedded Eyeball holds it, and is frozen only if it is read."""
    output = answer.get("output")
    if not isinstance(output, dict | list):
        return from_wire(answer, Execution)
    execution = from_wire({**answer, "output": None}, Execution)
    return with_changes(execution, output=Output(dumps(output)))


def _executed(answer: Json) -> Execution | tuple[str, Status]:
    """The whole record, or only its id and status if the server ignored the `Prefer` header."""
    if "createdAt" in answer:
        return _record(answer)
    return answer["executionId"], Status(answer["status"])
