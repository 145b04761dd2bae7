import asyncio
import json
import multiprocessing
import os
import secrets
import shlex
import signal
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from math import ceil
from typing import Any

import click
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from eyeball import config, console
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball.cli.common import (
    app_option,
    lives_in_memory,
    load_app,
    options_of,
    project_option,
    run_on_new_loop,
    start_logging,
    tools_option,
)
from eyeball.cli.http_server import LOOPBACK, listen, server_settings, stoppable_server
from eyeball.cli.processes import STOP_SIGNALS, calm_collector, check_start
from eyeball.web import HttpApi
from eyeball.web.asgi import Application, application_of
from eyeball.web.keyring import new_key
from eyeball.web.rate_limits import create_bucket_file
from eyeball.wiring import Wiring
from eyeball_core.domain.errors import ConfigurationError
from eyeball_core.services.engine import LEAST_DRAIN_SECONDS
from eyeball_core.services.runtime.logs import log
from eyeball_ports.store import StoreUnavailable

_LAST_ANSWERS_SECONDS = 4
"""After the drain, for interrupted calls to be recorded and answered."""
_FIRST_MAIL = {
    "tool": "gmail.send_email",
    "userId": "demo_user",
    "input": {"to": ["guest@example.com"], "subject": "Hello", "body": "Sent once."},
}


@click.command()
@tools_option
@app_option
@project_option
@click.option("--host", envvar="HOST", default=LOOPBACK, show_default=True, show_envvar=True)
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
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    host: str,
    port: int,
    workers: int,
    sandbox: bool,
) -> None:
    """Serve the HTTP API, and run queued work. If there is no API key at all, it makes one."""
    start_logging()
    host = host.strip().strip("[]") or LOOPBACK  # A blank one would mean every interface.
    if project is not None:
        os.environ["EYEBALL_PROJECT_ID"] = config.checked_project(project, "--project")
    if sandbox and app:
        raise click.UsageError("--sandbox makes an Eyeball of its own: drop --app.")
    with ExitStack() as stack:
        if sandbox:
            from eyeball.testing.sandbox import Sandbox

            stand_in = stack.enter_context(Sandbox())
            environ = {**os.environ, **stand_in.environ}
            eyeball: Eyeball | AsyncEyeball = stand_in.async_eyeball(
                environ=environ, **options_of(app, modules), **_sandbox_vault()
            )
        else:
            eyeball = _eyeball(app, modules)
        wiring, key = eyeball._wiring, None
        if workers > 1 and lives_in_memory(wiring):
            raise ConfigurationError(
                "Processes cannot share memory:// or a sandbox: drop --workers."
            )
        keys = config.text(wiring.environ, "EYEBALL_API_KEYS") or ""
        if not (keys or _may_have_stored_keys(wiring)):
            key = new_key()
            keys = f"{key}:{project or wiring.caller.project}"
        api = HttpApi(eyeball, keys)
        application = application_of(api)
        console_key = api.add_operator_key("sandbox", project) if sandbox else None
        check_start(wiring)
        if workers == 1:
            build = partial(_drain_at_signal, wiring, application)
        else:
            bucket_file = _new_bucket_file(stack) if api.limits_rates else None
            # These reach each process through a pipe, so a tool's subprocess inherits no key.
            build = partial(worker_application, app, modules, keys, bucket_file)
        settings = server_settings(
            build,
            factory=True,
            workers=workers,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=ceil(_longest_drain(wiring)) + _LAST_ANSWERS_SECONDS,
        )
        listener = stack.enter_context(listen(host, port))
        if workers == 1:
            run = partial(stoppable_server(settings).run, [listener])
        else:
            run = partial(_Supervisor(settings, [listener]).run)
        _print_how_to_connect(host, listener.getsockname()[1], key, console_key)
        run()


