"""Liveness, readiness and authentication."""

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import STRANGER, USER, USER_HEADER, mail
from conformance.wirekit.server import Project, Server

ROUTES = [
    ("POST", "/v1/execute"),
    ("GET", "/v1/executions"),
    ("GET", "/v1/executions/exe_1"),
    ("POST", "/v1/executions/exe_1/cancel"),
    ("POST", "/v1/files"),
    ("GET", "/v1/files"),
    ("GET", "/v1/files/file_1"),
    ("GET", "/v1/webhooks"),
]


def test_health_needs_no_key(server: Server) -> None:
    body = Client(server.port).get("/health").expect(200)
    assert body == {"status": "ok", "service": "executor"}


def test_ready_reports_each_dependency(server: Server) -> None:
    reply = Client(server.port).get("/ready")
    body = reply.expect(200)
    assert (body["status"], body["service"]) == ("ready", "executor")
    for name in ("database", "migrations", "credentials", "queue"):
        assert body["checks"][name] == {"status": "ok"}
    assert reply.headers["Cache-Control"] == "no-store"


def test_every_route_needs_a_key_and_each_refusal_has_its_own_id(
    server: Server,
) -> None:
    replies = [Client(server.port).send(method, path) for method, path in ROUTES]
    for reply in replies:
        checks.refusal(reply, 401, "auth_missing")
    assert len({reply.json["requestId"] for reply in replies}) == len(ROUTES)


def test_only_a_known_bearer_key_is_accepted(server: Server) -> None:
    token = server.main.token
    for value in (f"Bearer {token}x", f"Basic {token}", token, "Bearer"):
        client = Client(server.port, {"Authorization": value})
        checks.refusal(client.get("/v1/executions"), 401, "auth_missing")
    lower_case = Client(server.port, {"Authorization": f"bearer {token}"})
    assert lower_case.get("/v1/executions").status == 200


def test_pinned_key_executes_for_its_user(pinned: Client) -> None:
    reply = pinned.with_headers({USER_HEADER: USER}).execute(mail())
    checks.envelope(reply, "succeeded")


def test_pinned_key_refuses_another_user_in_the_body(project: Project) -> None:
    reply = project.pinned.execute(mail(userId=STRANGER))
    checks.refusal(reply, 403, "auth_insufficient_scope")
    assert project.api.execution_ids() == []


def test_pinned_key_refuses_another_user_in_the_header(project: Project) -> None:
    client = project.pinned.with_headers({USER_HEADER: STRANGER})
    checks.refusal(client.execute(mail()), 403, "auth_insufficient_scope")
    checks.refusal(client.get("/v1/executions"), 403, "auth_insufficient_scope")
    assert project.api.execution_ids() == []


def test_pinned_key_cannot_read_or_cancel_another_users_work(api: Client, pinned: Client) -> None:
    theirs = api.run(mail(userId=STRANGER))
    checks.refusal(pinned.get(f"/v1/executions/{theirs}"), 403, "auth_insufficient_scope")
    checks.refusal(pinned.cancel(theirs), 403, "auth_insufficient_scope")
