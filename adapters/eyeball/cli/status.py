from collections.abc import Iterator

import click

from eyeball.cli.common import (
    in_engine,
    read_eyeball,
    usual_options,
)
from eyeball.cli.display import count, note, print_fields, print_json, print_table, say, styled
from eyeball.cli.troubles import troubles
from eyeball.cli.views import age
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.codec.wire import to_wire
from eyeball_core.services.engine import Engine
from eyeball_core.services.stats.records import QueueStats, Stats

_HOURS = 24
_MOST_FAILURES = 10


@click.command()
@click.option("--all-projects", is_flag=True, help="Each project in the database, in turn.")
@usual_options
def status(all_projects: bool, app: str | None, project: str | None, as_json: bool) -> None:
    """Show what is waiting, stuck, failing or in doubt, and what to do about it."""
    if all_projects and project is not None:
        raise click.UsageError("Give either --project or --all-projects.")

    async def gather(engine: Engine, caller: Caller) -> tuple[dict[str, Stats], list[str]]:
        stored = list(await engine.reporter.projects())
        names = stored if all_projects else [caller.project]
        return {name: await engine.reporter.stats(Caller(name), _HOURS) for name in names}, stored

    with read_eyeball(app, project) as eyeball:
        by_project, stored = in_engine(eyeball, gather)
    if as_json:
        records = [{"project": name, **to_wire(stats)} for name, stats in by_project.items()]
        print_json({"projects": records} if all_projects else records[0])
        return
    for place, (name, stats) in enumerate(by_project.items()):
        if place:
            say()
        is_named = all_projects or project is not None
        _print(name, stats, name if is_named else None)
    if others := set(stored) - by_project.keys():
        note(f"The database has {count(len(others), 'other project')}: give --all-projects.")
    elif not by_project:
        note("The database has no projects yet.")


def _print(name: str, stats: Stats, named_project: str | None) -> None:
    print_fields(
        {
            "Project": styled(name, "bold"),
            "Workers": f"{len(stats.workers)} alive",
            "Queue": ", ".join(_queue(stats.queue)) or "empty",
            "Last day": _outcomes(stats),
        }
    )
    if failures := stats.failures[:_MOST_FAILURES]:
        say()
        rows = [(f"{each.count:,}", each.tool, each.code) for each in failures]
        print_table(rows, ("FAILED", "TOOL", "CODE"))
        if more := len(stats.failures) - len(failures):
            say(f"--json lists {count(more, 'rarer cause')} too.")
    found = list(troubles(stats, named_project))
    for trouble in found:
        say()
        say(styled(trouble.what, "yellow"))
        say("  ", trouble.advice)
    if not found:
        say()
        say(styled("Nothing needs attention.", "green"))


def _queue(queue: QueueStats) -> Iterator[str]:
    oldest = queue.oldest_due_at
    states = {
        f"due (the oldest for {age(oldest)})" if oldest else "due": queue.due,
        "running": queue.running,
        "scheduled": queue.scheduled,
        "waiting to retry": queue.deferred,
        "awaiting approval": queue.awaiting_approval,
    }
    return (f"{number:,} {state}" for state, number in states.items() if number)


def _outcomes(stats: Stats) -> str:
    return ", ".join(
        f"{sum(getattr(period, status) for period in stats.outcomes):,} {status}"
        for status in ("succeeded", "failed", "cancelled")
    )
