"""Schemathesis holds the document true, against the API mounted under a prefix."""

from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pytest
import schemathesis
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks
from starlette.applications import Starlette
from starlette.routing import Mount

from conformance.wirekit.client import Client
from eyeball.api.operation import OPERATIONS
from eyeball.web import asgi_app
from support.serving import serving
from support.waiting import eventually

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]
HOOK = {"url": "https://hooks.example.invalid/", "events": ["execution.completed"]}


def closed(schema):
    """The published answers may gain members. Here, one that is not documented is an error."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if "properties" in schema else {}
    return {name: closed(each) for name, each in schema.items()} | shut


@pytest.fixture(scope="module")
def api(new_site):
    with new_site() as site:
        host = Starlette(routes=[Mount("/under/here", asgi_app(site.eyeball))])
        with serving(host) as url:
            location = f"{url}/under/here/openapi.json"
            document = Client(int(url.rpartition(":")[2])).get("/under/here/openapi.json").json
            api = schemathesis.openapi.from_dict(closed(document))
            api.location, api.eyeball = location, site.eyeball
            token = site.eyeball.keys.create("tester", role="operator").token
            api.key = {"Authorization": f"Bearer {token}"}
            yield api


def test_the_document_is_valid_and_has_every_route_with_its_answer(api):
    api.validate()
    assert api.get_base_url().endswith("/under/here")
    for route in OPERATIONS:
        answer = api.raw_schema["paths"][route.path][route.method.lower()]["responses"]
        assert ("content" in answer[str(route.status)]) == (route.status != 204), route.path


@pytest.mark.parametrize("route", OPERATIONS, ids=lambda route: route.name)
def test_generated_requests_get_documented_answers(api, route):
    operation = api[route.path][route.method]
    modes = [GenerationMode.POSITIVE]
    if any(each.place in ("body", "query") for each in route.parameters):
        modes.append(GenerationMode.NEGATIVE)

    @settings(max_examples=settings().max_examples // 4, suppress_health_check=list(HealthCheck))
    @given(
        st.one_of(operation.as_strategy(generation_mode=mode, headers=api.key) for mode in modes)
    )
    def check(case):
        # Starlette's Mount matches no path with a line break, so the host would answer.
        assume("\n" not in unquote(case.formatted_path))
        case.call_and_validate(checks=CHECKS)

    check()


def test_every_route_succeeds_with_a_documented_answer(api, sandbox):
    """Generated requests seldom name a real tool or id, so these do."""
    succeeded = set()
    for pause in api.eyeball.pauses.list():  # Generated requests have made some.
        api.eyeball.pauses.resume(tool=pause.tool, user_id=pause.user_id)

    def ask(method, path, id=None, body=None, key="k"):
        details = {"path_parameters": {"id": id}} if id else {}
        if body:
            details |= {"body": body, "media_type": "application/json"}
        case = api[path][method].Case(**details)
        response = case.call_and_validate(headers=api.key | {"Idempotency-Key": key}, checks=CHECKS)
        assert response.status_code < 300, response.text
        succeeded.add((method, path))
        return response.content and response.json()

    hook = ask("POST", "/v1/webhooks", body=HOOK)["endpointId"]
    file = ask("POST", "/v1/files", body={"name": "a.txt", "content": "YQ=="})["fileId"]
    inputs = {"echo": {}, "look": {}, "fail": {}, "read": {"file": {"fileId": file}}, "hold": {}}
    for name, input in [*inputs.items()] * 2:
        call = {"tool": f"shop.{name}", "userId": "ana", "input": input}
        id = ask("POST", "/v1/execute", body=call)["executionId"]
        ask("GET", "/v1/executions/{id}", id)
        ask("GET", "/v1/executions/{id}/events", id)
    ask("POST", "/v1/executions/{id}/cancel", id)
    ask("GET", "/v1/executions/{id}/events", id)
    ask("POST", "/v1/execute", body=call)
    scope = {"tool": "shop.echo", "userId": "ana", "idempotencyKey": "k"}
    ask("POST", "/v1/executions/find", body=scope)

    def start(tool, key, **options):
        call = {"tool": tool, "userId": "ana", "input": {}, "labels": {"ticket": "t7"}} | options
        return ask("POST", "/v1/execute", body=call, key=key)["executionId"]

    later = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    approved = start("shop.refund", "a", input={"receipt": {"fileId": file}}, runAt=later)
    denied, doubtful = start("shop.refund", "b", retryFailed=True), start("shop.lose", "c")
    assert ask("GET", "/v1/executions/{id}/input", approved)["files"]
    ask("POST", "/v1/executions/{id}/approve", approved)
    ask("POST", "/v1/executions/{id}/deny", denied, {"reason": "No."})
    ask("POST", "/v1/executions/{id}/retry", denied)
    ask("POST", "/v1/executions/{id}/resolve", doubtful, {"happened": True, "output": [1]})
    deferred = start("shop.fail", "d", mode="async")
    eventually(lambda: "nextAttemptAt" in ask("GET", "/v1/executions/{id}", deferred))
    for id in (approved, denied, doubtful, deferred):
        ask("GET", "/v1/executions/{id}/events", id)
    ask("POST", "/v1/pauses", body={"tool": "shop.*", "userId": "ben"})
    assert ask("GET", "/v1/pauses")["pauses"]
    ask("POST", "/v1/pauses/resume", body={"tool": "shop.*", "userId": "ben"})
    ask("GET", "/v1/files/{id}", file)
    account = {"userId": "ana", "toolkit": "resend", "credential": {"apiKey": "k"}}
    connection = ask("POST", "/v1/connections", body=account)["connectionId"]
    ask("POST", "/v1/connections/{id}/replace", connection, {"credential": {"apiKey": "new"}})
    ask("DELETE", "/v1/connections/{id}", connection)
    sign_in = {"userId": "ana", "toolkit": "gmail", "redirectUri": "https://shop.example/"}
    callback = sandbox.oauth.consent(ask("POST", "/v1/connections/authorize", body=sign_in)["url"])
    ask("POST", "/v1/connections/complete", body={"callbackUrl": callback, "userId": "ana"})
    for kind in ("executions", "tools", "files", "connections", "webhooks"):
        assert ask("GET", f"/v1/{kind}")[kind]
    eventually(
        lambda: any(
            each["attempts"]
            for each in ask("GET", "/v1/webhooks/{id}/deliveries", hook)["deliveries"]
        )
    )
    ask("GET", "/v1/webhooks/{id}", hook)
    assert ask("GET", "/v1/webhooks/{id}/health", hook)["status"] == "healthy"
    assert ask("GET", "/v1/stats")["failures"]
    ask("POST", "/v1/webhooks/{id}/redeliver", hook, {"since": "2020-01-01T00:00:00Z"})
    ask("PATCH", "/v1/webhooks/{id}", hook, {"active": False})
    ask("POST", "/v1/webhooks/{id}/rotate-secret", hook)
    ask("DELETE", "/v1/webhooks/{id}", hook)
    ask("GET", "/v1/caller")
    ask("GET", "/health")
    ask("GET", "/ready")
    paths = api.raw_schema["paths"]
    assert succeeded == {(method.upper(), path) for path in paths for method in paths[path]}
