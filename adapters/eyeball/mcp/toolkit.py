"""An MCP server's tools, as a toolkit of ours."""

import atexit
import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, Self, TextIO

from jsonschema_rs import ValidationError
from mcp import types

from eyeball.mcp.link import Link, Unreachable, reported
from eyeball.mcp.transports import Dial, over_http, over_stdio
from eyeball.tools.function import DEFAULT_TIMEOUT
from eyeball.tools.schema import Checker
from eyeball_core.domain import names
from eyeball_core.domain.errors import ConfigurationError, EyeballError, invalid
from eyeball_core.domain.values import freeze
from eyeball_ports.tools import Accepted, Tool, ToolContext, ToolSpec

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\W_]+")
_CONNECTING = 0.8
"""The share of a call's time that connecting may take. Past it, nothing has been sent for sure."""


class Mount(list[Tool]):
    """A server's tools. Closing it, or exiting, ends the session and a server that it started."""

    def __init__(self, link: Link) -> None:
        self._link = link
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._link.close()


def mount(
    toolkit: str,
    *,
    command: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    stderr: TextIO | None = None,
    url: str | None = None,
    headers: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
    read_only: Collection[str] = (),
    rename: Mapping[str, str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    start_timeout: float = 30,
) -> Mount:
    """Start `command`, or connect to `url`, and return its tools as `toolkit.operation`.

    `only`, `read_only` and the keys of `rename` are the server's own names. A tool that is not in
    `read_only` counts as mutating, whatever the server says of it. Blocks until the server answers.
    """
    try:
        if not _is_name(f"{toolkit}.a"):
            raise ValueError("a toolkit's name is lower-case letters and digits, and inner hyphens")
        if not (0 < timeout < math.inf and 0 < start_timeout < math.inf):
            raise ValueError("a timeout must be a positive number of seconds")
        if any(isinstance(each, str) for each in (command, only, read_only)):
            raise ValueError("command, only and read_only take a list, not one string")
        dial: Dial
        if command and not (url or headers):
            dial = partial(over_stdio, command, env, cwd, stderr)
        elif url and url.startswith(("http://", "https://")) and not (command or env or cwd):
            dial = partial(over_http, url, headers, min(start_timeout, _CONNECTING * timeout))
        else:
            raise ValueError("give either command (env, cwd) or an http(s) url (headers)")
        mounted = Mount(link := Link(toolkit, dial, start_timeout))
        try:
            listed = {tool.name: tool for tool in link.tools()}
            if missing := {*(only or ()), *read_only, *(rename or ())} - listed.keys():
                raise ValueError(f"it has no tool {min(missing)!r}; it has {sorted(listed)}")
            wanted = listed if only is None else dict.fromkeys(only)
            for name, theirs in _names(toolkit, wanted, rename or {}).items():
                mounted.append(_Mounted(link, name, listed[theirs], theirs in read_only, timeout))
        except BaseException:
            mounted.close()
            raise
    except (ValueError, Unreachable) as error:
        quiet = isinstance(error, Unreachable) and command and not stderr
        advice = " Check the command; stderr=sys.stderr shows what it prints." if quiet else ""
        raise ConfigurationError(f"Cannot mount {toolkit!r}: {error}.{advice}") from None
    return mounted


class _Mounted:
    def __init__(
        self, link: Link, name: str, listed: types.Tool, read_only: bool, timeout: float
    ) -> None:
        try:
            self._input = Checker(listed.input_schema)
        except ValueError as error:
            cause = error.message if isinstance(error, ValidationError) else error
            message = f"the input schema of {listed.name!r} is not usable ({cause})"
            raise ValueError(f"{message}; leave it out with only=") from None
        description, schema = listed.description or "", freeze(listed.input_schema)
        self.spec = ToolSpec(name, description, "1.0.0", schema, read_only, False, timeout)
        self._link = link
        self._name = listed.name

    def accept(self, input: dict[str, Any]) -> Accepted:
        # Defaults are the server's to fill in, and its schema has no say over our staged files.
        if problem := self._input.problem(input, "input"):
            raise invalid(problem)
        return Accepted(input, ())

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        result = await self._link.call(self._name, input, _CONNECTING * self.spec.timeout)
        if result.is_error:
            raise reported(names.toolkit_of(self.spec.name), "isError")
        only_text = all(block.type == "text" for block in result.content)
        if result.structured_content is not None and only_text:  # The text repeats it.
            return result.structured_content
        members = {"content", "structured_content"}
        return result.model_dump(mode="json", by_alias=True, exclude_none=True, include=members)


def _names(toolkit: str, listed: Collection[str], rename: Mapping[str, str]) -> dict[str, str]:
    """The server's name for each of ours."""
    found: dict[str, str] = {}
    for theirs in listed:
        operation = rename.get(theirs) or "_".join(filter(None, _WORD_BREAK.split(theirs))).lower()
        name = f"{toolkit}.{operation}"
        advice = f"give it another with rename={{{theirs!r}: ...}}, or leave it out with only="
        if not _is_name(name):
            raise ValueError(
                f"{theirs!r} would be {name!r}, but a name has at most {names.MAX_TOOL_NAME} "
                f"characters, and its operation is ASCII and starts with a letter; {advice}"
            )
        if found.setdefault(name, theirs) != theirs:
            raise ValueError(f"{theirs!r} would be named {name}, as {found[name]!r} is; {advice}")
    return found


def _is_name(name: str) -> bool:
    try:
        return names.dotted(name) == name
    except EyeballError:
        return False
