"""A projection of one's own: success and latency by tool, folded from the event feed.

python examples/tool_table.py sqlite:///eyeball.db
"""

import sys
from collections import defaultdict
from statistics import median

from eyeball import Execution, Eyeball, ReplayObserved, Status, evolve


class ToolTable:
    def __init__(self) -> None:
        self.position = 0
        self._open: dict[str, Execution] = {}
        self._latencies: dict[str, list[int]] = defaultdict(list)
        self._successes: dict[str, int] = defaultdict(int)

    def catch_up(self, eyeball: Eyeball) -> None:
        """Call it again at any time: it reads only what is new."""
        for position, execution_id, _, event in eyeball.audit.feed(after=self.position):
            self.position = position
            if isinstance(event, ReplayObserved):
                continue
            state = evolve(self._open.pop(execution_id, None), event)
            if state.latency_ms is None:
                self._open[execution_id] = state
            else:
                self._latencies[state.tool].append(state.latency_ms)
                self._successes[state.tool] += state.status is Status.SUCCEEDED

    def show(self) -> None:
        print(f"{'tool':<32}{'calls':>8}{'success':>9}{'median ms':>11}")
        for tool, times in sorted(self._latencies.items()):
            rate = self._successes[tool] / len(times)
            print(f"{tool:<32}{len(times):>8}{rate:>9.0%}{median(times):>11.0f}")


if __name__ == "__main__":
    table = ToolTable()
    with Eyeball(sys.argv[1] if sys.argv[1:] else None, worker=False, create=False) as eyeball:
        table.catch_up(eyeball)
    table.show()
