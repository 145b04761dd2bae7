"""The Gmail stand-in."""

import base64
import html
import re
from datetime import datetime
from email.utils import format_datetime
from typing import Any

from attrs import define

from eyeball.testing.sandbox.gmail_search import Candidate, parse_search
from eyeball.testing.sandbox.google import Google
from eyeball.testing.sandbox.records import Mail, Request, content_of, parse, text_of
from eyeball.testing.sandbox.standin import (
    OWNER,
    Answer,
    Json,
    World,
    found,
    new_id,
    page,
    require,
    route,
)

_ME = "/gmail/v1/users/me"
_JSON_LIMIT = 2**20
_MEDIA_LIMIT = 36_700_160
_INLINE_LIMIT = 100_000
_UNITS_A_MINUTE = 6000
_COSTS = {"/messages/send": 100, "/threads/": 40, "/messages/": 20, "/drafts/": 20}
_OTHER_COST = 10


@define
class _Kept:
    mail: Mail
    raw: bytes
    labels: list[str]
    at: datetime
    made_at: datetime | None = None
    """Set if a request made it."""


class Gmail(Google):
    toolkit = "gmail"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        system = ("INBOX", "SENT", "DRAFT", "UNREAD", "STARRED", "IMPORTANT", "SPAM", "TRASH")
        self._labels = {name: name for name in system} | {"Label_1": "Receipts"}
        self._kept: dict[str, _Kept] = {}
        self._drafts: dict[str, _Kept] = {}
        self._spent: list[tuple[float, int]] = []

    @property
    def drafts(self) -> list[Mail]:
        return [kept.mail for kept in list(self._drafts.values())]

    def receive(self, mail: Mail, raw: bytes, at: datetime, unread: bool) -> None:
        self._kept[mail.id] = _Kept(mail, raw, ["INBOX", *["UNREAD"] * unread], at)

    def authenticate(self, request: Request) -> None:
        super().authenticate(request)
        if self.world.enforces_limits:
            self._charge(request)

    def _charge(self, request: Request) -> None:
        now = self.world.clock.now().timestamp()
        cost = next((units for path, units in _COSTS.items() if path in request.path), _OTHER_COST)
        self._spent = [(at, units) for at, units in self._spent if at > now - 60]
        affordable = cost + sum(units for _, units in self._spent) <= _UNITS_A_MINUTE
        require(affordable, "Quota exceeded.", 403, "rateLimitExceeded")
        self._spent.append((now, cost))

    def _take(self, kind: str, resource: Json, media_type: str, raw: bytes) -> Json:
        require(media_type.startswith("message/"), "The media type must be message/rfc822.")
        require(len(raw) <= _MEDIA_LIMIT, "The message is too large.", 413)
        message, now, id = parse(raw), self.world.clock.now(), new_id("msg_")
        added = {"From": OWNER, "Date": format_datetime(now), "Message-ID": f"<{id}@example.com>"}
        for name, value in added.items():
            if name not in message:
                message[name] = value
                raw = f"{name}: {value}\r\n".encode() + raw
        sending = kind != "drafts"
        asked = (resource if sending else resource["message"]).get("threadId")
        joins = any(_continues(message, k.mail) for k in self._threads().get(asked, ()))
        mail = Mail.of(self.toolkit, id, asked if joins else new_id("thread_"), message)
        require(mail.to or mail.cc or mail.bcc or not sending, "Recipient address required.")
        self._kept[id] = kept = _Kept(mail, raw, ["SENT" if sending else "DRAFT"], now, now)
        if sending:
            self.world.deliver(mail)
            return _brief(kept)
        self._drafts[draft_id := new_id("draft_")] = kept
        self.world.acted("draft")
        return {"id": draft_id, "message": _brief(kept)}

    @route(f"POST {_ME}/(messages/send|drafts)")
    def _submit(self, request: Request, kind: str) -> Json:
        require(len(request.body) <= _JSON_LIMIT, "Upload a message of this size.", 413)
        resource = request.json
        raw = (resource["message"] if kind == "drafts" else resource)["raw"]
        require(re.fullmatch(r"[\w-]+=*", raw, re.ASCII), "raw must be base64url.")
        return self._take(kind, resource, "message/rfc822", base64.urlsafe_b64decode(raw + "=="))

    @route(f"POST /upload{_ME}/(messages/send|drafts)")
    def _upload(self, request: Request, kind: str) -> Answer:
        return self.upload(request, lambda *upload: self._take(kind, *upload))

    @route(f"GET {_ME}/(messages|threads|drafts)")
    def _list(self, request: Request, kind: str) -> Json:
        wanted = set(request.query.get("labelIds", ()))
        require(wanted <= set(self._labels), "Invalid label.")
        hidden = set() if request.parameter("includeSpamTrash") == "true" else {"SPAM", "TRASH"}
        matches = parse_search(request.parameter("q"), self.world.clock.now())
        mails = [
            kept.mail
            for kept in sorted(self._kept.values(), key=lambda kept: kept.at)[::-1]
            if self.world.indexed(kept.made_at)
            and wanted <= set(kept.labels) - hidden
            and not hidden & set(kept.labels)
            and matches(Candidate(kept.mail, [self._labels[id] for id in kept.labels], kept.at))
        ]
        rows: list[Json] = [{"id": mail.id, "threadId": mail.thread_id} for mail in mails]
        if kind == "threads":
            rows = [{"id": id} for id in dict.fromkeys(mail.thread_id for mail in mails)]
        elif kind == "drafts":
            ids = {kept.mail.id: id for id, kept in self._drafts.items()}
            rows = [{"id": ids[row["id"]], "message": row} for row in rows if row["id"] in ids]
        size = min(int(request.parameter("maxResults", "100")), 500)
        shown, more = page(rows, request.parameter("pageToken"), size)
        return {"resultSizeEstimate": len(rows), **({kind: shown} if shown else {}), **more}

    @route(f"GET {_ME}/messages/{{}}")
    def _get(self, request: Request, id: str) -> Json:
        return _resource(found(self._kept, id), request)

    @route(f"GET {_ME}/drafts/{{}}")
    def _draft(self, request: Request, id: str) -> Json:
        return {"id": id, "message": _resource(found(self._drafts, id), request)}

    @route(f"GET {_ME}/messages/{{}}/attachments/part-([0-9]+)-[0-9a-f]+")
    def _attachment(self, request: Request, id: str, index: str) -> Json:
        return _data(_served(list(found(self._kept, id).mail.message.walk())[int(index)]))

    @route(f"GET {_ME}/threads/{{}}")
    def _thread(self, request: Request, id: str) -> Json:
        return {"id": id, "messages": [_resource(k, request) for k in found(self._threads(), id)]}

    @route(f"GET {_ME}/labels")
    def _list_labels(self, request: Request) -> Json:
        return {"labels": [{"id": id, "name": name} for id, name in self._labels.items()]}

    @route(f"POST {_ME}/messages/{{}}/modify")
    def _modify(self, request: Request, id: str) -> Json:
        kept = found(self._kept, id)
        add, remove = (request.json.get(key, []) for key in ("addLabelIds", "removeLabelIds"))
        require({*add, *remove} <= set(self._labels), "Invalid label.")
        require(not set(add) & set(remove), "Cannot both add and remove the same label.")
        kept.labels = [label for label in dict.fromkeys(kept.labels + add) if label not in remove]
        return _brief(kept)

    @route(f"GET {_ME}/profile")
    def _profile(self, request: Request) -> Json:
        return {"emailAddress": OWNER}

    def _threads(self) -> dict[Any, list[_Kept]]:
        threads: dict[Any, list[_Kept]] = {}
        for kept in list(self._kept.values()):  # `receive` runs on the test's thread.
            threads.setdefault(kept.mail.thread_id, []).append(kept)
        return threads


