"""Successful executions, sync and async."""

import base64
import time

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import (
    USER,
    mail,
    phone_call,
    read_mail,
)
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.provider_api import STORED_BODY, STORED_HEADERS
from conformance.wirekit.server import (
    GMAIL_TOKEN,
    TWILIO_SID,
    TWILIO_TOKEN,
)


def test_sync_send_returns_the_providers_result(api: Client, provider: FakeProvider) -> None:
    body = checks.envelope(api.execute(mail(mode="sync")), "succeeded")
    assert body["tool"] == "gmail.send_email"
    assert body["output"] == {
        "messageId": "sent_1",
        "threadId": "thread_1",
        "acceptedRecipients": ["guest@example.com"],
    }
    assert provider.only("send").headers["Authorization"] == f"Bearer {GMAIL_TOKEN}"


def test_the_provider_receives_the_message_as_written(api: Client, provider: FakeProvider) -> None:
    written = {
        "cc": ["cc@example.com"],
        "bcc": ["bcc@example.com"],
        "subject": "Tisch für vier ✓",
        "body": "<p>Grüße</p>",
        "bodyFormat": "html",
    }
    checks.envelope(api.execute(mail(written)), "succeeded")
    sent = provider.only("send").mail
    assert [sent[h] for h in ("To", "Cc", "Bcc")] == [
        "guest@example.com",
        "cc@example.com",
        "bcc@example.com",
    ]
    assert sent["Subject"] == written["subject"]
    html = sent.get_body(("html",))
    assert html is not None
    assert html.get_content().strip() == written["body"]


def test_read_only_tool_needs_no_idempotency_key(api: Client, provider: FakeProvider) -> None:
    first = checks.envelope(api.post("/v1/execute", read_mail()), "succeeded")
    second = checks.envelope(api.post("/v1/execute", read_mail()), "succeeded")
    assert first["executionId"] != second["executionId"]
    assert len(provider.calls) == 2
    output = first["output"]
    assert output["messageId"] == "msg_123"
    assert output["from"] == STORED_HEADERS["From"]
    assert output["subject"] == STORED_HEADERS["Subject"]
    assert output["body"] == {"format": "text", "content": STORED_BODY}


def test_restricted_tool_name_is_reported_in_dotted_form(api: Client) -> None:
    body = checks.envelope(api.execute(mail(tool="gmail__send_email")), "succeeded")
    assert body["tool"] == "gmail.send_email"
    assert api.record(body["executionId"])["tool"] == "gmail.send_email"


def test_async_tool_defaults_to_async_and_can_be_polled(
    api: Client, provider: FakeProvider
) -> None:
    started = checks.envelope(api.execute(phone_call()), "pending")
    output = checks.record(api.wait(started["executionId"]), "succeeded")["output"]
    assert output["callId"].startswith("CA")
    assert (output["state"], output["direction"]) == ("queued", "outbound")
    call = provider.only("call")
    assert (call.form["To"], call.form["From"]) == ("+12025550123", "+12025550124")
    basic = base64.b64encode(f"{TWILIO_SID}:{TWILIO_TOKEN}".encode()).decode()
    assert call.headers["Authorization"] == f"Basic {basic}"


def test_async_mode_answers_before_the_provider_does(api: Client, provider: FakeProvider) -> None:
    provider.hang()
    started = checks.envelope(api.execute(mail(mode="async")), "pending")
    provider.await_calls(1)
    running = checks.record(api.record(started["executionId"]), "running")
    time.sleep(0.3)
    provider.release()
    done = checks.record(api.wait(started["executionId"]), "succeeded")
    assert done["createdAt"] == running["createdAt"]
    assert done["startedAt"] == running["startedAt"]
    assert done["latencyMs"] >= 300


def test_record_repeats_the_envelope_and_adds_user_and_times(api: Client) -> None:
    answer = checks.envelope(api.execute(mail()), "succeeded")
    record = checks.record(api.record(answer["executionId"]), "succeeded")
    assert {name: record[name] for name in answer} == answer
    assert record["userId"] == USER
    assert abs(checks.timestamp(record["createdAt"]) - time.time()) < 60
    assert not checks.PROVENANCE & set(record)
