"""Builds a mail. The standard library encodes each part of it, and they are joined here.

Its generator is not used: that is many times slower, copies each file several times, and decodes
header text that only looks encoded, line breaks included.
"""

import base64
import binascii
import itertools
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from email.charset import Charset
from email.message import Message
from email.utils import formataddr

from eyeball.hosting.threads import in_thread
from eyeball.providers.mail import Mailbox, Outgoing, is_address
from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_ports.tools import Attachment

_UTF8 = Charset("utf-8")
_FOLD = "\r\n "
_LONGEST_PLAIN = 900  # A line may hold 998 bytes.
_BUILT_ON_THE_LOOP = 32_000
_BASE64_BLOCK = 57 * 4096  # Whole lines, and little enough not to keep other threads waiting.
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")


async def build(mail: Outgoing, headers: Mapping[str, str]) -> list[bytes]:
    """The mail in pieces. `headers` must be encoded already; blind copies are among them."""
    if mail.attachments or len(mail.body) > _BUILT_ON_THE_LOOP:
        return await in_thread(_build, mail, headers)
    return _build(mail, headers)


def address_list(people: Iterable[Mailbox]) -> str:
    return f",{_FOLD}".join(map(_mailbox, people))


def safe_address(address: str) -> str:
    # Some mail servers decode an address that looks encoded, and deliver elsewhere.
    if not _is_plain(address):
        raise ToolError(ErrorCode.INVALID_INPUT, "An address holds a tab or an encoded word.")
    return address


def checked_sender(address: str) -> str:
    """A connection's settings have passed no schema."""
    if not is_address(address):
        raise ToolError(ErrorCode.INVALID_INPUT, "The connection's sender is not an address.")
    return safe_address(address)


def reply_headers(parent: Mapping[str, str]) -> dict[str, str]:
    """What ties a reply to the mail with these headers, which are named in lower case."""
    own = _MESSAGE_ID.findall(parent.get("message-id", ""))[:1]
    earlier = _MESSAGE_ID.findall(parent.get("references") or parent.get("in-reply-to", ""))
    return {"In-Reply-To": own[0], "References": _FOLD.join(earlier + own)} if own else {}


def _build(mail: Outgoing, headers: Mapping[str, str]) -> list[bytes]:
    fields = {}
    if mail.to:
        fields["To"] = address_list(mail.to)
    if mail.cc:
        fields["Cc"] = address_list(mail.cc)
    if mail.reply_to:
        fields["Reply-To"] = safe_address(mail.reply_to)
    fields["Subject"] = mail.subject if _is_plain(mail.subject) else _words(mail.subject)
    fields |= {**headers, "MIME-Version": "1.0"}
    if not mail.attachments:
        return [_text_part(mail, fields)]

    boundary = f"=_{secrets.token_hex(12)}"  # Neither base64 nor quoted-printable can hold "=_".
    head = _head(fields | {"Content-Type": f'multipart/mixed; boundary="{boundary}"'})
    pieces = [head + f"--{boundary}\r\n".encode() + _text_part(mail, {})]
    for file in mail.attachments:
        pieces.append(f"\r\n--{boundary}\r\n".encode() + _file_head(file))
        pieces += _base64_lines(file.content)
    return [*pieces, f"\r\n--{boundary}--\r\n".encode()]


def _head(fields: Mapping[str, str]) -> bytes:
    lines = [f"{name}: {value}\r\n" for name, value in fields.items()]
    return "".join(lines).encode() + b"\r\n"


def _text_part(mail: Outgoing, fields: dict[str, str]) -> bytes:
    content = {
        "Content-Type": f"text/{'html' if mail.html else 'plain'}; charset=utf-8",
        "Content-Transfer-Encoding": "quoted-printable",
    }
    text = mail.body.replace("\r\n", "\n").replace("\r", "\n")
    return _head(fields | content) + binascii.b2a_qp(text.encode()).replace(b"\n", b"\r\n")


def _file_head(file: Attachment) -> bytes:
    kind = file.mime_type if _is_plain(file.mime_type) else file.mime_type.partition(";")[0]
    if kind.lower().startswith(("message/", "multipart/")):  # MIME allows these no base64.
        kind = "application/octet-stream"
    part = Message()
    name = file.name if _is_plain(file.name) else ("utf-8", "", file.name)
    part.add_header("Content-Disposition", "attachment", filename=name)
    return _head(
        {"Content-Type": kind, "Content-Transfer-Encoding": "base64", **dict(part.items())}
    )


def _base64_lines(content: bytes) -> Iterator[bytes]:
    for start in range(0, len(content), _BASE64_BLOCK):
        yield base64.encodebytes(content[start : start + _BASE64_BLOCK]).replace(b"\n", b"\r\n")


def _mailbox(person: Mailbox) -> str:
    address = safe_address(person.address)
    if not person.name:
        return address
    if _is_plain(person.name) and len(person.name) < 200:
        return formataddr((person.name, address))
    return f"{_words(person.name)}{_FOLD}<{address}>"


def _is_plain(text: str) -> bool:
    return (
        text.isascii()
        and text.isprintable()
        and len(text) <= _LONGEST_PLAIN
        and "=?" not in text
        and text == text.strip()
    )


def _words(text: str) -> str:
    return _FOLD.join(filter(None, _UTF8.header_encode_lines(text, itertools.repeat(66))))
