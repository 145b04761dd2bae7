"""The real engine, wired to a simulated process's store, tools and time."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from attrs import evolve

from eyeball.testing.workflow.chores import Rounds
from eyeball.testing.workflow.providers import UnreliableTool
from eyeball.wiring import Wiring
from eyeball_core.domain.errors import Conflict
from eyeball_core.domain.execution import Execution
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.admission import Admission
from eyeball_core.services.calls.enqueue import Enqueue
from eyeball_core.services.calls.queries import ExecutionQuery
from eyeball_core.services.calls.requests import ExecuteRequest
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.engine import Engine, Ports
from eyeball_core.services.runtime.settings import Settings
from eyeball_ports.executions import ExecutionFilter
from eyeball_ports.tools import Tool
from eyeball_ports.transactions import HostTransaction

if TYPE_CHECKING:
    from eyeball.testing.workflow.process import Process

_PAGE = 100
_PERSON = "a simulated person"


class SimulatedWiring(Wiring):
    def __init__(self, process: "Process") -> None:
        self._process = process
        world = process.world
        super().__init__(**world.options | {"store": world.store, "clock": world.machine})

    def __enter__(self) -> "SimulatedEngine":
        """Every operation of the API begins here."""
        self._process.loop.check_alive()
        return cast(SimulatedEngine, super().__enter__())

    def _new_engine(self, ports: Ports, catalog: Catalog) -> Engine:
        return SimulatedEngine(ports, catalog, self.settings, self._process)


class SimulatedEngine(Engine):
    def __init__(
        self, ports: Ports, catalog: Catalog, settings: Settings, process: "Process"
    ) -> None:
        store = process.link.reach(ports.store, "store")
        files = store.files if ports.files is ports.store.files else ports.files
        ports = evolve(ports, store=store, files=files, monotonic=process.loop.time)
        super().__init__(ports, cast(Catalog, _Catalog(catalog, process)), settings)
        self.admission = cast(Admission, _Admission(self.admission, process))
        self.enqueue = cast(Enqueue, _Enqueue(self.enqueue, process))
        world = process.world
        self.rounds = self._chores = Rounds(self.node, world.store.database, world.chore_errors)
        self._process = process

    def start(self) -> None:
        self._process.link.on_use(self.rounds.notice_change)
        super().start()
        # The engine takes each jump in time for a stall, and would wait for other processes to
        # renew their leases. No other process is alive here.
        self.rounds.start(0, self.recovery.sweep)
        if approve := self._process.world.approve:
            self.rounds.start(0, partial(self._answer_approval_requests, approve))

    async def _answer_approval_requests(self, approve: Callable[[Execution], bool]) -> None:
        caller = self._process.wiring.caller
        waiting = ExecutionFilter(caller.project, awaiting_approval=True)
        if not await self.ports.store.executions.count(waiting):
            return  # Listing in every round would look like a workflow that polls for ever.
        query = ExecutionQuery(awaiting_approval=True)
        for execution in await self.executions.list(caller, query, _PAGE, None):
            with suppress(Conflict):  # It has just expired, or the workflow has answered it.
                if approve(execution):
                    await self.review.approve(caller, execution.execution_id, _PERSON)
                else:
                    await self.review.deny(caller, execution.execution_id, _PERSON, None)


class _Catalog:
    """A catalog whose tools meet faults."""

    def __init__(self, catalog: Catalog, process: "Process") -> None:
        self._catalog = catalog
        self._process = process
        self.runnable = {
            identity: _unreliable(tool, process) for identity, tool in catalog.runnable.items()
        }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._catalog, name)

    def get(self, name: object) -> Tool:
        return _unreliable(self._catalog.get(name), self._process)


class _Admission:
    """Brings faults to the function of `tools.once` too, and tells the story of replays."""

    def __init__(self, admission: Admission, process: "Process") -> None:
        self._admission = admission
        self._process = process

    async def execute(self, caller: Caller, request: ExecuteRequest) -> Execution:
        if request.once:
            request = request.replace(once=_unreliable(request.once, self._process))
        execution = await self._admission.execute(caller, request)
        if execution.replayed:
            story = self._process.world.story
            story.tell(f"the workflow's new request replays {story.call(execution.execution_id)}")
        return execution


class _Enqueue:
    """Brings faults to the writes inside a host's transaction."""

    def __init__(self, enqueue: Enqueue, process: "Process") -> None:
        self._enqueue = enqueue
        self._link = process.link

    async def enqueue(
        self, caller: Caller, request: ExecuteRequest, transaction: HostTransaction
    ) -> Execution:
        executions = self._link.reach(transaction.executions, "executions")
        return await self._enqueue.enqueue(
            caller, request, transaction._replace(executions=executions)
        )


def _unreliable(tool: Tool, process: "Process") -> Tool:
    return cast(Tool, UnreliableTool(tool, process))
