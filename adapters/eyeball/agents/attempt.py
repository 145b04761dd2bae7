"""One call of an agent's own tool, as an execution.

The tool stays in the framework's task or thread, with its context, timeouts and cancellation.
The engine runs a stand-in, which tells the framework to go ahead and waits to hear the outcome.
"""

import asyncio
from collections.abc import Awaitable, Callable
from types import TracebackType
from typing import Any, Self

from eyeball.agents.bridge import Bridge
from eyeball.agents.mailbox import Mailbox
from eyeball.agents.results import Result, failure, result_of
from eyeball_core.domain.errors import ErrorCode, EyeballError, ToolError
from eyeball_core.domain.execution import Execution
from eyeball_core.domain.outputs import Output
from eyeball_core.domain.values import Json, NotJson
from eyeball_ports.tools import Abandoned

StandIn = Callable[[], Awaitable[Json]]


class Attempt:
    """Use it in `with` or `async with`, and call the tool there only if `may_run`.

    Leaving the block waits until the outcome is recorded. The first outcome that is reported
    counts, and with none it is unknown. A ToolError is reported and swallowed.
    """

    record: Execution | EyeballError
    """After the block: the execution, or the executor's refusal."""

    def __init__(self, bridge: Bridge, execute: Callable[[StandIn], Awaitable[Execution]]) -> None:
        self.may_run = False
        self._bridge = bridge
        self._execute = execute
        self._reported = False
        self._outcome: Mailbox[Output | ToolError] = Mailbox()
        self._dispatched: Mailbox[bool] = Mailbox()
        self._ending: Mailbox[Execution | Exception] = Mailbox()

    @property
    def result(self) -> Result:
        """After the block: what to tell the model, if the tool gave no output just now."""
        record = self.record
        return failure(record.error) if isinstance(record, EyeballError) else result_of(record)

    def succeeded(self, output: object) -> None:
        try:
            recorded = Output.of(output)
        except NotJson as error:  # The call took effect all the same.
            recorded = Output.of({"note": error.describe("The output was not recorded: it")})
        self._report(recorded)

    def rejected(self) -> None:
        """The tool or the framework turned the call down. The key stays free."""
        message = "The call was turned down, and did nothing."
        self.failed(ToolError(ErrorCode.INVALID_INPUT, message))

    def suspended(self) -> None:
        """The tool stopped to wait for a person or for the host. The key stays free."""
        message = "The agent suspended the call before it acted."
        self.failed(ToolError(ErrorCode.EXECUTION_INTERRUPTED, message))

    def failed(self, error: BaseException | None = None) -> None:
        """Only a ToolError can say that there was no effect. Others' messages are not recorded."""
        if not isinstance(error, ToolError):
            what = f"raised {type(error).__name__}" if error else "reported an error"
            error = ToolError(ErrorCode.PROVIDER_ERROR, f"The tool {what}.", outcome_unknown=True)
        self._report(error)

    def _report(self, outcome: Output | ToolError) -> None:
        if not self._reported:
            self._reported = True
            self._outcome.put(outcome)

    def __enter__(self) -> Self:
        try:
            self._start_on(self._bridge.loop_blocking())
            self._began(self._dispatched.get_blocking())
        except BaseException:  # The commit goes on, though the tool will not be called.
            self.suspended()
            raise
        return self

    async def __aenter__(self) -> Self:
        try:
            self._start_on(await self._bridge.loop())
            self._began(await self._dispatched.get())
        except BaseException:
            self.suspended()
            raise
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if not self._reported:
            self.failed(error)
        self._ended(self._ending.get_blocking())
        return isinstance(error, ToolError)

    async def __aexit__(
        self, _: object, error: BaseException | None, __: TracebackType | None
    ) -> bool:
        if not self._reported:
            self.failed(error)
        if not isinstance(error, GeneratorExit):
            self._ended(await self._ending.get())
        return isinstance(error, ToolError)

    def _start_on(self, loop: asyncio.AbstractEventLoop) -> None:
        def start() -> None:
            self._task = loop.create_task(self._run())

        if loop is asyncio._get_running_loop():
            start()
        else:
            loop.call_soon_threadsafe(start)

    def _began(self, dispatched: bool) -> None:
        self.may_run = dispatched and self._ending.empty()  # It may have been cancelled at once.
        if not self.may_run:
            self.suspended()

    def _ended(self, ending: Execution | Exception) -> None:
        if not isinstance(ending, Execution | EyeballError):
            raise ending
        self.record = ending

    # The rest runs on the engine's loop.

    async def _run(self) -> None:
        try:
            self._ending.put(await self._execute(self._stand_in))
        except asyncio.CancelledError:
            self._ending.put(RuntimeError("Closed during the call."))
            raise
        except Exception as error:
            self._ending.put(error)
        finally:
            self._dispatched.put(False)  # It is read only if the stand-in was never called.

    async def _stand_in(self) -> Json:
        self._dispatched.put(True)
        try:
            return await self._output()
        except asyncio.CancelledError:  # The tool goes on, and its outcome will close the doubt.
            late = asyncio.create_task(self._output())
            late.add_done_callback(_mark_as_read)
            raise Abandoned(late) from None

    async def _output(self) -> Output:
        outcome = await self._outcome.get()
        if isinstance(outcome, ToolError):
            raise outcome
        return outcome


def _mark_as_read(outcome: asyncio.Future[Any]) -> None:
    """Otherwise asyncio logs a failure that comes when nobody is listening."""
    if not outcome.cancelled():
        outcome.exception()
