"""The functions that go with a tool: its key, its approval rule and its look-up."""

import inspect
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from eyeball.tools.types.outputs import to_json
from eyeball_core.domain.copying import plain
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.domain.values import Json
from eyeball_core.services.calls.keys import canonical

_CONTEXT_TYPE = re.compile(r"\b(Tool|Request)Context\b")


class Hook:
    """It is given those of the tool's arguments that it names, and a context if it names one."""

    def __init__(
        self,
        what: str,
        function: Callable[..., Any],
        available: Collection[str] | None,
        context_names: Collection[str],
    ) -> None:
        """`available` is None if the tool takes any argument."""
        if not callable(function):
            raise TypeError(f"{what} must be a function of the tool's arguments")
        self.function = function
        parameters = inspect.signature(function).parameters.values()
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self._names = {each.name for each in named}
        annotated = {each.name for each in named if _CONTEXT_TYPE.search(str(each.annotation))}
        candidates = {"context", *context_names, *annotated} - set(available or ())
        self._context_names = self._names & candidates
        for each in named:
            known = available is None or each.name in available or each.name in self._context_names
            if not known and each.default is each.empty:
                raise TypeError(f"{what} takes {each.name}, which is not a parameter of the tool")

    def takes(self, name: str) -> bool:
        return self._takes_any or name in self._names

    def keywords(self, arguments: dict[str, Any], context: object) -> dict[str, Any]:
        return arguments | dict.fromkeys(self._context_names, context)


def key_text(value: object) -> str:
    """Several parts make a tuple. Values that are equal, or 42 and "42", name the same action."""
    key = _as_text(plain(value, _normal))
    if key is None or isinstance(value, bool) or not (key.strip() if isinstance(key, str) else key):
        message = "The tool's key is empty for this input, so it would name no action."
        raise EyeballError(ErrorCode.INVALID_INPUT, message)
    return key if isinstance(key, str) else canonical(key).decode()


def _normal(value: object) -> object:
    if isinstance(value, datetime) and value.utcoffset() is not None:
        return value.astimezone(UTC).isoformat()
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return to_json(value)


def _as_text(part: Json) -> Json:
    match part:
        case list():
            return list(map(_as_text, part))
        case dict():
            return {name: _as_text(each) for name, each in part.items()}
        case float() if part.is_integer():
            return str(int(part))
    return None if part is None else str(part)
