"""Ids that sort by the time of their making, so that one index serves order and time ranges."""

import os
from datetime import UTC, datetime, timedelta

_EPOCH = datetime.fromtimestamp(0, UTC)
_last = (0, 0)


def millis(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def moment(millis: int) -> datetime:
    return datetime.fromtimestamp(millis / 1000, UTC)


def new_id(prefix: str, now: int) -> str:
    global _last
    previous, count = _last
    count = (count + 1) & 0xFFFFFF if now == previous else 0
    _last = now, count
    return f"{prefix}_{now:012x}{count:06x}{os.urandom(7).hex()}"


def first_id(prefix: str, at: datetime) -> str:
    """Sorts after every id made before `at`, and before every other."""
    rounded_up = -((_EPOCH - at) // timedelta(milliseconds=1))
    return f"{prefix}_{max(0, rounded_up):012x}"
