"""Staged files flowing into tools."""

import pytest

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import STRANGER, USER, USER_HEADER, mail, mail_with, request
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import Json, unique

CONTENT = bytes(range(256)) * 40
PDF = {"name": "receipt.pdf", "mimeType": "application/pdf"}
MESSAGE = {"to": ["buyer@example.com"], "subject": "Receipt", "body": "Attached."}


@pytest.mark.parametrize(
    ("tool", "tool_input", "kind"),
    [
        pytest.param("gmail.send_email", MESSAGE, "send", id="send"),
        pytest.param("gmail.create_draft", MESSAGE, "draft", id="draft"),
        pytest.param(
            "gmail.reply_to_email",
            {"messageId": "msg_123", "body": "Attached."},
            "send",
            id="reply",
        ),
    ],
)
def test_staged_bytes_reach_gmail_intact(
    api: Client, provider: FakeProvider, tool: str, tool_input: Json, kind: str
) -> None:
    reference = {"fileId": api.stage(CONTENT, **PDF), **PDF}
    reply = api.execute(request(tool, tool_input | {"attachments": [reference]}))
    checks.envelope(reply, "succeeded")
    assert provider.only(kind).attachments == [("receipt.pdf", "application/pdf", CONTENT)]


def test_upload_answer_can_be_attached_as_it_is(api: Client, provider: FakeProvider) -> None:
    staged = api.post("/v1/files", {**PDF, "content": "JVBERg=="}).expect(201)
    checks.envelope(api.execute(mail({"attachments": [staged]})), "succeeded")
    assert provider.only("send").attachments == [("receipt.pdf", "application/pdf", b"%PDF")]


def test_summary_lists_distinct_files_in_first_seen_order(api: Client) -> None:
    low, middle, high = sorted(api.stage() for _ in range(3))
    record = api.record(api.run(mail_with(middle, high, middle, low)))
    assert record["attachments"] == {"count": 3, "fileIds": [middle, high, low]}


def test_missing_or_foreign_file_fails_the_execution(
    api: Client, project: Project, provider: FakeProvider
) -> None:
    for file_id in (unique("file"), project.api.stage()):
        answer = checks.failure(api.execute(mail_with(file_id)), "not_found")
        assert api.record(answer["executionId"])["attachments"]["fileIds"] == [file_id]
    assert provider.calls == []


def test_file_from_a_pinned_key_belongs_to_that_user(api: Client, pinned: Client) -> None:
    file_id = pinned.stage()
    path = f"/v1/files/{file_id}"
    assert pinned.get(path).status == 200
    assert api.with_headers({USER_HEADER: USER}).get(path).status == 200
    for outsider in (api, api.with_headers({USER_HEADER: STRANGER})):
        checks.refusal(outsider.get(path), 404, "not_found")
    checks.envelope(api.execute(mail_with(file_id)), "succeeded")


def test_other_email_providers_do_not_support_attachments(
    api: Client, provider: FakeProvider
) -> None:
    extra = {
        "attachments": [{"fileId": api.stage()}],
        "x_provider": {"resend": {"from": "shop@example.com"}},
    }
    reply = api.execute(request("resend.send_email", MESSAGE | extra))
    checks.failure(reply, "not_supported")
    assert provider.calls == []
