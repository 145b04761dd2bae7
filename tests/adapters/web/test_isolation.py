"""Every route, tried on Ana's things by each kind of outsider."""

from functools import partial
from typing import NamedTuple

import pytest

from eyeball.api.operation import OPERATIONS
from eyeball.cli.common import in_engine
from support.waiting import eventually

OUTSIDERS = ("another project", "another user", "another session")
ROLES = ("viewer", "agent", "operator")
CALL = {"tool": "shop.echo", "userId": "ana", "input": {}}
HOOK = {"url": "https://hooks.example.invalid/theirs", "events": ["execution.completed"]}
BACK = "https://shop.example/back"


class Case(NamedTuple):
    role: str
    """The least that may use it."""
    statuses: tuple[int, int, int]
    """For each of `OUTSIDERS`, if its role is enough."""
    body: dict | None = None
    target: str | None = None
    """Which of the executions it is tried on, if not the running one."""


CASES = {
    "POST /v1/execute": Case("agent", (200, 403, 403), CALL),
    "GET /v1/executions": Case("viewer", (200, 200, 403)),
    "POST /v1/executions/find": Case(
        "viewer",
        (404, 403, 403),
        {"tool": "shop.echo", "userId": "ana", "idempotencyKey": "hers too"},
    ),
    "GET /v1/executions/{id}": Case("viewer", (404, 403, 403), target="unapproved"),
    "GET /v1/executions/{id}/events": Case("viewer", (404, 403, 403), target="sent"),
    "POST /v1/executions/{id}/cancel": Case("agent", (404, 403, 403)),
    "POST /v1/executions/{id}/retry": Case("agent", (404, 403, 403), target="failed"),
    "GET /v1/executions/{id}/input": Case("operator", (404, 403, 403), target="unapproved"),
    "POST /v1/executions/{id}/approve": Case("operator", (404, 403, 403), target="unapproved"),
    "POST /v1/executions/{id}/deny": Case("operator", (404, 403, 403), target="unapproved"),
    "POST /v1/executions/{id}/resolve": Case(
        "operator", (404, 403, 403), {"happened": True}, "doubtful"
    ),
    "POST /v1/pauses": Case("operator", (200, 403, 403), {"tool": "theirs.*"}),
    "POST /v1/pauses/resume": Case(
        "operator", (404, 403, 403), {"tool": "hers.*", "userId": "ana"}
    ),
    "GET /v1/pauses": Case("viewer", (200, 200, 403)),
    "GET /v1/caller": Case("viewer", (200, 200, 403)),
    "GET /v1/tools": Case("viewer", (200, 200, 403)),
    "POST /v1/files": Case("agent", (201, 201, 403), {"name": "theirs.txt", "content": ""}),
    "GET /v1/files": Case("agent", (200, 403, 403)),
    "GET /v1/files/{id}": Case("agent", (404, 404, 403)),
    "POST /v1/connections": Case(
        "agent",
        (201, 403, 403),
        {"userId": "ana", "toolkit": "resend", "credential": {"apiKey": "k"}},
    ),
    "POST /v1/connections/authorize": Case(
        "agent", (200, 403, 403), {"userId": "ana", "toolkit": "gmail", "redirectUri": BACK}
    ),
    "POST /v1/connections/complete": Case("agent", (422, 403, 403)),
    "POST /v1/connections/{id}/replace": Case(
        "agent", (404, 403, 403), {"credential": {"apiKey": "new"}}
    ),
    "GET /v1/connections": Case("agent", (200, 200, 403)),
    "DELETE /v1/connections/{id}": Case("agent", (404, 403, 403)),
    "POST /v1/webhooks": Case("agent", (201, 403, 403), HOOK),
    "GET /v1/webhooks": Case("agent", (200, 403, 403)),
    "GET /v1/webhooks/{id}": Case("agent", (404, 403, 403)),
    "PATCH /v1/webhooks/{id}": Case("agent", (404, 403, 403), {"active": False}),
    "DELETE /v1/webhooks/{id}": Case("agent", (404, 403, 403)),
    "POST /v1/webhooks/{id}/rotate-secret": Case("agent", (404, 403, 403)),
    "GET /v1/webhooks/{id}/deliveries": Case("agent", (404, 403, 403)),
    "GET /v1/webhooks/{id}/health": Case("agent", (404, 403, 403)),
    "POST /v1/webhooks/{id}/redeliver": Case(
        "agent", (404, 403, 403), {"since": "2020-01-01T00:00:00Z"}
    ),
    "GET /v1/stats": Case("viewer", (200, 403, 403)),
}
every_route = pytest.mark.parametrize("route", OPERATIONS, ids=lambda route: route.name)


