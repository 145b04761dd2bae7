"""Cancels or retries every execution that some filters match.

All are chosen before any is changed, so a command never meets the retries that it made itself.
"""

import asyncio
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import click
from attrs import Factory, define, evolve, frozen

from eyeball.api.root import Eyeball
from eyeball.cli import advice, views
from eyeball.cli.common import in_engine
from eyeball.cli.display import count, note, print_json, progress_bar, say
from eyeball_core.domain.errors import Conflict, EyeballError
from eyeball_core.domain.execution import Execution, Status
from eyeball_core.domain.keys import why_not_retryable
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.access.paging import MAX_LIMIT
from eyeball_core.services.calls.keys import successor_claim
from eyeball_core.services.calls.queries import ExecutionQuery
from eyeball_core.services.engine import Engine

_BATCH_SIZE = 250
"""Concurrent changes share their commits."""
_SHOWN = 20


@frozen
class Change:
    verb: str
    past: str
    statuses: tuple[Status, ...]
    """The statuses that it can apply to."""
    default_statuses: tuple[Status, ...]
    """The statuses that it applies to without --status."""
    apply: Callable[[Engine, Caller, str], Awaitable[Execution]]
    why_skip: Callable[[Engine, Caller, str], Awaitable[str | None]] | None = None
    """Why an execution is to be left alone. It only reads, so a dry run asks it too."""


async def _why_not_retry(engine: Engine, caller: Caller, execution_id: str) -> str | None:
    if await engine.journal.key_holder(successor_claim(execution_id).digest):
        return "It has been tried again already."
    return why_not_retryable(await engine.executions.get(caller, execution_id))


CANCEL = Change(
    verb="cancel",
    past="Cancelled",
    # In the order of the lifecycle, so that one which starts meanwhile is still found.
    statuses=(Status.PENDING, Status.RUNNING),
    default_statuses=(Status.PENDING, Status.RUNNING),
    apply=lambda engine, caller, execution_id: engine.executions.cancel(caller, execution_id),
)
RETRY = Change(
    verb="retry",
    past="Retried",
    statuses=(Status.FAILED, Status.CANCELLED),
    default_statuses=(Status.FAILED,),  # Cancellations and denials were deliberate.
    apply=lambda engine, caller, execution_id: engine.retries.retry(caller, execution_id),
    why_skip=_why_not_retry,
)


