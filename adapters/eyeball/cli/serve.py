import json
import os
import secrets
import shlex
import signal
import socket
from collections.abc import Sequence
from contextlib import ExitStack

import click
import uvicorn
from uvicorn.supervisors import Multiprocess

from eyeball import config
from eyeball.api.root import AsyncEyeball
from eyeball.cli.common import load_tools, project_option, start_logging, tools_option
from eyeball.cli.worker import check_start
from eyeball.web import asgi_app
from eyeball.web.asgi import Application
from eyeball_core.domain.errors import ConfigurationError

_MODULES = "EYEBALL_SERVE_TOOLS"
"""How `--tools` reaches worker processes."""
_FIRST_MAIL = {
    "tool": "gmail.send_email",
    "userId": "demo_user",
    "input": {"to": ["guest@example.com"], "subject": "Hello", "body": "Sent once."},
}


@click.command()
@tools_option
@project_option
@click.option("--host", envvar="HOST", default="127.0.0.1", show_default=True, show_envvar=True)
@click.option(
    "--port",
    envvar="PORT",
    type=click.IntRange(0, 65535),
    default=3000,
    show_default=True,
    show_envvar=True,
)
@click.option("--workers", type=click.IntRange(1), default=1, help="The number of processes.")
@click.option("--sandbox", is_flag=True, help="Use stand-in providers and a throwaway database.")
def serve(
    modules: Sequence[str], project: str | None, host: str, port: int, workers: int, sandbox: bool
) -> None:
    """Serve the HTTP API, and run queued work. Without EYEBALL_API_KEYS it makes a key."""
    start_logging()
    if project is not None:
        os.environ["EYEBALL_PROJECT_ID"] = config.checked_project(project, "--project")
    key = None
    if not config.text(os.environ, "EYEBALL_API_KEYS"):
        key = f"eyk_{secrets.token_urlsafe(24)}"
        project = config.text(os.environ, "EYEBALL_PROJECT_ID") or "default"
        os.environ["EYEBALL_API_KEYS"] = f"{key}:{project}"
    if workers > 1 and (sandbox or config.text(os.environ, "EYEBALL_DATABASE_URL") == "memory://"):
        raise ConfigurationError("Processes cannot share memory:// or a sandbox: drop --workers.")
    with ExitStack() as stack:
        tools = load_tools(modules)
        if sandbox:
            from eyeball.testing.sandbox import Sandbox

            stand_in = stack.enter_context(Sandbox())
            environ = {**os.environ, **stand_in.environ}
            eyeball = stand_in.async_eyeball(tools=tools, environ=environ)
        else:
            eyeball = AsyncEyeball(tools=tools)
        application = asgi_app(eyeball)
        if not sandbox:
            check_start()
        listener = stack.enter_context(_listen(host, port))
        _greet(host, listener.getsockname()[1], key, sandbox)
        os.environ[_MODULES] = json.dumps(modules)
        settings = uvicorn.Config(
            application if workers == 1 else f"{__name__}:worker_application",
            factory=workers > 1,
            workers=workers,
            lifespan="on",
            ws="none",
            access_log=False,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=max(1, eyeball._wiring.settings.drain_ms // 1000),
        )
        if workers > 1:
            Multiprocess(settings, sockets=[listener]).run()
        else:
            # uvicorn raises the signal again once it has drained, which would look like a crash.
            for each in (signal.SIGINT, signal.SIGTERM):
                signal.signal(each, lambda *_: setattr(server, "should_exit", True))
            server = uvicorn.Server(settings)
            server.run([listener])


def worker_application() -> Application:
    start_logging()
    return asgi_app(AsyncEyeball(tools=load_tools(json.loads(os.environ[_MODULES]))))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigurationError(f"Cannot listen on {host} port {port}: {error.strerror}") from None


def _greet(host: str, port: int, key: str | None, sandbox: bool) -> None:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    click.echo(f"Eyeball is serving at {url}")
    if sandbox:
        click.echo("This is a sandbox: built-in tools reach no real provider, and nothing is kept.")
    if key:
        request = f"{url}/v1/executions -H 'Authorization: Bearer {key}'"
        if sandbox:
            data = shlex.quote(json.dumps(_FIRST_MAIL))
            request = request.replace("executions", "execute", 1)
            request += f" -H 'Idempotency-Key: first' --data {data}"
        click.echo(f"EYEBALL_API_KEYS is not set, so this key lasts until the server stops: {key}")
        click.echo(f"\ncurl {request}\n")
