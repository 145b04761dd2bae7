"""Reads Gmail's form of a message. Its contents come from strangers, so nothing is assumed."""

import base64
import html
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime

from eyeball.providers.mail import EPOCH, Mailbox, Stored, well_formed
from eyeball.providers.schemas import Json, present, timestamp


def stored(message: Json) -> Stored:
    payload = message.get("payload", {})
    labels = message.get("labelIds", [])
    return Stored(
        id=message["id"],
        thread_id=message.get("threadId"),
        sender=_people(payload, "from"),
        reply_to=_people(payload, "reply-to"),
        to=_people(payload, "to"),
        cc=_people(payload, "cc"),
        bcc=_people(payload, "bcc"),
        subject=_decoded(headers_of(payload).get("subject", "")),
        snippet=html.unescape(message.get("snippet", "")),
        received_at=EPOCH + timedelta(milliseconds=int(message.get("internalDate", 0))),
        unread="UNREAD" in labels,
        draft="DRAFT" in labels,
        has_attachments=bool(attachments(payload)),
        labels=labels,
    )


def headers_of(part: Json) -> dict[str, str]:
    return {h["name"].lower(): h.get("value", "") for h in reversed(part.get("headers", ()))}


def sent_at(payload: Json) -> str | None:
    with suppress(ValueError, OverflowError):
        return timestamp(parsedate_to_datetime(headers_of(payload).get("date", "")))
    return None


def attachments(payload: Json) -> list[Json]:
    return [
        present(
            {
                "attachmentId": part["body"].get("attachmentId") or part.get("partId") or "0",
                "fileName": part["filename"],
                "contentType": part.get("mimeType") or None,
                "sizeBytes": part["body"].get("size"),
            }
        )
        for part in _leaves(payload)
        if part.get("filename")
    ]


def body_part(payload: Json) -> Json | None:
    """The part to show: HTML if there is any."""
    texts = [part for part in _leaves(payload) if not part.get("filename")]
    kinds = ("text/html", "text/plain")
    return next((p for kind in kinds for p in texts if p.get("mimeType", "").lower() == kind), None)


def body(part: Json, data: str) -> Json:
    described = Message()
    described["Content-Type"] = headers_of(part).get("content-type", "")
    content = base64.urlsafe_b64decode(data + "==")
    try:
        text = content.decode(described.get_content_charset("utf-8"), "replace")
    except (LookupError, ValueError):  # a charset that the sender made up
        text = content.decode(errors="replace")
    kind = "html" if part["mimeType"].lower() == "text/html" else "text"
    return {"format": kind, "content": _whole(text)}


def _leaves(part: Json) -> Iterator[Json]:
    if part.get("filename") or not part.get("parts"):
        yield {"body": {}, **part}
    else:
        for child in part["parts"]:
            yield from _leaves(child)


def _people(payload: Json, name: str) -> list[Mailbox]:
    values = [h.get("value", "") for h in payload.get("headers", ()) if h["name"].lower() == name]
    with suppress(RecursionError):  # The parser recurses on nested comments.
        return well_formed((_decoded(name), address) for name, address in getaddresses(values))
    return []


def _decoded(text: str) -> str:
    """Gmail decodes most encoded words itself, but does not promise to."""
    if "=?" in text and text.isascii():
        with suppress(HeaderParseError, LookupError, ValueError):
            return _whole(str(make_header(decode_header(text))))
    return text


def _whole(text: str) -> str:
    """Some charsets, such as UTF-7, can spell half a character."""
    return text.encode(errors="replace").decode()