@define
class BulkRun:
    _eyeball: Eyeball
    _change: Change
    _chosen: set[str] = Factory(set)
    _sample: list[Execution] = Factory(list)
    _in_flight: int = 0
    _changed: list[dict[str, str]] = Factory(list)
    _left_in_doubt: int = 0
    _skipped: dict[str, str] = Factory(dict)
    """The reason, by execution."""
    _failed: bool = False
    _applying: asyncio.Lock = Factory(asyncio.Lock)

    def choose(self, query: ExecutionQuery) -> None:
        change = self._change
        if query.status is not None and query.status not in change.statuses:
            allowed = " or ".join(change.statuses)
            raise click.UsageError(f"To {change.verb} executions, --status must be {allowed}.")
        with progress_bar("Finding"):
            for status in [query.status] if query.status else change.default_statuses:
                read_page = partial(self._choose_from_page, evolve(query, status=status))
                cursor = in_engine(self._eyeball, partial(read_page, None))
                while cursor:
                    cursor = in_engine(self._eyeball, partial(read_page, cursor))

    def preview(self, as_json: bool) -> None:
        if as_json:
            self._print_json([{"executionId": each} for each in sorted(self._chosen)])
            return
        if self._sample:
            views.print_executions(self._sample)
        if len(self._chosen) > len(self._sample):
            note(f"These are the first {len(self._sample)}. With --json, all are listed.")
        say(f"Would {self._change.verb} {self._describe_chosen()}.")
        self._print_skipped()

    def confirm(self) -> None:
        """Only a person at a terminal is asked."""
        if self._chosen and sys.stdin.isatty():
            question = f"{self._change.verb.capitalize()} {self._describe_chosen()}?"
            click.confirm(question, abort=True, err=True)

    def carry_out(self, as_json: bool) -> None:
        """Oldest first. What was done is reported even if an outage or Ctrl-C stops it."""
        chosen = sorted(self._chosen)
        try:
            with progress_bar(f"To {self._change.verb}") as progress:
                for start in range(0, len(chosen), _BATCH_SIZE):
                    batch = chosen[start : start + _BATCH_SIZE]
                    in_engine(self._eyeball, partial(self._apply_to, batch))
                    if progress:
                        progress(start + len(batch), len(chosen))
        except (EyeballError, KeyboardInterrupt):
            # Ctrl-C leaves a batch under way, and the report must include it.
            in_engine(self._eyeball, lambda *_: self._applying.acquire())
            note(f"Stopped early. Run the command again to {self._change.verb} the rest.")
            raise
        finally:
            self._report(as_json)
        if self._failed:
            raise click.exceptions.Exit(1)

    async def _choose_from_page(
        self, query: ExecutionQuery, cursor: str | None, engine: Engine, caller: Caller
    ) -> str | None:
        page = await engine.executions.list(caller, query, MAX_LIMIT, cursor)
        found = [each for each in page if each.execution_id not in self._chosen]
        reasons: Sequence[str | None] = [None] * len(found)
        if why_skip := self._change.why_skip:
            reasons = await asyncio.gather(
                *(why_skip(engine, caller, each.execution_id) for each in found)
            )
        for execution, reason in zip(found, reasons, strict=True):
            if reason:
                self._skipped[execution.execution_id] = reason
                continue
            self._chosen.add(execution.execution_id)
            if views.in_flight(execution):
                self._in_flight += 1
            if len(self._sample) < _SHOWN:
                self._sample.append(execution)
        return page.next_cursor

    async def _apply_to(self, batch: Sequence[str], engine: Engine, caller: Caller) -> None:
        changes = (self._change.apply(engine, caller, each) for each in batch)
        async with self._applying:
            results = await asyncio.gather(*changes, return_exceptions=True)
        stop: BaseException | None = None
        for execution_id, result in zip(batch, results, strict=True):
            if isinstance(result, Execution):
                self._record(execution_id, result)
            elif isinstance(result, EyeballError) and not result.retryable:
                self._skipped[execution_id] = result.message
                # A conflict only means that the execution has moved on since it was chosen.
                self._failed |= not isinstance(result, Conflict)
            else:
                stop = result
        if stop:
            raise stop

    def _record(self, execution_id: str, result: Execution) -> None:
        entry = {"executionId": execution_id}
        if result.execution_id != execution_id:
            entry["retriedAs"] = result.execution_id
        self._changed.append(entry)
        if result.outcome_unknown:
            self._left_in_doubt += 1

    def _describe_chosen(self) -> str:
        project = self._eyeball._wiring.caller.project
        text = f"{count(len(self._chosen), 'execution')} in the project {project!r}"
        if self._in_flight:
            text += f", of which {self._in_flight:,} may already be with the provider"
        return text

    def _report(self, as_json: bool) -> None:
        if as_json:
            self._print_json(self._changed)
            return
        say(f"{self._change.past} {count(len(self._changed), 'execution')}.")
        if self._left_in_doubt:
            say(
                f"{self._left_in_doubt:,} had been dispatched and may have taken effect: "
                f"see {advice.command('executions list --outcome-unknown')}."
            )
        self._print_skipped()

    def _print_skipped(self) -> None:
        reasons = Counter(self._skipped.values())
        for reason, number in reasons.most_common(_SHOWN):
            say(f"Skipped {number:,}: {reason}")
        if len(reasons) > _SHOWN:
            note("More were skipped. With --json, all are listed.")

    def _print_json(self, executions: list[dict[str, str]]) -> None:
        skipped = [{"executionId": id, "reason": why} for id, why in sorted(self._skipped.items())]
        print_json({"executions": executions, "skipped": skipped})
