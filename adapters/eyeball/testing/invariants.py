"""The lifecycle's promises, stated a second time.

Nothing here uses `decide` or `evolve`, or their constants. Otherwise a mistake in them would be
repeated here and go unnoticed. They take one event at a time, and this looks at a whole stream.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import pairwise
from typing import TypeAlias

from eyeball.testing.outline import Outline
from eyeball_core.domain.events import (
    Approved,
    Cancelled,
    Created,
    Deferred,
    Dispatched,
    Event,
    Failed,
    Outcome,
    ReplayObserved,
    Resolved,
    Succeeded,
)
from eyeball_core.domain.execution import Execution

Promises: TypeAlias = Iterator[tuple[str, object]]
"""Each promise, and whether it holds. A later one may rely on the earlier ones."""

_TIME_TO_DISPATCH = timedelta(hours=24)
_TIME_TO_APPROVE = timedelta(days=7)
_TIME_TO_RESEND = timedelta(hours=23)


class InvariantViolation(AssertionError):
    """The message starts with the promise that was broken."""


def require(holds: object, promise: str, *evidence: object) -> None:
    if not holds:
        raise InvariantViolation("\n  ".join((promise, *map(repr, evidence))))


def check_invariants(events: Iterable[Event], execution: Execution | None = None) -> None:
    """Raises InvariantViolation unless `events`, oldest first, are a possible history.

    An `execution`, if given, must be exactly what they add up to.
    """
    stream = list(events)
    created = stream[0] if stream else None
    require(isinstance(created, Created), "A stream starts with Created.", *stream)
    assert isinstance(created, Created)
    history = Outline(created, stream)
    for promises in (_order, _approval, _dispatches, _deferrals, _outcome, _resolutions):
        for promise, holds in promises(history):
            require(holds, promise, *stream)
    if execution is not None:
        for name, value in history.record().items():
            found = _attribute(execution, name)
            require(found == value, f"A record's {name} follows from its events.", found, *stream)


def _order(history: Outline) -> Promises:
    pairs = list(pairwise(history.steps))
    yield "An execution is created once.", len(history.every(Created)) == 1
    yield "A replay is recorded at most once.", len(history.every(ReplayObserved)) <= 1
    yield (
        "Only a resolution or a replay may follow an outcome.",
        all(isinstance(b, Resolved) for a, b in pairs if isinstance(a, Outcome | Resolved)),
    )
    yield "Recorded times never run backwards.", all(a.at <= b.at for a, b in pairs)


def _approval(history: Outline) -> Promises:
    created = history.created
    decisions: list[tuple[Event, Event]] = [*history.with_previous(Approved)]
    decisions += [(before, end) for before, end in history.with_previous(Cancelled) if end.denied]
    for before, decision in decisions:
        yield (
            "Only work that awaits approval is approved or denied.",
            created.needs_approval and before is created,
        )
        yield "A request for approval lasts 7 days.", decision.at < created.at + _TIME_TO_APPROVE


def _dispatches(history: Outline) -> Promises:
    for number, (before, dispatch) in enumerate(history.with_previous(Dispatched), 1):
        yield (
            "An execution is dispatched again only after a Deferred.",
            number == 1 or isinstance(before, Deferred),
        )
        yield (
            "Nothing is dispatched unapproved.",
            not (history.created.needs_approval and isinstance(before, Created)),
        )
        due = before.until if isinstance(before, Deferred) else history.first_due
        yield "Nothing is dispatched early.", dispatch.at >= due
        yield "Nothing is dispatched late.", dispatch.at < history.first_due + _TIME_TO_DISPATCH
        doubtful = [n for n in history.deferred_in_doubt if n < number]
        for earlier in (each for n, each in enumerate(history.dispatches, 1) if n in doubtful):
            yield (
                "A call in doubt is resent only to a provider that will recognise it.",
                dispatch.idempotent
                and dispatch.connection_id == earlier.connection_id
                and dispatch.credential_revision == earlier.credential_revision
                and dispatch.at < history.dispatches[0].at + _TIME_TO_RESEND,
            )


def _deferrals(history: Outline) -> Promises:
    for number, (before, deferred) in enumerate(history.with_previous(Deferred), 1):
        error = deferred.error
        yield (
            "A Deferred ends the attempt in flight.",
            isinstance(before, Dispatched) and deferred.attempt == number,
        )
        assert isinstance(before, Dispatched)
        harmless = before.idempotent if error.outcome_unknown else error.retryable
        yield (
            "An attempt is deferred only if another cannot repeat its effect.",
            not error.outcome_unknown if history.created.read_only else harmless,
        )
        yield "A function that was given to `once` runs once.", not history.created.once


def _outcome(history: Outline) -> Promises:
    dispatched, doubt = bool(history.dispatches), bool(history.deferred_in_doubt)
    yield "Only dispatched work succeeds.", dispatched or not history.every(Succeeded)
    for cancelled in history.every(Cancelled):
        yield (
            "A cancellation says whether dispatch may have begun.",
            cancelled.dispatch_may_have_begun == dispatched,
        )
    for before, failed in history.with_previous(Failed):
        unknown = failed.error.outcome_unknown
        in_flight = isinstance(before, Dispatched) and not failed.doubt_inherited
        yield "Undispatched work has a known outcome.", dispatched or not unknown
        yield "Once an attempt is in doubt, so is a later failure.", unknown or not doubt
        yield (
            "A failure is unknown only if an attempt may have acted.",
            not unknown or ((in_flight or doubt) and not history.created.read_only),
        )


def _resolutions(history: Outline) -> Promises:
    for before, resolved in history.with_previous(Resolved):
        yield "Only work that ended in doubt is resolved.", history.ended_in_doubt
        if isinstance(before, Resolved):
            yield (
                "Only proof replaces a resolution, and only a person's.",
                before.source == "person" and resolved.source != "person",
            )
        if not resolved.happened:
            yield "A look-up that finds nothing proves nothing.", resolved.source != "lookup"
        if not resolved.happened and resolved.source == "late_result":
            yield (
                "A late refusal resolves only if no other attempt may have acted.",
                len(history.deferred_in_doubt) + _last_attempt_is_in_doubt(history) <= 1,
            )
    in_back_off = any(isinstance(a, Deferred) for a, _ in history.with_previous(Cancelled))
    proven = [False] if in_back_off and not history.deferred_in_doubt else []
    notes = history.every(Resolved)
    yield (
        "A cancel during a back-off is resolved at once, unless an attempt is in doubt.",
        [each.happened for each in notes if each.source == "attempts"] == proven
        and (len(notes) == 1 or not proven),
    )


def _last_attempt_is_in_doubt(history: Outline) -> bool:
    if any(isinstance(before, Dispatched) for before, _ in history.with_previous(Cancelled)):
        return True
    # Events that were read over HTTP name no project, and do not say whose doubt a failure has.
    return bool(history.created.project) and any(
        isinstance(before, Dispatched) and not failed.doubt_inherited
        for before, failed in history.with_previous(Failed)
    )


def _attribute(value: object, path: str) -> object:
    for name in path.split("."):
        value = value and getattr(value, name)
    return value
