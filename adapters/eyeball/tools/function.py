"""The `@tool` decorator."""

import asyncio
import inspect
import math
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import update_wrapper
from typing import Any, Generic, Literal, ParamSpec, TypeVar

from attrs import evolve
from jsonschema_rs import ValidationError

from eyeball.tools.arguments import Arguments
from eyeball.tools.hooks import Hook, key_text
from eyeball.tools.invocation import Invocation
from eyeball.tools.schema import Checker
from eyeball.tools.signature import unwrapped
from eyeball_core.domain import names
from eyeball_core.domain.copying import freeze
from eyeball_core.domain.errors import BadOutput, ConfigurationError, ErrorCode, EyeballError
from eyeball_core.domain.outputs import value_of
from eyeball_ports.tools import (
    Abandoned,
    Accepted,
    RequestContext,
    Retry,
    Tool,
    ToolContext,
    ToolSpec,
)

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_TIMEOUT = 60.0
MAX_DELAY = 86_400


class FunctionTool(Tool, Generic[P, R]):
    """A tool that can still be called as the function that it wraps."""

    def __init__(
        self,
        function: Callable[P, R],
        spec: ToolSpec,
        arguments: Arguments,
        key: Hook | None,
        approval: Hook | None,
    ) -> None:
        update_wrapper(self, unwrapped(function), updated=())
        self.spec = spec
        self._function: Callable[..., Any] = function
        self._arguments = arguments
        output = Checker(spec.output_schema) if spec.output_schema else None
        self._invocation = Invocation(function, output)
        self._output = output
        self._key = key
        self._approval = approval
        self._lookup: tuple[Hook, Invocation] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        defaults = self._arguments.field_defaults(args, kwargs)
        return typing.cast(R, self._function(*args, **kwargs, **defaults))

    def lookup(self, function: F) -> F:
        """Declare how to ask the provider about a call whose outcome is unknown.

        The function takes the tool's arguments. It returns the output if the call took effect,
        and None if it has not found it yet.
        """
        try:
            self._lookup = self._arguments.hook("the look-up", function), Invocation(function)
        except TypeError as error:
            raise ConfigurationError(
                f"Cannot define the tool {self.spec.name!r}: {error}"
            ) from None
        self.spec = evolve(self.spec, has_lookup=True)
        return function

    def accept(self, input: dict[str, Any]) -> Accepted:
        return self._arguments.accept(input)

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        return await self._invocation.call(self._arguments.keywords(input, context))

    def key(self, input: dict[str, Any], context: RequestContext) -> str:
        assert self._key
        return key_text(self._ask(self._key, input, context))

    def needs_approval(self, input: dict[str, Any], context: RequestContext) -> bool:
        assert self._approval
        return bool(self._ask(self._approval, input, context))

    async def look_up(self, input: dict[str, Any], context: ToolContext) -> Any:
        assert self._lookup
        hook, invocation = self._lookup
        arguments = self._arguments.for_hook(hook, input, context.files)
        try:
            found = value_of(await invocation.call(hook.keywords(arguments, context)))
        except Abandoned:  # `asyncio.timeout` recognises no subclass.
            raise asyncio.CancelledError from None
        if not found:  # An empty search, a blank id or a count of 0 is no proof.
            return None
        if self._output and (problem := self._output.problem(found, "output")):
            raise BadOutput(ErrorCode.PROVIDER_ERROR, problem)
        return found

    def _ask(self, hook: Hook, input: dict[str, Any], context: RequestContext) -> object:
        arguments = self._arguments.for_hook(hook, input, None)
        return hook.function(**hook.keywords(arguments, context))


def tool(
    name: str,
    *,
    description: str | None = None,
    version: str = "1.0.0",
    read_only: bool = False,
    background: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    input_schema: Mapping[str, Any] | None = None,
    output_schema: Mapping[str, Any] | None = None,
    needs_credential: bool = False,
    scopes: Sequence[str] = (),
    key: Callable[..., object] | None = None,
    approval: bool | Callable[..., object] = False,
    retry: Retry | None = None,
    idempotent: bool = False,
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]:
    """Make a function, blocking or async, into a tool named `toolkit.operation`.

    The members of the input become keyword arguments, converted to the annotated types.
    Unless `input_schema` is given, the signature is the schema. With `needs_credential` or
    `scopes`, a user who has no such connection fails before dispatch.

    `key` names the action, so that it happens once whoever asks, and `approval` says whether a
    person must release the call. Both are quick, plain functions of the tool's arguments.
    `idempotent` states that the provider deduplicates on `context.execution_id`.
    """
    if not isinstance(name, str):
        raise ConfigurationError('A tool needs a name: write @tool("toolkit.operation").')

    def decorate(function: Callable[P, R]) -> FunctionTool[P, R]:
        if isinstance(function, staticmethod):
            function = function.__func__
        try:
            if not re.fullmatch(r"\d+\.\d+\.\d+", version):
                raise ValueError("version must look like 1.0.0")
            if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
                raise ValueError("timeout must be a positive number of seconds")
            if isinstance(scopes, str):
                raise TypeError("scopes must be a list")
            _check_retry(retry)
            if any(map(inspect.iscoroutinefunction, (key, approval))):
                raise TypeError("key and approval must be plain functions, not async ones")
            arguments = Arguments(function, input_schema)
            key_hook = None if key is None else arguments.hook("key", key)
            approval_hook = None
            if approval is not False:
                rule = (lambda: True) if approval is True else approval
                approval_hook = arguments.hook("approval", rule)
            need: Literal["none", "optional", "required"] = "none"
            if needs_credential or scopes:
                need = "required"
            elif arguments.context_names:
                need = "optional"
            spec = ToolSpec(
                name=names.dotted(name),
                description=description or inspect.getdoc(unwrapped(function)) or "",
                version=version,
                input_schema=freeze(arguments.schema),
                read_only=read_only,
                background=background,
                timeout=timeout,
                output_schema=freeze(output_schema),
                credential=need,
                scopes=tuple(scopes),
                idempotent=bool(idempotent),
                retry=retry,
                has_key=key_hook is not None,
                has_approval=approval_hook is not None,
                blocking=not inspect.iscoroutinefunction(function),
            )
            return FunctionTool(function, spec, arguments, key_hook, approval_hook)
        except NameError as error:
            advice = "define or import it at the top of the module, outside TYPE_CHECKING"
            raise ConfigurationError(
                f"Cannot define the tool {name!r}: {error}: {advice}"
            ) from None
        except Exception as error:
            cause = error.message if isinstance(error, EyeballError | ValidationError) else error
            raise ConfigurationError(f"Cannot define the tool {name!r}: {cause}") from error

    return decorate


def _check_retry(retry: object) -> None:
    if retry is None:
        return
    if not isinstance(retry, Retry):
        raise TypeError("retry must be a Retry, such as Retry(attempts=5)")
    if retry.attempts is not None and not (type(retry.attempts) is int and retry.attempts >= 1):
        raise ValueError("retry.attempts must be a whole number, 1 or more")
    for delay in (retry.first_delay, retry.max_delay):
        if not (isinstance(delay, int | float) and 0 <= delay <= MAX_DELAY):
            raise ValueError(f"retry's delays must be from 0 to {MAX_DELAY:,} seconds")
