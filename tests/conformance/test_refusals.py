"""Requests refused before an execution exists."""

from typing import Any

import pytest

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import mail, phone_call
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import Json


def without(name: str) -> Json:
    return {field: value for field, value in mail().items() if field != name}


INVALID: dict[str, list[Any]] = {
    "not a JSON object": [b'{"tool":', b"", b"null", [mail()]],
    "required field missing": [without("tool"), without("userId"), without("input")],
    "bad field value": [
        mail(userId=" "),
        mail(userId=7),
        mail(input=[]),
        mail(mode="later"),
        mail(connectionId="not-a-connection"),
    ],
    "unknown field": [mail(idempotencyKey="belongs-in-a-header")],
    "malformed tool name": [mail(tool=t) for t in ("gmail", "Gmail.Send", "a__b__c")],
    "schema violation": [
        mail({"to": []}),
        mail({"to": ["not an address"]}),
        mail({"subject": 7}),
        mail({"priority": "high"}),
        mail(input={"to": ["guest@example.com"]}),
    ],
    "sync mode on an async tool": [phone_call(mode="sync")],
}


@pytest.mark.parametrize("problem", INVALID)
def test_invalid_request_is_refused_and_not_recorded(project: Project, problem: str) -> None:
    for body in INVALID[problem]:
        checks.refusal(project.api.execute(body), 422, "invalid_input")
    assert project.api.execution_ids() == []


def test_unknown_tool_is_not_supported(project: Project) -> None:
    for tool in ("gmail.no_such_tool", "no-such-kit__send_email"):
        checks.refusal(project.api.execute(mail(tool=tool)), 422, "not_supported")
    assert project.api.execution_ids() == []


def test_mutation_needs_a_non_empty_idempotency_key(api: Client, provider: FakeProvider) -> None:
    for client in (api, api.with_headers({"Idempotency-Key": ""})):
        checks.refusal(client.post("/v1/execute", mail()), 422, "invalid_input")
    assert provider.calls == []
