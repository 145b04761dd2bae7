"""The provider, the webhook receiver and the usage service. No fault touches them."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager

from aiohttp import web

from eyeball import verify_webhook


@asynccontextmanager
async def outside(seen, secrets):
    """Serves on loopback, and gives the URL. `secrets` maps projects to webhook secrets."""

    async def handle(request):
        match request.path.split("/")[1:]:
            case "provider", execution_id, key, millis:
                seen.calls.append((execution_id, key, receipt := uuid.uuid4().hex))
                await asyncio.sleep(int(millis) / 1000)
                return web.Response(text=receipt)
            case "usage", action, execution_id:
                seen.usage[execution_id].append(action)
            case "webhook", project:
                try:
                    body = await request.read()
                except ConnectionError:  # Its sender was killed half way.
                    return web.Response(status=400)
                if verify_webhook(secrets[project], request.headers, body):
                    seen.webhooks.append(json.loads(body))
                else:
                    seen.forged += 1
        return web.Response()

    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
