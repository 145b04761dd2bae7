"""Cancellation before and after dispatch."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import STRANGER, mail, phone_call
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import QUIET, Json, unique

MAX_BACKLOG = 200


def dispatched(api: Client, provider: FakeProvider, body: Json, key: str | None = None) -> str:
    """Start work that has reached the provider and hangs there."""
    provider.hang()
    execution_id = api.start(body, key)
    provider.await_calls(1)
    return execution_id


def queued(api: Client, provider: FakeProvider) -> tuple[str, Json, str]:
    """Occupy every worker; return (ID, body, key) of a send left waiting."""
    provider.hang()
    for busy in range(MAX_BACKLOG):
        body, key = mail(mode="async"), unique("key")
        execution_id = api.start(body, key)
        deadline = time.monotonic() + 3
        while len(provider.calls) <= busy:
            if time.monotonic() > deadline:
                return execution_id, body, key
            time.sleep(0.01)
    pytest.fail(f"the server runs more than {MAX_BACKLOG} executions at once")


def test_cancel_before_dispatch_never_reaches_the_provider(
    api: Client, provider: FakeProvider
) -> None:
    execution_id, body, key = queued(api, provider)
    checks.record(api.record(execution_id), "pending")
    checks.envelope(api.execute(body, key), "pending")
    record = checks.record(api.cancel(execution_id).expect(200), "cancelled")
    checks.cancellation(record, dispatched=False)
    assert "startedAt" not in record
    provider.release()
    checks.record(api.wait(api.start(mail())), "succeeded")
    time.sleep(QUIET)
    assert body["input"]["subject"] not in provider.sent_subjects()
    assert api.record(execution_id) == record


def test_cancel_after_dispatch_admits_the_send_may_happen(
    api: Client, pinned: Client, provider: FakeProvider
) -> None:
    execution_id = dispatched(api, provider, mail())
    record = checks.record(pinned.cancel(execution_id).expect(200), "cancelled")
    checks.cancellation(record, dispatched=True)
    assert "startedAt" in record
    assert api.record(execution_id) == record


def test_late_result_cannot_overwrite_a_cancellation(api: Client, provider: FakeProvider) -> None:
    execution_id = dispatched(api, provider, phone_call())
    record = api.cancel(execution_id).expect(200)
    provider.release()
    time.sleep(QUIET)
    assert checks.record(api.record(execution_id), "cancelled") == record
    assert len(provider.calls) == 1


def test_repeated_cancel_returns_the_same_record(api: Client, provider: FakeProvider) -> None:
    execution_id = dispatched(api, provider, mail())
    first = checks.record(api.cancel(execution_id).expect(200), "cancelled")
    time.sleep(0.05)
    assert api.cancel(execution_id).expect(200) == first


def test_cancelled_sync_request_answers_200(
    api: Client, provider: FakeProvider, pool: ThreadPoolExecutor
) -> None:
    provider.hang()
    blocked = pool.submit(api.execute, mail())
    provider.await_calls(1)
    [execution_id] = api.execution_ids(status="running")
    api.cancel(execution_id).expect(200)
    provider.release()
    answer = checks.envelope(blocked.result(), "cancelled")
    assert checks.cancellation(answer, dispatched=True)["executionId"] == execution_id


def test_replay_of_cancelled_work_stays_cancelled(api: Client, provider: FakeProvider) -> None:
    body, key = mail(mode="async"), unique("key")
    execution_id = dispatched(api, provider, body, key)
    record = api.cancel(execution_id).expect(200)
    provider.release()
    answer = checks.envelope(api.execute(body, key), "cancelled")
    assert answer == {name: record[name] for name in answer}
    assert len(provider.calls) == 1


def test_finished_work_cannot_be_cancelled(api: Client) -> None:
    for body, state in ((mail(), "succeeded"), (mail(userId=STRANGER), "failed")):
        execution_id = api.run(body)
        before = checks.record(api.record(execution_id), state)
        checks.refusal(api.cancel(execution_id), 409, "invalid_input")
        assert api.record(execution_id) == before


def test_another_project_cannot_cancel(
    api: Client, project: Project, provider: FakeProvider
) -> None:
    execution_id = dispatched(api, provider, mail())
    for target in (execution_id, unique("exe")):
        checks.refusal(project.api.cancel(target), 404, "not_found")
    provider.release()
    checks.record(api.wait(execution_id), "succeeded")
