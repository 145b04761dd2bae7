"""The promises about effects, holds, usage and webhooks, checked against what the witness saw."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import product
from typing import Any

from eyeball.testing.invariants import require
from eyeball.testing.simulation.answers import Answers
from eyeball.testing.simulation.facts import History, Key
from eyeball.testing.simulation.keys import check_new_execution
from eyeball.testing.simulation.outside import SECRET
from eyeball.testing.simulation.process import Request
from eyeball.testing.simulation.provider import (
    IDEMPOTENT,
    MOST_ATTEMPTS,
    PERSISTENT,
    READ,
    TIMEOUT_SECONDS,
    TOOLS,
    ProviderCall,
    output_of,
)
from eyeball.testing.simulation.witness import ALL, Witness
from eyeball.testing.simulation.world import PROJECT, World
from eyeball_core.domain.errors import ErrorCode
from eyeball_core.domain.events import Dispatched, Failed, Resolved
from eyeball_core.services.audit.sealing import seal
from eyeball_core.services.codec import stored
from eyeball_ports.executions import StoredEvent
from eyeball_ports.ledger import GENESIS, LedgerStore
from eyeball_ports.webhooks import StoredEndpoint, WebhookStore

_DAY = timedelta(hours=24)
_SECOND = timedelta(seconds=1)
_LEAST_ATTEMPTS = 10
_LAST_TRY = timedelta(hours=23)
_TEMPORARY = (ErrorCode.RATE_LIMITED, ErrorCode.PROVIDER_UNAVAILABLE)
_TIMEOUT = timedelta(seconds=TIMEOUT_SECONDS + 1)
_ENDS = ("succeeded", "failed", "cancelled", "resolved", "approval_requested")
_TOPICS = tuple(f"execution.{each}" for each in _ENDS)
_ENDPOINT = StoredEndpoint(
    "whe_kit", PROJECT, "https://kit.invalid/", _TOPICS, _TOPICS, "s", "s", 0, 0
)
# How the log lines begin that report an exception which the engine did not expect.
_ENGINE_BUGS = ("The engine", "Recovery", "Storing the outcome", "The look-up of")
_BEFORE_A_DISPATCH = ("pauses.in_force", "executions.append", "executions.events")
_NO_PART_IN_SETTLING = {"executions.append", "executions.events", "executions.get"}


class Judge:
    def __init__(self, world: World) -> None:
        self.witness = Witness(world, self._check_new)
        self.histories = self.witness.histories
        self.answers = Answers(world, self.witness)
        self.logged: list[str] = []
        self._world = world
        self._provider = world.provider
        self._calls: Counter[str] = Counter()
        if world.store.webhooks:
            world.run_directly(world.store.webhooks.add(_ENDPOINT))
        world.observe = self._observe

    def check(self) -> None:
        """What must hold after every step."""
        self._check_calls()
        while self.logged:
            line = self.logged.pop()
            require(SECRET not in line, "Inputs and keys stay out of the log.", line)
            require(not line.startswith(_ENGINE_BUGS), "An engine raises nothing unforeseen.", line)
        self.answers.check()
        self._check_effects()
        for history in self.histories.values():
            self._check_record_against_provider(history)
            self._check_holds(history)
            self._check_attempts(history)
            self._check_replay(history)
        self._check_usage()

    def check_result(self, call: ProviderCall, before: History) -> None:
        """After the provider has answered a process that has met no fault."""
        history = self.histories[call.execution_id]
        record, promise = history.record, "A result is recorded, even a late one."
        if call.outcome == "output":  # A read that has failed for good has nothing to resolve.
            require(record.happened or (record.tool == READ and record.terminal), promise, history)
        elif call.attempt < before.record.attempts and before.in_flight:
            unchanged = history.outline.steps == before.outline.steps
            require(unchanged, "A stale failure changes nothing.", history, call)
        elif record.attempts == 1 and not before.record.next_attempt_at:
            # The error of a tool that saw its abort may have been caused by that abort.
            trusted = self._provider.threaded or not call.aborted
            proves_no_effect = trusted and call.outcome in ("busy", "throttle", "refusal")
            doubt_is_left = proves_no_effect and record.outcome_unknown
            require(not history.in_flight and not doubt_is_left, promise, history, call)

    def check_end(self) -> None:
        """What must hold once the faults have stopped and the chores have had their turn."""
        world = self._world
        for history in self.histories.values():
            require(history.record.terminal, "Nothing is left open.", history)
            require(not self.is_yet_to_be_found(history), "A look-up finds an effect.", history)
        require(not self.answers.asks, "Every caller gets an answer.", *self.answers.asks)
        if usage_log := world.usage_log:
            for name, history in self.histories.items():
                require(name in usage_log.reserved, "Usage is reserved first.", history)
                require(name in usage_log.settled, "Usage is settled.", history)
            if not world.disturbed:
                unsettled = usage_log.reserved - usage_log.settled.keys()
                require(not unsettled, "No reservation is left.", usage_log)
        if world.store.webhooks:
            self._check_webhooks(world.store.webhooks)
        if world.store.audit:
            self._check_ledger(world.store.audit)

    def is_yet_to_be_found(self, history: History) -> bool:
        """Look-ups go on for a day, and the last may be one that meets a fault."""
        record, effects = history.record, self._provider.effects.get(history.name)
        if not (effects and record.completed_at and TOOLS[record.tool].get("has_lookup")):
            return False
        in_time = effects[0] + self._provider.lag <= record.completed_at + _DAY
        return in_time and not record.happened and "provider.look_up" not in self._world.disturbed

    def _observe(self, request: Request, result: Any) -> None:
        self._check_calls()  # against the streams as they were before this request
        self.witness.observe(request, result)

    def _check_new(self, history: History) -> None:
        now, ttl = self._world.clock.now(), self._world.key_ttl
        check_new_execution(history, self.histories.values(), now, ttl)

    def _check_calls(self) -> None:
        for call in self._provider.calls[self._calls.total() :]:
            history = self.histories.get(call.execution_id)
            self._calls[call.execution_id] += 1
            permitted = history and self._calls[call.execution_id] <= history.record.attempts
            require(permitted, "The provider is called once for each durable Dispatched.", history)
            assert history
            intent, approval = history.intent, history.record.approval
            require(call.input == intent.input, "The provider gets the input.", call, history)
            approved = "review" not in intent.input or (approval and approval.status == "approved")
            require(approved, "Nothing is dispatched unapproved.", history)
            require(call.at >= (intent.run_at or call.at), "Nothing is dispatched early.", history)

    def _check_effects(self) -> None:
        first_with: dict[Key, History] = {}
        for name, effects in self._provider.effects.items():
            history = self.histories[name]
            require(len(effects) == 1, "An execution has at most one effect.", history, effects)
            # With a time to live, `check_new_execution` has checked that the key had expired.
            if history.intent.tool != READ and not self._world.key_ttl:
                for key in history.keys:
                    first = first_with.setdefault(key, history)
                    require(first is history, "A key has at most one effect.", first, history)

    def _check_record_against_provider(self, history: History) -> None:
        record, calls = history.record, self._provider.calls_of(history.name)
        if record.happened:
            output = record.resolution.output if record.resolution else record.output
            real = history.name in self._provider.effects and output == output_of(history.name)
            require(real, "A record never claims an effect falsely.", history, *calls)
        elif record.happened is False and record.tool != READ:
            honest = all(call.acted is False for call in calls)
            require(honest, "A record never denies an effect falsely.", history, *calls)
        for call in calls:
            late = self._world.clock.now() > call.at + _TIMEOUT
            if late and call.waiting and not call.process.troubled:
                ended = call.aborted and (record.attempts > 1 or not history.in_flight)
                require(ended, "A call that outlasts its timeout ends.", history)

    def _check_holds(self, history: History) -> None:
        record, outline = history.record, history.outline
        failed = outline.outcome if isinstance(outline.outcome, Failed) else None
        if failed and failed.error.code is ErrorCode.TIMEOUT and not record.started_at:
            unapproved = record.approval and record.approval.status == "required"
            deadline = record.created_at + 7 * _DAY if unapproved else outline.first_due + _DAY
            require(failed.at >= deadline, "Work waits until its deadline.", history)
        for pause, dispatched in product(self.witness.pauses, outline.dispatches):
            allowed = not pause.holds(history.intent, dispatched.at)
            promise = "Nothing is dispatched while it is paused."
            require(allowed or self._stalled_before(dispatched.at), promise, pause, history)

    def _stalled_before(self, at: datetime) -> bool:
        """A process that stalls between reading the pauses and committing can miss one."""
        stalls = [each for name in _BEFORE_A_DISPATCH for each in self._world.stalls.get(name, ())]
        return any(at - _SECOND <= each <= at for each in stalls)

    def _check_attempts(self, history: History) -> None:
        record, outline = history.record, history.outline
        limited = record.tool == PERSISTENT
        within = not limited or record.attempts <= MOST_ATTEMPTS
        require(within, "A tool's limit on attempts is kept.", history)
        queued = outline.created.mode == "async" or outline.created.held
        for before, failed in outline.with_previous(Failed) if queued else ():
            unknown = failed.error.outcome_unknown and not failed.doubt_inherited
            safe = record.tool == IDEMPOTENT if unknown else failed.error.code in _TEMPORARY
            enough = record.attempts >= (MOST_ATTEMPTS if limited else _LEAST_ATTEMPTS)
            spent = enough or failed.at > outline.first_due + _LAST_TRY
            promise = "Queued work is tried again when that is safe."
            require(spent or not (safe and isinstance(before, Dispatched)), promise, history)

    def _check_replay(self, history: History) -> None:
        if history.record.replayed:
            others = [each for each in self.witness.intents if each is not history.intent]
            repeated = any(
                each.is_same(history.intent, key)
                for each in others
                for key in each.keys & history.keys
            )
            require(repeated, "Only a replay marks a record replayed.", history)

    def _check_usage(self) -> None:
        world = self._world
        # A settlement may be repeated only if a fault kept its task from being removed.
        undisturbed = world.disturbed <= _NO_PART_IN_SETTLING
        for name, actions in world.usage_log.settled.items() if world.usage_log else ():
            history = self.histories.get(name)
            right = "report" if history and history.record.started_at else "release"
            promise = "Dispatched usage is reported, and any other is released."
            require(set(actions) == {right}, promise, actions, history)
            ended = not history or history.record.terminal
            require(ended, "Usage is settled after the outcome.", actions, history)
            once = len(actions) == 1
            require(once or not undisturbed, "Usage is settled once.", actions, history)

    def _check_webhooks(self, webhooks: WebhookStore) -> None:
        sent = self._world.run_directly(webhooks.history(_ENDPOINT.endpoint_id, None, ALL))
        queued = Counter((each.execution_id, each.topic) for each in sent)
        due: Counter[tuple[str, str]] = Counter()
        for name, history in self.histories.items():
            due[name, f"execution.{history.record.status}"] = 1
            due[name, "execution.resolved"] = len(history.outline.every(Resolved))
            due[name, "execution.approval_requested"] = int("review" in history.intent.input)
        promise = "Each outcome, resolution and request for approval queues one webhook."
        require(queued == due, promise, queued, due)

    def _check_ledger(self, ledger: LedgerStore) -> None:
        world, digest = self._world, GENESIS.digest
        world.run_directly(seal(ledger))
        streams: dict[str, list[StoredEvent]] = {}
        for position, row in enumerate(world.run_directly(ledger.entries(0, ALL, True)), 1):
            event = StoredEvent(row.stream, row.version, row.body or "", row.payload)
            digest = stored.link(digest, event.stream, event.version, event.body)
            require(row[:2] == (position, digest), "The ledger is one unbroken chain.", row)
            streams.setdefault(row.stream, []).append(event)
        recorded = {name: list(history.rows) for name, history in self.histories.items()}
        require(streams == recorded, "The ledger holds every event once, in order.", streams)
