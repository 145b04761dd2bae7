"""The tools, as a simulated process reaches them: each call may meet a fault."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from eyeball.testing.workflow.faults import Fault, Kind, Site
from eyeball.testing.workflow.story import in_words
from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_ports.tools import Abandoned, Tool, ToolContext

if TYPE_CHECKING:
    from eyeball.testing.workflow.process import Process

_IO_SECONDS = 1


class UnreliableTool:
    """It is the tool that it wraps in all but `invoke` and `look_up`."""

    def __init__(self, tool: Tool, process: "Process") -> None:
        self._tool = tool
        self._process = process
        self._story = process.world.story

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        with self._process.wiring as engine:  # It refuses a process that has crashed.
            rounds = engine.rounds
        with rounds.during_call(context.execution_id):
            return await self._meet_fault(input, context)

    async def look_up(self, input: dict[str, Any], context: ToolContext) -> Any:
        self._process.loop.check_alive()
        with self._running_users_code(f"look-up of {self._tool.spec.name}"):
            return await self._tool.look_up(input, context)

    @contextmanager
    def _running_users_code(self, name: str) -> Iterator[None]:
        """Keep what it raises for the verdict, since the engine would only log it."""
        loop = self._process.loop
        try:
            with loop.allowing_io(_IO_SECONDS):
                yield
        except BaseException as error:
            # Code that unwinds after a crash may raise anything in the crash's place.
            if loop.alive and not isinstance(error, asyncio.CancelledError):
                self._process.world.tool_errors.append((name, error))
            raise

    async def _meet_fault(self, input: dict[str, Any], context: ToolContext) -> Any:
        call = self._story.call(context.execution_id)
        match fault := self._process.world.schedule.step(Site.CALL):
            case Fault(kind=Kind.CRASH_BEFORE):
                self._process.crash(fault, f"just before it calls {call}")
            case Fault(kind=Kind.CRASH_AFTER):
                await self._call_and_drop_the_answer(input, context)
                self._process.crash(fault, "before it hears the answer")
            case Fault(kind=Kind.LOSE_REQUEST):
                self._story.tell(f"the request for {call} is lost before it reaches the provider")
                raise _no_answer()
            case Fault(kind=Kind.LOSE_ANSWER):
                await self._call_and_drop_the_answer(input, context)
                self._story.tell("its answer is lost")
                raise _no_answer()
            case Fault(kind=Kind.THROTTLE, duration=wait):
                self._story.tell(f"the provider throttles {call}, and asks for {in_words(wait)}")
                message = "The provider is throttling (simulated)."
                raise ToolError(ErrorCode.RATE_LIMITED, message, retry_after=wait.total_seconds())
            case Fault(kind=Kind.LAND_LATE):
                self._story.tell(f"the request for {call} is held up on its way to the provider")
                return await self._hold_up(fault, input, context)
        return await self._call(input, context)

    async def _call(self, input: dict[str, Any], context: ToolContext, late: bool = False) -> Any:
        call = self._story.call(context.execution_id)
        self._story.tell(f"the request for {call} arrives" if late else f"Eyeball calls {call}")
        try:
            with self._running_users_code(f"tool {self._tool.spec.name}"):
                output = await self._tool.invoke(input, context)
        except Exception as error:
            self._story.tell(f"the tool {call} raises {type(error).__name__}")
            raise
        self._process.world.answered_calls += 1
        return output

    async def _call_and_drop_the_answer(self, input: dict[str, Any], context: ToolContext) -> None:
        with suppress(Exception):  # An error is an answer too.
            await self._call(input, context)

    async def _hold_up(self, fault: Fault, input: dict[str, Any], context: ToolContext) -> Any:
        """The request arrives some time after the engine has given up on it."""

        async def arrive() -> Any:
            await asyncio.sleep(fault.duration.total_seconds())
            try:
                return await self._call(input, context, late=True)
            except ToolError:
                raise
            except Exception:
                raise asyncio.CancelledError from None  # as Abandoned specifies

        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            self._process.loop.check_alive()
            raise Abandoned(self._process.start_late_call(arrive())) from None


def _no_answer() -> ToolError:
    message = "The provider did not answer (simulated)."
    return ToolError(ErrorCode.TIMEOUT, message, outcome_unknown=True)
