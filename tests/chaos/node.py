"""A process that gets killed: the HTTP API and a worker, with one tool and a usage port."""

import logging

import aiohttp
import uvicorn
import uvloop

from eyeball import AsyncEyeball, ToolContext, ToolError, tool
from eyeball.web import asgi_app

PROJECTS = [f"project{number}" for number in range(8)]
"""Each is its own API key."""


class RemoteUsage:
    def __init__(self, post):
        self._post = post

    async def reserve(self, reservation):
        await self._post(f"/usage/reserve/{reservation.execution_id}")

    async def report(self, execution_id):
        await self._post(f"/usage/report/{execution_id}")

    async def release(self, execution_id):
        await self._post(f"/usage/release/{execution_id}")


def main(listener, database, outside_url, lease_ms, log_file):
    logging.basicConfig(
        filename=log_file, format="%(asctime)s %(process)d %(levelname)s %(message)s"
    )
    uvloop.run(_serve(listener, database, outside_url, lease_ms))


async def _serve(listener, database, outside_url, lease_ms):
    session = aiohttp.ClientSession(outside_url, raise_for_status=True)

    async def post(path):
        async with session.post(path) as response:
            return await response.text()

    @tool("chaos.pay")
    async def pay(key: str, millis: int, declined: bool, context: ToolContext) -> dict[str, str]:
        """Call the provider."""
        receipt = await post(f"/provider/{context.execution_id}/{key}/{millis}")
        if declined:
            raise ToolError("provider_error", "Declined.")
        return {"receipt": receipt}

    eyeball = AsyncEyeball(
        database,
        environ={},
        tools=[pay],
        usage=RemoteUsage(post),
        webhook_allow=["127.0.0.1"],
        lease_ms=lease_ms,
        worker_concurrency=2,  # so few that jobs queue, and cancels find them pending
    )
    application = asgi_app(eyeball, keys=",".join(f"{name}:{name}" for name in PROJECTS))
    config = uvicorn.Config(
        application, log_config=None, access_log=False, ws="none", lifespan="on"
    )
    await uvicorn.Server(config).serve([listener])
