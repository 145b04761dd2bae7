"""EYEBALL_FILE_MAX_BYTES and EYEBALL_FILE_TTL_MS."""

import time

import pytest

from conformance.wirekit import checks
from conformance.wirekit.client import Client
from conformance.wirekit.payloads import mail_with
from conformance.wirekit.provider import FakeProvider
from conformance.wirekit.server import Project
from conformance.wirekit.support import Json, unique

pytestmark = pytest.mark.settings(EYEBALL_FILE_MAX_BYTES="1000", EYEBALL_FILE_TTL_MS="2000")


def outlive(file: Json) -> None:
    remaining = checks.timestamp(file["expiresAt"]) - time.time()
    assert remaining <= 2
    time.sleep(max(0, remaining) + 0.1)


def test_size_limit_counts_decoded_bytes(api: Client) -> None:
    assert api.upload(bytes(1000)).expect(201)["size"] == 1000
    for size in (1001, 20_000):
        checks.refusal(api.upload(bytes(size)), 413, "invalid_input")


def test_expired_file_and_its_cursor_are_gone(project: Project) -> None:
    api = project.api
    api.stage()
    newest = api.upload().expect(201)
    cursor = api.get("/v1/files", limit=1).expect(200)["nextCursor"]
    outlive(newest)
    assert api.get("/v1/files").expect(200) == {"files": []}
    checks.refusal(api.get(f"/v1/files/{newest['fileId']}"), 404, "not_found")
    # When an expired file is reclaimed is the server's choice.
    stale = api.get("/v1/files", cursor=cursor)
    if stale.status == 200:
        assert stale.json == {"files": []}
    else:
        checks.refusal(stale, 422, "invalid_input")


def test_expired_file_stays_in_history_but_cannot_be_sent(
    api: Client, provider: FakeProvider
) -> None:
    file = api.upload().expect(201)
    body, key = mail_with(file["fileId"]), unique("key")
    first = checks.envelope(api.execute(body, key), "succeeded")
    outlive(file)
    checks.failure(api.execute(body), "not_found")
    assert api.execute(body, key).expect(200) == first
    assert api.record(first["executionId"])["attachments"]["fileIds"] == [file["fileId"]]
    assert len(provider.calls) == 1
