"""How the samples in this folder were written: `PYTHONPATH=tests python PATH/TO/make.py`.

Do not run it again: format 2 is released, and the samples stand for databases that users have.
Each is left by a process that dies in the middle of its work, so that every table has rows.
"""

import asyncio
import json
import multiprocessing
import os
import re
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from werkzeug.test import Client

from eyeball.telemetry import OpenTelemetry
from eyeball.testing import ManualClock, Sandbox
from eyeball.web import wsgi_app
from eyeball_core.services.codec.wire import to_wire
from support.auditing import Unreachable, connect, sql
from support.format2 import BYTES, LOST, ODD, REFUSED, THROTTLED, Program
from support.formats import digests_of_scripts
from support.postgres import Postgres
from support.programs import binary
from support.waiting import eventually

HERE = Path(__file__).parent
UP, DOWN = "https://hooks.example/up", "https://hooks.example/down"


class OneEndpointDown(Unreachable):
    async def post(self, url, headers, body):
        return 204 if url == UP else 503


class UsageThatIsNeverSettled:
    async def reserve(self, reservation):
        pass

    async def report(self, execution_id):
        await asyncio.Future()

    release = report


class Story:
    """Each call has a case, which is its key, its label and a part of its input."""

    def __init__(self, sandbox, url):
        self.sandbox, self.url, self.clock = sandbox, url, ManualClock()
        self.notes = {}
        """What a user would have kept outside the database."""

    def open(self, version, **options):
        self.program = Program(version)
        options |= {"clock": self.clock, "webhook_sender": OneEndpointDown()}
        self.eyeball = self.program.open(self.sandbox, self.url, **options)
        return self.eyeball

    def call(self, case, tool="shop.echo", input=None, **options):
        usual = {"user_id": "ana", "idempotency_key": case, "labels": {"case": case}}
        input = {"case": case, **(input or {})}
        return self.eyeball.tools.execute(tool, input, **usual | options).execution_id

    def wait_for(self, execution_id, attribute):
        eventually(lambda: getattr(self.eyeball.executions.get(execution_id), attribute))

    def tell(self):
        with self.open("1.0.0", worker=False, worker_concurrency=0):
            self.prune()
            upgraded = self.call("upgraded", mode="async")
            self.enqueue("enqueued")
        tracing = TracerProvider()
        self.open(
            "1.1.0",
            worker_concurrency=1,
            daily_executions=100,
            usage=UsageThatIsNeverSettled(),
            telemetry=OpenTelemetry(tracing),
            environ={"EYEBALL_VOICE_SESSION_GRANT_SECRET": "g" * 32},
        ).start()
        self.wait_for(upgraded, "terminal")
        self.set_up()
        self.finish_calls()
        self.decide()
        self.erase()
        with tracing.get_tracer("shop").start_as_current_span("checkout"):
            self.leave_work_open()
        self.notes["checkpoint"] = to_wire(self.eyeball.audit.checkpoint())
        self.notes["now"] = self.clock.now().isoformat()
        export = list(self.eyeball.audit.export())
        return self.notes, export

    def enqueue(self, case):
        with connect(self.url) as db:
            db.execute("BEGIN IMMEDIATE" if self.url.startswith("sqlite") else "SELECT 1")
            options = {"user_id": "ana", "idempotency_key": case, "labels": {"case": case}}
            self.eyeball.tools.enqueue("shop.echo", {"case": case}, transaction=db, **options)

    def prune(self):
        self.call("kept", "shop.lose")
        self.call("pruned")
        self.eyeball.audit.prune(self.clock.advance(days=3) - timedelta(days=2))

    def set_up(self):
        eyeball = self.eyeball
        self.working = eyeball.webhooks.create(UP)
        events = ["execution.completed", "execution.resolved", "execution.approval_requested"]
        self.notes["webhookSecret"] = eyeball.webhooks.create(DOWN, events=events).secret
        self.notes["token"] = eyeball.keys.create("kim", role="operator", user_id="ana").token
        self.account = eyeball.connections.add("bank", {"apiKey": "old"}, user_id="ana")
        eyeball.connections.replace(self.account.connection_id, {"apiKey": "bank-key"})
        expiring = {"accessToken": "t", "expiresAt": "2031-01-01T00:00:00Z"}
        eyeball.connections.add("google-drive", expiring, user_id="ana")
        back = "https://shop.example/back"
        page = eyeball.connections.authorize("gmail", user_id="ana", redirect_uri=back)
        self.notes["consentPage"] = page.removeprefix(self.sandbox.oauth.world.url)
        self.file = eyeball.files.upload(name="é.bin", content=BYTES, user_id="ana")

    def finish_calls(self):
        eyeball = self.eyeball
        for _ in range(2):
            self.call("replayed", input={"value": ODD})
        self.call("heavy", input={"value": [0] * 500})
        self.call("read", "shop.read", {"file": self.file})
        eyeball.tools.once("own.job", {}, lambda: 7, user_id="ana", idempotency_key="once")
        mail = {"to": ["ben@example.com"], "subject": "Hello", "body": "Hello."}
        assert eyeball.tools.execute("gmail.send_email", mail, user_id="ana").error
        self.program.errors = [LOST, REFUSED]
        self.call("doubtful", "bank.pay", connection_id=self.account.connection_id)
        grant = eyeball._wiring.grants.sign("default", "ana", "session_1", ["shop.echo"])
        Client(wsgi_app(eyeball, "root:default")).post(
            "/v1/execute",
            json={"tool": "shop.echo", "userId": "ana", "input": {"case": "spoken"}},
            headers={"Authorization": f"Bearer {grant}", "Idempotency-Key": "spoken"},
        )

    def decide(self):
        executions = self.eyeball.executions
        executions.approve(approved := self.call("approved", "shop.refund"), by="kim")
        self.wait_for(approved, "terminal")
        executions.deny(self.call("denied", "shop.refund"), by="kim", reason="Too much.")
        found = self.call("found", "shop.lose")
        executions.resolve(found, happened=True, by="kim", output=ODD, note="I rang them.")
        executions.resolve(unsent := self.call("unsent", "shop.lose"), happened=False, by="kim")
        self.wait_for(executions.retry(unsent).execution_id, "terminal")

    def erase(self):
        self.call("erased", user_id="zoe")
        self.eyeball.audit.erase(user_id="zoe")

    def leave_work_open(self):
        self.call("held", "shop.refund", {"file": self.file})
        self.call("scheduled", run_at=self.clock.now() + timedelta(minutes=2))
        self.program.errors = [THROTTLED]
        self.wait_for(self.call("deferred", "bank.pay", mode="async"), "next_attempt_at")
        self.eyeball.pauses.pause(tool="shop.*", user_id="ben", by="kim")
        self.call("paused", user_id="ben", mode="async")
        eventually(lambda: sql(self.url, "SELECT 1 FROM eyeball.jobs WHERE blocked_by <> ''"))
        # This takes the worker's only slot, so what is queued after it stays queued.
        self.wait_for(self.call("running", "shop.hang", mode="async"), "started_at")
        eventually(lambda: not self.eyeball.webhooks.health(self.working.endpoint_id).backlog)


