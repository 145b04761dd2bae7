"""Traces and metrics. Nothing that crosses this port holds an input, key or credential."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol


class Telemetry(Protocol):
    """It is called only while it is truthy, so one that is switched off costs nothing."""

    def context(self) -> Mapping[str, str] | None:
        """The caller's trace context. It is stored with async work and given back to `span`."""

    def span(
        self, execution_id: str, tool: str, context: Mapping[str, str] | None
    ) -> AbstractContextManager[Callable[[str], None]]:
        """Surrounds one provider call. Yields a function that takes the code of a failure."""

    def finished(self, tool: str, status: str, code: str | None, latency_ms: int) -> None:
        """This process recorded an outcome."""
