"""The state machine. Its own rules take several steps, to states that chance would seldom reach."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    precondition,
    rule,
    run_state_machine_as_test,
)

from eyeball.testing.simulation import choices
from eyeball.testing.simulation.choices import HOUR, RIVALS, SECOND, STAGES, engines
from eyeball.testing.simulation.provider import (
    TIMEOUT_SECONDS,
    Outcome,
    ProviderCall,
)
from eyeball.testing.simulation.steps import MILLISECOND, Faults, Steps
from eyeball.testing.simulation.world import LEASE_MS, Fault
from eyeball_ports.store import Store

_ANSWERS: dict[str, Outcome] = {each: each for each in ("busy", "lost", "dropped", "throttle")}


class LifecycleMachine(Steps):
    """Two engines on one store. Most tests need only `check_lifecycle`.

    The rules are plain methods, so the steps that Hypothesis prints for a failure can be pasted
    into a test. `engine` is 0 or 1, `pick` indexes the candidates, oldest first, and `faults`
    happen to the first requests that the step causes. Times are in milliseconds.
    """

    @precondition(lambda self: self._histories())
    @rule(sweeper=engines, worker=engines, faults=choices.faults)
    def take_over(self, sweeper: int = 1, worker: int = 1, faults: Faults = ()) -> None:
        """Every lease lapses unrenewed, and the engines recover the work."""
        self.advance(LEASE_MS)
        self.chore(sweeper, "sweep", faults)
        self.chore(worker, "work")

    @rule(
        engine=engines,
        mode=choices.modes,
        at=st.sampled_from(("dispatch", *STAGES)),
        fault=choices.hazard,
        rival=st.sampled_from(RIVALS),
    )
    def race(self, engine: int, mode: str, at: str, fault: Fault, rival: str) -> None:
        """A new execution meets `fault` at one stage, and just then the other engine steps in."""
        other = 1 - engine
        with self._hazards({at: fault}):
            self.execute(engine, mode, key=str(len(self._witness.intents)))
            if at not in ("create", "dispatch") and self._driver.in_flight():
                self.answer()
                self.chore(engine, "settle")
        with self._hazards({}):
            if rival == "replay":
                self.repeat(other)
            elif rival == "cancel" and self._histories():
                self.cancel(other)
            elif rival == "pause" and self._world.store.pauses:
                self.pause(other)
                self.advance(SECOND)
            elif rival in ("take over", "hand back"):
                self.take_over(other, other if rival == "take over" else engine)

    @rule(
        engine=engines,
        mode=choices.modes,
        setbacks=choices.setbacks,
        again=st.booleans(),
        tool=choices.retrying_tools,
        sequels=choices.sequels,
    )
    def struggle(
        self,
        engine: int,
        mode: str,
        setbacks: Sequence[str],
        again: bool,
        tool: str | None = None,
        sequels: Sequence[str] = (),
    ) -> None:
        """A new execution's attempts meet these setbacks. With `again`, one more follows."""
        self.execute(engine, mode, str(len(self._witness.intents)), tool)
        if not self._driver.in_flight():
            self._driver.everywhere("work")
        for number, setback in enumerate(setbacks, 1):
            if not (calls := self._driver.in_flight()):
                break
            self._set_back(calls[-1], setback)
            due = self._witness.histories[calls[-1].execution_id].record.next_attempt_at
            if due and (again or number < len(setbacks)):
                self.advance(max(0, (due - self._world.clock.now()) // MILLISECOND), "work")
        self._follow(sequels)

    @rule(
        engine=engines,
        review=st.booleans(),
        delay=choices.delays,
        wait=choices.spans,
        sequels=choices.sequels,
    )
    def hold(
        self, engine: int, review: bool, delay: int | None, wait: int, sequels: Sequence[str] = ()
    ) -> None:
        """A new execution may be held, and time passes before anyone turns to it."""
        key = str(len(self._witness.intents))
        self.execute(engine, "async", key, review=review, delay=delay)
        self.advance(wait)
        if review and self._reviewed():
            self.review(1 - engine)
        self._driver.everywhere("work")
        self._follow(sequels)

    @precondition(lambda self: self._ended() and self._keyed())
    @rule(engine=engines, requests=st.integers(0, 3), fault=choices.hazard, by_id=st.booleans())
    def try_again_twice(self, engine: int, requests: int, fault: Fault, by_id: bool) -> None:
        """One new try meets `fault` after so many requests, and another overtakes it."""
        self.repeat(engine, retry_failed=True, faults=[*[Fault.NONE] * requests, fault])
        if by_id:
            self.retry(1 - engine)
        else:
            self.repeat(1 - engine, retry_failed=True)

    def _set_back(self, call: ProviderCall, setback: str) -> None:
        if setback in _ANSWERS:
            self._driver.answer(call, _ANSWERS[setback])
        elif setback == "timeout":
            self.advance(TIMEOUT_SECONDS * SECOND + 100)
        else:
            engine = self._world.processes.index(call.process)
            if setback == "crash":
                self.restart(engine)
            self.advance(LEASE_MS)
            self.chore(1 - engine, "sweep")

    def _follow(self, sequels: Sequence[str]) -> None:
        """Each is skipped if it does not apply."""
        for sequel in sequels:
            match sequel:
                case "cancel" if self._histories():
                    self.cancel()
                case "refuse the first" | "refuse the last" if self._driver.in_flight():
                    self.answer(0 if sequel == "refuse the first" else -1, "refusal")
                case "answer the first" if self._driver.in_flight():
                    self.answer(0)
                case "resolve" if self._doubtful():
                    self.resolve()
                case "retry" if self._ended():
                    self.retry()
                case "repeat":
                    self.repeat(retry_failed=True)
                case "wait a day":
                    self.advance(23 * HOUR, "work")
                    self.advance(HOUR, "work")

    @contextmanager
    def _hazards(self, hazards: Mapping[str, Fault]) -> Iterator[None]:
        usual, self._world.hazards = self._world.hazards, hazards
        yield
        self._world.hazards = usual


def check_lifecycle(
    new_store: Callable[[], Store], *, examples: int = 100, steps: int = 30, **options: Any
) -> None:
    """Run the state machine. Raises InvariantViolation, with the shortest steps that cause it.

    `new_store` gives an empty store for each example, which is closed afterwards. Other options
    go to `hypothesis.settings`.
    """
    options = {"deadline": None, "suppress_health_check": list(HealthCheck)} | options
    chosen = settings(max_examples=examples, stateful_step_count=steps, **options)
    factory: Any = lambda: LifecycleMachine(new_store)  # noqa: E731
    run_state_machine_as_test(factory, settings=chosen)
