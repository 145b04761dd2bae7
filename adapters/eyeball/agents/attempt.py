"""One call of an agent's own tool, as an execution.

The tool stays in the framework's task or thread, with its context, timeouts and cancellation.
The engine runs a stand-in, which tells the framework to go ahead and waits to hear the outcome.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from types import TracebackType
from typing import Any, Self

from eyeball.agents.bridge import AnyFuture, Bridge, wait_for_any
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

    _record: AnyFuture[Execution | EyeballError]

    def __init__(self, bridge: Bridge, execute: Callable[[StandIn], Awaitable[Execution]]) -> None:
        self.may_run = False
        self._bridge = bridge
        self._execute = execute
        self._dispatched: Future[None] = Future()
        self._outcome: Future[Json] = Future()
        self._outcome.set_running_or_notify_cancel()  # so that no waiter can cancel it

    @property
    def record(self) -> Execution | EyeballError:
        """After the block: the execution, or the executor's refusal."""
        return self._record.result()

    @property
    def result(self) -> Result:
        """After the block: what to tell the model, if the tool gave no output just now."""
        record = self.record
        return failure(record.error) if isinstance(record, EyeballError) else result_of(record)

    def succeeded(self, output: object) -> None:
        if self._outcome.done():
            return
        try:
            self._outcome.set_result(Output.of(output))
        except NotJson as error:  # The call took effect all the same.
            self._outcome.set_result({"note": error.describe("The output was not recorded: it")})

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
        if self._outcome.done():
            return
        if not isinstance(error, ToolError):
            what = f"raised {type(error).__name__}" if error else "reported an error"
            error = ToolError(ErrorCode.PROVIDER_ERROR, f"The tool {what}.", outcome_unknown=True)
        self._outcome.set_exception(error)

    def __enter__(self) -> Self:
        try:
            self._record = record = self._bridge.start_blocking(self._run)
            either: list[Future[Any]] = [self._dispatched, record]
            wait(either, return_when=FIRST_COMPLETED)
            self._decide_whether_to_run()
        finally:
            self._release_unless_running()
        return self

    async def __aenter__(self) -> Self:
        try:
            self._record = await self._bridge.start(self._run)
            await wait_for_any(self._dispatched, self._record)
            self._decide_whether_to_run()
        finally:
            self._release_unless_running()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        self.failed(error)
        self._record.result()
        return isinstance(error, ToolError)

    async def __aexit__(
        self, _: object, error: BaseException | None, __: TracebackType | None
    ) -> bool:
        self.failed(error)
        if self.may_run and not isinstance(error, GeneratorExit):
            await wait_for_any(self._record)
            self._record.result()
        return isinstance(error, ToolError)

    def _decide_whether_to_run(self) -> None:
        if self._record.done():  # It was replayed, refused, or cancelled just after its dispatch.
            self._record.result()  # This raises any fault that is not a refusal.
        else:
            self.may_run = True

    def _release_unless_running(self) -> None:
        """The commit goes on after an interruption, so the stand-in may still need an outcome."""
        if not self.may_run:
            self.suspended()

    # The rest runs on the engine's loop.

    async def _run(self) -> Execution | EyeballError:
        try:
            return await self._execute(self._stand_in)
        except EyeballError as refusal:
            return refusal

    async def _stand_in(self) -> Json:
        self._dispatched.set_result(None)
        try:
            await wait_for_any(self._outcome)
        except asyncio.CancelledError:  # The tool goes on, and its outcome will close the doubt.
            late = asyncio.wrap_future(self._outcome)
            late.add_done_callback(_mark_as_read)
            raise Abandoned(late) from None
        return self._outcome.result()


def _mark_as_read(outcome: asyncio.Future[Any]) -> None:
    """Otherwise asyncio logs a failure that comes when nobody is listening."""
    outcome.exception()
