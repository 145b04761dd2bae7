"""What in a project's figures needs a person, and the command that deals with it."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import NamedTuple, TypeAlias

from eyeball.cli import advice
from eyeball.cli.display import count
from eyeball.cli.pauses import calls_of
from eyeball.cli.views import age
from eyeball_core.services.runtime.ids import timestamp
from eyeball_core.services.stats.records import Stats

Command: TypeAlias = Callable[..., str]

_LONG_WAIT = timedelta(minutes=5)


class Trouble(NamedTuple):
    what: str
    advice: str


def troubles(stats: Stats, project: str | None) -> Iterator[Trouble]:
    """The suggested commands name `project`, if it is given."""
    command = partial(advice.command, project=project)
    for find in (_stuck_work, _decisions, _pauses, _webhooks, _failures):
        yield from find(stats, command)


def _stuck_work(stats: Stats, command: Command) -> Iterator[Trouble]:
    queue, start = stats.queue, "Start `eyeball worker` or `eyeball serve` with your tools."
    waiting = queue.due + queue.scheduled + queue.deferred
    if queue.running and not stats.workers:
        yield Trouble(
            f"{count(queue.running, 'call')} running, and no worker is alive.",
            f"If its process has died, a call stays running until it is recovered. {start}",
        )
    if waiting and not stats.workers:
        yield Trouble(f"No worker is alive to run {count(waiting, 'queued job')}.", start)
        return
    for each in stats.stranded:
        jobs, waited = count(each.jobs, "job"), age(each.oldest_due_at)
        listed = command("executions list --status pending", tool=each.tool.partition("@")[0])
        yield Trouble(
            f"No live worker can run {jobs} of {each.tool}, due for up to {waited}.",
            "Start a worker that has this version of the tool. If one has it, its log says why it "
            f"left the work. For the calls, see {listed}.",
        )
    is_explained = stats.stranded or stats.pauses
    if queue.oldest_due_at and stats.at - queue.oldest_due_at > _LONG_WAIT and not is_explained:
        yield Trouble(
            f"The workers are behind: a job has been due for {age(queue.oldest_due_at)}.",
            "Start more workers, or raise EYEBALL_WORKER_CONCURRENCY.",
        )


def _decisions(stats: Stats, command: Command) -> Iterator[Trouble]:
    if held := stats.queue.awaiting_approval:
        yield Trouble(
            f"{count(held, 'call')} awaiting approval.",
            f"Approve or deny each of {command('executions list --awaiting-approval')}.",
        )
    if stats.unknown_outcomes:
        yield Trouble(
            f"{count(stats.unknown_outcomes, 'call')} with an unknown outcome.",
            "Check with the provider, and resolve each of "
            f"{command('executions list --outcome-unknown')}.",
        )


def _pauses(stats: Stats, command: Command) -> Iterator[Trouble]:
    for pause in stats.pauses:
        if pause.until is None:
            by = f" by {pause.by}" if pause.by else ""
            yield Trouble(
                f"Paused{by} {age(pause.created_at)} ago: {calls_of(pause.tool, pause.user_id)}.",
                f"End it with {command('resume', tool=pause.tool, user=pause.user_id)}.",
            )
    if ends := [pause.until for pause in stats.pauses if pause.until]:
        yield Trouble(
            f"Providers have asked for {count(len(ends), 'wait')}, until {timestamp(max(ends))}.",
            f"The work goes on by itself. {command('pauses')} says whose it is.",
        )


def _webhooks(stats: Stats, command: Command) -> Iterator[Trouble]:
    for each in stats.webhooks:
        failing_for, events = age(each.failing_since or stats.at), count(each.backlog, "event")
        yield Trouble(
            f"The webhook {each.endpoint_id} has been failing for {failing_for}, with {events} "
            f"waiting. {each.last_error}",
            f"Its events are kept. Once the cause is fixed, this sends them at once: "
            f"{command(f'webhooks redeliver {each.endpoint_id}')}",
        )


def _failures(stats: Stats, command: Command) -> Iterator[Trouble]:
    if stats.failures:
        first = stats.failures[0]
        chosen = f"executions list --since 24h --error-code {first.code}"
        yield Trouble(
            f"{count(sum(each.count for each in stats.failures), 'call')} failed in the last day.",
            f"For the commonest cause, see {command(chosen, tool=first.tool)}.",
        )
