"""Intercepts the calls of a port, so that a simulation can delay them or make them fail."""

from collections.abc import Callable
from functools import partial
from typing import Any


class Remote:
    """Turns `port.method(*args)` into `send("port.method", the_real_method, *args)`."""

    def __init__(self, send: Callable[..., Any], port: object, name: str) -> None:
        """The parts of a port named "store", such as `jobs`, are intercepted too."""
        self._send = send
        self._port = port
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        member = getattr(self._port, attribute)
        if callable(member):
            return partial(self._send, f"{self._name}.{attribute}", member)
        is_part = self._name == "store" and member is not None
        return Remote(self._send, member, attribute) if is_part else member
