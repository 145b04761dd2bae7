"""What an agent loop holds: some tools, in one vendor's format."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, Protocol, get_args

from eyeball.agents import formats, repeats
from eyeball.agents.formats import Format
from eyeball.agents.keys import canonical_text, hashed_label, labels_of, turn_label
from eyeball.agents.offer import NOT_OFFERED, Offer, chosen, result_of_error
from eyeball.agents.repeats import TurnCall
from eyeball.agents.replies import read_reply
from eyeball.agents.results import Result, failure
from eyeball.api.blocking import Facade, blocking
from eyeball.api.executions import AsyncExecutions, Executions
from eyeball.api.tools import AsyncTools, Tools
from eyeball_core.domain import names
from eyeball_core.domain.errors import ConfigurationError, ErrorCode, ErrorInfo


class AsyncExecutor(Protocol):
    """An AsyncEyeball, or the asyncio client of a remote one."""

    @property
    def tools(self) -> AsyncTools: ...

    @property
    def executions(self) -> AsyncExecutions: ...


class Executor(Protocol):
    @property
    def tools(self) -> Tools: ...

    @property
    def executions(self) -> Executions: ...


class AsyncToolbox:
    """The tools that a model is offered, and the only ones that it can run.

    `tools` holds names like `gmail.send_email`, or patterns like `gmail.*`. They are looked up
    on first use.
    """

    def __init__(self, eyeball: AsyncExecutor, tools: Iterable[str], *, format: Format) -> None:
        if format not in get_args(Format):
            raise ConfigurationError(f"format must be one of {', '.join(get_args(Format))}.")
        if not isinstance(eyeball.tools, AsyncTools):
            raise ConfigurationError("AsyncToolbox is for the asyncio API: use Toolbox here.")
        self._eyeball = eyeball
        self._patterns = [tools] if isinstance(tools, str) else list(tools)
        self._format = format
        self._offer: Offer | None = None

    async def definitions(self) -> list[Any]:
        """The `tools` of a request. Raises ConfigurationError for what the vendor would refuse."""
        return [formats.definition(self._format, spec) for spec in (await self._offered()).specs]

    async def run(
        self,
        reply: object,
        *,
        user_id: str,
        conversation: str,
        turn: int | str,
        connections: Mapping[str, str] | None = None,
    ) -> list[Any]:
        """Run a reply's tool calls at once, and return the messages to add to the conversation.

        Each call gets one result, in order; with no calls, the list is empty. The same call in
        the same `conversation` and `turn` is replayed, whatever its id. `connections` gives a
        connection id by toolkit.
        """
        # The host's mistakes are raised, since the model could do nothing about them.
        names.checked_user(user_id, "user_id")
        names.one_line(conversation, "conversation", names.MAX_IDEMPOTENCY_KEY)
        if type(turn) is not int:
            names.one_line(turn, "turn", names.MAX_IDEMPOTENCY_KEY)
        calls, bad_ending = read_reply(reply)
        if other := {call.format for call in calls} - {self._format}:
            raise TypeError(f"This toolbox is for {self._format}, but the reply is {min(other)}.")
        offer = await self._offered()

        turn_calls, seen = [], Counter[tuple[str, str]]()
        for call in calls:
            tool = spec.name if (spec := offer.find(call.name)) else ""
            identity = tool, canonical_text(call.arguments)
            turn_calls.append(
                TurnCall(
                    id=call.id,
                    tool=tool,
                    arguments=call.arguments,
                    repeat=seen[identity],
                    user_id=user_id,
                    connection_id=(connections or {}).get(names.toolkit_of(tool)),
                    conversation=conversation,
                    turn=turn_label(turn),
                )
            )
            seen[identity] += 1
        results = await asyncio.gather(*(self._call(offer, c, bad_ending) for c in turn_calls))
        # Only now, since a cancellation would also lose the results of the calls that had ended.
        for turn_call, result in zip(turn_calls, results, strict=True):
            repeats.note_answer(turn_call, result)
        return formats.messages(self._format, list(zip(calls, results, strict=True)))

    async def _call(self, offer: Offer, call: TurnCall, bad_ending: str | None) -> Result:
        if (spec := offer.find(call.tool)) is None:
            return failure(NOT_OFFERED)
        if bad_ending:
            message = f"The reply did not end normally ({bad_ending}), so this was not run."
            return failure(ErrorInfo(ErrorCode.INVALID_INPUT, message))
        key = None  # A read is made afresh each time.
        if not spec.read_only:
            try:
                key = await repeats.key_for(self._eyeball.executions, call)
            except Exception as raised:
                return result_of_error(spec, raised)
        return await offer.call(
            spec,
            call.arguments,
            call.user_id,
            key,
            connection_id=call.connection_id,
            labels=labels_of(hashed_label(call.conversation), call.id) | {"turn": call.turn},
        )

    async def _offered(self) -> Offer:
        if self._offer is None:
            tools, executions = self._eyeball.tools, self._eyeball.executions
            self._offer = Offer(tools, executions, chosen(await tools.list(), self._patterns))
        return self._offer


class Toolbox(Facade):
    """`AsyncToolbox` for blocking code."""

    def __init__(self, eyeball: Executor, tools: Iterable[str], *, format: Format) -> None:
        if not isinstance(eyeball.tools, Tools):
            raise ConfigurationError("Toolbox is for the blocking API: use AsyncToolbox here.")
        twin = SimpleNamespace(tools=eyeball.tools._target, executions=eyeball.executions._target)
        super().__init__(AsyncToolbox(twin, tools, format=format), eyeball.tools._thread)

    definitions = blocking(AsyncToolbox.definitions)
    run = blocking(AsyncToolbox.run)
