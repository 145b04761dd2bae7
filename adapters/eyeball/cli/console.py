"""`eyeball console`: the console and its API on loopback, in a process that runs no tool."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path

import click

from eyeball.api.root import AsyncEyeball
from eyeball.cli.common import (
    app_option,
    by_option,
    lives_in_memory,
    options_of,
    project_option,
    start_logging,
)
from eyeball.cli.http_server import LOOPBACK, listen, server_settings, stoppable_server
from eyeball.cli.processes import check_start
from eyeball.console import address
from eyeball.web import Caller, HttpApi, Request
from eyeball.web.asgi import application_of
from eyeball_core.domain.errors import ConfigurationError, forbidden
from eyeball_core.domain.values import Json


class _ApiWithoutCalls(HttpApi):
    """A sync call would run in this process, although it takes no queued work."""

    async def _serve(self, request: Request, caller: Caller) -> tuple[int, Json]:
        if request.path == "/v1/execute":
            raise forbidden("`eyeball console` runs no tools. Send calls to `eyeball serve`.")
        return await super()._serve(request, caller)


@click.command()
@app_option
@project_option
@by_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-open", is_flag=True, help="Print the address, and start no browser.")
def console(app: str | None, project: str | None, by: str | None, port: int, no_open: bool) -> None:
    """Open the console on the database, as an operator. It runs no work: a worker does that."""
    start_logging()
    eyeball = _idle_eyeball(app, project)
    wiring = eyeball._wiring
    if lives_in_memory(wiring):
        raise ConfigurationError("A new memory:// database is empty: set EYEBALL_DATABASE_URL.")
    api = _ApiWithoutCalls(eyeball, keys="")
    key = api.add_operator_key(wiring.caller.signature(by))
    check_start(wiring)
    server = stoppable_server(server_settings(application_of(api)))
    with ExitStack() as stack:
        listener = stack.enter_context(listen(LOOPBACK, port))
        url = address(f"http://{LOOPBACK}:{listener.getsockname()[1]}", key)
        click.echo(f"The console is at {url}")
        click.echo("The key in that address is an operator's, and lasts until you press Ctrl-C.")
        if not no_open and _has_a_browser():
            _open_privately(url, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        server.run([listener])


def _idle_eyeball(app: str | None, project: str | None) -> AsyncEyeball:
    options = options_of(
        app,
        project=project,
        worker=False,
        worker_concurrency=0,
        create=False,
        require_approval=(),  # The policy would warn of the tools that this process lacks.
    )
    return AsyncEyeball(**options)


def _has_a_browser() -> bool:
    """Without a display, Python would start a text browser, which cannot show the console."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(os.environ.get(name) for name in signs)


def _open_privately(url: str, folder: Path) -> None:
    """Other users can read a browser's command line, so pass the key in a private file."""
    page = folder / "console.html"
    page.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">'
    )
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
