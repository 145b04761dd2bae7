"""Tools that record their calls and can be held open."""

import asyncio

from eyeball import tool


class Shop:
    def __init__(self):
        self.calls, self.aborted = [], []
        self.open = asyncio.Event()
        self.open.set()

        @tool("shop.refund")
        async def refund(order: str, cents: int = 100):
            self.calls.append(order)
            try:
                await self.open.wait()
            except asyncio.CancelledError:
                self.aborted.append(order)
                raise
            return {"order": order, "cents": cents}

        self.tools = [refund]


def kinds(events):
    return [type(event).__name__ for event in events]
