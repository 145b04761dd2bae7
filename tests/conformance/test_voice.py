"""The `source` field appears only on a verified voice-session child."""

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import mail, voice_child_id, voice_headers, voice_session
from conformance.wirekit.server import Project


def test_pinned_key_cannot_invent_a_session(project: Project) -> None:
    session = voice_session()
    forger = project.pinned.with_headers(voice_headers(session, voice_child_id(session)))
    checks.refusal(forger.post("/v1/execute", mail(mode="sync")), 403, "auth_insufficient_scope")
    assert project.api.execution_ids() == []


def test_unpinned_key_cannot_reserve_an_id(project: Project) -> None:
    session = voice_session()
    worker = project.api.with_headers(voice_headers(session, voice_child_id(session)))
    checks.refusal(worker.post("/v1/execute", mail(mode="sync")), 403, "auth_insufficient_scope")
    assert project.api.execution_ids() == []


def test_voice_looking_parts_do_not_create_a_source(pinned: Client) -> None:
    session = voice_session()
    source = {"kind": "voice_session", "sessionId": session}
    checks.refusal(pinned.execute(mail(source=source)), 422, "invalid_input")

    id_only = pinned.with_headers({"X-Eyeball-Execution-Id": voice_child_id(session)})
    checks.refusal(id_only.execute(mail(mode="sync")), 403, "auth_insufficient_scope")

    header_only = pinned.with_headers({"X-Eyeball-Voice-Session-Id": session})
    execution_id = header_only.run(mail(mode="sync"), f"voice-session:{session}:event:1")
    assert "source" not in pinned.record(execution_id)
