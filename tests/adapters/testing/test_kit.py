"""The kit's smaller parts, and the kit as a user meets it."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import attrs
import pytest

from eyeball import Created, Dispatched, ErrorCode, Failed, Mode, Status, Succeeded, fold
from eyeball.testing import InvariantViolation, ManualClock, check_invariants
from eyeball_core.domain.errors import ErrorInfo
from eyeball_core.domain.events import Deferred

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LATER = NOW + timedelta(seconds=1)
CREATED = Created(NOW, "exe_1", "shop.refund", "1.0.0", "1.1", Mode.SYNC, "ana", "shop")


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_a_manual_clock_gives_utc_in_whole_milliseconds():
    clock = ManualClock(datetime(2030, 1, 1, 2, 0, 0, 999, timezone(timedelta(hours=2))))
    assert (clock.now(), clock.now().tzinfo) == (NOW, UTC)
    assert clock.advance(timedelta(seconds=1), microseconds=999) == clock.now() == LATER
    with pytest.raises(ValueError, match="time zone"):
        ManualClock(NOW.replace(tzinfo=None))


def test_the_invariants_see_what_the_fold_does_not():
    with pytest.raises(InvariantViolation, match="never run backwards"):
        check_invariants([CREATED, Dispatched(LATER), Succeeded(NOW, 1)])
    doubt = ErrorInfo(ErrorCode.TIMEOUT, "Late.", outcome_unknown=True)
    with pytest.raises(InvariantViolation, match="Undispatched work has a known outcome"):
        check_invariants([CREATED, Failed(NOW, doubt)])


def test_a_call_in_doubt_may_not_be_resent_with_another_credential():
    first = Dispatched(NOW, idempotent=True, credential_revision="1")
    doubt = ErrorInfo(ErrorCode.TIMEOUT, "Late.", outcome_unknown=True)
    stream = [CREATED, first, Deferred(NOW, 1, NOW, doubt)]
    check_invariants([*stream, first])
    with pytest.raises(InvariantViolation, match="will recognise it"):
        check_invariants([*stream, attrs.evolve(first, credential_revision="2")])


@pytest.mark.parametrize(
    "change",
    [
        {"status": Status.RUNNING},
        {"started_at": None},
        {"completed_at": NOW},
        {"latency_ms": 0},
        {"output": 2},
        {"error": ErrorInfo(ErrorCode.TIMEOUT, "Late.")},
        {"replayed": True},
        {"user_id": "ben"},
    ],
    ids=min,
)
def test_a_record_that_differs_from_its_events_is_named(change):
    stream = [CREATED, Dispatched(NOW), Succeeded(LATER, 1)]
    check_invariants(iter(stream), fold(stream))
    with pytest.raises(InvariantViolation, match=f"record's {min(change)} follows"):
        check_invariants(stream, attrs.evolve(fold(stream), **change))


def test_the_base_install_has_the_sandbox_and_names_the_extra_for_the_rest():
    script = """if True:
        import sys
        sys.modules.update(pytest=None, hypothesis=None, aiosmtpd=None, trustme=None)
        from eyeball.testing import *
        with Sandbox():
            check_invariants, ManualClock
        for name in (" import StoreContract", " import check_lifecycle",
                     ".strategies import streams", ".fixtures import clock"):
            try:
                exec("from eyeball.testing" + name)
            except ImportError as error:
                print(error)"""
    result = python("-c", script)
    assert result.stdout.count("install Eyeball with the extra [testing]") == 4, result
