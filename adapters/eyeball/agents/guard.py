"""What the framework integrations share: whose call it is, its key, and how it is run."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, NamedTuple, TypeAlias, TypeVar
from uuid import UUID

from eyeball.agents.arguments import parsed
from eyeball.agents.attempt import Attempt, StandIn
from eyeball.agents.bridge import Bridge
from eyeball.agents.history import History, Stamp, holders_needed, repeat_of
from eyeball.agents.keys import Call, key_of, labels_of
from eyeball.agents.naming import agent_tool_name
from eyeball.agents.offer import Offer, chosen
from eyeball.agents.results import Result
from eyeball.api.once import OnceTool, execute_once
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball_core.domain import names
from eyeball_core.domain.errors import ConfigurationError, EyeballError
from eyeball_core.domain.execution import Execution

Context = TypeVar("Context")
Setting: TypeAlias = str | Callable[[Context], str | None]
"""A string, or a function of the framework's context that gives one."""


class Request(NamedTuple):
    call: Call
    user_id: str
    conversation: str
    repeat: int = 0
    """How many identical calls came before it. See `history`."""

    @property
    def key(self) -> str:
        return key_of(self.conversation, self.call.tool, self.call.text, self.repeat)

    @property
    def labels(self) -> dict[str, str]:
        return labels_of(self.conversation, self.call.id)

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.call.digest, self.repeat)


class Guard(Generic[Context]):
    def __init__(
        self,
        eyeball: Eyeball | AsyncEyeball,
        user_id: Setting[Context],
        conversation: Setting[Context],
        read_only: Iterable[str],
        offer: Iterable[str],
    ) -> None:
        self.bridge = bridge = Bridge(eyeball)
        self._user_id = _reader(user_id, "user_id", names.MAX_USER_ID)
        self._conversation = _reader(conversation, "conversation", names.MAX_IDEMPOTENCY_KEY)
        self.read_only = frozenset(_listed(read_only, "read_only"))
        specs = chosen(bridge.wiring.catalog.specs(), _listed(offer, "offer"))
        self._offer = Offer(bridge.tools, bridge.executions, specs)
        self.offered = {names.restricted(spec.name): spec for spec in specs}
        """Eyeball's own tools, by the names that the model calls them."""

    def first_request(self, context: Context, call: Call) -> Request:
        """The request for a call that repeats no other."""
        return Request(call, self._user_id(context), self._conversation(context))

    async def request(self, context: Context, call: Call, history: History) -> Request:
        first, holders = self.first_request(context, call), {}
        if count := holders_needed(call, history):
            holders = await self.bridge.run(partial(self.holders, first, count))
        return first._replace(repeat=repeat_of(call, history, holders))

    def request_blocking(self, context: Context, call: Call, history: History) -> Request:
        first, holders = self.first_request(context, call), {}
        if count := holders_needed(call, history):
            holders = self.bridge.run_blocking(partial(self.holders, first, count))
        return first._replace(repeat=repeat_of(call, history, holders))

    async def holders(self, first: Request, count: int) -> dict[int, Execution | None]:
        """The executions of a call's first few numbers. Call it through the bridge."""
        tool = first.call.tool
        name = tool if tool in self.offered else agent_tool_name(tool)
        return {
            number: await self.bridge.executions.find(
                name, user_id=first.user_id, idempotency_key=first._replace(repeat=number).key
            )
            for number in range(count)
        }

    def attempt(self, request: Request) -> Attempt:
        """For one of the agent's own tools."""

        async def execute(stand_in: StandIn) -> Execution:
            return await execute_once(
                self.bridge.wiring,
                OnceTool(agent_tool_name(request.call.tool), stand_in),
                parsed(request.call.arguments),
                user_id=request.user_id,
                idempotency_key=request.key,
                labels=request.labels,
                retry_failed=True,
            )

        return Attempt(self.bridge, execute)

    async def call_offered(self, request: Request) -> Result:
        return await self.bridge.run(partial(self._call_offered, request))

    def call_offered_blocking(self, request: Request) -> Result:
        return self.bridge.run_blocking(partial(self._call_offered, request))

    async def _call_offered(self, request: Request) -> Result:
        spec = self.offered[request.call.tool]
        return await self._offer.call(
            spec,
            request.call.arguments,
            request.user_id,
            None if spec.read_only else request.key,
            labels=request.labels,
            retry_failed=True,
        )


def _reader(setting: Setting[Context], name: str, limit: int) -> Callable[[Context], str]:
    """A string is checked now, and a function's result at each call."""
    if callable(setting):
        return lambda context: _checked(setting(context), name, limit)
    value = _checked(setting, name, limit)
    return lambda _: value


def _checked(value: object, setting: str, limit: int) -> str:
    if type(value) is int or isinstance(value, UUID):
        value = str(value)
    try:
        return names.one_line(value, setting, limit)
    except EyeballError as error:
        raise ConfigurationError(
            f"{error.message} It must be the same when the agent is run again after a crash."
        ) from None


def _listed(given: Iterable[str], setting: str) -> list[str]:
    listed = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in listed):
        raise ConfigurationError(f"{setting} takes the names of tools, as strings.")
    return listed
