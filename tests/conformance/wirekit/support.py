"""Ports, polling and unique names."""

import os
import random
import socket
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


def free_port() -> int:
    """An unused loopback port, inside EYEBALL_TEST_PORTS ("low-high") if set."""
    low, _, high = os.environ.get("EYEBALL_TEST_PORTS", "0-0").partition("-")
    candidates = list(range(int(low), int(high) + 1))
    random.shuffle(candidates)
    for candidate in candidates:
        with socket.socket() as sock:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                sock.bind((LOOPBACK, candidate))
            except OSError:
                continue
            return int(sock.getsockname()[1])
    raise RuntimeError("no free port in EYEBALL_TEST_PORTS")
