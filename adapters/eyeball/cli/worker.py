import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path

import click

from eyeball.cli.common import (
    app_option,
    lives_in_memory,
    load_app,
    options_of,
    run_on_new_loop,
    start_logging,
    tools_option,
)
from eyeball.cli.display import printable
from eyeball.cli.processes import STOP_SIGNALS, calm_collector, check_start
from eyeball.wiring import Wiring
from eyeball_core.domain.names import toolkit_of
from eyeball_core.services.runtime.settings import Settings


@click.command()
@tools_option
@app_option
def worker(modules: Sequence[str], app: str | None) -> None:
    """Run every project's queued work and deliver webhooks, until SIGTERM or Ctrl-C."""
    start_logging()
    options = options_of(app, modules)
    wiring = load_app(app)._wiring if app else Wiring(**options)
    if app and not (wiring.settings.worker and wiring.settings.worker_concurrency):
        # The host's own processes only queue calls, and leave it to this one to run them.
        concurrency = wiring.settings.worker_concurrency or Settings().worker_concurrency
        wiring = wiring.with_options(worker=True, worker_concurrency=concurrency)
    store = _store_of(wiring)  # before a missing file is created
    check_start(wiring)

    async def work() -> None:
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for each in STOP_SIGNALS:
            signal.signal(each, lambda *_: loop.call_soon_threadsafe(stop.set))
        await wiring.open()
        try:
            calm_collector()
            click.echo(printable(f"Eyeball is working.\nStore: {store}\n{_tools_of(wiring)}"))
            if not wiring.settings.worker_concurrency:
                click.echo("EYEBALL_WORKER_CONCURRENCY is 0, so this worker runs no queued calls.")
            await stop.wait()
        finally:
            await wiring.close()

    run_on_new_loop(work())


def _store_of(wiring: Wiring) -> str:
    """Never the whole URL, which may hold a password."""
    if own := wiring.options.get("store"):
        return f"your own {type(own).__name__}"
    scheme, _, rest = wiring.database.strip().partition("://")
    if scheme.startswith("postgres"):
        from eyeball.storage.postgres.url import options

        given = options(f"postgresql://{rest}")
        names = [name for name in ("host", "port", "dbname") if name in given]
        place = " ".join(f"{name}={given[name]}" for name in names)
        # An unescaped @ or / in a password leaves parts of it in these.
        return "Postgres" if "@" in place else f"Postgres {place}"
    if lives_in_memory(wiring):
        return "memory, where no other process can queue work"
    path = Path(rest[1:]).expanduser().absolute()
    advice = "If your work is queued elsewhere, set EYEBALL_DATABASE_URL."
    return f"SQLite at {path}" + ("" if path.exists() else f", which is new and empty. {advice}")


def _tools_of(wiring: Wiring) -> str:
    catalog = wiring.catalog
    names = sorted({tool.spec.name for tool in catalog.runnable.values()})
    own = [name for name in names if not catalog.built_in.get(name)]
    toolkits = sorted({toolkit_of(name) for name in names if name not in own})
    return (
        f"Your tools: {', '.join(own) or 'none. Add them with --tools or --app.'}\n"
        f"Built-in toolkits: {', '.join(toolkits) or 'none'}"
    )
