from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from eyeball.api.root import Eyeball
from eyeball.cli import bulk, review, views
from eyeball.cli.common import (
    change_eyeball,
    connection_option,
    in_engine,
    open_eyeball,
    read_eyeball,
    tools_option,
    user_option,
    usual_options,
)
from eyeball.cli.display import note, print_json, say
from eyeball.cli.filters import filter_options
from eyeball.cli.values import F, with_options
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.access.paging import MAX_LIMIT
from eyeball_core.services.calls.queries import ExecutionQuery
from eyeball_core.services.codec.wire import to_wire


@click.group(commands=[review.show_input, review.approve, review.deny, review.resolve])
def executions() -> None:
    """Read, approve, resolve, cancel and retry executions."""


@executions.command("list")
@filter_options
@click.option("--limit", type=click.IntRange(1, MAX_LIMIT), default=20, show_default=True)
@click.option("--cursor", help="Go on from an earlier page.")
@usual_options
def list_executions(app: str | None, project: str | None, as_json: bool, **query: Any) -> None:
    """List executions, newest first."""
    with read_eyeball(app, project) as eyeball:
        page = eyeball.executions.list(**query)
    if as_json:
        print_json(to_wire(page))
    elif not page.executions:
        note("No executions found.")
    else:
        views.print_executions(page.executions)
        if page.next_cursor:
            note(f"For older ones, add --cursor {page.next_cursor}")


@executions.command()
@click.argument("execution_id")
@usual_options
def show(execution_id: str, app: str | None, project: str | None, as_json: bool) -> None:
    """Show an execution and its events."""
    with read_eyeball(app, project) as eyeball:
        execution = eyeball.executions.get(execution_id)
        events = eyeball.executions.history(execution_id)

    if as_json:
        print_json(to_wire(execution) | {"events": list(map(to_wire, events))})
    else:
        views.print_execution(execution)
        say()
        views.print_events(events)


@executions.command()
@click.argument("tool")
@user_option
@click.option("--key", "idempotency_key", required=True, help="The idempotency key.")
@connection_option
@usual_options
def find(tool: str, app: str | None, project: str | None, as_json: bool, **scope: Any) -> None:
    """Find the execution that holds a key. Nothing is run, and it is not a replay."""
    with read_eyeball(app, project) as eyeball:
        execution = eyeball.executions.find(tool, **scope)
    if execution is None:
        message = "No execution holds that key for that tool, user and connection."
        raise EyeballError(ErrorCode.NOT_FOUND, message)
    views.print_execution(execution, as_json)


def _one_or_many(command: F) -> F:
    options = [
        click.argument("execution_id", required=False),
        filter_options,
        click.option("--all", "everything", is_flag=True, help="Every one, with no filter."),
        click.option("--dry-run", is_flag=True, help="Show what the filters match, and stop."),
        click.option("-y", "--yes", is_flag=True, help="Do not ask first, even in a terminal."),
        usual_options,
    ]
    return with_options(command, options)


@executions.command()
@_one_or_many
def cancel(**options: Any) -> None:
    """Cancel an execution that has not ended, or all that the filters match.

    A call that is running may still take effect. To spare those, add --status pending.
    """
    _change(bulk.CANCEL, change_eyeball, **options)


@executions.command()
@_one_or_many
@tools_option
def retry(modules: Sequence[str], **options: Any) -> None:
    """Queue a call that had no effect again, or all the failures that the filters match.

    The new execution has the same input and takes over the key. A worker runs it. Filters match
    cancelled executions only with --status cancelled.
    """
    _change(bulk.RETRY, partial(open_eyeball, modules=modules), **options)


def _change(
    change: bulk.Change,
    open_for_writing: Callable[..., Eyeball],
    *,
    execution_id: str | None,
    everything: bool,
    dry_run: bool,
    yes: bool,
    app: str | None,
    project: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    filtered = any(value is not None for value in filters.values())
    if execution_id is not None:
        if filtered or everything or dry_run:
            raise click.UsageError("An execution's id takes no filter, --all or --dry-run.")
        with open_for_writing(app, project=project) as eyeball:
            changed = in_engine(
                eyeball, lambda engine, caller: change.apply(engine, caller, execution_id)
            )
        views.print_execution(changed, as_json)
        return
    if filtered == everything:
        raise click.UsageError("Give one of these: an execution's id, filters, or --all.")
    with (read_eyeball if dry_run else open_for_writing)(app, project=project) as eyeball:
        run = bulk.BulkRun(eyeball, change)
        run.choose(ExecutionQuery(**filters))
        if dry_run:
            run.preview(as_json)
            return
        if not yes:
            run.confirm()
        run.carry_out(as_json)
