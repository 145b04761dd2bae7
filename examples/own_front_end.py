"""A front end of the host's own, on aiohttp: its routes, its logins, and no Eyeball API key.

Run: SHOP_LOGINS=ana-token:ana,ben-token:ben PORT=8000 python own_front_end.py
"""

import json
import os
from collections.abc import AsyncIterator

from aiohttp import web

from eyeball import AsyncEyeball, tool
from eyeball.web import Caller, HttpApi, Request


@tool("shop.refund")
async def refund(order_id: str) -> dict[str, str]:
    """Refund an order."""
    return {"refunded": order_id}


eyeball = AsyncEyeball(tools=[refund])
api = HttpApi(eyeball)
routes = web.RouteTableDef()
logins = dict(entry.split(":") for entry in os.environ["SHOP_LOGINS"].split(","))


def signed_in(incoming: web.Request) -> Caller:
    """The host's own authentication. Naming the user confines the caller to that user's work."""
    user = logins.get(incoming.headers.get("X-Shop-Login", ""))
    if user is None:
        raise web.HTTPUnauthorized
    return Caller("shop", user_id=user)


async def answer(request: Request, caller: Caller) -> web.Response:
    response = await api.handle(request, caller)
    return web.Response(status=response.status, headers=response.headers, body=response.body)


@routes.post("/orders/{order_id}/refund")
async def refund_order(incoming: web.Request) -> web.Response:
    caller, order_id = signed_in(incoming), incoming.match_info["order_id"]
    call = {"tool": "shop.refund", "userId": caller.user_id, "input": {"order_id": order_id}}
    headers, body = {"idempotency-key": order_id}, json.dumps(call).encode()
    return await answer(Request("POST", "/v1/execute", headers=headers, body=body), caller)


@routes.get("/my/activity")
async def my_activity(incoming: web.Request) -> web.Response:
    request = Request("GET", "/v1/executions", incoming.rel_url.raw_query_string)
    return await answer(request, signed_in(incoming))


async def lifespan(_: web.Application) -> AsyncIterator[None]:
    async with eyeball:
        yield


app = web.Application()
app.add_routes(routes)
app.cleanup_ctx.append(lifespan)

if __name__ == "__main__":
    web.run_app(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8000")))
