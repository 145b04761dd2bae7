"""The subcommands of `executions` with which a person decides: input, approve, deny, resolve."""

from typing import Any

import click

from eyeball.cli import views
from eyeball.cli.common import (
    by_option,
    change_eyeball,
    read_eyeball,
    usual_options,
)
from eyeball.cli.display import note, print_json
from eyeball.cli.json_input import read_json_argument
from eyeball_core.services.calls.review import Attempted
from eyeball_core.services.codec.wire import to_wire


@click.command("input")
@click.argument("execution_id")
@usual_options
def show_input(execution_id: str, app: str | None, project: str | None, as_json: bool) -> None:
    """Print the private input that the tool was, or will be, called with.

    Its connection and attachments go to standard error, or with --json into the result.
    """
    with read_eyeball(app, project) as eyeball:
        input = eyeball.executions.input(execution_id)
    if as_json:
        print_json(to_wire(Attempted(dict(input), input.connection_id, input.files)))
        return
    print_json(input)
    if input.connection_id:
        note(f"Connection: {input.connection_id}")
    for file in input.files:
        note(f"File {file.file_id}: {file.name} ({file.mime_type}, {file.size:,} bytes)")


@click.command()
@click.argument("execution_id")
@by_option
@usual_options
def approve(
    execution_id: str, by: str | None, app: str | None, project: str | None, as_json: bool
) -> None:
    """Release an execution that awaits approval. A worker then runs it."""
    with change_eyeball(app, project) as eyeball:
        views.print_execution(eyeball.executions.approve(execution_id, by=by), as_json)


@click.command()
@click.argument("execution_id")
@click.option("--reason", metavar="TEXT", help="Why. It becomes part of the record.")
@by_option
@usual_options
def deny(
    execution_id: str, app: str | None, project: str | None, as_json: bool, **decision: Any
) -> None:
    """Cancel an execution that awaits approval, and record who refused it."""
    with change_eyeball(app, project) as eyeball:
        views.print_execution(eyeball.executions.deny(execution_id, **decision), as_json)


@click.command()
@click.argument("execution_id")
@click.option("--happened", is_flag=True, help="The provider shows that it took effect.")
@click.option("--not-happened", is_flag=True, help="It had no effect, and so may be retried.")
@click.option(
    "--output",
    metavar="JSON",
    help="With --happened, what the tool would have returned: inline, in a file, or - for "
    "standard input.",
)
@click.option("--note", metavar="TEXT", help="How you know. It becomes part of the record.")
@by_option
@usual_options
def resolve(
    execution_id: str,
    happened: bool,
    not_happened: bool,
    output: str | None,
    app: str | None,
    project: str | None,
    as_json: bool,
    **verdict: Any,
) -> None:
    """Record what became of a call whose outcome is unknown. Check with the provider first."""
    if happened == not_happened:
        raise click.UsageError("Give either --happened or --not-happened.")
    if output is not None:
        verdict["output"] = read_json_argument(output, "--output")
    with change_eyeball(app, project) as eyeball:
        execution = eyeball.executions.resolve(execution_id, happened=happened, **verdict)
    views.print_execution(execution, as_json)
