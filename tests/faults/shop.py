"""A provider that keeps its books in a folder, so that they span processes and outlive them."""

import asyncio
import os
import time
from pathlib import Path

from eyeball import tool


@tool("shop.pay")
async def pay(folder: str, name: str, held: bool = False, stall: float = 0) -> dict[str, int]:
    """Note the call. A held one then waits until the shop is opened."""
    _note(folder, "calls", name)
    time.sleep(stall)  # on purpose: it stops the whole event loop
    try:
        while held and not Path(folder, "open").exists():
            await asyncio.sleep(0.01)
    except asyncio.CancelledError:
        _note(folder, "aborted", name)
        raise
    _note(folder, "paid", name)
    return {"pid": os.getpid()}


def _note(folder, book, name):
    with Path(folder, book).open("a") as file:
        file.write(f"{name}\n")


class Shop:
    def __init__(self, folder):
        self.folder = folder

    def order(self, name, **details):
        return {"folder": str(self.folder), "name": name, **details}

    def execute(self, eyeball, name="a", mode="sync", **details):
        """A task, so that a test may await it now or later. The name is the key."""
        order = self.order(name, **details)
        call = eyeball.tools.execute(
            "shop.pay", order, user_id="ana", idempotency_key=name, mode=mode
        )
        return asyncio.ensure_future(call)

    def post(self, process, name="a", mode="sync", key="key", **details):
        """The same, over HTTP."""
        body = {
            "tool": "shop.pay",
            "userId": "ana",
            "input": self.order(name, **details),
            "mode": mode,
        }
        return asyncio.ensure_future(process.request("/v1/execute", body, key, name))

    def open(self):
        (self.folder / "open").touch()

    def read(self, book="calls"):
        path = self.folder / book
        return path.read_text().split() if path.exists() else []


async def story(eyeball, execution):
    events = await eyeball.executions.history(execution.execution_id)
    return [type(event).__name__ for event in events]


class Books:
    """A usage service that deduplicates nothing, so that a repeat shows."""

    def __init__(self):
        self.told = {}

    async def reserve(self, reservation):
        self.told[reservation.execution_id] = ["reserve"]

    async def report(self, execution_id):
        self.told[execution_id].append("report")

    async def release(self, execution_id):
        self.told[execution_id].append("release")
