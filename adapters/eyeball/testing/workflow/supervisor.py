"""One example: run the workflow as a supervisor would, let recovery finish, and check."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from inspect import iscoroutine
from typing import Any

from attrs import frozen

from eyeball.config import Options
from eyeball.testing.workflow.faults import Plan, Schedule, Site
from eyeball.testing.workflow.machine import Machine
from eyeball.testing.workflow.process import Process
from eyeball.testing.workflow.stores import Stores, check_empty
from eyeball.testing.workflow.story import Story
from eyeball.testing.workflow.world import World
from eyeball_core.domain.errors import EyeballError
from eyeball_core.domain.execution import Execution

MAX_FAILED_RUNS = 3
_RERUN_DELAY = timedelta(minutes=1)


@frozen
class Subject:
    """What the user asked to have checked."""

    workflow: Callable[[Any], object]
    invariant: Callable[[Any], object]
    reset: Callable[[], object] | None
    approve: Callable[[Execution], bool] | None
    may_raise: tuple[type[BaseException], ...]
    stores: Stores
    options: Options
    start: datetime
    seed: int


class Failure(Exception):
    """Its cause is what the user's code raised, if it raised anything."""


class Endless(Failure):
    pass


@frozen
class Example:
    sites: list[Site]
    story: Story
    failure: Failure | None


def run_example(subject: Subject, plan: Plan) -> Example:
    with Machine(subject.start, subject.seed) as machine:
        store = subject.stores.next()
        _call_outside_a_process(machine, subject.reset or (lambda: None))
        schedule, story = Schedule(plan), Story(machine)
        world = World(machine, store, subject.options, schedule, story, subject.approve)
        failure = None
        try:
            _call_outside_a_process(machine, partial(check_empty, store))
            Supervisor(subject, world, has_faults=bool(plan)).supervise()
            world.schedule = Schedule(())  # The invariant meets no faults.
            _check_invariant(subject, world)
        except Failure as error:
            failure = error
        finally:
            _call_outside_a_process(machine, store.close)
        if world.chore_errors:
            raise world.chore_errors[0]
        return Example(schedule.sites, story, failure)


class Supervisor:
    def __init__(self, subject: Subject, world: World, *, has_faults: bool) -> None:
        self._subject = subject
        self._world = world
        self._story = world.story
        self._has_faults = has_faults
        self._runs = self._failed_runs = 0
        self._workflow_over = False

    def supervise(self) -> None:
        try:
            while not self._run_process():
                pass
        except Failure:
            self._check_tool_errors()  # A tool's bug is the likelier cause.
            raise
        self._check_tool_errors()
        if not self._has_faults and not self._world.answered_calls:
            message = "No tool call succeeded even without faults, so there is nothing to check."
            raise Failure(message) from next((error for _, error in self._world.tool_errors), None)

    def _check_tool_errors(self) -> None:
        """A tool that breaks before it acts would make any "at most once" hold."""
        for name, error in self._world.tool_errors:
            if isinstance(error, (EyeballError, *self._subject.may_raise)):
                continue
            if _is_failed_assertion(error):
                raise Failure(f"The {name} raised {_summary(error)}") from error
            if not self._has_faults:
                message = f"Even without faults, the {name} raised {_summary(error)}"
                raise Failure(message) from error

    def _run_process(self) -> bool:
        """True if the workflow and recovery both finished before a crash."""
        with Process(self._world) as process:
            try:
                while not self._workflow_over and not process.wiring.closed:
                    self._run_workflow(process)
                if not process.wiring.closed:
                    process.loop.run(process.finish_recovery())
                    return True
            except BaseException as error:
                # Code that unwinds after a crash may raise anything in the crash's place.
                if process.loop.alive or isinstance(error, KeyboardInterrupt):
                    raise
        if process.loop.endless:
            who = "Recovery" if self._workflow_over else "The workflow"
            raise Endless(f"{who} never finishes.")
        self._world.machine.advance(process.downtime)
        return False

    def _run_workflow(self, process: Process) -> None:
        self._story.tell("the workflow is run again" if self._runs else "the workflow starts")
        self._runs += 1
        try:
            process.call(self._subject.workflow)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            process.loop.check_alive()
            return self._handle(error, process)
        if not process.loop.alive:
            self._story.tell("the workflow catches the crash and goes on, as no real process can")
        process.loop.check_alive()
        self._story.tell("the workflow returns")
        if fault := self._world.schedule.step(Site.END):
            process.crash(fault, "before its supervisor knows that")
        self._workflow_over = True
        return None

    def _handle(self, error: BaseException, process: Process) -> None:
        """Wait to run the workflow again, give up on it, or fail the example."""
        causes = _eyeball_errors(error)
        codes = "".join(f" ({cause.code})" for cause in causes[:1])
        self._story.tell(f"the workflow raises {type(error).__name__}{codes}")
        declared = isinstance(error, self._subject.may_raise)
        if not declared and not causes:
            raise Failure(f"The workflow raised {_summary(error)}") from error
        if not declared and not self._has_faults:
            raise Failure(f"Even without faults, the workflow raised {_summary(error)}") from error
        self._failed_runs += 1
        if self._failed_runs < MAX_FAILED_RUNS:
            waits = [cause.retry_after or 0 for cause in causes]
            process.loop.run(asyncio.sleep(max([_RERUN_DELAY.total_seconds(), *waits])))
        elif not declared and any(map(_is_refusal, causes)):
            raise Failure(f"Eyeball refuses the workflow's request: {_summary(error)}") from error
        else:
            self._story.tell("its supervisor gives up")
            self._workflow_over = True


def _call_outside_a_process(machine: Machine, function: Callable[[], object]) -> None:
    """The function may be blocking or async."""
    loop = machine.boot()
    try:
        if iscoroutine(result := function()):
            loop.run(result)
    finally:
        loop.dispose()


def _check_invariant(subject: Subject, world: World) -> None:
    with Process(world) as process:
        try:
            verdict = process.call(subject.invariant)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # What `pytest.fail` raises is no Exception.
            if process.loop.endless:
                raise Endless("The invariant never finishes.") from None
            raise Failure(f"The invariant does not hold: {_summary(error)}") from error
    if isinstance(verdict, Awaitable | Iterator | AsyncIterator):  # Each of these is true.
        if iscoroutine(verdict):
            verdict.close()
        raise TypeError(f"invariant returned a {type(verdict).__name__}, so its checks never ran.")
    if verdict is not None and not verdict:
        raise Failure(f"The invariant does not hold: it returned {verdict!r}.")


def _is_failed_assertion(error: BaseException) -> bool:
    """What `pytest.fail` raises is no Exception."""
    return isinstance(error, AssertionError) or not isinstance(error, Exception)


def _eyeball_errors(error: BaseException | None) -> list[EyeballError]:
    """The EyeballErrors that caused `error`. Empty if any part of it has another cause."""
    if error is None or isinstance(error, AssertionError):
        return []
    if isinstance(error, EyeballError):
        return [error]
    if isinstance(error, BaseExceptionGroup):
        parts = [_eyeball_errors(part) for part in error.exceptions]
        return [each for part in parts for each in part] if all(parts) else []
    return _eyeball_errors(error.__cause__)


def _is_refusal(error: EyeballError) -> bool:
    """The request itself is wrong, as when a key comes back with another input."""
    return error.execution is None and not error.retryable and not error.outcome_unknown


def _summary(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
