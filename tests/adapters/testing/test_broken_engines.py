"""The core with one deliberate mistake at a time, on a sound store."""

import attrs
import pytest

from eyeball import Cancelled, Failed, Status, Succeeded
from eyeball.testing import Fault, InvariantViolation
from eyeball_core.domain import lifecycle, projection
from eyeball_core.domain.commands import Cancel, Dispatch, Fail, Recover, Succeed
from eyeball_core.services.calls import journal, requests
from eyeball_core.services.calls.journal import Journal
from eyeball_core.services.calls.runs import Run
from eyeball_core.services.codec.wire import loads
from eyeball_core.services.engine import Engine
from eyeball_core.services.runtime.deadlines import Deadlines
from eyeball_core.services.runtime.logs import log
from eyeball_ports.tools import ToolContext
from support.mistakes import exposed_by, queue, search

decide, evolve, handle = lifecycle.decide, projection.evolve, Journal.handle


def patch_rules(patch, **rules):
    for module in (projection, journal):
        for name, rule in rules.items():
            patch.setattr(module, name, rule, raising=False)


def dispatch_again_after_a_crash(patch):
    """As a job queue with retries would."""
    build = Engine.__init__

    def with_retries(engine, *parts):
        async def retrying(stream, command, **options):
            if isinstance(command, Recover) and stream.in_flight:
                name = stream.created.execution_id
                _, request = await engine.journal.load(name)
                tool = engine.catalog.get(stream.created.tool)
                context = ToolContext(name, "", "", None, {})
                command = Succeed(await tool.invoke(loads(request.input), context))
            return await handle(engine.journal, stream, command, **options)

        build(engine, *parts)
        engine.journal.handle = retrying

    patch.setattr(Engine, "__init__", with_retries)


def cancel_a_delayed_dispatch(machine):
    machine.race(0, "async", "dispatch", Fault.DELAY, "cancel")


@exposed_by(cancel_a_delayed_dispatch, "called once for each")
def test_engines_may_not_call_the_provider_after_losing_the_dispatch(patch):
    async def heedless(self, stream, command, **options):
        handled = await handle(self, stream, command, **options)
        if isinstance(command, Dispatch) and not handled[1]:
            events = decide(stream, command, stream.created.at)
            return projection.extended(stream, events), events
        return handled

    patch.setattr(Journal, "handle", heedless)


def let_a_cancel_replace_an_outcome(patch):
    async def handling(self, stream, command, **options):
        if stream.state.terminal:  # Or the store would refuse it for its second usage task.
            created = attrs.evolve(stream.created, metered=False)
            stream = stream._replace(events=(created, *stream.events[1:]))
        return await handle(self, stream, command, **options)

    def deciding(stream, command, now):
        state = stream.state
        if isinstance(command, Cancel) and state.status in (Status.SUCCEEDED, Status.FAILED):
            return (Cancelled(now, state.started_at is not None, command.by),)
        return decide(stream, command, now)

    def evolving(state, event):
        if isinstance(event, Cancelled):
            status = Status.RUNNING if state.started_at else Status.PENDING
            state = attrs.evolve(state, status=status, completed_at=None)
        return evolve(state, event)

    patch_rules(patch, decide=deciding, evolve=evolving)
    patch.setattr(Journal, "handle", handling)


def pass_doubt_off_as_plain_failure(patch):
    def deciding(state, command, now):
        if isinstance(command, Fail):
            error = attrs.evolve(command.error, outcome_unknown=False)
            command = attrs.evolve(command, error=error)
        return decide(state, command, now)

    patch_rules(patch, decide=deciding)


def restamp_the_outcome_on_replay(patch):
    def evolving(state, event):
        after = evolve(state, event)
        ended = isinstance(event, Succeeded | Failed | Cancelled)
        return after if ended or not after.terminal else attrs.evolve(after, latency_ms=-1)

    patch_rules(patch, evolve=evolving)


@exposed_by(queue(lambda m: m.cancel(engine=1)), "aborted when its execution ends")
def test_engines_may_not_leave_a_cancelled_call_running(patch):
    patch.setattr(Run, "abort", lambda run, outcome: setattr(run, "aborted", outcome))


@exposed_by(queue(), "stay out of the log")
def test_engines_may_not_log_an_input_even_while_the_log_is_turned_off(patch):
    check = requests.check

    def talkative(caller, request, *rest):
        log.debug("Checking %s", request.input)
        return check(caller, request, *rest)

    patch.setattr(requests, "check", talkative)
    patch.setattr(log, "disabled", True)  # as `logging.config.dictConfig` leaves it


def never_time_a_call_out(patch):
    patch.setattr(Deadlines, "set", lambda *_: None)


@pytest.mark.parametrize(
    ("mistake", "promise"),
    [
        (dispatch_again_after_a_crash, "called once for each"),
        (let_a_cancel_replace_an_outcome, "Only a resolution or a replay may follow an outcome"),
        (pass_doubt_off_as_plain_failure, "denies an effect"),
        (restamp_the_outcome_on_replay, "latency_ms follows from its events"),
        (never_time_a_call_out, "outlasts its timeout"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_machine_catches_engines_that(mistake, promise, monkeypatch):
    mistake(monkeypatch)
    with pytest.raises(InvariantViolation, match=promise):
        search(5000)
