"""What happened in an example, in plain words. It shows no input, output or key."""

from collections import Counter
from datetime import timedelta
from string import ascii_uppercase

from eyeball_core.domain.events import (
    Approved,
    Cancelled,
    Created,
    Deferred,
    Dispatched,
    Event,
    Failed,
    ReplayObserved,
    Resolved,
    Succeeded,
)
from eyeball_core.services.codec.events import decode_event
from eyeball_ports.clock import Clock
from eyeball_ports.executions import Append

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_MOST_LINES = 40


class Story:
    def __init__(self, clock: Clock) -> None:
        self.lines: list[str] = []
        self._clock = clock
        self._last_line_at = clock.now()
        self._last_clause = ""
        self._repeats: Counter[int] = Counter()
        """By line number."""
        self._letters: dict[str, str] = {}
        """By a key's digest."""
        self._calls: dict[str, str] = {}
        """By execution id."""

    def tell(self, clause: str) -> None:
        gap, self._last_line_at = self._clock.now() - self._last_line_at, self._clock.now()
        if clause == self._last_clause:
            self._repeats[len(self.lines)] += 1
            return
        self._last_clause = clause
        if gap >= timedelta(seconds=1):
            clause = f"{in_words(gap)} later, {clause}"
        self.lines.append(f"{clause[0].upper()}{clause[1:]}")

    def call(self, execution_id: str) -> str:
        """Such as "shop.charge (key A)"."""
        return self._calls.get(execution_id, "a call")

    @property
    def executions(self) -> Counter[str]:
        """How many were created, by what `call` names them."""
        return Counter(self._calls.values())

    def subject_of(self, append: Append) -> str:
        """What a commit records, to follow the word "records"."""
        return _clause(_events(append)[-1], self._call_of(append))

    def note_commit(self, append: Append) -> None:
        """Add a line for a successful commit, unless the line for the tool's call covers it."""
        call = self._calls[append.projection.execution_id] = self._call_of(append)
        last = _events(append)[-1]
        if not isinstance(last, Dispatched | Succeeded | ReplayObserved):
            self.tell(f"Eyeball records {_clause(last, call)}")

    def __str__(self) -> str:
        lines = []
        for number, line in enumerate(self.lines, 1):
            times = f", {self._repeats[number] + 1} times" if self._repeats[number] else ""
            lines.append(f"{number:3}. {line}{times}.")
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 10 : -5] = ["     ..."]
        return "\n".join(lines)

    def _call_of(self, append: Append) -> str:
        if known := self._calls.get(append.projection.execution_id):
            return known
        key = f"key {self._letter(append.keys[-1].digest)}" if append.keys else "no key"
        return f"{append.projection.tool} ({key})"

    def _letter(self, digest: str) -> str:
        lap, place = divmod(len(self._letters), len(ascii_uppercase))
        return self._letters.setdefault(digest, f"{ascii_uppercase[place]}{lap or ''}")


def in_words(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    unit = next((unit for unit, size in _UNITS.items() if seconds >= size), "second")
    count = round(seconds / _UNITS[unit])
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _events(append: Append) -> list[Event]:
    return [decode_event(row.stream, row.body, row.payload) for row in append.events]


def _clause(event: Event, call: str) -> str:
    match event:
        case Created(needs_approval=True):
            return f"that {call} awaits approval"
        case Created():
            return f"that {call} is queued"
        case Approved():
            return f"that {call} is approved"
        case Dispatched():
            return f"that {call} is about to be called"
        case Deferred():
            return f"that {call} is to be tried again"
        case Succeeded():
            return f"that {call} succeeded"
        case Failed(error=error) if error.outcome_unknown:
            return f"the outcome of {call} as unknown"
        case Failed(error=error):
            return f"that {call} failed with {error.code}, and had no effect"
        case Cancelled(denied=denied):
            return f"that {call} is {'denied' if denied else 'cancelled'}"
        case Resolved(happened=happened, source=source):
            verdict = "did take effect" if happened else "had no effect"
            return f"that {call} {verdict} ({source.replace('_', ' ')})"
        case ReplayObserved():
            return f"that {call} was asked for again"
