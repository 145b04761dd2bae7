import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from datetime import datetime
from math import inf
from typing import Any

import click

from eyeball.api.root import Eyeball
from eyeball.cli import advice, attach, views
from eyeball.cli.common import (
    connection_option,
    in_engine,
    open_eyeball,
    options_of,
    refuse_memory,
    tools_option,
    user_option,
    usual_options,
)
from eyeball.cli.display import note, print_fields, print_json, print_table, say
from eyeball.cli.json_input import read_json_argument
from eyeball.cli.values import due_time, label_option
from eyeball_core.domain.execution import Execution, Mode
from eyeball_core.services.calls.requests import checked_input
from eyeball_core.services.codec.wire import dumps, to_wire

_FAILED, _OUTCOME_UNKNOWN, _HELD, _INTERRUPTED = 1, 3, 4, 130
_WATCH_SECONDS = 0.25


@click.group()
def tools() -> None:
    """List, show and run tools."""


@tools.command("list")
@tools_option
@usual_options
def list_tools(modules: Sequence[str], app: str | None, project: str | None, as_json: bool) -> None:
    """List the catalog. It needs no database."""
    with _catalog(app, modules, project) as eyeball:
        specs = eyeball.tools.list()
    if as_json:
        print_json({"tools": list(map(to_wire, specs))})
    else:
        rows = [(spec.name, _first_sentence(spec.description)) for spec in specs]
        print_table(rows, ("TOOL", "DESCRIPTION"))


@tools.command()
@click.argument("tool")
@tools_option
@usual_options
def show(
    tool: str, modules: Sequence[str], app: str | None, project: str | None, as_json: bool
) -> None:
    """Show what a tool takes and gives. With --json, its whole schemas."""
    with _catalog(app, modules, project) as eyeball:
        spec = eyeball.tools.get(tool)
    if as_json:
        print_json(to_wire(spec))
        return
    print_fields(
        {
            "Tool": f"{spec.name} {spec.version}",
            "About": spec.description,
            "Effect": "read-only" if spec.read_only else "may change something",
            "Mode": "async only" if spec.background else "sync or async",
            "Timeout": f"{spec.timeout:g} s",
            "Credential": spec.credential,
            "Scopes": " ".join(spec.scopes),
        }
    )
    for title, schema in (("INPUT", spec.input_schema), ("OUTPUT", spec.output_schema or {})):
        if rows := list(_members(schema)):
            say()
            print_table(rows, (title, "TYPE", "NOTES"))


@tools.command()
@click.argument("tool")
@click.argument("source", metavar="[INPUT]", default="{}")
@user_option
@click.option(
    "--key", "idempotency_key", help="The idempotency key. Without one, every run is a new call."
)
@click.option(
    "--mode",
    type=click.Choice([mode.value for mode in Mode]),
    help="With async, queue the call for a worker and do not wait.",
)
@click.option(
    "--run-at",
    type=due_time,
    metavar="TIME",
    help="Queue it for this time, which needs a zone, or for after a delay such as 2h.",
)
@click.option(
    "--retry-failed", is_flag=True, help="If the key's call failed with no effect, make a new one."
)
@label_option("Label the execution.")
@connection_option
@click.option(
    "--attach",
    "files",
    metavar="[FIELD=]FILE",
    multiple=True,
    help="Stage a file and add it to the input.",
)
@tools_option
@usual_options
def run(
    tool: str,
    source: str,
    mode: Mode | None,
    run_at: datetime | None,
    files: Sequence[str],
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    as_json: bool,
    **call: Any,
) -> None:
    """Call a tool. INPUT is a JSON object, a file that holds one, or - for standard input.

    The exit code is 0 if the call took effect or was queued as asked, 1 if it was refused, failed
    or was cancelled, 3 if it may have taken effect, and 4 if it has to wait, as for an approval.
    """
    input = checked_input(read_json_argument(source, "INPUT"))
    queue = mode == Mode.ASYNC or run_at is not None
    slots = 0 if queue else 1
    eyeball = open_eyeball(app, modules, project=project, create=True, worker_concurrency=slots)
    with redirect_stdout(sys.stderr), eyeball:  # What a tool prints is not the result.
        if files:
            spec = eyeball.tools.get(tool)
            attach.stage(eyeball, spec, input, attach.plan(spec, input, files), call["user_id"])
        try:
            execution = eyeball.tools.execute(tool, input, mode=mode, run_at=run_at, **call)
            if not (queue or execution.terminal):
                execution = _after_attempt(eyeball, execution.execution_id)
        except KeyboardInterrupt:
            listing = advice.command("executions list")
            note(f"\nThe call is not cancelled: {listing} will show how it ended.")
            raise click.exceptions.Exit(_INTERRUPTED) from None
    if not execution.terminal:
        refuse_memory(eyeball._wiring, "A call that waits for a worker")
    views.print_execution(execution, as_json)
    raise click.exceptions.Exit(_exit_code(execution, queue))


def _after_attempt(eyeball: Eyeball, execution_id: str) -> Execution:
    """Wait while any process is running the call, but not while it waits in the queue."""
    in_engine(eyeball, lambda engine, _: engine.tasks.idle(inf))
    execution = eyeball.executions.get(execution_id)
    if views.in_flight(execution):
        note(f"Waiting for {execution_id}, which another process is running.")
    while views.in_flight(execution):
        time.sleep(_WATCH_SECONDS)
        execution = eyeball.executions.get(execution_id)
    return execution


def _exit_code(execution: Execution, queue: bool) -> int:
    if not execution.terminal:
        return 0 if queue else _HELD
    if execution.outcome_unknown:
        return _OUTCOME_UNKNOWN
    return 0 if execution.happened else _FAILED


def _catalog(app: str | None, modules: Sequence[str], project: str | None) -> Eyeball:
    own = options_of(app, modules)["tools"]
    return Eyeball("memory://", tools=own, project=project, worker=False, require_approval=())


def _first_sentence(text: str) -> str:
    first, stop, _ = " ".join(text.partition("\n\n")[0].split()).partition(". ")
    return first + stop.strip()


def _members(schema: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for name, member in schema.get("properties", {}).items():
        details = member if isinstance(member, dict) else {}
        notes = ["Required."] if name in schema.get("required", ()) else []
        if "description" in details:
            notes.append(details["description"])
        if "enum" in details:
            notes.append(f"One of {', '.join(dumps(each).decode() for each in details['enum'])}.")
        if details.get("default") is not None:
            notes.append(f"Default: {dumps(details['default']).decode()}.")
        yield name, _type(member), " ".join(notes)


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(map(_type, branches)))
    kind = schema.get("format") or schema.get("type") or ("choice" if "enum" in schema else "any")
    if kind == "array":
        return f"list of {_type(schema.get('items'))}"
    return " | ".join(kind) if isinstance(kind, list) else str(kind)
