import asyncio
import socket
import time


def eventually(probe, seconds=30):
    """Poll until `probe` gives something truthy, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


async def soon(probe, seconds=30):
    """`eventually`, for asyncio. The probe may return an awaitable."""
    async with asyncio.timeout(seconds):
        while True:
            value = probe()
            if value := await value if hasattr(value, "__await__") else value:
                return value
            await asyncio.sleep(0.01)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
