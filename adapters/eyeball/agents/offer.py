"""The tools that a model may call, and how one call is run. MCP shares this."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from eyeball.agents.arguments import Repairer
from eyeball.agents.results import Result, failure, result_of
from eyeball.api.executions import AsyncExecutions
from eyeball.api.tools import AsyncTools
from eyeball_core.domain.errors import (
    ConfigurationError,
    Conflict,
    ErrorCode,
    ErrorInfo,
    EyeballError,
    WaitTimeout,
)
from eyeball_core.domain.execution import Execution, Status
from eyeball_core.domain.names import restricted
from eyeball_core.services.runtime.logs import log_exception
from eyeball_ports.tools import ToolSpec

NOT_OFFERED = ErrorInfo(ErrorCode.NOT_SUPPORTED, "No tool of that name was offered.")
MAX_WAIT_SECONDS = 3.0
"""How long a model waits for a queued call to start, or to be tried again."""
_ONE_PER_ACTION = (
    "This call was not run. The tool does each action once, and this one has already been asked "
    "for with other arguments or by someone else. Do not reword the call to get past this. Tell "
    "the user."
)


def chosen(catalog: Sequence[ToolSpec], patterns: Iterable[str]) -> list[ToolSpec]:
    """The tools with these names, in either spelling. `*` stands for any text."""
    specs: dict[str, ToolSpec] = {}
    for pattern in patterns:
        found = {s.name: s for s in catalog if fnmatchcase(restricted(s.name), restricted(pattern))}
        if not found:
            raise ConfigurationError(
                f"No tool matches {pattern!r}: give a name like gmail.send_email, or gmail.*."
            )
        specs |= found
    return list(specs.values())


class Offer:
    def __init__(
        self, tools: AsyncTools, executions: AsyncExecutions, specs: Sequence[ToolSpec]
    ) -> None:
        self.specs = specs
        self._tools = tools
        self._executions = executions
        self._by_name = {name: s for s in specs for name in (s.name, restricted(s.name))}
        self._repairers: dict[str, Repairer] = {}

    def find(self, name: object) -> ToolSpec | None:
        return self._by_name.get(name) if isinstance(name, str) else None

    async def call(
        self,
        spec: ToolSpec,
        arguments: object,
        user_id: str,
        key: str | None,
        *,
        connection_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        retry_failed: bool = False,
    ) -> Result:
        """Run one call until it ends or has to wait. Whatever goes wrong is a result too."""
        execution_id = None
        try:
            if spec.name not in self._repairers:
                self._repairers[spec.name] = Repairer(spec.input_schema)
            execution = await self._tools.execute(
                spec.name,
                self._repairers[spec.name].repaired(arguments),
                user_id=user_id,
                idempotency_key=key,
                connection_id=connection_id,
                labels=labels,
                retry_failed=retry_failed,
            )
            execution_id = execution.execution_id
            return result_of(await self._ended_or_waiting(execution))
        except Exception as raised:
            return result_of_error(spec, raised, execution_id)

    async def _ended_or_waiting(self, execution: Execution) -> Execution:
        """Waits for a running tool, which has a timeout, but not for what may take days."""
        scheduled = execution.run_at is not None and execution.status is Status.PENDING
        if execution.awaiting_approval or scheduled:
            return execution
        while not execution.terminal:
            try:
                execution = await self._executions.wait(execution.execution_id, MAX_WAIT_SECONDS)
            except WaitTimeout as stopped:
                execution = stopped.execution or execution
                if execution.status is Status.PENDING or execution.next_attempt_at:
                    break
        return execution


def result_of_error(spec: ToolSpec, raised: Exception, execution_id: str | None = None) -> Result:
    """For a call that the executor refused, or could not answer for."""
    if isinstance(raised, EyeballError):
        error = raised.error
    else:
        log_exception("A model's tool call", raised, execution_id)
        message = f"The executor raised {type(raised).__name__}."
        error = ErrorInfo(ErrorCode.PROVIDER_UNAVAILABLE, message)
    if isinstance(raised, Conflict) and spec.has_key:
        return failure(error, instruction=_ONE_PER_ACTION)
    # An executor that is out of reach cannot say what became of this key. Asking again with
    # it would be safe, but a model's retry may be a new call, with a new key.
    if not spec.read_only and (execution_id or error.code is ErrorCode.PROVIDER_UNAVAILABLE):
        message = "The executor could not say what became of this call."
        error = ErrorInfo(error.code, message, outcome_unknown=True)
    return failure(error, execution_id, raised)
