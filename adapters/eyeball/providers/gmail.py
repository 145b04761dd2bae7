"""Gmail."""

import base64
import re
from functools import partial
from typing import Any

from eyeball.providers import gmail_messages as messages
from eyeball.providers import google, mail, mime
from eyeball.providers import mail_contracts as contracts
from eyeball.providers.http import HttpCall, Service, bearer, read_each, segment
from eyeball.providers.mail import Mailbox, Outgoing, Stored
from eyeball.providers.schemas import EMAIL, Json, about, filled, present
from eyeball.providers.toolkit import Toolkit
from eyeball_core.domain.errors import ErrorCode, ToolError

SERVICE = Service("gmail", "https://gmail.googleapis.com", bearer("accessToken"), google.DIALECT)
toolkit = Toolkit[HttpCall](SERVICE.toolkit)
_tool = partial(toolkit.tool, scopes=["https://www.googleapis.com/auth/gmail.modify"])

_ME = "/gmail/v1/users/me"
_SEND = f"{_ME}/messages/send"
_JSON_LIMIT = 700_000
_MEDIA_LIMIT = 36_700_160
_OPTIONS = {"sendAs": about(EMAIL, "One of the account's aliases, to send from.")}


@_tool(contracts.send_with("gmail", _OPTIONS, attachments=True))
async def send_email(call: HttpCall, input: Json) -> Json:
    outgoing = Outgoing(input)
    alias = mail.option(call, input, "sendAs")
    sent = await _submit(
        call, _SEND, outgoing, {"From": mime.checked_sender(alias)} if alias else {}
    )
    return outgoing.delivery(sent["id"], sent.get("threadId"))


@_tool(contracts.REPLY)
async def reply_to_email(call: HttpCall, input: Json) -> Json:
    message = await _message(call, input["messageId"], "metadata")
    parent = messages.stored(message)
    # Answering one's own mail carries on the conversation with those whom it went to.
    derived = parent.to if "SENT" in parent.labels else parent.reply_to or parent.sender
    to, cc = mail.reply_target(input, derived), mail.mailboxes(input.get("cc", ()))
    if input["replyAll"] and not input.get("to"):
        own = Mailbox((await call.get(f"{_ME}/profile"))["emailAddress"])
        cc += mail.distinct([own], parent.to + parent.cc)[1]
    outgoing = Outgoing(input, to, cc)
    subject = re.sub(r"[\r\n]+", " ", parent.subject)
    outgoing.subject = subject if subject.lower().startswith("re:") else f"Re: {subject}".strip()
    headers = mime.reply_headers(messages.headers_of(message.get("payload", {})))
    sent = await _submit(call, _SEND, outgoing, headers, parent.thread_id)
    return outgoing.delivery(sent["id"], sent.get("threadId"))


@_tool(contracts.DRAFT)
async def create_draft(call: HttpCall, input: Json) -> Json:
    draft = await _submit(call, f"{_ME}/drafts", Outgoing(input), {})
    message = draft.get("message", {})
    return filled(
        {
            "draftId": draft["id"],
            "messageId": message.get("id"),
            "threadId": message.get("threadId"),
        }
    )


@_tool(contracts.GET)
async def get_email(call: HttpCall, input: Json) -> Json:
    message = await _message(call, input["messageId"])
    payload, body = message.get("payload", {}), None
    if input["includeBody"] and (part := messages.body_part(payload)):
        content = part["body"]
        if held := content.get("attachmentId"):  # A long text is kept apart, like a file.
            path = f"{_path(input['messageId'])}/attachments/{segment(held, 'The attachment')}"
            content = await call.get(path)
        body = messages.body(part, content.get("data", ""))
    return messages.stored(message).message(
        sentAt=messages.sent_at(payload),
        body=body,
        headers=[
            {"name": header["name"], "value": header.get("value", "")}
            for header in payload.get("headers", ())
            if header["name"]
        ],
        attachments=messages.attachments(payload) if input["includeAttachmentMetadata"] else None,
    )


@_tool(contracts.LIST)
@_tool(contracts.SEARCH)
async def list_emails(call: HttpCall, input: Json) -> Json:
    ids, token = await _listing(call, "messages", input)
    found = map(messages.stored, await read_each(partial(_message, call), ids))
    emails = [email.summary() for email in found if email.matches(input)]
    return present({"emails": emails, "nextPageToken": token})


