from datetime import UTC, datetime
from time import time_ns


class SystemClock:
    def __init__(self) -> None:
        self._latest = 0, datetime.fromtimestamp(0, UTC)

    def now(self) -> datetime:
        """One object for each millisecond, so that what is derived from it can be cached."""
        millis, latest = time_ns() // 1_000_000, self._latest
        if millis != latest[0]:
            latest = self._latest = millis, datetime.fromtimestamp(millis / 1000, UTC)
        return latest[1]
