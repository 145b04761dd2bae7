"""The simple rules: each is one thing that can happen next, with the faults that it meets."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import timedelta
from typing import TypeVar

from attrs import evolve
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
)

from eyeball.storage import open_store
from eyeball.testing.fakes import repeatable_ids
from eyeball.testing.simulation import choices
from eyeball.testing.simulation.choices import engines, picks, seldom
from eyeball.testing.simulation.driver import CALLER, CHORES, Driver
from eyeball.testing.simulation.facts import History, Intent
from eyeball.testing.simulation.outside import SECRET, USER
from eyeball.testing.simulation.provider import (
    KEYED,
    READ,
    SEND,
    Outcome,
    ProviderCall,
    output_of,
)
from eyeball.testing.simulation.world import Fault, World
from eyeball_core.services.calls.requests import ExecuteRequest
from eyeball_core.services.engine import Engine
from eyeball_ports.store import Store

T = TypeVar("T")
Faults = Sequence[Fault]

MILLISECOND = timedelta(milliseconds=1)


class Steps(RuleBasedStateMachine):
    def __init__(self, new_store: Callable[[], Store] = lambda: open_store("memory://")) -> None:
        super().__init__()
        self._new_store = new_store
        self._outer_error = sys.exception()
        self._cleanup = ExitStack()

    @initialize(
        metered=st.booleans(),
        concurrency=st.sampled_from((2, 1, 0)),
        hazards=choices.hazards,
        tool=choices.usual_tools,
        key_ttl=choices.key_ttls,
        lag=choices.lags,
        threaded=st.booleans(),
    )
    def boot(
        self,
        metered: bool = True,
        concurrency: int = 1,
        hazards: Mapping[str, Fault] | None = None,
        tool: str = SEND,
        key_ttl: int | None = None,
        lag: int = 0,
        threaded: bool = False,
    ) -> None:
        """Engine 0 runs `concurrency` async executions at once, and engine 1 runs one.

        `hazards` are faults that keep coming back. They make deep races likely. `tool` is the one
        that most calls use. `lag` and `threaded` are as in `Provider`.
        """
        self._cleanup.enter_context(repeatable_ids(seed=0))
        self._world = world = World(self._new_store(), metered, (concurrency, 1), key_ttl)
        self._cleanup.callback(world.close)
        world.hazards = hazards or {}
        world.provider.lag, world.provider.threaded = lag * MILLISECOND, threaded
        self._driver = Driver(world)
        self._cleanup.callback(self._driver.close)
        self._witness = self._driver.judge.witness
        self._usual_tool = tool

    # Callers

    @rule(
        engine=engines,
        mode=choices.modes,
        key=choices.keys,
        tool=choices.tools,
        user=choices.users,
        review=seldom,
        delay=choices.delays,
        faults=choices.faults,
    )
    def execute(
        self,
        engine: int = 0,
        mode: str = "sync",
        key: str | None = None,
        tool: str | None = None,
        user: str = USER,
        review: bool = False,
        delay: int | None = None,
        faults: Faults = (),
    ) -> None:
        """With `review` it needs approval, and with `delay` it has a `run_at`."""
        number, tool = len(self._witness.intents), tool or self._usual_tool
        action = key or ("a" if tool == KEYED else str(number))
        input = {"for": SECRET + action} | ({"review": SECRET} if review else {})
        run_at = None if delay is None else self._world.clock.now() + delay * MILLISECOND
        intent = Intent(number, tool, user, mode, input, key and SECRET + key, run_at=run_at)
        self._execute(engine, intent, faults)

    @precondition(lambda self: self._keyed())
    @rule(
        engine=engines,
        pick=picks,
        altered=st.sampled_from((None, None, None, None, "input", "key", "action")),
        retry_failed=st.booleans(),
        faults=choices.faults,
    )
    def repeat(
        self,
        engine: int = 0,
        pick: int = -1,
        altered: str | None = None,
        retry_failed: bool = False,
        faults: Faults = (),
    ) -> None:
        """Use a key again: a replay, a conflict, or a new try."""
        number = len(self._witness.intents)
        intent = evolve(_chosen(self._keyed(), pick), number=number, retry_failed=retry_failed)
        if altered == "key":
            intent = evolve(intent, key=f"{SECRET}{number}")
        elif altered:
            field = "for" if altered == "action" else "altered"
            intent = evolve(intent, input=intent.input | {field: SECRET})
        self._execute(engine, intent, faults)

    @precondition(lambda self: self._histories())
    @rule(engine=engines, pick=picks, faults=choices.faults)
    def cancel(self, engine: int = 0, pick: int = -1, faults: Faults = ()) -> None:
        name = _chosen(self._histories(), pick).name
        self._driver.ask(
            engine, "cancel", name, lambda e: e.executions.cancel(CALLER, name), faults
        )

    @precondition(lambda self: self._histories())
    @rule(engine=engines, pick=picks, faults=choices.faults)
    def wait(self, engine: int = 0, pick: int = -1, faults: Faults = ()) -> None:
        name = _chosen(self._histories(), pick).name
        ask = self._driver.ask
        ask(engine, "wait", name, lambda e: e.executions.wait(CALLER, name, None), faults)

    @precondition(lambda self: self._ended())
    @rule(engine=engines, pick=picks, faults=choices.faults)
    def retry(self, engine: int = 0, pick: int = -1, faults: Faults = ()) -> None:
        name = _chosen(self._ended(), pick).name
        self._driver.ask(engine, "retry", name, lambda e: e.retries.retry(CALLER, name), faults)

    @precondition(lambda self: self._driver.judge.answers.asks)
    @rule(pick=picks)
    def hang_up(self, pick: int = -1) -> None:
        _chosen(self._driver.judge.answers.asks, pick).task.cancel()
        self._driver.run()

    # People

    @precondition(lambda self: self._reviewed())
    @rule(engine=engines, pick=picks, deny=seldom, faults=choices.faults)
    def review(
        self, engine: int = 0, pick: int = -1, deny: bool = False, faults: Faults = ()
    ) -> None:
        name, ask = _chosen(self._reviewed(), pick).name, self._driver.ask
        if deny:
            ask(engine, "deny", name, lambda e: e.review.deny(CALLER, name, None, "No."), faults)
        else:
            ask(engine, "approve", name, lambda e: e.review.approve(CALLER, name, None), faults)

    @precondition(lambda self: self._doubtful())
    @rule(engine=engines, pick=picks, faults=choices.faults)
    def resolve(self, engine: int = 0, pick: int = -1, faults: Faults = ()) -> None:
        """A person finds out what happened, and reports it correctly."""
        name = _chosen(self._doubtful(), pick).name
        happened = self._world.provider.verdict(name)
        verdict = (name, happened, None, output_of(name) if happened else None, None)
        ask = self._driver.ask
        ask(engine, "resolve", name, lambda e: e.review.resolve(CALLER, *verdict), faults)

    @precondition(lambda self: self._world.store.pauses and self._histories())
    @precondition(lambda self: not self._witness.pauses)  # More would stop most work.
    @rule(engine=engines, of=st.sampled_from(("project", "tool", "user")), faults=choices.faults)
    def pause(self, engine: int = 0, of: str = "project", faults: Faults = ()) -> None:
        tool, user = self._usual_tool if of == "tool" else None, USER if of == "user" else None
        self._driver.chore(engine, lambda e: e.pauses.pause(CALLER, tool, user, None), faults)

    @precondition(lambda self: self._witness.pauses_in_force)
    @rule(engine=engines, faults=choices.faults)
    def unpause(self, engine: int = 0, faults: Faults = ()) -> None:
        self._driver.unpause(engine, faults)

    # The provider

    @precondition(lambda self: self._driver.in_flight())
    @rule(pick=picks, outcome=choices.outcomes, faults=choices.faults)
    def answer(self, pick: int = -1, outcome: Outcome = "output", faults: Faults = ()) -> None:
        """The provider answers, perhaps long after the execution has ended."""
        call = _chosen(self._driver.in_flight(), pick)
        self._driver.answer(call, outcome, faults)

    @precondition(lambda self: self._undecided())
    @rule(pick=picks)
    def take_effect(self, pick: int = -1) -> None:
        """A request arrives, whether or not anyone still waits for its answer."""
        self._world.provider.act(_chosen(self._undecided(), pick))
        self._driver.run()

    # Time, chores and faults

    @precondition(lambda self: self._witness.intents)
    @rule(engine=engines, name=st.sampled_from(("work", "sweep", *CHORES)), faults=choices.faults)
    def chore(self, engine: int = 0, name: str = "sweep", faults: Faults = ()) -> None:
        self._driver.chore(engine, CHORES[name], faults)

    @precondition(lambda self: self._witness.intents)
    @rule(
        milliseconds=choices.spans,
        then=st.sampled_from((None, "work", "look up")),
        faults=choices.faults,
    )
    def advance(self, milliseconds: int, then: str | None = None, faults: Faults = ()) -> None:
        self._driver.advance(milliseconds, faults)
        if then:
            self._driver.everywhere(then)

    @precondition(lambda self: self._world.held)
    @rule(pick=picks, faults=choices.faults)
    def resume(self, pick: int = 0, faults: Faults = ()) -> None:
        """Something that was delayed goes on, or an outage ends."""
        held = self._world.held
        held.pop(pick % len(held))()
        self._driver.run(faults)

    @precondition(lambda self: self._histories())
    @rule(engine=engines, gracefully=st.booleans(), faults=choices.faults)
    def restart(self, engine: int = 0, gracefully: bool = False, faults: Faults = ()) -> None:
        process = self._world.processes[engine]
        process.troubled = True
        if gracefully:
            process.closing = process.closing or process.start(_close(process.engine))
        else:
            self._world.crash(process)
        self._driver.run(faults)

    @precondition(lambda self: self._driver.in_flight())
    @rule()
    def calm(self) -> None:
        """The faults end, and the chores run on time for longer than a lease."""
        self._driver.calm()

    def teardown(self) -> None:
        """Unless a step has failed, let everything end, and check that it does."""
        with self._cleanup:
            failing = sys.exception() is not self._outer_error
            if hasattr(self, "_driver") and self._driver.can_go_on and not failing:
                self._driver.wind_down()

    def _execute(self, engine: int, intent: Intent, faults: Faults) -> None:
        request = ExecuteRequest(
            tool=intent.tool,
            input=intent.input,
            user_id=intent.user_id,
            idempotency_key=intent.key,
            mode=intent.mode,
            labels={"request": str(intent.number)},
            run_at=intent.run_at,
            retry_failed=intent.retry_failed,
        )
        self._witness.intents.append(intent)
        ask = self._driver.ask
        ask(engine, "execute", intent, lambda e: e.admission.execute(CALLER, request), faults)

    def _keyed(self) -> list[Intent]:
        return [each for each in self._witness.intents if each.key or each.tool == KEYED]

    def _histories(self) -> list[History]:
        return list(self._witness.histories.values())

    def _ended(self) -> list[History]:
        return [each for each in self._histories() if each.record.terminal]

    def _reviewed(self) -> list[History]:
        return [each for each in self._histories() if each.record.approval]

    def _doubtful(self) -> list[History]:
        writes = [each for each in self._histories() if each.intent.tool != READ]
        return [each for each in writes if each.record.ended_in_doubt]

    def _undecided(self) -> list[ProviderCall]:
        return [call for call in self._world.provider.calls if call.acted is None]


def _chosen(candidates: Sequence[T], pick: int) -> T:
    return candidates[pick % len(candidates)]


async def _close(engine: Engine) -> None:
    await engine.close()
