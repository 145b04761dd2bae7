"""The short form of the chaos run, and proof that each of its checks can fail."""

import copy

import pytest

from chaos import evidence, run

SHORT = "--executions 800 --callers 64 --kills 8 --restarts 1 --cuts 6 --lease-ms 1000 --seed 3"


@pytest.mark.parametrize("store", ["postgres", "sqlite"])
def test_the_promise_holds_through_kills_restarts_and_cuts(store, tmp_path):
    seen = run.run(run.parse([store, *SHORT.split()]), tmp_path)
    assert evidence.violations(seen) == {}
    figures = evidence.figures(seen)
    assert figures["executions"] == 800
    for hazard in ("execution_interrupted", "cancelled before dispatch", "replayed", "conflicts"):
        assert figures.get(hazard), f"the run was too gentle: no {hazard}"


PAID = {"executionId": "paid", "status": "succeeded", "startedAt": "t", "output": {"receipt": "r"}}
UNSENT = {
    "executionId": "unsent",
    "status": "cancelled",
    "cancellation": {"dispatchMayHaveBegun": False},
}
SOUND = evidence.Evidence(
    calls=[("paid", "key1", "r")],
    answers=[("key1", PAID), ("key2", {"executionId": "unsent", "status": "pending"})],
    webhooks=[{"id": "evt1", "data": PAID}, {"id": "evt2", "data": UNSENT}],
    usage={"paid": ["reserve", "report", "report"], "unsent": ["reserve", "release"]},
    records={"paid": dict(PAID), "unsent": dict(UNSENT)},
)
DEFECTS = [
    ("no_double_dispatch", lambda s: s.calls.append(("paid", "key9", "r"))),
    ("no_double_dispatch", lambda s: s.calls.append(("twin", "key1", "r"))),
    ("every_call_has_its_dispatch_recorded", lambda s: s.records["paid"].pop("startedAt")),
    (
        "no_dispatch_after_a_cancel_that_said_false",
        lambda s: s.calls.append(("unsent", "key2", "r")),
    ),
    ("one_execution_for_each_key", lambda s: s.answers.append(("key1", UNSENT))),
    ("no_acknowledged_result_lost_or_changed", lambda s: s.records.pop("unsent")),
    ("no_acknowledged_result_lost_or_changed", lambda s: s.records["paid"].update(status="failed")),
    ("every_success_holds_the_providers_receipt", lambda s: s.calls.clear()),
    (
        "no_retryable_failure_reached_the_provider",
        lambda s: s.records["paid"].update(error={"retryable": True}),
    ),
    ("nothing_left_open", lambda s: s.records["unsent"].update(status="pending")),
    ("every_terminal_webhook_received", lambda s: s.webhooks.pop()),
    ("every_webhook_is_signed_true_and_unchanging", lambda s: setattr(s, "forged", 1)),
    (
        "every_webhook_is_signed_true_and_unchanging",
        lambda s: s.webhooks.append({"id": "evt9", "data": PAID}),
    ),
    ("each_usage_settled_once", lambda s: s.usage["unsent"].pop()),
    ("each_usage_settled_once", lambda s: s.usage["paid"].append("release")),
    ("each_usage_settled_once", lambda s: s.usage.update(ghost=["reserve", "report"])),
    ("every_answer_is_in_the_contract", lambda s: s.surprises.append(500)),
    ("the_audit_log_verifies", lambda s: setattr(s, "audit", "a gap")),
]


def test_each_check_passes_sound_evidence_and_catches_its_defect():
    assert evidence.violations(SOUND) == {}
    assert {name for name, _ in DEFECTS} == {check.__name__ for check in evidence.CHECKS}
    for name, spoil in DEFECTS:
        spoil(seen := copy.deepcopy(SOUND))
        assert name in evidence.violations(seen)
