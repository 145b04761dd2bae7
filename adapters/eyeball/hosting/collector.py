"""Makes Python's garbage collector run less often, only while many calls are in flight.

By default it runs after every few hundred new objects, and walks those of the calls in flight
again and again. With thousands of calls that took half of the process's time.
"""

import gc
from collections.abc import Sized
from weakref import ref

BUSY_THRESHOLD = 100_000
_MANY_CALLS = 48
_DEFAULT_THRESHOLDS = (700, 2000)  # before Python 3.13, and from then on


class _Collector:
    def __init__(self) -> None:
        self._engines: list[ref[Sized]] = []
        """The tasks of each. A list, since any thread may change it during a collection."""
        self._usual: int | None = None
        """The threshold to go back to, while it is raised."""

    def watch(self, calls: Sized) -> None:
        self._engines.append(ref(calls, self._engines.remove))
        if self._adjust not in gc.callbacks:
            gc.callbacks.append(self._adjust)

    def look_again(self) -> None:
        self._adjust("stop", {})

    def _adjust(self, phase: str, _: dict[str, int]) -> None:
        """A host that has chosen its own threshold keeps it."""
        if phase != "stop":
            return
        threshold = gc.get_threshold()[0]
        if sum(len(tasks() or ()) for tasks in self._engines) >= _MANY_CALLS:
            if threshold in _DEFAULT_THRESHOLDS:
                self._usual = threshold
                gc.set_threshold(BUSY_THRESHOLD)
        elif usual := self._usual:
            self._usual = None
            if threshold == BUSY_THRESHOLD:
                gc.set_threshold(usual)


collector = _Collector()
