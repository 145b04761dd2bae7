"""Failures after allocation: HTTP 200 and a failed record."""

import pytest

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import STRANGER, mail, phone_call
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import unique


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "invalid_input"),
        (403, "auth_insufficient_scope"),
        (503, "provider_unavailable"),
    ],
)
def test_provider_error_is_recorded_and_the_send_is_not_retried(
    api: Client, provider: FakeProvider, status: int, code: str
) -> None:
    provider.fail(status)
    answer = checks.failure(api.execute(mail()), code)
    record = checks.record(api.record(answer["executionId"]), "failed")
    assert record["error"] == answer["error"]
    assert record["error"]["provider"]["toolkit"] == "gmail"
    assert record["error"]["provider"]["status"] == status
    assert len(provider.calls) == 1


def test_input_that_the_provider_echoes_stays_private(api: Client, provider: FakeProvider) -> None:
    provider.fail(400, "Invalid To header: guest@example.com")
    answer = checks.failure(api.execute(mail()), "invalid_input")
    shown = api.get(f"/v1/executions/{answer['executionId']}").text
    assert "guest@example.com" not in shown


def test_provider_429_keeps_its_retry_hint(api: Client, provider: FakeProvider) -> None:
    provider.fail(429, retry_after=12)
    assert checks.failure(api.execute(mail()), "rate_limited")["error"]["retryAfter"] == 12
    assert len(provider.calls) == 1


def test_async_failure_is_found_by_polling(api: Client, provider: FakeProvider) -> None:
    provider.fail(503)
    record = checks.record(api.wait(api.start(phone_call())), "failed")
    checks.error(record["error"], "provider_unavailable")
    assert len(provider.calls) == 1


def test_credentials_serve_only_their_own_user_and_project(
    api: Client, project: Project, provider: FakeProvider
) -> None:
    checks.failure(api.execute(mail(userId=STRANGER)), "auth_missing")
    checks.failure(project.api.execute(mail()), "auth_missing")
    assert provider.calls == []


def test_unknown_connection_does_not_fall_back_to_the_default(
    api: Client, provider: FakeProvider
) -> None:
    checks.failure(api.execute(mail(connectionId=unique("conn"))), "auth_missing")
    assert provider.calls == []