def case_of(route):
    return CASES[f"{route.method} {route.path}"]


def may_use(role, route):
    return ROLES.index(role) >= ROLES.index(case_of(route).role)


class Belongings:
    """One of each thing, in the project `shop`, and Ana's where it can have an owner."""

    def __init__(self, site):
        self.site, eyeball = site, site.eyeball
        execute = partial(eyeball.tools.execute, user_id="ana")
        hook = eyeball.webhooks.create("https://hooks.example.invalid/hers")
        file = eyeball.files.upload(name="hers.txt", content=b"x", user_id="ana")
        connection = eyeball.connections.add("resend", {"apiKey": "k"}, user_id="ana")
        account = eyeball.connections.add("gmail", {"accessToken": "t"}, user_id="ana")
        mail = {"to": ["ben@example.com"], "subject": "Her subject", "body": "Hello."}
        executions = {
            "done": execute("shop.echo", {}, idempotency_key="hers"),
            "other": execute("shop.echo", {}, idempotency_key="hers too"),
            "running": execute("shop.hold", {}),
            "unapproved": execute("shop.refund", {"cents": 86_753_091_234, "receipt": file}),
            "failed": execute("shop.fail", {}),
            "doubtful": execute("shop.lose", {}),
            "sent": execute("gmail.send_email", mail),
        }
        assert executions["sent"].happened
        eyeball.pauses.pause(tool="hers.*", user_id="ana")
        self.executions = {name: each.execution_id for name, each in executions.items()}
        eventually(lambda: eyeball.executions.get(self.executions["running"]).started_at)
        self.ids = {
            "executions": self.executions["running"],
            "files": file.file_id,
            "connections": connection.connection_id,
            "webhooks": hook.endpoint_id,
        }
        self.not_for_viewers = [
            *("86753091234", mail["subject"], file.name, hook.url),
            *(connection.connection_id, account.connection_id),
        ]
        self.private = [
            *self.ids.values(),
            *self.executions.values(),
            *self.not_for_viewers,
            "hers.*",
        ]
        grant = eyeball._wiring.grants.sign("shop", "ana", "session_1", ["shop.echo"])
        self.keys = dict(zip(OUTSIDERS, ("stranger", "ben", grant), strict=True))

    def new_key(self, role, project="shop", user_id=None):
        def create(engine, _):
            return engine.api_keys.create(project, f"{role} for {user_id}", role, user_id)

        return in_engine(self.site.eyeball, create).token

    def ask(self, route, key, **headers):
        case = case_of(route)
        id = self.executions.get(case.target) or self.ids.get(route.path.split("/")[2])
        headers = {"Idempotency-Key": "hers", **headers}
        body = self.callback() if route.name == "completeConnection" else case.body
        return self.site.ask(route.method, route.path.format(id=id), key, headers, json=body)

    def callback(self):
        url = self.site.eyeball.connections.authorize("gmail", user_id="ana", redirect_uri=BACK)
        return {"callbackUrl": self.site.sandbox.oauth.consent(url), "userId": "ana"}

    def state(self, ignoring="theirs.txt"):
        eyeball = self.site.eyeball
        files = [each for each in eyeball.files.list().files if each.name != ignoring]
        groups = eyeball.executions, eyeball.connections, eyeball.webhooks, eyeball.pauses
        return files, [group.list() for group in groups]