@_tool(contracts.THREADS)
async def list_threads(call: HttpCall, input: Json) -> Json:
    async def read(id: str) -> list[Stored]:
        thread = await call.get(f"{_ME}/threads/{segment(id, 'A thread')}", {"format": "metadata"})
        return [messages.stored(message) for message in thread.get("messages", ())]

    ids, token = await _listing(call, "threads", input)
    threads = mail.matching_threads(await read_each(read, ids), input)
    return present({"threads": threads, "nextPageToken": token})


@_tool(contracts.LABEL)
async def add_email_label(call: HttpCall, input: Json) -> Json:
    path = _path(input["messageId"])
    labels = (await call.get(f"{_ME}/labels")).get("labels", ())
    ids = {label[key]: label["id"] for key in ("name", "id") for label in labels}
    if (label_id := ids.get(input["labelId"])) is None:
        raise ToolError(ErrorCode.NOT_FOUND, "input.labelId is not the id or name of a label.")
    change = {"addLabelIds": [label_id]}
    if input["operation"] == "move" and label_id != "INBOX":
        change["removeLabelIds"] = ["INBOX"]
    await call.request("POST", f"{path}/modify", json=change)
    return {"messageId": input["messageId"], "labelId": label_id, "applied": True}


def _path(message_id: str) -> str:
    return f"{_ME}/messages/{segment(message_id, 'input.messageId')}"


async def _message(call: HttpCall, id: str, format: str = "full") -> Any:
    return await call.get(_path(id), {"format": format})


async def _submit(
    call: HttpCall, path: str, outgoing: Outgoing, headers: Json, thread_id: str | None = None
) -> Any:
    """Send or save a mail. Gmail adds its Date and Message-ID, and takes out Bcc."""
    headers[mail.EXECUTION_HEADER] = call.context.execution_id
    if outgoing.bcc:
        headers["Bcc"] = mime.address_list(outgoing.bcc)
    pieces = await mime.build(outgoing, headers)
    size = sum(map(len, pieces))
    if size > _MEDIA_LIMIT:
        problem = f"Once encoded, the email is larger than Gmail's {_MEDIA_LIMIT:,} bytes."
        raise ToolError(ErrorCode.INVALID_INPUT, problem)
    message = {"threadId": thread_id} if thread_id else {}
    resource: Json = message if path == _SEND else {"message": message}
    if outgoing.attachments or size > _JSON_LIMIT:
        return await google.upload(call, path, {}, resource, "message/rfc822", pieces)
    message["raw"] = base64.urlsafe_b64encode(pieces[0]).decode()
    return await call.post(path, resource)


async def _listing(call: HttpCall, kind: str, input: Json) -> tuple[list[str], str | None]:
    mail.require_own_mailbox(input)
    labels = list(filter(None, (input.get("folderId"), *input.get("labelIds", ()))))
    query = {
        "q": input.get("query") or _search_terms(input),
        "labelIds": labels,
        "includeSpamTrash": "true" if {"SPAM", "TRASH"} & set(labels) else None,
        "maxResults": int(input["pageSize"]),
        "pageToken": input.get("pageToken"),
    }
    page = await call.get(f"{_ME}/{kind}", filled(query))
    return [item["id"] for item in page.get(kind, ())], page.get("nextPageToken") or None


def _search_terms(input: Json) -> str:
    terms = [_term(name, input[name]) for name in ("from", "to", "subject") if name in input]
    if people := input.get("participantAddresses"):
        either = (_term(role, address) for address in people for role in ("from", "to", "cc"))
        terms.append(f"{{{' '.join(either)}}}")
    # Gmail counts whole seconds and leaves open which end is included, so ask for a little more.
    for name, operator, slack in (("receivedAfter", "after", -1), ("receivedBefore", "before", 1)):
        if moment := mail.bound(input, name):
            terms.append(f"{operator}:{max(0, int(moment.timestamp()) + slack)}")
    if input.get("unreadOnly"):
        terms.append("is:unread")
    if "hasAttachments" in input:
        terms.append("has:attachment" if input["hasAttachments"] else "-has:attachment")
    return " ".join(terms)


def _term(operator: str, text: str) -> str:
    """A search cannot escape a quotation mark, and ignores punctuation anyway."""
    phrase = re.sub(r'["“”\\\s]+', " ", text).strip()
    return f'{operator}:"{phrase}"'
