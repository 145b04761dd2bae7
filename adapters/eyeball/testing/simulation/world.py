"""The processes, the store and the requests between them. One thing happens at a time."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar, cast

from eyeball.credentials.intake import checked_secrets
from eyeball.credentials.sign_in import OAuthServers
from eyeball.testing.clock import ManualClock
from eyeball.testing.fakes import FakeWebhookSender
from eyeball.testing.invariants import require
from eyeball.testing.remote import Remote
from eyeball.testing.simulation import outside
from eyeball.testing.simulation.process import Process, Request
from eyeball.testing.simulation.provider import TOOLS, Provider, SimulatedTool
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.engine import Engine, Ports
from eyeball_core.services.runtime.settings import Settings
from eyeball_ports.store import Store, StoreUnavailable
from eyeball_ports.usage import Usage

T = TypeVar("T")

PROJECT = "kit"
LEASE_MS = 10_000
_MAX_REQUESTS = 2000
_LONGEST_TIMER_SECONDS = 3600


class Fault(Enum):
    """What happens to one request to the store or the usage service, or one look-up."""

    NONE = auto()
    DELAY = auto()
    """It is held up on its way there."""
    DELAY_ANSWER = auto()
    """It takes effect, and its answer is held up."""
    CRASH_BEFORE = auto()
    CRASH_AFTER = auto()
    """It takes effect, and its process dies before it hears so."""
    REFUSE = auto()
    """It fails, and certainly had no effect."""
    LOSE_ANSWER = auto()
    """It takes effect, and the connection breaks."""
    OUTAGE = auto()
    """The same, and then the process can reach nothing for a while."""
    LAND_LATE = auto()
    """An outage begins while it is on its way. It takes effect some time later."""

    def __repr__(self) -> str:
        return str(self)


class World:
    def __init__(
        self,
        store: Store,
        metered: bool,
        concurrency: Iterable[int],
        key_ttl_ms: int | None = None,
    ) -> None:
        self.store = store
        self.clock = ManualClock()
        self.key_ttl = timedelta(milliseconds=key_ttl_ms) if key_ttl_ms else None
        self.usage_log = outside.UsageLog() if metered else None
        self.provider = Provider(self.clock)
        self.held: list[Callable[[], None]] = []
        """Each lets one delayed thing go on, or ends an outage."""
        self.hazards: Mapping[str, Fault] = {}
        """By purpose: the fault for each step's first such request, unless the step names one."""
        self.disturbed: set[str] = set()
        """The names of the requests that have met a fault."""
        self.stalls: dict[str, list[datetime]] = {}
        """By name: when a request failed, or went on after being held up."""
        self.observe: Callable[[Request, Any], None] = lambda *_: None
        """Told of each request that has taken effect, and of its result."""
        self._wire: deque[Request] = deque()
        self._io = asyncio.new_event_loop()
        self.processes = [
            self._boot(Settings(worker_concurrency=each, lease_ms=LEASE_MS, key_ttl_ms=key_ttl_ms))
            for each in concurrency
        ]

    def run_directly(self, work: Awaitable[T]) -> T:
        """Use the real store, on a real event loop, while no process runs."""
        return self._io.run_until_complete(work)

    def run(self, faults: Iterable[Fault] = ()) -> None:
        """Until no process has a request left. The first requests meet `faults`, in order."""
        plan, hazards = iter(faults), dict(self.hazards)
        for _ in range(_MAX_REQUESTS):
            for process in list(self.processes):
                process.run()
                if process.closing and process.closing.done():
                    process.closing.result()
                    self.crash(process)
            if not self._wire:
                return
            request = self._wire.popleft()
            if request.process.cut_off:
                self.disturbed.add(request.name)
                self._fail(request, uncertain=False)
            elif request.process.alive:
                self._carry(request, next(plan, None) or hazards.pop(request.purpose, Fault.NONE))
        require(False, "An engine with nothing to do comes to rest.", request.name)

    def advance(self, milliseconds: int) -> None:
        self.clock.advance(milliseconds=milliseconds)
        for process in self.processes:
            process.run(min(milliseconds / 1000, _LONGEST_TIMER_SECONDS))

    def crash(self, process: Process) -> None:
        """A new process takes its place. What the old one had sent may still arrive."""
        process.kill()
        # A real process's locks end with it.
        self.run_directly(self.store.jobs.retire(process.engine.node.owner))
        self.disturbed.add("crash")
        self.processes[self.processes.index(process)] = self._boot(process.engine.settings)

    def close(self) -> None:
        for process in self.processes:
            process.kill()
        try:
            self.run_directly(self.store.close())
        finally:
            self._io.close()

    def _carry(self, request: Request, fault: Fault) -> None:
        process = request.process
        if fault is not Fault.NONE:
            process.troubled = True
            self.disturbed.add(request.name)
        if fault in (Fault.OUTAGE, Fault.LAND_LATE):
            process.cut_off = True
            self.held.append(partial(setattr, process, "cut_off", False))
        match fault:
            case Fault.NONE:
                self._answer(request, self._perform(request))
            case Fault.DELAY:
                self._hold(request, partial(self._carry, request, Fault.NONE))
            case Fault.DELAY_ANSWER:
                self._hold(request, partial(self._answer, request, self._perform(request)))
            case Fault.CRASH_BEFORE:
                self.crash(process)
            case Fault.CRASH_AFTER:
                self._perform(request)
                self.crash(process)
            case Fault.REFUSE:
                self._fail(request, uncertain=False)
            case Fault.LOSE_ANSWER | Fault.OUTAGE:
                self._perform(request)
                self._fail(request, uncertain=True)
            case Fault.LAND_LATE:
                self.held.append(partial(self._perform, request))
                self._fail(request, uncertain=True)

    def _hold(self, request: Request, rest: Callable[[], None]) -> None:
        def go_on() -> None:
            self.stalls.setdefault(request.name, []).append(self.clock.now())
            rest()

        self.held.append(go_on)

    def _perform(self, request: Request) -> Any:
        result = self.run_directly(request.perform())
        self.observe(request, result)
        return result

    def _answer(self, request: Request, result: object) -> None:
        if request.process.alive and not request.reply.done():
            request.reply.set_result(result)

    def _fail(self, request: Request, uncertain: bool) -> None:
        error: Exception = StoreUnavailable("The simulated store failed.", uncertain=uncertain)
        if request.name.startswith(("usage.", "provider.")):
            error = EyeballError(ErrorCode.RATE_LIMITED, "The simulated service failed.")
        self.stalls.setdefault(request.name, []).append(self.clock.now())
        if not request.reply.done():
            request.reply.set_exception(error)

    def _boot(self, settings: Settings) -> Process:
        def build(process: Process) -> Engine:
            store = cast(Store, Remote(process.send, self.store, "store"))
            usage = Remote(process.send, self.usage_log, "usage") if self.usage_log else None
            credentials = outside.FakeCredentials()
            ports = Ports(
                store=store,
                files=store.files,
                webhook_sender=FakeWebhookSender(),
                tokens=credentials,
                authorization=OAuthServers({}, self.clock),
                intake=checked_secrets,
                clock=self.clock,
                monotonic=process.monotonic,
                credentials=credentials,
                usage=cast(Usage | None, usage),
            )
            catalog = Catalog(SimulatedTool(name, process, self.provider) for name in TOOLS)
            return Engine(ports, catalog, settings)

        return Process(self._wire, build)
