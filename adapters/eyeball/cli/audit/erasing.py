"""`audit erase`."""

from datetime import datetime
from functools import partial

import click
from attrs import evolve

from eyeball.cli.common import app_option, change_eyeball, in_engine, project_option, yes_option
from eyeball.cli.display import count, note, printable, progress_bar, readable_time, say
from eyeball.cli.values import past_moment, time_option
from eyeball_core.domain.errors import supported
from eyeball_core.domain.execution import Status
from eyeball_core.domain.names import checked_user
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.engine import Engine
from eyeball_core.services.runtime.ids import first_id
from eyeball_ports.executions import ExecutionFilter

_PAGE = 10_000


@click.command()
@app_option
@click.option("--user", "user_id", metavar="ID", help="Erase this user, and cancel their work.")
@time_option("--before", "Erase finished executions created before this time.", past_moment)
@click.option("--execution", "execution_id", metavar="ID", help="Erase this one execution.")
@project_option
@yes_option
def erase(
    app: str | None,
    user_id: str | None,
    before: datetime | None,
    execution_id: str | None,
    project: str | None,
    yes: bool,
) -> None:
    """Erase inputs, outputs, user ids and files for good. The log still verifies."""
    if [user_id, before, execution_id].count(None) != 2:
        raise click.UsageError("Give one of --user, --before and --execution.")
    with change_eyeball(app, project) as eyeball:
        where = f"the project {eyeball._wiring.caller.project!r}"
        if not yes:
            if before:
                found = in_engine(eyeball, partial(_count_older, before))
                what = f"{count(found, 'execution')} from before {readable_time(before)}"
            elif execution_id is not None:
                one = eyeball.executions.get(execution_id)
                earlier = " and of the calls that it retried," if one.retry_of else ""
                what = f"{execution_id}, a call of {one.tool},{earlier}"
            else:
                found = in_engine(eyeball, partial(_count_for_user, user_id))
                what = f"the user {user_id!r}, who has {count(found, 'execution')}"
            question = f"Erase the personal data of {what} in {where}? It cannot be undone."
            click.confirm(printable(question), abort=True, err=True)
        with progress_bar("Erasing") as progress:
            done = eyeball.audit.erase(
                user_id=user_id, before=before, execution_id=execution_id, progress=progress
            )
    say(
        f"Erased {count(done.executions, 'execution')} ({done.cancelled:,} cancelled first), "
        f"{count(done.files, 'file')} and {count(done.connections, 'connection')} in {where}."
    )
    if user_id and not (done.executions or done.files or done.connections):
        note("That project holds nothing of the user. To look in another, give --project.")


async def _count_for_user(user_id: str | None, engine: Engine, caller: Caller) -> int:
    theirs = ExecutionFilter(caller.project, user_id=checked_user(user_id, "--user"))
    return await engine.ports.store.executions.count(theirs)


async def _count_older(before: datetime, engine: Engine, caller: Caller) -> int:
    """Those that are finished, not in doubt and not erased yet."""
    audit, total = supported(engine.ports.store.audit, "the ledger and audit"), 0
    older = ExecutionFilter(
        caller.project, outcome_unknown=False, before_id=first_id("exe", before)
    )
    for status in (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED):
        where = evolve(older, status=status.value)
        while ids := await audit.unerased(where, _PAGE):
            total += len(ids)
            where = evolve(where, before_id=ids[-1])
    return total
