"""Eyeball's API under /eyeball in a FastAPI service.

Run: EYEBALL_API_KEYS=secret:default uvicorn fastapi_app:app
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from eyeball import AsyncEyeball, tool
from eyeball.web import asgi_app


@tool("shop.refund")
async def refund(order_id: str) -> dict[str, str]:
    """Refund an order."""
    return {"refunded": order_id}


eyeball = AsyncEyeball(tools=[refund])


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    # A mounted application gets no lifespan events, so the host starts and drains it.
    async with eyeball:
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/eyeball", asgi_app(eyeball))


@app.post("/orders/{order_id}/refund")
async def refund_order(order_id: str) -> dict[str, str]:
    """The service's own routes call the same executor directly."""
    execution = await eyeball.tools.execute(
        "shop.refund", {"order_id": order_id}, user_id="shop", idempotency_key=order_id
    )
    return {"executionId": execution.execution_id, "status": execution.status}
