"""Staging, reading and listing files under the default limits."""

import time

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import USER
from conformance.wirekit.server import Project
from conformance.wirekit.support import Json, unique

DEFAULT_MAX_BYTES = 25 * 1024 * 1024


def test_upload_returns_metadata_that_expires_in_an_hour(api: Client) -> None:
    reply = api.upload(b"%PDF-1.7\n", name="receipt.pdf", mimeType="application/pdf")
    file = checks.file_metadata(reply.expect(201))
    assert (file["name"], file["mimeType"], file["size"]) == (
        "receipt.pdf",
        "application/pdf",
        9,
    )
    assert abs(checks.timestamp(file["expiresAt"]) - time.time() - 3600) < 60
    assert api.get(f"/v1/files/{file['fileId']}").expect(200) == file


def test_mime_type_is_optional_and_content_may_be_empty(api: Client) -> None:
    file = api.upload(b"").expect(201)
    assert (file["mimeType"], file["size"]) == ("application/octet-stream", 0)


def test_content_must_be_padded_standard_base64(api: Client) -> None:
    for content in ("aGk", "-_-_", "aG k=", "!!!!", 7, None):
        reply = api.post("/v1/files", {"name": "a.bin", "content": content})
        checks.refusal(reply, 422, "invalid_input")


def test_bad_metadata_is_refused_and_not_stored(project: Project) -> None:
    problems: list[Json] = [
        {"name": ""},
        {"name": "a\r\nb"},
        {"name": None},
        {"mimeType": "pdf"},
        {"owner": USER},
    ]
    for fields in problems:
        checks.refusal(project.api.upload(**fields), 422, "invalid_input")
    assert project.api.get("/v1/files").expect(200) == {"files": []}


def test_default_size_limit_is_25_mib(project: Project) -> None:
    content = bytes(DEFAULT_MAX_BYTES)
    assert project.api.upload(content).expect(201)["size"] == DEFAULT_MAX_BYTES
    checks.refusal(project.api.upload(content + b"x"), 413, "invalid_input")


def test_missing_malformed_and_foreign_files_are_not_found(api: Client, project: Project) -> None:
    for target in (unique("file"), "nonsense", api.stage()):
        checks.refusal(project.api.get(f"/v1/files/{target}"), 404, "not_found")
    assert project.api.get("/v1/files").expect(200) == {"files": []}


def test_bytes_cannot_be_downloaded(api: Client) -> None:
    file_id = api.stage(b"private bytes")
    raw = api.with_headers({"Accept": "application/octet-stream, */*;q=0.1"})
    checks.file_metadata(raw.get(f"/v1/files/{file_id}").expect(200))
    for suffix in ("content", "download"):
        assert raw.get(f"/v1/files/{file_id}/{suffix}").status == 404


def test_list_pages_newest_first(project: Project) -> None:
    files = [project.api.upload().expect(201) for _ in range(4)][::-1]
    pages = project.api.pages("/v1/files", limit=2)
    assert [page["files"] for page in pages] == [files[:2], files[2:]]


def test_list_defaults_to_one_hundred(project: Project) -> None:
    ids = [project.api.stage() for _ in range(101)]
    page = project.api.get("/v1/files").expect(200)
    assert [file["fileId"] for file in page["files"]] == ids[::-1][:100]
    assert page["nextCursor"]


def test_pinned_key_cannot_list(pinned: Client) -> None:
    checks.refusal(pinned.get("/v1/files"), 403, "auth_insufficient_scope")


def test_bad_limit_and_bad_or_foreign_cursor_are_invalid(api: Client, project: Project) -> None:
    for client in (api, api, project.api):
        client.stage()
    foreign = api.get("/v1/files", limit=1).expect(200)["nextCursor"]
    for cursor in (foreign, "nonsense", ""):
        checks.refusal(project.api.get("/v1/files", cursor=cursor), 422, "invalid_input")
    for limit in ("0", "101", "1.5", "x"):
        checks.refusal(project.api.get("/v1/files", limit=limit), 422, "invalid_input")
