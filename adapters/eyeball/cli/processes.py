"""Start-up steps for the commands that run until they are stopped."""

import gc
import signal

from eyeball.cli.common import run_on_new_loop
from eyeball.hosting.collector import BUSY_THRESHOLD
from eyeball.wiring import Wiring
from eyeball_core.services.runtime.logs import log
from eyeball_ports.store import StoreUnavailable

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def calm_collector() -> None:
    """Collect garbage less often. It affects the whole process, so only our commands do it."""
    gc.freeze()
    gc.set_threshold(BUSY_THRESHOLD)


def check_start(wiring: Wiring) -> None:
    """Fail on a wrong database or vault key before any work is taken. An outage may pass."""

    async def check() -> None:
        try:
            await wiring.check()
        except StoreUnavailable as error:
            log.warning("Starting without the database; /ready will say when it is back. %s", error)

    run_on_new_loop(check())
