"""Eyeball's API under /eyeball in a one-file Django project.

Run: EYEBALL_API_KEYS=secret:default gunicorn --preload --workers 2 --threads 16 django_app:app
"""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from eyeball import Eyeball, tool
from eyeball.web import wsgi_app

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1", "localhost"])


@tool("shop.refund")
def refund(order_id: str) -> dict[str, str]:
    """Refund an order."""
    return {"refunded": order_id}


eyeball = Eyeball(tools=[refund])


@require_POST
def refund_order(request: HttpRequest, order_id: str) -> JsonResponse:
    """The project's own views call the same executor directly."""
    execution = eyeball.tools.execute(
        "shop.refund", {"order_id": order_id}, user_id="shop", idempotency_key=order_id
    )
    return JsonResponse({"executionId": execution.execution_id, "status": execution.status})


urlpatterns = [path("orders/<order_id>/refund", refund_order)]

# The rest belongs in wsgi.py. The API has keys and limits of its own, so it needs no middleware.
site, api = get_wsgi_application(), wsgi_app(eyeball)


def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if environ["PATH_INFO"].startswith("/eyeball/"):
        shift_path_info(environ)
        return api(environ, start_response)
    return site(environ, start_response)
