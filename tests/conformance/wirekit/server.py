"""Starts the server under test, configured through environment variables only."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from conformance.wirekit.client import Client
from conformance.wirekit.payloads import USER
from conformance.wirekit.support import LOOPBACK, unique
from support.waiting import free_port

GMAIL_TOKEN = "fake-gmail-access-token"
TWILIO_SID = "AC" + "0" * 32
TWILIO_TOKEN = "fake-twilio-auth-token"
TOOLKITS = ("GMAIL", "GOOGLE_DRIVE", "MICROSOFT_OUTLOOK", "RESEND", "SENDGRID", "TWILIO")
SPARE_PROJECTS = 200
STARTUP_SECONDS = 60


class StartupError(Exception):
    """The server exited or never became ready."""


@dataclass(frozen=True)
class Project:
    """A project with one unpinned key and one key pinned to USER."""

    id: str
    port: int

    @property
    def token(self) -> str:
        return f"root-{self.id[::-1]}"

    @property
    def pinned_token(self) -> str:
        return f"user-{self.id[::-1]}"

    @property
    def keyring(self) -> str:
        return f"{self.token}:{self.id},{self.pinned_token}:{self.id}:{USER}"

    @property
    def api(self) -> Client:
        return Client(self.port).with_token(self.token)

    @property
    def pinned(self) -> Client:
        return Client(self.port).with_token(self.pinned_token)


def _inherited() -> dict[str, str]:
    """The caller's environment without its own settings and proxies."""
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith("EYEBALL_") or name.lower().endswith("_proxy"))
    }


def _command(program: str, port: int) -> list[str]:
    if program == "serve":
        return ["eyeball", "serve"]
    # One worker, since rate limits are counted in the process.
    return [
        *("gunicorn", "--preload", "--threads=64", "--no-control-socket"),
        f"--bind={LOOPBACK}:{port}",
        f"--pythonpath={Path(__file__).parents[1]}",
        "wsgi_server:application",
    ]


class Server:
    """One configuration. Project IDs are random, so a database can be reused."""

    def __init__(
        self, program: str, database: str, provider_url: str, settings: dict[str, str]
    ) -> None:
        self.port = free_port()
        self.durable = database != "memory://"
        self._command = _command(program, self.port)
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.settings = settings
        self.main = Project(unique("proj"), self.port)
        self._spare = [Project(unique("proj"), self.port) for _ in range(SPARE_PROJECTS)]
        self._env = {
            **_inherited(),
            "HOST": LOOPBACK,
            "EYEBALL_DATABASE_URL": database,
            "PORT": str(self.port),
            "EYEBALL_API_KEYS": ",".join(p.keyring for p in [self.main, *self._spare]),
            "EYEBALL_RATE_LIMIT_REQUESTS_PER_MINUTE": "1000000",
            "EYEBALL_RATE_LIMIT_REQUEST_BURST": "1000000",
            "EYEBALL_RATE_LIMIT_EXECUTE_PER_MINUTE": "1000000",
            "EYEBALL_RATE_LIMIT_EXECUTE_BURST": "1000000",
            "EYEBALL_WORKER_CONCURRENCY": "8",
            "EYEBALL_CREDENTIALS": "env",
            "EYEBALL_PROJECT_ID": self.main.id,
            "EYEBALL_USER_ID": USER,
            "EYEBALL_CRED_GMAIL_ACCESS_TOKEN": GMAIL_TOKEN,
            "EYEBALL_CRED_GMAIL_SCOPES": "https://www.googleapis.com/auth/gmail.modify",
            "EYEBALL_CRED_TWILIO_ACCOUNT_SID": TWILIO_SID,
            "EYEBALL_CRED_TWILIO_AUTH_TOKEN": TWILIO_TOKEN,
            "EYEBALL_CRED_RESEND_API_KEY": "fake-resend-key",
            **{f"EYEBALL_{toolkit}_BASE_URL": provider_url for toolkit in TOOLKITS},
            **settings,
        }
        self._process: subprocess.Popen[bytes] | None = None

    def new_project(self) -> Project:
        """An untouched project. It has no credentials, so its executions fail."""
        return self._spare.pop()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="eyeball-conformance-")
        cwd, self._log = (
            Path(self._scratch.name, "cwd"),
            Path(self._scratch.name, "log"),
        )
        cwd.mkdir()
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command,
                cwd=cwd,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + STARTUP_SECONDS
        while self.running and time.monotonic() < deadline:
            with suppress(OSError, HTTPException):
                if Client(self.port, timeout=5).get("/ready").status == 200:
                    return
            time.sleep(0.05)
        output = self.log_tail()
        self.stop(signal.SIGKILL)
        raise StartupError(f"{shlex.join(self._command)} did not become ready:\n{output}")

    def log_tail(self) -> str:
        return self._log.read_text(errors="replace")[-4000:]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Signal the process group made by `start`, then make sure it is gone."""
        if self._process is None:
            return
        process, self._process = self._process, None
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, how)
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._scratch.cleanup()
