"""Eyeball's API under /eyeball in a Flask service.

Run: EYEBALL_API_KEYS=secret:default gunicorn --preload --workers 2 --threads 16 flask_app:app
"""

from flask import Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from eyeball import Eyeball, tool
from eyeball.web import wsgi_app


@tool("shop.refund")
def refund(order_id: str) -> dict[str, str]:
    """Refund an order."""
    return {"refunded": order_id}


eyeball = Eyeball(tools=[refund])
site = Flask(__name__)


@site.post("/orders/<order_id>/refund")
def refund_order(order_id: str) -> dict[str, str]:
    """The service's own routes call the same executor directly."""
    execution = eyeball.tools.execute(
        "shop.refund", {"order_id": order_id}, user_id="shop", idempotency_key=order_id
    )
    return {"executionId": execution.execution_id, "status": execution.status}


app = DispatcherMiddleware(site, {"/eyeball": wsgi_app(eyeball)})
