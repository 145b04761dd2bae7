"""`audit export` and `audit report`."""

from datetime import datetime
from pathlib import Path

import click

from eyeball import config
from eyeball.cli.audit.options import checkpoint_option
from eyeball.cli.audit.output import output_option, write
from eyeball.cli.common import app_option, in_engine, project_option, read_eyeball
from eyeball.cli.display import note, progress_bar
from eyeball.cli.values import time_option
from eyeball.report import render
from eyeball.report.summary import Period, summarise
from eyeball.wiring import Wiring
from eyeball_core.services.audit.results import Checkpoint


@click.command()
@app_option
@click.option("--project", help="Only this project.  [default: EYEBALL_PROJECT_ID, or else all]")
@click.option("--all-projects", is_flag=True, help="The whole database, whatever project is set.")
@time_option("--since", "Only one project's events, from this time on.")
@time_option("--until", "Only one project's events, before this time.")
@output_option
def export(
    app: str | None,
    project: str | None,
    all_projects: bool,
    since: datetime | None,
    until: datetime | None,
    output: Path | None,
) -> None:
    """Print the log as JSON Lines, with no personal data. Only the whole of it can be verified."""
    if all_projects and (project is not None or since or until):
        raise click.UsageError("--all-projects takes no --project, --since or --until.")
    with read_eyeball(app, project) as eyeball:
        wiring = eyeball._wiring
        if not all_projects and (since or until or _names_a_project(wiring)):
            project = wiring.caller.project
            note(f"Exporting the project {project!r}. For the whole log, give --all-projects.")
        else:
            note("Exporting every project.")
        with progress_bar("Exporting", printing=not output) as progress:
            lines = eyeball.audit.export(
                project=project, since=since, until=until, progress=progress
            )
            write(lines, output)


@click.command()
@app_option
@project_option
@time_option("--since", "Count executions created from this time on.")
@time_option("--until", "Count executions created before this time.")
@checkpoint_option
@output_option
def report(
    app: str | None,
    project: str | None,
    since: datetime | None,
    until: datetime | None,
    saved: Checkpoint | None,
    output: Path | None,
) -> None:
    """Print one HTML page on a project, for an auditor. Exits with 1 if the log does not verify."""
    period = Period(since, until)
    with read_eyeball(app, project) as eyeball, progress_bar("Reading") as progress:
        summary = in_engine(
            eyeball, lambda engine, caller: summarise(engine, caller, period, saved, progress)
        )
    write([render(summary)], output)
    if not summary.verdict.ok:
        message = "The report is written, but the log does not verify: run `eyeball audit verify`."
        raise click.ClickException(message)


def _names_a_project(wiring: Wiring) -> bool:
    return bool(wiring.options.get("project") or config.text(wiring.environ, "EYEBALL_PROJECT_ID"))