@pytest.fixture
def hers(site):
    return Belongings(site)


def test_every_route_has_a_case():
    assert {f"{route.method} {route.path}" for route in OPERATIONS} == CASES.keys()


def test_outsiders_see_and_change_nothing_on_any_route(new_site, database):
    with new_site(database) as site:
        hers = Belongings(site)
        outsiders = [(name, "agent", key) for name, key in hers.keys.items()]
        for role in ("viewer", "operator"):
            outsiders.append(("another project", role, hers.new_key(role, "elsewhere")))
            outsiders.append(("another user", role, hers.new_key(role, user_id="ben")))
        before = hers.state()
        for route in OPERATIONS:
            for outsider, role, key in outsiders:
                status = case_of(route).statuses[OUTSIDERS.index(outsider)]
                reply, what = hers.ask(route, key), (route.name, outsider, role)
                assert reply.status_code == (status if may_use(role, route) else 403), what
                assert not [each for each in hers.private if each in reply.text], what
            assert hers.state() == before, route.name


@every_route
def test_the_same_request_works_for_the_least_role_in_the_project_itself(hers, route):
    role = case_of(route).role
    key = "root" if role == "agent" else hers.new_key(role)
    reply = hers.ask(route, key, **{"X-Eyeball-User-Id": "ana"})
    assert reply.status_code == (202 if route.name == "retryExecution" else route.status)


def test_a_key_for_one_user_completes_that_users_sign_in_and_no_other(hers):
    path, body = "/v1/connections/complete", {"callbackUrl": hers.callback()["callbackUrl"]}
    assert hers.site.ask("POST", path, "ben", json=body).status_code == 422
    assert hers.site.ask("POST", path, "ana", json=body).json["userId"] == "ana"


def test_a_viewer_changes_nothing_and_sees_no_input_file_name_or_connection(hers):
    keys, before = (hers.new_key("viewer"), hers.new_key("viewer", user_id="ana")), hers.state(None)
    for route in OPERATIONS:
        for key in keys:
            reply = hers.ask(route, key)
            is_project_wide = case_of(route).statuses[:2] == (200, 403)
            may = may_use("viewer", route) and not (is_project_wide and key == keys[1])
            assert reply.status_code == (200 if may else 403), route.name
            assert not [each for each in hers.not_for_viewers if each in reply.text], route.name
    assert hers.state(None) == before


def test_no_agent_does_an_operators_work_even_on_its_own_call(hers):
    grant = hers.site.eyeball._wiring.grants.sign("shop", "ana", "session_1", ["shop.refund"])
    call = CALL | {"tool": "shop.refund"}
    own = hers.site.ask("POST", "/v1/execute", grant, {"Idempotency-Key": "own"}, json=call)
    assert (own.status_code, own.json["approval"]) == (202, {"status": "required"})
    hers.executions["unapproved"] = own.json["executionId"]
    keys, before = ("root", "ana", hers.new_key("agent"), grant), hers.state()
    for route in OPERATIONS:
        for key in () if may_use("agent", route) else keys:
            assert "operator role" in hers.ask(route, key).json["error"]["message"], route.name
    assert hers.state() == before


def test_only_an_operator_retries_a_cancellation(hers):
    operator, path = hers.new_key("operator"), f"/v1/executions/{hers.executions['unapproved']}"
    hers.site.ask("POST", f"{path}/cancel")
    assert hers.site.ask("POST", f"{path}/retry").status_code == 403
    assert hers.site.ask("POST", f"{path}/retry", operator).json["approval"]["status"] == "required"