def _continues(reply: Any, parent: Mail) -> bool:
    def topic(subject: object) -> str:
        return re.sub(r"(?i)^(re: *)+", "", str(subject or ""))

    id = str(parent.message["Message-ID"]).strip()
    return (
        str(reply["In-Reply-To"]).strip() == id
        and id in str(reply["References"]).split()
        and topic(reply["Subject"]) == topic(parent.subject)
    )


def _brief(kept: _Kept) -> Json:
    return {"id": kept.mail.id, "threadId": kept.mail.thread_id, "labelIds": kept.labels}


def _resource(kept: _Kept, request: Request) -> Json:
    parts = list(kept.mail.message.walk())

    def tree(part: Any, id: str) -> Json:
        headers = [{"name": name, "value": str(value)} for name, value in part.items()]
        node: Json = {"partId": id, "mimeType": part.get_content_type(), "headers": headers}
        if request.parameter("format") == "metadata":
            return node
        node["filename"] = part.get_filename("")
        if part.is_multipart():
            children = [tree(p, f"{id}.{n}".lstrip(".")) for n, p in enumerate(part.get_payload())]
            return node | {"body": {"size": 0}, "parts": children}
        content = _served(part)
        if node["filename"] or len(content) > _INLINE_LIMIT:
            held = new_id(f"part-{parts.index(part)}-")  # It differs at each read.
            return node | {"body": {"size": len(content), "attachmentId": held}}
        return node | {"body": _data(content)}

    resource = _brief(kept) | {
        "snippet": html.escape(" ".join(kept.mail.body[:200].split())),
        "internalDate": str(round(kept.at.timestamp() * 1000)),
    }
    if request.parameter("format") == "raw":
        return resource | {"raw": _data(kept.raw)["data"]}
    return resource | {"payload": tree(kept.mail.message, "")}


def _served(part: Any) -> bytes:
    if not part.get_filename() and part.get_content_maintype() == "text":
        return text_of(part).encode()  # Gmail converts it, and leaves the old label.
    return content_of(part)


def _data(content: bytes) -> Json:
    return {"size": len(content), "data": base64.urlsafe_b64encode(content).decode().rstrip("=")}
