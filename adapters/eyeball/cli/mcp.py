import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from typing import TextIO

import click

from eyeball.agents.offer import Offer, chosen
from eyeball.api.root import AsyncEyeball
from eyeball.cli.common import app_option, options_of, project_option, start_logging, tools_option
from eyeball_core.domain.errors import ConfigurationError
from eyeball_core.domain.events import CallerKind
from eyeball_core.domain.names import checked_user


@click.command()
@tools_option
@app_option
@project_option
@click.option("--user", required=True, metavar="ID", help="The user that every call acts for.")
@click.option(
    "--only",
    metavar="PATTERN",
    multiple=True,
    help="Serve only these tools: a name, or a pattern like 'gmail.*'. May be repeated.",
)
@click.option("--read-only", is_flag=True, help="Serve only tools that change nothing.")
def mcp(
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    user: str,
    only: Sequence[str],
    read_only: bool,
) -> None:
    """Serve the tools to an MCP client over standard input and output."""
    from eyeball.mcp.server import ToolServer

    user_id = checked_user(user, "--user")
    start_logging()
    stdout = _take_stdout()
    # A client may end this process at any time, so it takes on nobody else's queued work.
    options = options_of(app, modules, project=project, caller_kind=CallerKind.MCP, worker=False)
    eyeball = AsyncEyeball(**options)

    async def serve() -> None:
        specs = chosen(await eyeball.tools.list(), only or ["*"])
        specs = [spec for spec in specs if spec.read_only or not read_only]
        if not specs:
            raise ConfigurationError("None of those tools is read-only.")
        async with eyeball:
            offer = Offer(eyeball.tools, eyeball.executions, specs)
            await ToolServer(offer, eyeball.executions, user_id).serve(stdout)

    # The SDK reads in a thread that no exception can interrupt.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve())


def _take_stdout() -> TextIO:
    """Keep standard output for the protocol, and send all else that is printed to standard error.

    The SDK does so only while it serves; tools also print when imported and when closing.
    """
    protocol = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return protocol
