"""The tools and the provider behind them. It answers when told to, and keeps count of effects."""

import asyncio
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

from attrs import define, evolve, field

from eyeball.testing.simulation.outside import SECRET
from eyeball.testing.simulation.process import Process
from eyeball_core.domain.errors import ErrorCode, ToolError
from eyeball_ports.clock import Clock
from eyeball_ports.tools import (
    Abandoned,
    Accepted,
    RequestContext,
    Retry,
    Tool,
    ToolContext,
    ToolSpec,
)

Outcome: TypeAlias = Literal[
    "output", "busy", "throttle", "refusal", "lost", "dropped", "exception"
]
"""A lost answer follows an effect. A dropped request has had none, but may still arrive."""

TIMEOUT_SECONDS = 60
THROTTLE_SECONDS = 600
MOST_ATTEMPTS = 2
SEND, READ, SIGNED = "kit.send", "kit.read", "kit.send_signed"
PERSISTENT, IDEMPOTENT = "kit.send_with_retries", "kit.send_idempotently"
FINDABLE, KEYED = "kit.send_findably", "kit.send_with_own_key"
TOOLS: dict[str, dict[str, Any]] = {
    SEND: {},
    IDEMPOTENT: {"idempotent": True},
    PERSISTENT: {"retry": Retry(attempts=MOST_ATTEMPTS)},
    FINDABLE: {"has_lookup": True},
    KEYED: {"has_key": True, "has_lookup": True},
    SIGNED: {"credential": "required"},
    READ: {"read_only": True},
}
_PLAIN = ToolSpec(SEND, "", "1.0.0", {}, False, False, TIMEOUT_SECONDS, has_approval=True)
_ACTING = ("output", "lost", "exception")


@define(eq=False)
class ProviderCall:
    process: Process = field(repr=False)
    tool: str
    execution_id: str
    attempt: int
    input: dict[str, Any]
    reply: asyncio.Future[Any] = field(repr=False)
    at: datetime
    acted: bool | None
    """Whether it has had an effect. None while that is still open."""
    aborted: bool = False
    outcome: Outcome | None = None

    @property
    def waiting(self) -> bool:
        return self.process.alive and self.outcome is None


@define
class Provider:
    clock: Clock
    lag: timedelta = timedelta()
    """How long an effect takes to show in a look-up."""
    threaded: bool = False
    """An aborted tool goes on by itself, as a thread does. Otherwise it ignores the abort."""
    calls: list[ProviderCall] = field(factory=list)
    effects: dict[str, list[datetime]] = field(factory=dict)
    """By execution."""
    _ruled_out: set[str] = field(factory=set)

    def calls_of(self, execution_id: str) -> list[ProviderCall]:
        return [call for call in self.calls if call.execution_id == execution_id]

    def receive(
        self, process: Process, tool: str, input: dict[str, Any], context: ToolContext
    ) -> ProviderCall:
        call = ProviderCall(
            process=process,
            tool=tool,
            execution_id=context.execution_id,
            attempt=context.attempt,
            input=input,
            reply=asyncio.get_running_loop().create_future(),
            at=self.clock.now(),
            acted=False if context.execution_id in self._ruled_out else None,
        )
        if process.alive:
            self.calls.append(call)
        return call

    def act(self, call: ProviderCall) -> None:
        call.acted = True
        effects = self.effects.setdefault(call.execution_id, [])
        if not (effects and call.tool in (IDEMPOTENT, READ)):
            effects.append(self.clock.now())

    def answer(self, call: ProviderCall, outcome: Outcome) -> None:
        """If `outcome` contradicts what has already become of the call, a true one is given."""
        if call.acted is None and outcome in _ACTING:
            self.act(call)
        elif call.acted is None and outcome != "dropped":
            call.acted = False
        elif call.acted and outcome not in _ACTING:
            outcome = "output"
        elif call.acted is False and outcome in _ACTING:
            outcome = "refusal"
        call.outcome = outcome
        if outcome == "output":
            call.reply.set_result(output_of(call.execution_id))
        elif outcome == "exception" and call.aborted and self.threaded:
            call.reply.cancel()
        else:
            call.reply.set_exception(_error(outcome))

    def verdict(self, execution_id: str) -> bool:
        """Whether it has had an effect. If not it never will, so that the verdict stays true."""
        if execution_id not in self.effects:
            self._ruled_out.add(execution_id)
            for call in self.calls_of(execution_id):
                call.acted = False
        return execution_id in self.effects

    async def search(self, execution_id: str) -> dict[str, str] | None:
        effects = self.effects.get(execution_id)
        indexed = effects and effects[0] + self.lag <= self.clock.now()
        return output_of(execution_id) if indexed else None


class SimulatedTool(Tool):
    """An abort never stops its call, so its result can come late."""

    def __init__(self, name: str, process: Process, provider: Provider) -> None:
        self.spec = evolve(_PLAIN, name=name, **TOOLS[name])
        self._process = process
        self._provider = provider

    def accept(self, input: dict[str, Any]) -> Accepted:
        return Accepted(input, ())

    def key(self, input: dict[str, Any], context: RequestContext) -> str:
        return str(input["for"])

    def needs_approval(self, input: dict[str, Any], context: RequestContext) -> bool:
        return "review" in input

    async def invoke(self, input: dict[str, Any], context: ToolContext) -> Any:
        call = self._provider.receive(self._process, self.spec.name, input, context)
        while self._process.alive:
            try:
                return await asyncio.shield(call.reply)
            except asyncio.CancelledError:
                call.aborted = True
                if self._provider.threaded:
                    raise Abandoned(call.reply) from None
        raise asyncio.CancelledError

    async def look_up(self, input: dict[str, Any], context: ToolContext) -> Any:
        search = self._provider.search
        return await self._process.send("provider.look_up", search, context.execution_id)


def output_of(execution_id: str) -> dict[str, str]:
    return {"receipt": execution_id}


def _error(outcome: Outcome) -> Exception:
    match outcome:
        case "busy":
            return ToolError(ErrorCode.PROVIDER_UNAVAILABLE, "Nothing was done.")
        case "throttle":
            return ToolError(ErrorCode.RATE_LIMITED, "Slow down.", retry_after=THROTTLE_SECONDS)
        case "refusal":
            return ToolError(ErrorCode.PROVIDER_ERROR, "No.")
        case "exception":
            return RuntimeError(f"{SECRET}message")
    return ToolError(ErrorCode.PROVIDER_UNAVAILABLE, "No answer.", outcome_unknown=True)
