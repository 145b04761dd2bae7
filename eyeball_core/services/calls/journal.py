"""Load, decide, append: the only way in which an execution changes."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count

from eyeball_core.domain.commands import Command, Dispatch, ObserveReplay
from eyeball_core.domain.errors import ErrorCode, EyeballError, not_found
from eyeball_core.domain.events import Event, Note, Outcome
from eyeball_core.domain.lifecycle import decide
from eyeball_core.domain.projection import extended
from eyeball_core.domain.stream import Stream
from eyeball_core.services.calls.changes import Change, appends_of
from eyeball_core.services.calls.reads import Reads
from eyeball_core.services.codec import stored
from eyeball_core.services.codec.events import PrivateRequest, decode_request
from eyeball_core.services.runtime.batcher import Batcher
from eyeball_core.services.runtime.ids import token
from eyeball_core.services.runtime.node import Node, Phase
from eyeball_ports.executions import ExecutionStore, KeyClaim, StoredEvent
from eyeball_ports.store import StoreUnavailable

_RESEND_SECONDS = (0, 0.1, 0.5)
_OUTAGE_SECONDS = 0.25


class Journal:
    def __init__(self, store: ExecutionStore, node: Node) -> None:
        self.appends = 0
        self.key_holder = Reads(store.key_holders, lambda holder: holder.execution.events).read
        self._get = Reads(store.get, lambda execution: execution.events).read
        self._events = Reads(store.events, lambda events: events).read
        self._writer = Batcher(self._commit, store.writers)
        self._listeners: list[Callable[[Stream], None]] = []
        self._note_listeners: list[Callable[[Stream, Note], None]] = []
        self._append_ids = count(int(token()[:15], 16))
        self._store = store
        self._node = node

    def on_outcome(self, listener: Callable[[Stream], None]) -> None:
        """It is told of each execution that this engine ends, and must not raise."""
        self._listeners.append(listener)

    def on_note(self, listener: Callable[[Stream, Note], None]) -> None:
        self._note_listeners.append(listener)

    async def get(self, execution_id: str) -> Stream | None:
        found = await self._get(execution_id)
        return stored.decode_execution(found) if found else None

    async def load(self, execution_id: str) -> tuple[Stream, PrivateRequest | None]:
        """From the events alone. There is no request if it was erased, or is not as approved."""
        rows = await self._rows(execution_id)
        stream, payload = stored.decode_stream(rows, private=True), rows[0].payload
        if not payload or (
            stream.created.needs_approval and not stored.is_as_approved(stream, rows[0])
        ):
            return stream, None
        return stream, decode_request(payload)

    async def created_hash(self, execution_id: str) -> str:
        return stored.created_hash((await self._rows(execution_id))[0])

    async def keys_of(self, execution_id: str) -> Sequence[KeyClaim]:
        return await self._store.keys_of(execution_id)

    async def share_key(self, claim: KeyClaim, execution_id: str) -> bool:
        return await self._store.share_key(claim, execution_id)

    async def create(
        self,
        stream: Stream,
        request: PrivateRequest,
        keys: Sequence[KeyClaim],
        *,
        leased: bool,
        timeout: float | None = None,
    ) -> bool:
        """Commit a new stream's first events. False if another execution holds one of its keys."""
        change = Change(
            next(self._append_ids), stream, stream.events, leased, timeout, request, keys
        )
        if stands := await self._writer.submit(change, change.size):
            self._announce(change)
        return stands

    async def handle(
        self,
        stream: Stream,
        command: Command,
        *,
        retry_during_outage: bool = False,
        keep_lease: bool = False,
        not_before: datetime | None = None,
    ) -> tuple[Stream, tuple[Event, ...]]:
        """The stream afterwards, and the events that this recorded: none if it lost a race."""
        timeout = command.timeout if isinstance(command, Dispatch) else None
        # Each refusal means that the stream has grown, and streams are finite.
        while True:
            now = self._node.clock.now()
            events = decide(stream, command, max(now, not_before) if not_before else now)
            if not events:
                return stream, ()
            after = extended(stream, events)
            leased = keep_lease or after.in_flight
            change = Change(next(self._append_ids), after, events, leased, timeout)
            may_have_landed = False
            while True:
                try:
                    if await self._writer.submit(change, change.size):
                        self._announce(change)
                        return after, events
                    stream, _ = await self.load(stream.created.execution_id)
                    break
                except StoreUnavailable as error:
                    if not retry_during_outage or self._node.phase >= Phase.INTERRUPTING:
                        raise
                    may_have_landed = may_have_landed or error.uncertain
                await asyncio.sleep(_OUTAGE_SECONDS)
                if isinstance(command, Dispatch) and not may_have_landed:
                    break  # Decide again: its deadline may have passed meanwhile.

    async def observe_replay(self, stream: Stream) -> Stream:
        """If it has just been pruned, what was read is still the answer."""
        try:
            return (await self.handle(stream, ObserveReplay()))[0]
        except EyeballError as error:
            if error.code is not ErrorCode.NOT_FOUND:
                raise
        return extended(stream, decide(stream, ObserveReplay(), self._node.clock.now()))

    async def _rows(self, execution_id: str) -> Sequence[StoredEvent]:
        if not (rows := await self._events(execution_id)):
            raise not_found("execution")
        return rows

    def _announce(self, change: Change) -> None:
        self.appends += 1
        for event in change.events:
            if isinstance(event, Outcome):
                for listener in self._listeners:
                    listener(change.stream)
            elif isinstance(event, Note):
                for note_listener in self._note_listeners:
                    note_listener(change.stream, event)

    async def _commit(self, changes: list[Change]) -> Sequence[bool]:
        """After a lost answer, send again. Reading back could miss a commit still landing."""
        batch = appends_of(changes, self._node)
        delays, uncertain = iter(_RESEND_SECONDS), False
        while True:
            try:
                return await self._store.append(batch)
            except StoreUnavailable as error:
                uncertain = uncertain or error.uncertain
                if not uncertain or (delay := next(delays, None)) is None:
                    raise StoreUnavailable(str(error), uncertain=uncertain) from None
            await asyncio.sleep(delay)