def test_a_pinned_operator_decides_for_its_user_alone_and_under_its_own_name(hers):
    ask, key = hers.site.ask, hers.new_key("operator", user_id="ana")
    path = f"/v1/executions/{hers.executions['unapproved']}/approve"
    approval = ask("POST", path, key, json={"by": "the boss"}).json["approval"]
    assert approval["by"] == "operator for ana"
    assert ask("POST", "/v1/pauses", key, json={"userId": "ana"}).status_code == 200
    hers.site.eyeball.pauses.pause()
    for path in ("/v1/pauses", "/v1/pauses/resume"):
        for body in ({}, {"userId": "ben"}):
            assert ask("POST", path, key, json=body).status_code == 403


def test_no_route_lets_a_pinned_key_name_another_user(hers):
    for route in OPERATIONS:
        assert hers.ask(route, "ben", **{"X-Eyeball-User-Id": "ana"}).status_code == 403, route


def test_no_route_takes_a_missing_or_altered_key(hers):
    grant, stored = hers.keys["another session"], hers.new_key("operator")
    for route in OPERATIONS:
        for key in ("", "roots", grant[:-1], grant.replace(".", ".A", 1), stored[:-1], "ebk_"):
            assert hers.ask(route, key).status_code == 401, route


def test_filters_and_cursors_do_not_reach_across(hers):
    ask = hers.site.ask
    for path in ("/v1/executions", "/v1/connections"):
        assert ask("GET", f"{path}?userId=ana", "ben").status_code == 403
    for kind in ("executions", "files", "webhooks"):
        path = f"/v1/{kind}?cursor={hers.ids[kind]}"
        assert (ask("GET", path).status_code, ask("GET", path, "stranger").status_code) == (
            200,
            422,
        )


def test_no_filter_finds_her_executions_for_an_outsider(hers):
    hers.site.eyeball.tools.execute("shop.echo", {}, user_id="ana", labels={"ticket": "t7"})
    keys = "stranger", "ben", hers.new_key("viewer", user_id="ben")
    filters = "labels[ticket]=t7", "awaitingApproval=true", "outcomeUnknown=true"
    for query in (*filters, "errorCode=rate_limited"):
        found = [
            len(hers.site.ask("GET", f"/v1/executions?{query}", key).json["executions"])
            for key in ("ana", *keys)
        ]
        assert found == [1, 0, 0, 0], query


def test_another_projects_figures_count_nothing_of_hers(hers):
    ours, theirs = (hers.site.ask("GET", "/v1/stats", key).json for key in ("root", "stranger"))
    for name in ("queue", "pauses", "failures", "unknownOutcomes"):
        assert ours[name] != theirs[name]
    assert not any(theirs["queue"].values())
    assert not any(theirs[name] for name in ("pauses", "failures", "unknownOutcomes", "stranded"))
    assert not any(each["succeeded"] + each["failed"] for each in theirs["outcomes"])


def test_outsiders_cannot_attach_her_file(hers):
    for key, user in (("stranger", "ana"), ("ben", "ben")):
        call = {
            "tool": "shop.read",
            "userId": user,
            "input": {"file": {"fileId": hers.ids["files"]}},
        }
        reply = hers.site.ask("POST", "/v1/execute", key, {"Idempotency-Key": "k"}, json=call)
        assert reply.json["error"]["code"] == "not_found"


def test_a_grant_runs_its_own_tools_for_its_own_user_and_reads_only_those(hers):
    ask, grant = hers.site.ask, hers.keys["another session"]

    def execute(**changes):
        return ask("POST", "/v1/execute", grant, {"Idempotency-Key": "new"}, json=CALL | changes)

    assert execute(tool="shop.look").status_code == 403
    assert execute(userId="ben").status_code == 403
    path = f"/v1/executions/{execute().json['executionId']}"
    assert ask("GET", path, grant).json["source"]["sessionId"] == "session_1"
    assert ask("GET", f"{path}/events", grant).status_code == 200
    for verb in ("cancel", "retry"):
        assert ask("POST", f"{path}/{verb}", grant).status_code == 403
    other = hers.site.eyeball._wiring.grants.sign("shop", "ana", "session_2", ["shop.echo"])
    assert ask("GET", path, other).status_code == 403
