"""Chooses the examples, and reports the shortest story that fails."""

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from inspect import iscoroutinefunction
from random import Random
from typing import Any
from unittest.mock import patch

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from eyeball.config import Options
from eyeball.testing.fakes import FakeWebhookSender
from eyeball.testing.invariants import InvariantViolation
from eyeball.testing.workflow.faults import Plan, extensions
from eyeball.testing.workflow.machine import simulated_waits
from eyeball.testing.workflow.stores import MEMORY, Stores
from eyeball.testing.workflow.supervisor import Endless, Example, Subject, run_example
from eyeball_core.domain.execution import Execution
from eyeball_core.services.runtime.logs import log
from eyeball_ports.tools import Tool

START = datetime(2032, 12, 31, 9, tzinfo=UTC)
"""A Friday. After the weekend, the day, the week, the month and the year are all new."""
_MOST_FAULTS = 4
_SET_BY_THE_CHECK = ("tools", "database", "store", "clock", "read_only")


def check_workflow(
    workflow: Callable[[Any], object],
    *,
    tools: Iterable[Tool] = (),
    invariant: Callable[[Any], object],
    reset: Callable[[], object] | None = None,
    approve: Callable[[Execution], bool] | None = None,
    may_raise: type[BaseException] | tuple[type[BaseException], ...] = (),
    database: str = MEMORY,
    options: Options | None = None,
    examples: int = 50,
    seed: int = 0,
    start: datetime = START,
) -> None:
    """Check that `invariant(eyeball)` holds whichever faults `workflow(eyeball)` meets.

    Each example calls `reset()`, runs the workflow on a fresh store in simulated time, runs it
    again after each crash, and lets recovery finish. It tries no fault, then each fault at each
    step, and then `examples` combinations that Hypothesis draws from `seed`. The functions may be
    blocking or async, and are given an Eyeball or an AsyncEyeball to match.

    `approve` plays the person who answers approval requests. `may_raise` names exceptions of the
    workflow or its tools that are no bug. `database` may be a SQLite file that `reset` deletes,
    for `tools.enqueue`. `options` go to the Eyeball, and the clock begins at `start`.

    Raises InvariantViolation, with the shortest story that it found.
    """
    __tracebackhide__ = True  # for pytest
    for name, function in {"workflow": workflow, "invariant": invariant}.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function that takes an Eyeball.")
    for name, optional in {"reset": reset, "approve": approve}.items():
        if optional is not None and not callable(optional):
            raise TypeError(f"{name} must be a function.")
    if iscoroutinefunction(approve):
        raise TypeError("approve must be a plain function, not an async one.")
    declared = may_raise if isinstance(may_raise, tuple) else (may_raise,)
    if not all(isinstance(each, type) for each in declared):
        raise TypeError("may_raise must be an exception class, or a tuple of them.")
    if type(examples) is not int or examples < 0:
        raise ValueError("examples must be a whole number, 0 or more.")
    subject = Subject(
        workflow=workflow,
        invariant=invariant,
        reset=reset,
        approve=approve,
        may_raise=declared,
        options=_eyeball_options(tools, options or {}),
        stores=Stores(database),
        start=start,
        seed=seed,
    )
    with closing(subject.stores), _quiet(), simulated_waits():
        shortest = _Search(subject).shortest_failure(examples)
    if shortest and shortest.failure:
        message = f"{shortest.failure}\n\nThe shortest story found:\n{shortest.story}"
        raise InvariantViolation(message) from shortest.failure.__cause__


class _Search:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._tried: dict[Plan, Example] = {}

    def shortest_failure(self, examples: int) -> Example | None:
        """Of the failures with the fewest faults, the one whose story is shortest."""
        if not self._run(()).failure:
            self._try_each_fault_after(())
        if not self._failures():
            self._try_fallbacks()
        if examples and not self._failures():
            self._try_combinations(examples)
        failures = self._failures()
        ranked = sorted(failures, key=lambda plan: (len(plan), len(failures[plan].story.lines)))
        return failures[ranked[0]] if ranked else None

    def _try_each_fault_after(self, first: Plan) -> None:
        for plans in extensions(first, self._run(first).sites).values():
            for plan in plans:
                if isinstance(self._run(plan).failure, Endless):
                    return  # Each such example takes seconds.

    def _try_fallbacks(self) -> None:
        """A fault may lead the workflow to make other calls. Those meet each fault in turn too."""
        covered = self._run(()).story.executions
        for plan, example in list(self._tried.items()):
            if example.story.executions - covered and not self._failures():
                covered |= example.story.executions
                self._try_each_fault_after(plan)

    def _try_combinations(self, examples: int) -> None:
        @st.composite
        def plans(draw: st.DrawFn) -> Plan:
            """Each fault goes to a step that the example so far really reaches."""
            plan: Plan = ()
            while len(plan) < _MOST_FAULTS and not self._run(plan).failure:
                choices = extensions(plan, self._run(plan).sites)
                if not choices or (len(plan) >= 2 and not draw(st.booleans())):
                    break
                fault = draw(st.sampled_from(list(choices)))
                plan = draw(st.sampled_from(choices[fault]))
            return plan

        chosen = settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[Phase.generate, Phase.shrink],
            verbosity=Verbosity.quiet,
        )
        with suppress(NoSuchExample):
            find(
                plans(),
                lambda plan: self._run(plan).failure is not None,
                settings=chosen,
                random=Random(self._subject.seed),
            )

    def _run(self, plan: Plan) -> Example:
        """A plan runs once, so that Hypothesis sees one result even from code that uses uuid4."""
        if plan not in self._tried:
            self._tried[plan] = run_example(self._subject, plan)
        return self._tried[plan]

    def _failures(self) -> dict[Plan, Example]:
        return {plan: example for plan, example in self._tried.items() if example.failure}


def _eyeball_options(tools: Iterable[Tool], given: Options) -> Options:
    for name in _SET_BY_THE_CHECK:
        if name in given:
            raise TypeError(f"options cannot have {name!r}: check_workflow decides that.")
    if not isinstance(tools, Iterable):
        raise TypeError("tools must be a list.")
    defaults: Options = {"environ": {}, "webhook_sender": FakeWebhookSender(), "tools": list(tools)}
    return defaults | given


@contextmanager
def _quiet() -> Iterator[None]:
    """The faults make the engine log, and a crash leaves its coroutines unstarted."""
    with warnings.catch_warnings(), patch.object(log, "disabled", True):
        # A call of the API that the workflow forgot to await still gets its warning.
        warnings.filterwarnings("ignore", "coroutine '(?!Async).* was never awaited")
        try:
            yield
        finally:
            gc.collect()
