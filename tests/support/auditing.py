"""A small shop whose log the audit tests read and tamper with."""

import sqlite3
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from click.testing import CliRunner

from eyeball import Attachment, Eyeball, EyeballError, ToolContext, ToolError, tool
from eyeball.cli import main

VAULT_KEY = "not a secret: it only seals test data"


@tool("shop.echo")
async def echo(value: Any = None) -> Any:
    """Give the value back."""
    return value


@tool("shop.lose")
async def lose(message: str) -> None:
    """Fail, perhaps after acting."""
    raise ToolError("provider_error", message, outcome_unknown=True)


@tool("shop.read")
async def read(attachments: list[Attachment]) -> int:
    """Measure files."""
    return sum(len(each.content) for each in attachments)


@tool("fax.whoami", needs_credential=True)
async def whoami(context: ToolContext) -> bool:
    """Say whether the account is the expected one."""
    return context.credential.values["apiKey"] == "fax-key"


class Unreachable:
    """A webhook sender that opens no connection."""

    def check(self, url):
        return url

    async def post(self, url, headers, body):
        raise EyeballError("provider_unavailable", "Nobody is there.")


def shop(url, **options):
    """Async work stays queued."""
    usual = {"vault_key": VAULT_KEY, "webhook_sender": Unreachable(), "worker_concurrency": 0}
    return Eyeball(url, tools=[echo, lose, read, whoami], **usual | options)


def call(eyeball, value=1, user_id="ana", **options):
    return eyeball.tools.execute("shop.echo", {"value": value}, user_id=user_id, **options)


@contextmanager
def connect(url):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)) as db, db:
            yield db
    else:
        with psycopg.connect(url) as db:
            yield db


def sql(url, *statements):
    """Raw SQL in one transaction. The last statement's rows."""
    with connect(url) as db:
        for text in statements:
            cursor = db.execute(text.replace("eyeball.", "eyeball_") if "///" in url else text)
        return cursor.fetchall() if cursor.description else None


def cli(url, *arguments, **options):
    environ = {"EYEBALL_DATABASE_URL": url}
    arguments = list(map(str, arguments))
    return CliRunner().invoke(main, arguments, env=environ, catch_exceptions=False, **options)
