"""`audit verify`, `audit checkpoint` and `audit rebuild`."""

import json
import sys
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from pathlib import Path

import click

from eyeball.api.audit import verify_export
from eyeball.cli.audit.options import checkpoint_option
from eyeball.cli.audit.output import output_option, write
from eyeball.cli.common import (
    app_option,
    change_eyeball,
    json_option,
    read_eyeball,
)
from eyeball.cli.display import count, progress_bar, readable_time
from eyeball_core.domain.errors import invalid
from eyeball_core.services.audit.results import Checkpoint, Verification
from eyeball_core.services.codec.wire import to_wire

_LONGEST_LINE = 2**28
"""A pruning receipt is one line, which lists every event that stayed."""


@click.command()
@app_option
@checkpoint_option
@click.option(
    "--export", "exported", type=click.File("rb"), help="Verify this full export instead."
)
@json_option
def verify(
    app: str | None, saved: Checkpoint | None, exported: BufferedReader | None, as_json: bool
) -> None:
    """Replay the log and name whatever was changed. Exits with 1 on a finding."""
    if exported:
        result = verify_export(_lines(exported), saved)
    else:
        with read_eyeball(app) as eyeball, progress_bar("Verifying") as progress:
            result = eyeball.audit.verify(saved, progress=progress)
    if as_json:
        click.echo(json.dumps({"ok": result.ok, "complete": result.complete, **to_wire(result)}))
        sys.exit(0 if result.ok else 1)
    print_verification(result)


@click.command()
@app_option
@output_option
def checkpoint(app: str | None, output: Path | None) -> None:
    """Print a checkpoint, to keep where the database's writers cannot change it."""
    with read_eyeball(app) as eyeball:
        write([f"{eyeball.audit.checkpoint()}\n"], output)


@click.command()
@app_option
def rebuild(app: str | None) -> None:
    """Make every projection equal to its events again. It is safe while serving."""
    with change_eyeball(app) as eyeball, progress_bar("Rebuilding") as progress:
        done = eyeball.audit.rebuild(progress=progress)
    click.echo(
        f"Folded {count(done.executions - done.damaged, 'execution')}: repaired "
        f"{count(done.repaired, 'projection')}, and removed {done.removed:,} with no events."
    )
    if done.damaged:
        message = (
            f"{count(done.damaged, 'execution')} cannot be folded: run `eyeball audit verify`."
        )
        raise click.ClickException(message)


def print_verification(result: Verification) -> None:
    """It exits with 1 if there is a finding."""
    for finding in result.findings:
        click.echo(finding)
    read = f"{count(result.events, 'event')} of {count(result.executions, 'execution')}"
    if not result.ok:
        more = "" if result.complete else " There are more."
        click.echo(f"FAILED: {count(len(result.findings), 'finding')} in {read}.{more}")
        sys.exit(1)
    click.echo(f"OK: {read} verified" + (f", {result.erased:,} erased." if result.erased else "."))
    if result.pruned_before:
        before = readable_time(result.pruned_before)
        click.echo(f"The log is pruned: executions from before {before} may be gone.")
    if result.uncovered:
        click.echo(
            "Your checkpoint is older than the pruning, so it does not cover "
            f"{count(result.uncovered, 'older event')} that stayed."
        )
    if result.unsealed:
        click.echo(f"Not yet sealed, and so not checked: {count(result.unsealed, 'event')}.")
    click.echo(f"Checkpoint: {result.checkpoint}")


def _lines(file: BufferedReader) -> Iterator[str]:
    """PowerShell saves redirected output as UTF-16."""
    buffered = BufferedReader(file)
    text = TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)))
    try:
        while line := text.readline(_LONGEST_LINE):
            yield line
    except UnicodeError:
        raise invalid("The export is not Unicode text: save it as UTF-8.") from None
