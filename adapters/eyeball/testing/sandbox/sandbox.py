"""The sandbox's public face."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from datetime import datetime, timedelta
from email.utils import format_datetime
from typing import TYPE_CHECKING, Any, Self, get_args

from eyeball.hosting.threads import in_thread
from eyeball.testing.sandbox import oauth
from eyeball.testing.sandbox.drive import Drive
from eyeball.testing.sandbox.gmail import Gmail
from eyeball.testing.sandbox.outlook import Outlook
from eyeball.testing.sandbox.phone import Twilio, VoiceWorker
from eyeball.testing.sandbox.records import Call, DriveFile, File, Mail, Request, compose, parse
from eyeball.testing.sandbox.senders import Resend, SendGrid
from eyeball.testing.sandbox.server import LOOPBACK, Fault, Server
from eyeball.testing.sandbox.standin import OWNER, Effect, World, new_id
from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_ports.clock import Clock
from eyeball_ports.credentials import Credential, Credentials

if TYPE_CHECKING:
    from eyeball import AsyncEyeball, Eyeball

_OAUTH = ("gmail", "google-drive", "microsoft-outlook")
_VALUES = {
    **{toolkit: {"accessToken": "sandbox-token"} for toolkit in _OAUTH},
    **{toolkit: {"apiKey": "sandbox-key", "from": OWNER} for toolkit in ("resend", "sendgrid")},
    "twilio": {"accountSid": "AC" + "0" * 32, "authToken": "sandbox-token"},
}


class Sandbox:
    """Stand-ins for every built-in provider, on loopback, for the real adapters to talk to.

        with Sandbox() as sandbox, sandbox.eyeball() as eyeball:
            mail = {"to": ["ana@example.com"], "subject": "Hello", "body": "Hi."}
            eyeball.tools.run("gmail.send_email", mail, user_id="me")
            assert sandbox.outbox[0].subject == "Hello"

    It runs on a thread of its own, so it serves blocking and async tests alike, and other
    processes too. All users share one account, `me@example.com`. Its Gmail and Outlook inboxes
    start with one mail, `msg_123`; Gmail has a label and Outlook a folder named `Receipts`.
    Besides My Drive there is a shared drive, whose id is `shared-drive`.

    `clock` dates mail, files and phone calls, and measures `lag` and quotas. So does one that is
    given to `eyeball`.
    """

    def __init__(self, clock: Clock | None = None) -> None:
        self._world = world = World(clock=clock) if clock else World()
        self._gmail, self._twilio = Gmail(world), Twilio(world)
        self._outlook, self._drive = Outlook(world), Drive(world)
        senders = Resend(world), SendGrid(world)
        self._providers = (self._gmail, self._outlook, self._drive, self._twilio, *senders)
        self.oauth = oauth.OAuthServer(world)
        """The OAuth server: `consent`, `refuses`, `withheld`, `fail`, `expire`, `revoke`."""
        self.voice_worker = VoiceWorker(world)
        """A voice worker that dials nobody: `calls`, `stopped` and `tools`."""
        self._server = Server(world, (*self._providers, self.oauth))
        self.credentials: Credentials = _Credentials(self._server)
        """Serves every project and user, for every built-in toolkit."""
        self._inbox: dict[str, Mail] = {}
        self.receive(
            id="msg_123",
            sender="guest@example.com",
            subject="A table for four",
            body="Do you have a table on Friday at 7 PM?",
        )

    def start(self) -> Self:
        """Start listening, unless it already is."""
        if self._server.loop is None:
            self._server.start()
        return self

    def close(self) -> None:
        """Stop listening. What was recorded stays readable."""
        if self._server.loop:
            self.release()
            self._server.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def environ(self) -> dict[str, str]:
        """The variables that point every toolkit, sign-in and token refresh at the sandbox."""
        if not (url := self._world.url):
            raise RuntimeError("The sandbox has not started: use `with Sandbox() as sandbox`.")
        variables = {f"{p.toolkit}_BASE_URL": f"{url}/{p.toolkit}" for p in self._providers}
        variables["SMTP_PRIVATE_HOSTS"] = LOOPBACK
        environ = {f"EYEBALL_{k.upper().replace('-', '_')}": v for k, v in variables.items()}
        for toolkit in _OAUTH:
            environ |= self.oauth.environ(toolkit)
        return environ

    def eyeball(self, **options: Any) -> "Eyeball":
        """An Eyeball on `memory://` that talks to the sandbox.

        Options override that, but an `environ` is laid over the sandbox's own, so that no
        toolkit is left pointing at a real provider. With a `vault_key`, users need connections.
        """
        from eyeball import Eyeball

        return Eyeball(**self._options(options))

    def async_eyeball(self, **options: Any) -> "AsyncEyeball":
        """Like `eyeball`, for asyncio."""
        from eyeball import AsyncEyeball

        return AsyncEyeball(**self._options(options))

    def _options(self, options: dict[str, Any]) -> dict[str, Any]:
        self._world.clock = options.get("clock") or self._world.clock
        return {
            "database": "memory://",
            "credentials": None if options.get("vault_key") else self.credentials,
            "voice_worker": self.voice_worker,
            **options,
            "environ": {**self.environ, **(options.get("environ") or {})},
        }

    @property
    def outbox(self) -> list[Mail]:
        """The mail sent so far through any provider, oldest first."""
        return list(self._world.outbox)

    @property
    def drafts(self) -> list[Mail]:
        """The drafts that Gmail and Outlook hold."""
        return self._gmail.drafts + self._outlook.drafts

    @property
    def calls(self) -> list[Call]:
        """The phone calls placed through Twilio, oldest first."""
        return list(self._twilio.calls.values())

    @property
    def drive_files(self) -> list[DriveFile]:
        """The files and folders in Drive, oldest first."""
        return list(self._drive.files.values())

    @property
    def requests(self) -> list[Request]:
        """Every HTTP request that has reached a provider, whether answered or not."""
        return list(self._server.requests)

    def receive(
        self,
        raw: bytes | None = None,
        *,
        sender: str = "guest@example.com",
        to: Sequence[str] = (OWNER,),
        cc: Sequence[str] = (),
        reply_to: str | None = None,
        subject: str = "",
        body: str = "",
        html: bool = False,
        attachments: Iterable[File] = (),
        answers: str | None = None,
        at: datetime | None = None,
        unread: bool = True,
        id: str | None = None,
    ) -> str:
        """Put a mail in the Gmail and Outlook inboxes, and return the id that it has in both.

        Give the fields, where an address may have a name, or a whole message as `raw`.
        `answers` is the id of an earlier mail whose thread it joins.
        """
        id, at = id or new_id("msg_"), at or self._world.clock.now()
        parent = self._inbox[answers] if answers else None
        headers = {
            "From": sender,
            "To": list(to),
            "Cc": list(cc),
            "Reply-To": reply_to,
            "Subject": subject,
            "Date": format_datetime(at),
            "Message-ID": f"<{id}@example.com>",
            **dict.fromkeys(("In-Reply-To", "References"), parent and parent.message["Message-ID"]),
        }
        message = compose(headers, body, html, tuple(attachments)) if raw is None else parse(raw)
        thread_id = parent.thread_id if parent else f"thread_{id.removeprefix('msg_')}"
        self._inbox[id] = mail = Mail.of("", id, thread_id, message)
        self._gmail.receive(mail, raw or message.as_bytes(), at, unread)
        self._outlook.receive(mail, at, unread)
        return id

    def add_drive_file(
        self, name: str, content: bytes = b"", mime_type: str = "application/octet-stream"
    ) -> str:
        """Put a file at the top of My Drive, and return its id.

        With a type such as `application/vnd.google-apps.document` it is a Google document. The
        sandbox converts nothing, so each export of that holds `content`.
        """
        return self._drive.add({"name": name}, mime_type, content).id

    def fail(
        self,
        status: int,
        message: str = "The sandbox was told to fail.",
        *,
        code: str = "",
        retry_after: float | str | None = None,
        after_effect: bool = False,
        times: int | None = None,
        on: str = "",
    ) -> None:
        """Answer HTTP requests with this error, in each provider's own format, until `recover`.

        `code` is the provider's own, such as `rateLimitExceeded`. With `after_effect` the
        request is carried out first: `fail(504, after_effect=True)` sends the mail and hides
        it. `times` limits how many requests fail, and `on` picks those whose `METHOD /path`
        holds that text. The latest fault that applies wins.
        """
        fault = Fault(status, after_effect, times, on, code, message, retry_after)
        self._server.faults = [fault, *self._server.faults]

    def drop(self, *, after_effect: bool = True, times: int | None = None, on: str = "") -> None:
        """Carry out each HTTP request, then close its connection unanswered. See `fail`."""
        self._server.faults = [Fault(None, after_effect, times, on), *self._server.faults]

    def lose_answer(self, to: Effect = "mail", *, times: int = 1) -> None:
        """Carry out the next request that sends a mail, then close its connection unanswered.

        With `to`, it is the next that makes a `draft`, a Drive `file` or folder, or a `call`.
        Unlike `drop`, this leaves reads and earlier steps alone. It does not apply to SMTP.
        """
        if to not in get_args(Effect):
            raise ValueError(f"`to` must be one of {', '.join(get_args(Effect))}.")
        self._world.answers_to_lose[to] += times

    def lag(self, seconds: float) -> None:
        """Keep sent mail, drafts and files out of lists and searches until they are this old.

        They can be read by id at once. Resend calls a repeat concurrent for as long. A new
        value applies to what exists too, so `lag(0)` shows everything.
        """
        self._world.lag = timedelta(seconds=seconds)

    def recover(self) -> None:
        """Undo every `fail`, `drop` and `lose_answer`."""
        self._server.faults = []
        self._world.answers_to_lose.clear()

    def enforce_limits(self) -> None:
        """Refuse what exceeds Gmail's quota for a minute, or Outlook's four requests at once."""
        self._world.enforces_limits = True

    def hang(self) -> None:
        """Record HTTP requests, but hold them until `release`."""
        if self._server.gate is None:
            gate: Future[None] = Future()
            gate.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
            self._server.gate = gate

    def release(self) -> None:
        """Carry out the held requests, even those whose callers have gone, as a provider would."""
        gate, self._server.gate = self._server.gate, None
        if gate:
            gate.set_result(None)

    def wait_for_requests(self, count: int = 1, timeout: float = 30) -> list[Request]:
        """Block until `requests` holds this many, and return it. Raises TimeoutError."""
        server = self._server
        with server.arrival:
            if not server.arrival.wait_for(lambda: len(server.requests) >= count, timeout):
                raise TimeoutError(f"{len(server.requests)} of {count} requests arrived.")
        return self.requests

    async def async_wait_for_requests(self, count: int = 1, timeout: float = 30) -> list[Request]:
        """Like `wait_for_requests`, but lets the caller's event loop go on sending them."""
        return await in_thread(self.wait_for_requests, count, timeout)


class _Credentials:
    def __init__(self, server: Server) -> None:
        self._server = server

    async def resolve(
        self, project: str, user_id: str, toolkit: str, connection_id: str | None
    ) -> Credential | None:
        if connection_id is not None:
            return None
        if toolkit == "smtp":
            try:
                starting = asyncio.wrap_future(await in_thread(self._server.smtp))
            except ImportError:
                message = "The sandbox's SMTP server needs Eyeball's `testing` extra."
                raise ToolError(ErrorCode.NOT_SUPPORTED, message) from None
            return Credential((await asyncio.shield(starting))[1])
        return Credential(_VALUES[toolkit]) if toolkit in _VALUES else None
