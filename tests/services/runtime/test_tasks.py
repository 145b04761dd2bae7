import asyncio
from collections import deque
from types import SimpleNamespace

import pytest

from eyeball.clock import SystemClock
from eyeball.testing.simulation.process import Process
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import Chores


def test_chores_keep_in_step_however_long_each_takes():
    node = Node(SystemClock(), 1000)
    process = Process(deque(), lambda _: SimpleNamespace(node=node))  # Its time is simulated.
    chores, starts = Chores(node, quiet=True), {}

    def start(every, takes):
        async def chore():
            starts.setdefault(every, []).append(process.monotonic())
            await asyncio.sleep(takes)

        chores.start(every, chore)

    async def start_all():
        start(every=0.25, takes=0.1)
        start(every=0.5, takes=0.3)
        start(every=0.1, takes=0.45)

    began = process.monotonic()
    process.start(start_all())
    process.run(1.01)
    process.kill()
    for every, expected in {
        0.25: [0, 0.25, 0.5, 0.75, 1],
        0.5: [0, 0.5, 1],
        0.1: [0, 0.5, 1],
    }.items():
        assert [at - began for at in starts[every]] == pytest.approx(expected)
