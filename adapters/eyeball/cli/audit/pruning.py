"""`audit prune`."""

from datetime import datetime

import click

from eyeball.cli.common import app_option, change_eyeball, read_eyeball, yes_option
from eyeball.cli.display import count, note, progress_bar, readable_time
from eyeball.cli.values import past_moment, time_option
from eyeball_core.services.audit.results import Pruning


@click.command()
@app_option
@time_option("--before", "Delete executions that ended before this.", past_moment, required=True)
@click.option("--dry-run", is_flag=True, help="Only count what would be deleted.")
@yes_option
def prune(app: str | None, before: datetime, dry_run: bool, yes: bool) -> None:
    """Delete old executions for good, in every project, with their keys and deliveries.

    Open work and unknown outcomes stay. It is safe while serving, and the log still verifies.
    After a crash, run it again.
    """
    with read_eyeball(app) if dry_run else change_eyeball(app) as eyeball:
        if dry_run or not yes:
            with progress_bar("Counting") as progress:
                found = eyeball.audit.prune(before, dry_run=True, progress=progress)
            if dry_run:
                click.echo(f"Would prune {_what(found, before)}")
                return
            if found.executions:
                question = f"Prune {_what(found, before)} It cannot be undone. Go on?"
                click.confirm(question, abort=True, err=True)
        with progress_bar("Pruning") as progress:
            done = eyeball.audit.prune(before, progress=progress)
        click.echo(f"Pruned {_what(done, before)}")
        if done.executions:
            note("Earlier checkpoints no longer cover all that stays. Keep this one:")
            click.echo(f"Checkpoint: {eyeball.audit.checkpoint()}")


def _what(pruning: Pruning, before: datetime) -> str:
    amount = f"{count(pruning.executions, 'execution')} ({count(pruning.events, 'event')})"
    return (
        f"{amount} from before {readable_time(before)}, in every project. "
        f"Old ones that are still needed: {pruning.kept:,}."
    )
