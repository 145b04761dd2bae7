"""Options and start-up steps that several commands share."""

import asyncio
import getpass
import json
import logging
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeVar, Unpack

import click

from eyeball import config
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball.cli.importing import import_given
from eyeball.cli.values import F, with_options
from eyeball.hosting.loop import new_event_loop
from eyeball.wiring import Wiring
from eyeball_core.domain.errors import ConfigurationError
from eyeball_core.domain.events import CallerKind
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.engine import Engine
from eyeball_ports.tools import Tool, ToolSpec

T = TypeVar("T")


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None


tools_option = click.option(
    "--tools",
    "modules",
    metavar="MODULE",
    multiple=True,
    help="Add the tools that this module defines: its name in the current folder, or its path.",
)
app_option = click.option(
    "--app",
    metavar="MODULE:NAME",
    help="Use this Eyeball or AsyncEyeball of yours, with its store, tools and other options.",
)
project_option = click.option(
    "--project", help="The project to act in.  [default: EYEBALL_PROJECT_ID, or else default]"
)
user_option = click.option(
    "--user", "user_id", metavar="ID", required=True, help="The end user to act for."
)
connection_option = click.option(
    "--connection", "connection_id", metavar="ID", help="Which of the user's accounts."
)
by_option = click.option(
    "--by", metavar="NAME", default=_login_name, help="Who decides.  [default: your login name]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")


def usual_options(command: F) -> F:
    """--app, --project and --json."""
    return with_options(command, [app_option, project_option, json_option])


def open_eyeball(
    app: str | None = None, modules: Sequence[str] = (), **options: Unpack[config.Options]
) -> Eyeball:
    """For a command that does one thing: it takes no queued work, and creates no database."""
    usual: config.Options = {"worker": False, "create": False, "caller_kind": CallerKind.CLI}
    return Eyeball(**options_of(app, modules, **usual | options))


def change_eyeball(
    app: str | None = None,
    project: str | None = None,
    *,
    modules: Sequence[str] = (),
    create: bool = False,
) -> Eyeball:
    """For a command that stores a change, but creates no execution.

    It has no use for the approval policy, which would warn of the tools that the command lacks.
    """
    eyeball = open_eyeball(app, modules, project=project, require_approval=(), create=create)
    refuse_memory(eyeball._wiring, "The change")
    return eyeball


def read_eyeball(app: str | None = None, project: str | None = None) -> Eyeball:
    """For a command that only reads. It changes no byte of the database."""
    return open_eyeball(app, project=project, require_approval=(), read_only=True)


def in_engine(eyeball: Eyeball, work: Callable[[Engine, Caller], Awaitable[T]]) -> T:
    """For what the blocking API cannot do, such as many changes at once."""

    async def run() -> T:
        with eyeball._wiring as engine:
            return await work(engine, eyeball._wiring.caller)

    return eyeball._thread.run(run)


def run_on_new_loop(work: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(work)


def is_memory_url(url: str) -> bool:
    """Whether it is `memory://` or `sqlite:///:memory:`."""
    return url.strip().partition("://")[2] in ("", "/:memory:")


def lives_in_memory(wiring: Wiring) -> bool:
    return is_memory_url(wiring.database) and not wiring.options.get("store")


def refuse_memory(wiring: Wiring, what: str) -> None:
    if lives_in_memory(wiring):
        raise ConfigurationError(
            f"{what} would end with this command, since the database is in memory. "
            "Set EYEBALL_DATABASE_URL to a SQLite file or a Postgres database."
        )


def options_of(
    app: str | None, modules: Sequence[str] = (), **overrides: Unpack[config.Options]
) -> dict[str, Any]:
    """What `Eyeball` takes, according to --app and --tools. An override of None is ignored."""
    given = {name: value for name, value in overrides.items() if value is not None}
    if app is None:
        return {"tools": load_tools(modules), **given}
    if modules:
        raise click.UsageError("--app brings its own tools: drop --tools.")
    wiring = load_app(app)._wiring
    return {"database": wiring.database, **wiring.options, **given}


def load_app(app: str) -> Eyeball | AsyncEyeball:
    module, _, name = app.rpartition(":")
    if not (module and name.isidentifier()):
        raise click.UsageError("--app takes MODULE:NAME, as in shop.main:eyeball.")
    found = vars(import_given(module)).get(name)
    if not isinstance(found, Eyeball | AsyncEyeball):
        raise ConfigurationError(f"{module} has no Eyeball or AsyncEyeball named {name}.")
    return found


def load_tools(modules: Iterable[str]) -> list[Tool]:
    """A module's tools, whether they stand at its top level or in a list there."""
    tools: list[Tool] = []
    for name in modules:
        values = list(vars(import_given(name)).values())
        values += [item for value in values if isinstance(value, list | tuple) for item in value]
        found = [value for value in values if _is_tool(value)]
        if not found:
            raise ConfigurationError(f'{name} has no tools: decorate one with @tool("kit.op").')
        tools += found
    return tools


def start_logging() -> None:
    level = (config.text(os.environ, "EYEBALL_LOG_LEVEL") or "info").upper()
    if level not in logging.getLevelNamesMapping():
        raise ConfigurationError("EYEBALL_LOG_LEVEL must be debug, info, warning or error.")
    handler = logging.StreamHandler()
    match config.text(os.environ, "EYEBALL_LOG_FORMAT"):
        case None | "pretty":
            handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        case "json":
            handler.setFormatter(_JsonLines())
        case _:
            raise ConfigurationError("EYEBALL_LOG_FORMAT must be pretty or json.")
    # Other libraries stay at warnings: at debug level they print what they send.
    logging.basicConfig(handlers=[handler])
    logging.getLogger("eyeball").setLevel(level)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": record.created, "level": record.levelname.lower()}
        if execution_id := getattr(record, "execution_id", None):
            line["executionId"] = execution_id
        if request_id := getattr(record, "request_id", None):
            line["requestId"] = request_id
        return json.dumps(line | {"message": record.getMessage()})


def _is_tool(value: Any) -> bool:
    # Check the type first: reading an attribute of a proxy, such as Flask's `request`, can raise.
    return hasattr(type(value), "invoke") and isinstance(getattr(value, "spec", None), ToolSpec)
