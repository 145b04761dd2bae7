"""Reading and listing executions, and what a record must not reveal."""

import base64
import json

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import (
    STRANGER,
    USER,
    mail,
    read_mail,
)
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import (
    GMAIL_TOKEN,
    Project,
    Server,
)
from conformance.wirekit.support import unique


def test_missing_malformed_and_foreign_ids_are_not_found(api: Client, project: Project) -> None:
    for target in (unique("exe"), "nonsense", api.run(mail())):
        checks.refusal(project.api.get(f"/v1/executions/{target}"), 404, "not_found")
    assert project.api.get("/v1/executions").expect(200) == {"executions": []}


def test_list_is_newest_first_and_defaults_to_twenty(project: Project) -> None:
    ids = [project.api.run(mail()) for _ in range(21)]
    page = project.api.get("/v1/executions").expect(200)
    assert [record["executionId"] for record in page["executions"]] == ids[::-1][:20]
    assert project.api.execution_ids(cursor=page["nextCursor"]) == ids[:1]


def test_pages_hold_full_records_and_the_last_has_no_cursor(project: Project) -> None:
    records = [project.api.record(project.api.run(mail())) for _ in range(4)][::-1]
    pages = project.api.pages("/v1/executions", limit=2)
    assert [page["executions"] for page in pages] == [records[:2], records[2:]]


def test_filters_combine(project: Project) -> None:
    api = project.api
    sent, read = api.run(mail()), api.run(read_mail())
    theirs = api.run(mail(userId=STRANGER))
    assert api.execution_ids(userId=USER) == [read, sent]
    assert api.execution_ids(tool="gmail.send_email") == [theirs, sent]
    assert api.execution_ids(tool="gmail__send_email", userId=USER) == [sent]
    assert api.execution_ids(status="failed") == [theirs, read, sent]
    assert api.execution_ids(status="succeeded") == []


def test_pinned_key_lists_only_its_user(project: Project) -> None:
    mine = project.api.run(mail())
    project.api.run(mail(userId=STRANGER))
    assert project.pinned.execution_ids() == [mine]
    reply = project.pinned.get("/v1/executions", userId=STRANGER)
    checks.refusal(reply, 403, "auth_insufficient_scope")


def test_bad_list_query_is_invalid_input(api: Client) -> None:
    for query in (
        "limit=0",
        "limit=101",
        "limit=x",
        "status=done",
        "tool=gmail",
        "userId=",
        "cursor=nonsense",
    ):
        checks.refusal(api.get(f"/v1/executions?{query}"), 422, "invalid_input")


def test_records_reveal_no_input_key_project_or_file_detail(server: Server, api: Client) -> None:
    subject, text, key, name, kind, content = (unique("secret") for _ in range(6))
    file_id = api.stage(content.encode(), name=name, mimeType=f"application/{kind}")
    body = mail({"subject": subject, "body": text, "attachments": [{"fileId": file_id}]})
    execution_id = api.run(body, key)
    public = [
        api.execute(body, key).expect(200),
        checks.record(api.record(execution_id), "succeeded"),
        api.get("/v1/executions", limit=1).expect(200),
    ]
    shown = json.dumps(public)
    assert shown.count(execution_id) >= 3
    assert "secret_" not in shown
    assert base64.b64encode(content.encode()).decode() not in shown
    assert server.main.id not in shown


def test_records_do_not_reveal_the_selected_connection(api: Client) -> None:
    connection = unique("conn")
    record = checks.record(api.record(api.run(mail(connectionId=connection))), "failed")
    assert connection not in json.dumps(record)


def test_credential_echoed_by_the_provider_is_redacted(api: Client, provider: FakeProvider) -> None:
    provider.fail(400, f"Could not parse the request made with {GMAIL_TOKEN}.")
    answer = checks.failure(api.execute(mail()), "invalid_input")
    assert GMAIL_TOKEN not in json.dumps([answer, api.record(answer["executionId"])])
