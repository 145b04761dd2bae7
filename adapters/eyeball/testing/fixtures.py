"""Fixtures for pytest. Turn them on with `pytest_plugins = ["eyeball.testing.fixtures"]`."""

# ruff: noqa: E402

from eyeball.testing.extra import needs

needs("pytest")

from collections.abc import Iterator
from typing import Any

import pytest

from eyeball import Eyeball
from eyeball.testing import ManualClock, Sandbox


@pytest.fixture
def sandbox() -> Iterator[Sandbox]:
    """Stand-ins for the built-in providers, with an empty outbox."""
    with Sandbox() as started:
        yield started


@pytest.fixture
def clock() -> ManualClock:
    """The clock of the `eyeball` fixture."""
    return ManualClock()


@pytest.fixture
def eyeball_options() -> dict[str, Any]:
    """Override this to give the `eyeball` fixture your tools, or any other option."""
    return {}


@pytest.fixture
def eyeball(
    sandbox: Sandbox, clock: ManualClock, eyeball_options: dict[str, Any]
) -> Iterator[Eyeball]:
    """An Eyeball on `memory://` that talks to `sandbox` and ignores the environment."""
    # A test that leaves a call hanging should not wait half a minute for it.
    with sandbox.eyeball(**{"clock": clock, "drain_ms": 0} | eyeball_options) as started:
        yield started
