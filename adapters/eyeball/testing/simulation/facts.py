"""What was asked for, and what was recorded."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypeAlias

from attrs import define, field, frozen

from eyeball.testing.outline import Outline
from eyeball.testing.simulation.process import Process
from eyeball.testing.simulation.provider import KEYED
from eyeball_core.domain.events import Event
from eyeball_core.domain.execution import Execution
from eyeball_ports.executions import StoredEvent

Verb: TypeAlias = Literal["execute", "cancel", "wait", "approve", "deny", "resolve", "retry"]


class Key(NamedTuple):
    """What names an action. A request with no key names one of its own."""

    whose: Literal["caller", "tool", "nobody"]
    scope: tuple[str, ...]


@frozen
class Intent:
    """What an execute asks for. Its number goes in a label, so that a stream shows whose it is."""

    number: int
    tool: str
    user_id: str
    mode: str
    input: dict[str, str] = field(hash=False)
    key: str | None = None
    retry_failed: bool = False
    run_at: datetime | None = None

    @property
    def keys(self) -> set[Key]:
        keys = {Key("caller", (self.tool, self.user_id, self.key))} if self.key else set()
        if self.tool == KEYED:
            keys.add(Key("tool", (self.tool, self.input["for"])))
        return keys or {Key("nobody", (str(self.number),))}

    def is_same(self, other: "Intent", key: Key) -> bool:
        """Whether it is the same request under this key. A tool's key ignores the mode."""
        same_mode = key.whose == "tool" or self.mode == other.mode
        same_call = (self.tool, self.user_id, self.input) == (
            other.tool,
            other.user_id,
            other.input,
        )
        return same_mode and same_call


@define(eq=False)
class History:
    intent: Intent
    keys: set[Key]
    """The keys of the request that made it, and of the requests that have replayed it."""
    events: list[Event]
    record: Execution = field(repr=False)
    outline: Outline = field(repr=False)
    rows: Sequence[StoredEvent] = field(repr=False)

    @property
    def name(self) -> str:
        return self.record.execution_id

    @property
    def in_flight(self) -> bool:
        return self.record.status == "running" and not self.record.next_attempt_at


@define(eq=False)
class Ask:
    """One call by a client."""

    verb: Verb
    about: Intent | str
    process: Process = field(repr=False)
    at: datetime
    task: asyncio.Task[Execution] = field(repr=False)
    before: dict[str, Execution] = field(repr=False)
    """Every record, as it stood when the call began."""


@define
class Pause:
    """A pause that an operator has made, as opposed to a provider's throttle."""

    pause_id: str
    tool: str | None
    user_id: str | None
    stored_at: datetime
    removed_at: datetime | None = None

    def covers(self, intent: Intent) -> bool:
        return self.tool in (None, intent.tool) and self.user_id in (None, intent.user_id)

    def holds(self, intent: Intent, at: datetime) -> bool:
        """It counts from a second after it is stored."""
        begun = at >= self.stored_at + timedelta(seconds=1)
        return begun and self.covers(intent) and (self.removed_at is None or at < self.removed_at)
