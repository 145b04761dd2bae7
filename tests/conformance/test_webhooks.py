"""Endpoint management. Every endpoint here is inactive, so none is ever called."""

import time

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import mail
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import QUIET, Json

ENDPOINT = {
    "url": "https://hooks.example.invalid/eyeball",
    "events": ["execution.completed"],
    "active": False,
}


def test_secret_is_shown_only_on_creation_and_rotation(project: Project) -> None:
    api = project.api
    endpoint = api.post("/v1/webhooks", ENDPOINT).expect(201)
    path = f"/v1/webhooks/{checks.identifier(endpoint['endpointId'], 'whe')}"
    secret = endpoint.pop("secret")
    assert secret.startswith("whsec_")
    assert endpoint["secretPrefix"] == secret[:14]
    assert {name: endpoint[name] for name in ENDPOINT} == ENDPOINT
    assert api.get(path).expect(200) == endpoint
    assert api.get("/v1/webhooks").expect(200) == {"webhooks": [endpoint]}

    rotated = api.post(f"{path}/rotate-secret").expect(200)
    assert rotated["secret"] != secret
    assert api.get(path).expect(200)["secretPrefix"] == rotated["secret"][:14]
    assert rotated["secret"] not in api.get(path).text


def test_inactive_endpoint_can_be_edited_and_deleted(api: Client, project: Project) -> None:
    created = project.api.post("/v1/webhooks", ENDPOINT).expect(201)
    path = f"/v1/webhooks/{created['endpointId']}"
    checks.refusal(api.send("DELETE", path), 404, "not_found")

    edited = project.api.send("PATCH", path, {"events": ["execution.failed"]}).expect(200)
    assert (edited["events"], edited["active"]) == (["execution.failed"], False)
    project.api.run(mail())
    time.sleep(QUIET)
    assert project.api.get(f"{path}/deliveries").expect(200) == {"deliveries": []}

    assert project.api.send("DELETE", path).status == 204
    checks.refusal(project.api.get(path), 404, "not_found")


def test_bad_endpoints_and_pinned_keys_are_refused(
    project: Project, provider: FakeProvider
) -> None:
    problems: list[Json] = [
        {"url": "http://hooks.example.invalid/"},
        {"url": "https://name:word@hooks.example.invalid/"},
        {"url": provider.url.replace("http:", "https:")},
        {"events": []},
        {"events": ["execution.started"]},
        {"events": ["execution.failed", "execution.failed"]},
        {"secret": "chosen"},
    ]
    for change in problems:
        checks.refusal(project.api.post("/v1/webhooks", ENDPOINT | change), 422, "invalid_input")
    for reply in (
        project.pinned.post("/v1/webhooks", ENDPOINT),
        project.pinned.get("/v1/webhooks"),
    ):
        checks.refusal(reply, 403, "auth_insufficient_scope")
    assert project.api.get("/v1/webhooks").expect(200) == {"webhooks": []}
