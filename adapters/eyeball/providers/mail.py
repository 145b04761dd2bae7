"""The rules of the mail tools that hold for every provider."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from attrs import field, frozen

from eyeball.providers.schemas import EMAIL, Json, present, timestamp
from eyeball.providers.toolkit import Call
from eyeball.tools.schema import Checker
from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_ports.tools import Attachment

EXECUTION_HEADER = "X-Eyeball-Execution-Id"
UNKNOWN_SENDER = "unknown@example.invalid"
EPOCH = datetime.fromtimestamp(0, UTC)

_ADDRESS = Checker(EMAIL)


class Mailbox(NamedTuple):
    address: str
    name: str = ""


def is_address(text: object) -> bool:
    return _ADDRESS.problem(text, "address") is None


def well_formed(people: Iterable[tuple[str, str]]) -> list[Mailbox]:
    """The names and addresses that a provider gave, without whatever is no address."""
    found = []
    for name, address in people:
        local, _, domain = address.rpartition("@")
        with suppress(UnicodeError):
            if is_address(address := f"{local}@{domain.encode('idna').decode()}"):
                found.append(Mailbox(address, " ".join(name.split())))
    return found


def mailboxes(addresses: Iterable[str]) -> list[Mailbox]:
    return [Mailbox(address) for address in addresses]


def bare(people: Iterable[Mailbox]) -> list[str]:
    return [person.address for person in people]


def distinct(*groups: Iterable[Mailbox]) -> list[list[Mailbox]]:
    """The groups, with each address left only where it first stands."""
    seen = set()
    kept: list[list[Mailbox]] = []
    for group in groups:
        kept.append([])
        for person in group:
            if (address := person.address.lower()) not in seen:
                seen.add(address)
                kept[-1].append(person)
    return kept


class Outgoing:
    """A mail to send. `to` and `cc` stand in for the input's, as in a reply."""

    def __init__(self, input: Json, to: Iterable[Mailbox] = (), cc: Iterable[Mailbox] = ()) -> None:
        self.to, self.cc, self.bcc = distinct(
            to or map(Mailbox, input.get("to", ())),
            cc or map(Mailbox, input.get("cc", ())),
            map(Mailbox, input.get("bcc", ())),
        )
        self.subject: str = input.get("subject", "")
        self.body: str = input["body"]
        self.html: bool = input["bodyFormat"] == "html"
        self.reply_to: str | None = input.get("replyTo")
        self.attachments: Sequence[Attachment] = input["attachments"]

    def delivery(self, message_id: str, thread_id: str | None = None) -> Json:
        output = {"messageId": message_id, "acceptedRecipients": bare(self.to + self.cc)}
        return output | {"threadId": thread_id} if thread_id else output


def reply_target(input: Json, derived: list[Mailbox]) -> list[Mailbox]:
    if to := mailboxes(input.get("to", ())) or derived:
        return to
    raise ToolError(ErrorCode.INVALID_INPUT, "The email has no address to answer; give input.to.")


def option(call: Call, input: Json, name: str) -> str | None:
    """A provider's own setting: from `x_provider`, or else from the connection."""
    if "x_provider" not in input:
        return call.setting(name)
    return input["x_provider"].get(call.toolkit, {}).get(name) or call.setting(name)


def sender_of_plain_mail(call: Call, input: Json) -> str:
    """The sender, for the providers that have no mailbox and take no attachments."""
    if input["attachments"]:
        message = f"{call.toolkit} takes no attachments; gmail and microsoft-outlook do."
        raise ToolError(ErrorCode.NOT_SUPPORTED, message)
    if sender := option(call, input, "from"):
        return sender
    message = f"Give input.x_provider.{call.toolkit}.from, or set `from` on the connection."
    raise ToolError(ErrorCode.INVALID_INPUT, message)


def require_own_mailbox(input: Json) -> None:
    if input.get("mailboxId", "me") != "me":
        message = "input.mailboxId can only be `me`; use a connection to the other mailbox."
        raise ToolError(ErrorCode.NOT_SUPPORTED, message)


def bound(input: Json, name: str) -> datetime | None:
    if name not in input:
        return None
    text = input[name].upper()
    leap = text[17:19] == "60"
    try:
        moment = datetime.fromisoformat(f"{text[:17]}59{text[19:]}" if leap else text)
        return moment.astimezone(UTC) + timedelta(seconds=leap)
    except (ValueError, OverflowError):
        raise ToolError(ErrorCode.INVALID_INPUT, f"input.{name} is out of range.") from None


def _in_period(input: Json, moment: datetime) -> bool:
    after, before = bound(input, "receivedAfter"), bound(input, "receivedBefore")
    return (not after or after <= moment) and (not before or moment < before)


def _among(address: str, people: Iterable[Mailbox]) -> bool:
    return any(person.address.lower() == address.lower() for person in people)


@frozen(kw_only=True, repr=False)
class Stored:
    """A mail in a mailbox, whichever provider keeps it."""

    id: str
    thread_id: str | None
    sender: list[Mailbox]
    reply_to: list[Mailbox]
    to: list[Mailbox]
    cc: list[Mailbox]
    bcc: list[Mailbox]
    subject: str
    snippet: str
    received_at: datetime
    unread: bool
    draft: bool
    has_attachments: bool
    labels: list[str] = field(factory=list)

    def matches(self, input: Json) -> bool:
        """Providers search loosely, and not by everything, so each filter is applied here too."""
        return (
            _in_period(input, self.received_at)
            and ("from" not in input or _among(input["from"], self.sender))
            and ("to" not in input or _among(input["to"], self.to))
            and input.get("subject", "").casefold() in self.subject.casefold()
            and (self.unread or not input.get("unreadOnly"))
            and input.get("hasAttachments", self.has_attachments) == self.has_attachments
            and set(input.get("labelIds", ())) <= set(self.labels)
        )

    def summary(self) -> Json:
        return self._output(
            snippet=self.snippet, unread=self.unread, hasAttachments=self.has_attachments
        )

    def message(self, **details: Any) -> Json:
        return self._output(cc=bare(self.cc), bcc=bare(self.bcc), draft=self.draft, **details)

    def _output(self, **more: Any) -> Json:
        return present(
            {
                "messageId": self.id,
                "threadId": self.thread_id,
                "from": self.sender[0].address if self.sender else UNKNOWN_SENDER,
                "to": bare(self.to),
                "subject": self.subject,
                "receivedAt": timestamp(self.received_at),
                "labelIds": self.labels,
                **more,
            }
        )


def matching_threads(threads: Iterable[list[Stored]], input: Json) -> list[Json]:
    found = []
    wanted = input.get("participantAddresses")
    for thread in filter(None, threads):
        thread.sort(key=lambda mail: mail.received_at)
        latest, unread = thread[-1], any(mail.unread for mail in thread)
        [people] = distinct(p for mail in thread for p in (*mail.sender, *mail.to, *mail.cc))
        if (
            _in_period(input, latest.received_at)
            and (unread or not input["unreadOnly"])
            and (not wanted or any(_among(address, people) for address in wanted))
            and set(input.get("labelIds", ())) <= {label for m in thread for label in m.labels}
        ):
            found.append(
                {
                    "threadId": latest.thread_id,
                    "subject": thread[0].subject,
                    "participantAddresses": bare(people),
                    "messageCount": len(thread),
                    "latestMessageAt": timestamp(latest.received_at),
                    "snippet": latest.snippet,
                    "unread": unread,
                }
            )
    return found
