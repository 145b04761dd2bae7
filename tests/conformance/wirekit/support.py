"""Polling and unique names."""

import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

LOOPBACK = "127.0.0.1"
PATIENCE = 20.0
"""Seconds to wait for something that must happen."""
QUIET = 0.6
"""Seconds to watch for something that must not happen."""


def unique(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"


def eventually(probe: Callable[[], T | None], what: str, patience: float = PATIENCE) -> T:
    """Poll until `probe` returns something truthy, and return that."""
    deadline = time.monotonic() + patience
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
