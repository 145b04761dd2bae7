"""Per-project token buckets."""

import time

import pytest

from conformance.wirekit import checks
from conformance.wirekit.payloads import mail
from conformance.wirekit.server import Project, Server

pytestmark = pytest.mark.settings(
    EYEBALL_RATE_LIMIT_EXECUTE_PER_MINUTE="1", EYEBALL_RATE_LIMIT_EXECUTE_BURST="2"
)


def test_bucket_counts_down_then_refuses_with_a_retry_hint(project: Project) -> None:
    replies = [project.api.execute(mail()) for _ in range(3)]
    assert [r.status for r in replies] == [200, 200, 429]
    assert [r.headers["RateLimit-Limit"] for r in replies] == ["2", "2", "2"]
    assert [r.headers["RateLimit-Remaining"] for r in replies] == ["1", "0", "0"]
    refused = replies[-1]
    error = checks.refusal(refused, 429, "rate_limited")
    assert 1 <= error["retryAfter"] <= 60
    assert refused.headers["Retry-After"] == str(error["retryAfter"])
    assert 60 < int(refused.headers["RateLimit-Reset"]) - time.time() <= 122
    assert len(project.api.execution_ids()) == 2


def test_bucket_is_shared_by_a_projects_keys_only(server: Server, project: Project) -> None:
    project.api.run(mail())
    project.api.run(mail())
    checks.refusal(project.pinned.execute(mail()), 429, "rate_limited")
    assert server.new_project().api.execute(mail()).status == 200