def worker_application(
    app: str | None, modules: Sequence[str], keys: str, bucket_file: str | None
) -> Application:
    start_logging()
    try:
        eyeball = _eyeball(app, modules)
    except ConfigurationError as error:
        log.error("%s", error)
        raise SystemExit(STARTUP_FAILURE) from None  # Any other code has it restarted for ever.
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    api = HttpApi(eyeball, keys, bucket_file=bucket_file)
    return _drain_at_signal(eyeball._wiring, application_of(api))


def _new_bucket_file(stack: ExitStack) -> str:
    try:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="eyeball-"))
    except OSError:
        message = "Workers share rate limits in a file: set TMPDIR to a folder that can be written."
        raise ConfigurationError(message) from None
    create_bucket_file(path := os.path.join(folder, "buckets.db"))
    return path


def _eyeball(app: str | None, modules: Sequence[str]) -> Eyeball | AsyncEyeball:
    options = options_of(app, modules)
    return load_app(app) if app else AsyncEyeball(**options)


def _sandbox_vault() -> dict[str, str]:
    """A sandbox gives every user an account, unless the vault is asked for by name."""
    if config.text(os.environ, "EYEBALL_CREDENTIALS") != "vault":
        return {}
    log.info("EYEBALL_CREDENTIALS is vault, so each user of this sandbox needs a connection.")
    return {"vault_key": secrets.token_hex(32)}


def _may_have_stored_keys(wiring: Wiring) -> bool:
    """True during an outage, which must not put a working key into a production log."""

    async def ask() -> bool:
        try:
            return bool(wiring.store.api_keys and await wiring.store.api_keys.all())
        except StoreUnavailable:
            return True
        finally:
            await wiring.store.close()

    return run_on_new_loop(ask())


def _longest_drain(wiring: Wiring) -> float:
    if wiring.settings.drain_ms is not None:
        return wiring.settings.drain_ms / 1000
    return LEAST_DRAIN_SECONDS + max(spec.timeout for spec in wiring.catalog.specs())


def _stop_with_parent() -> None:
    """An orphan would keep the port from the server that replaces its parent."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _drain_at_signal(wiring: Wiring, application: Application) -> Application:
    """Start the drain at the signal: uvicorn tells an application only after its last request."""
    calm_collector()
    loop = asyncio.get_running_loop()

    def stop(stop_serving: Any, *details: object) -> None:
        loop.call_soon_threadsafe(wiring.begin_closing)
        stop_serving(*details)

    for each in STOP_SIGNALS:
        signal.signal(each, partial(stop, signal.getsignal(each)))
    return application


class _Supervisor(Multiprocess):
    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise ConfigurationError("A process could not start; the log says why.")

    def keep_subprocess_alive(self) -> None:
        """uvicorn would also kill a process that is slow to answer a ping, with all its calls."""
        for index, process in enumerate(self.processes):
            if process.exitcode == STARTUP_FAILURE:
                self.should_exit.set()
            elif process.exitcode is not None and not self.should_exit.is_set():
                log.warning("Process %s died; starting another.", process.pid)
                self.processes[index] = Process(self.config, self.sockets)
                self.processes[index].start()

    def terminate_all(self) -> None:
        for listener in self.sockets:  # Or new connections would wait here, with none to accept.
            listener.close()
        super().terminate_all()


def _print_how_to_connect(host: str, port: int, key: str | None, sandbox_key: str | None) -> None:
    reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    url = f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"
    click.echo(f"Eyeball is serving at {url}")
    if sandbox_key:
        click.echo("This is a sandbox: built-in tools reach no real provider, and nothing is kept.")
        click.echo(f"The console, with an operator's key: {console.address(url, sandbox_key)}")
    if key:
        request = f"{url}/v1/executions -H 'Authorization: Bearer {key}'"
        if sandbox_key:
            data = shlex.quote(json.dumps(_FIRST_MAIL))
            request = request.replace("executions", "execute", 1)
            request += f" -H 'Idempotency-Key: first' --data {data}"
        click.echo(f"EYEBALL_API_KEYS is not set, so this key lasts until the server stops: {key}")
        click.echo(f"\ncurl {request}\n")
