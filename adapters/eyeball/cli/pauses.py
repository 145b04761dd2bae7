"""The commands `pause`, `resume` and `pauses`."""

import time
from collections.abc import Sequence
from difflib import get_close_matches

import click

from eyeball.cli import advice
from eyeball.cli.common import (
    app_option,
    by_option,
    change_eyeball,
    project_option,
    read_eyeball,
    usual_options,
)
from eyeball.cli.display import note, print_json, print_table, say
from eyeball.cli.views import age
from eyeball_core.domain import names
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.calls.pauses import Pause
from eyeball_core.services.codec.wire import to_wire
from eyeball_core.services.runtime.ids import timestamp

SECONDS_TO_REACH_EVERY_PROCESS = 1

_tool_option = click.option(
    "--tool", metavar="PATTERN", help="Calls of this tool, or of a pattern like 'gmail.*'."
)
_user_option = click.option("--user", "user_id", metavar="ID", help="Calls for this user.")


@click.command()
@_tool_option
@_user_option
@by_option
@usual_options
def pause(
    tool: str | None,
    user_id: str | None,
    by: str | None,
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Hold the calls of a tool, a user, both, or with neither option the whole project.

    Queued work waits, new sync calls are refused as retryable, and running calls go on. When the
    command returns, the pause is in force in every process. Queued calls still expire 24 hours
    after they are due.
    """
    with change_eyeball(app, project) as eyeball:
        made = eyeball.pauses.pause(tool=tool, user_id=user_id, by=by)
        in_force_at = time.monotonic() + SECONDS_TO_REACH_EVERY_PROCESS
        if made.tool:
            _note_misspelling(made.tool, [spec.name for spec in eyeball.tools.list()])
        where = eyeball._wiring.caller.project
    time.sleep(max(0, in_force_at - time.monotonic()))
    if as_json:
        print_json(to_wire(made))
    else:
        say(f"Paused {calls_of(made.tool, made.user_id)} in the project {where}.")
        note("Queued calls still expire 24 hours after they are due, even while paused.")


@click.command()
@_tool_option
@_user_option
@app_option
@project_option
def resume(tool: str | None, user_id: str | None, app: str | None, project: str | None) -> None:
    """End the pause that was made with the same --tool and --user."""
    with change_eyeball(app, project) as eyeball:
        try:
            eyeball.pauses.resume(tool=tool, user_id=user_id)
        except EyeballError as error:
            if error.code is not ErrorCode.NOT_FOUND:
                raise
            listing = advice.command("pauses")
            message = f"There is no pause of exactly {calls_of(tool, user_id)}: see {listing}."
            raise EyeballError(error.code, message) from None
        say(f"Resumed {calls_of(tool, user_id)} in the project {eyeball._wiring.caller.project}.")
        for other in eyeball.pauses.list():
            if other.until is None:
                note(f"Still paused: {calls_of(other.tool, other.user_id)}.")


@click.command()
@usual_options
def pauses(app: str | None, project: str | None, as_json: bool) -> None:
    """List the pauses in force, oldest first, with those that a provider's throttle caused."""
    with read_eyeball(app, project) as eyeball:
        found = eyeball.pauses.list()
    if as_json:
        print_json({"pauses": list(map(to_wire, found))})
    elif not found:
        note("Nothing is paused.")
    else:
        rows = [
            (each.tool or "(all)", each.user_id or "(all)", age(each.created_at), _cause(each))
            for each in found
        ]
        print_table(rows, ("TOOL", "USER", "AGE", "PAUSED BY"))


def calls_of(tool: str | None, user_id: str | None) -> str:
    text = f"the calls of {tool}" if tool else "all calls"
    return f"{text} for the user {user_id}" if user_id else text


def _cause(pause: Pause) -> str:
    if pause.until:
        return f"the provider, until {timestamp(pause.until)}"
    return pause.by or "(not named)"


def _note_misspelling(pattern: str, tools: Sequence[str]) -> None:
    """It is not an error, since this command may lack the host's tools."""
    if not any(names.matches(tool, pattern) for tool in tools):
        toolkits = {f"{names.toolkit_of(tool)}.*" for tool in tools}
        for near in get_close_matches(pattern, [*tools, *toolkits], 1, 0.8):
            note(f"{pattern} matches no tool that is known here. Did you mean {near}?")
