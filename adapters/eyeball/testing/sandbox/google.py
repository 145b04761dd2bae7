"""Google's errors and upload protocol."""

import re
from collections.abc import Callable

import msgspec
from attrs import Factory, define

from eyeball.testing.sandbox.records import Request
from eyeball.testing.sandbox.standin import (
    Answer,
    Json,
    StandIn,
    World,
    found,
    new_id,
    require,
    route,
)

Create = Callable[[Json, str, bytes], Json]
"""Makes a resource from its metadata, media type and bytes."""

_REASONS = {400: "badRequest", 401: "authError", 404: "notFound", 429: "rateLimitExceeded"}
_MULTIPART_LIMIT = 5 * 2**20
_TAKEN_AT_ONCE = 16 * 2**20  # Google may keep only part of what is sent, so this always does.


@define
class _Upload:
    finish: Callable[[bytes], Json]
    size: int
    stored: bytearray = Factory(bytearray)


class Google(StandIn):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._uploads: dict[str, _Upload] = {}

    def error(self, status: int, code: str, message: str) -> Json:
        reason = code or _REASONS.get(status, "backendError" if status >= 500 else "forbidden")
        errors = [{"domain": "global", "reason": reason, "message": message}]
        return {"error": {"code": status, "message": message, "errors": errors}}

    def upload(self, request: Request, create: Create) -> Answer:
        if request.parameter("uploadType") == "resumable":
            metadata, kind = request.json, request.headers["X-Upload-Content-Type"]
            size, id = int(request.headers["X-Upload-Content-Length"]), new_id("upload_")
            self._uploads[id] = _Upload(lambda content: create(metadata, kind, content), size)
            location = f"{self.world.url}/{self.toolkit}{request.path}?upload_id={id}"
            return Answer(200, None, {"Location": location})
        require(request.parameter("uploadType") == "multipart", "Unknown uploadType.")
        kind, _, boundary = request.headers["Content-Type"].partition("; boundary=")
        require(kind == "multipart/related", "A multipart upload is multipart/related.")
        _, first, second, end = (b"\r\n" + request.body).split(f"\r\n--{boundary}".encode())
        head, _, content = second.partition(b"\r\n\r\n")
        require(end.startswith(b"--"), "The closing boundary is missing.")
        require(len(content) <= _MULTIPART_LIMIT, "Use a resumable upload.", 413)
        metadata = msgspec.json.decode(first.partition(b"\r\n\r\n")[2])
        return Answer(200, create(metadata, head.decode().partition(":")[2].strip(), content))

    @route("PUT /upload/.*")
    def _resume(self, request: Request) -> Answer:
        id = request.parameter("upload_id")
        upload = found(self._uploads, id)
        start = len(upload.stored)
        expected = rf"bytes ({start}-{start + len(request.body) - 1}|\*)/{upload.size}"
        require(re.fullmatch(expected, request.headers["Content-Range"]), "Wrong Content-Range.")
        upload.stored += request.body[:_TAKEN_AT_ONCE]
        if (stored := len(upload.stored)) < upload.size:
            return Answer(308, None, {"Range": f"bytes=0-{stored - 1}"} if stored else {})
        del self._uploads[id]
        return Answer(200, upload.finish(bytes(upload.stored)))
