"""The promises about what callers are told."""

from contextlib import suppress

from attrs import define, evolve, field

from eyeball.testing.invariants import InvariantViolation, check_invariants, require
from eyeball.testing.simulation.facts import Ask, History, Intent
from eyeball.testing.simulation.keys import has_expired, may_replace
from eyeball.testing.simulation.witness import Witness
from eyeball.testing.simulation.world import World
from eyeball_core.domain.errors import Conflict, ErrorCode, EyeballError
from eyeball_core.domain.execution import Execution
from eyeball_ports.store import StoreUnavailable


@define
class Answers:
    _world: World
    _witness: Witness
    asks: list[Ask] = field(factory=list)
    """The calls that have not been answered yet."""
    _refused: set[Intent] = field(factory=set)

    def check(self) -> None:
        for ask in [ask for ask in self.asks if ask.task.done()]:
            self.asks.remove(ask)
            if ask.task.cancelled():
                continue
            if isinstance(error := ask.task.exception(), Conflict):
                self._check_conflict(ask, error)
            elif error:
                self._check_error(ask, error)
            else:
                self._check_answer(ask, ask.task.result())
        for history in self._witness.histories.values():
            require(history.intent not in self._refused, "A refusal stores nothing.", history)

    def _check_answer(self, ask: Ask, answer: Execution) -> None:
        history = self._witness.histories.get(answer.execution_id)
        require(history, "What is acknowledged is stored.", answer)
        assert history
        promise = "An answer is a state that the execution has been in."
        require(_is_a_past_state(history, answer), promise, answer, history)
        require(answer.replayed <= history.record.replayed, "A replay is durable.", history)
        if isinstance(intent := ask.about, Intent):
            waits = intent.mode == "sync" and not (intent.run_at or history.outline.created.held)
            require(answer.terminal or not waits, "A sync call waits.", answer)
            if history.intent is not intent:
                self._check_replay(ask, intent, history)
            return
        approval = answer.approval and answer.approval.status
        done = {
            "cancel": answer.cancellation,
            "wait": answer.terminal,
            "approve": approval == "approved",
            "deny": approval == "denied",
            "resolve": answer.resolution,
            "retry": True,
        }
        subject = answer.retry_of if ask.verb == "retry" else answer.execution_id
        require(done[ask.verb] and subject == ask.about, "A caller gets what it asks.", ask, answer)

    def _check_replay(self, ask: Ask, intent: Intent, history: History) -> None:
        shared = intent.keys & history.keys
        same = any(intent.is_same(history.intent, key) for key in shared)
        require(same, "A replay matches its request.", ask, history)
        require(history.record.replayed, "An accepted replay is recorded.", history)
        history.keys |= intent.keys
        if before := ask.before.get(history.name):
            expired = has_expired(before, ask.at, self._world.key_ttl)
            require(not expired, "A key expires after its time to live.", ask, history)
            free = all(may_replace(intent, key, history.intent, before) for key in shared)
            require(not free, "A request that may replace a failure does.", ask, history)

    def _check_error(self, ask: Ask, error: BaseException) -> None:
        if not isinstance(error, StoreUnavailable | EyeballError | TimeoutError):
            raise error
        intent = ask.about if isinstance(ask.about, Intent) else None
        paused = intent and any(pause.covers(intent) for pause in self._witness.pauses)
        excused = paused and getattr(error, "code", None) is ErrorCode.RATE_LIMITED
        promise = "With no fault, every caller gets an answer."
        require(ask.process.troubled or excused, promise, ask, error)
        doubt = getattr(error, "uncertain", False) or getattr(error, "outcome_unknown", False)
        if intent and not doubt:
            self._refused.add(intent)

    def _check_conflict(self, ask: Ask, error: Conflict) -> None:
        histories = self._witness.histories
        if isinstance(intent := ask.about, Intent):
            self._refused.add(intent)
            # A key's fingerprint is that of the request that gave it to its holder.
            rivals = [
                other
                for other in self._witness.intents
                for key in intent.keys & other.keys
                if not intent.is_same(other, key)
            ]
            require(rivals, "Only a key with another request conflicts.", ask, error)
            return
        history = histories[intent]
        record, before = history.record, ask.before[intent]
        passed_on = any(history.keys & each.keys for each in histories.values() if each != history)
        too_late = (self._world.clock.now() - record.created_at).days >= 7
        justified = {
            "cancel": record.status in ("succeeded", "failed"),
            "approve": not record.awaiting_approval or too_late,
            "deny": not record.awaiting_approval or too_late,
            "resolve": not before.ended_in_doubt,
            "retry": before.happened is not False or passed_on,
        }
        require(justified.get(ask.verb), "A conflict has a cause.", ask, error, history)


def _is_a_past_state(history: History, answer: Execution) -> bool:
    steps = history.outline.steps
    for length in range(len(steps), 0, -1):
        with suppress(InvariantViolation):
            check_invariants(steps[:length], evolve(answer, replayed=False))
            return True
    return False