def live_and_die(url, name):
    with Sandbox() as sandbox:
        try:
            story = Story(sandbox, url)
            notes, export = story.tell()
            (HERE / f"{name}.notes.json").write_text(json.dumps(notes, indent=2) + "\n")
            lines = "".join(line.rstrip("\n") + "\n" for line in export)
            (HERE / f"{name}.export.jsonl").write_text(lines, "utf-8")
            story.call("queued", mode="async")
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)


def fill(url, name):
    process = multiprocessing.get_context("spawn").Process(target=live_and_die, args=(url, name))
    process.start()
    process.join()
    assert process.exitcode == 0
    assert sql(url, "SELECT 1 FROM eyeball.unsealed"), "The last event was sealed: run this again."


def make_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        fill(f"sqlite:///{folder}/eyeball.db", "sqlite")
        (HERE / "sqlite.db").unlink(missing_ok=True)
        with (
            closing(sqlite3.connect(f"{folder}/eyeball.db")) as source,
            closing(sqlite3.connect(HERE / "sqlite.db")) as sample,
        ):
            source.backup(sample)


def make_postgres():
    with Postgres(durable=False) as server:
        fill(server.url, "postgres")
        command = [binary("pg_dump", "postgresql"), "--inserts", "--no-owner", server.url]
        dump = subprocess.check_output(command, encoding="utf-8")
    # Comments name the server's build. The rest are for psql, or only for the newest servers.
    dump = re.sub(r"(?m)^(--|\\|SET transaction_timeout).*\n", "", dump)
    (HERE / "postgres.sql").write_text(re.sub(r"\n{3,}", "\n\n", dump).strip() + "\n", "utf-8")


if __name__ == "__main__":
    make_sqlite()
    make_postgres()
    (HERE / "scripts.json").write_text(json.dumps(digests_of_scripts(2), indent=2) + "\n")
