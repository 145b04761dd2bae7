"""The OpenAPI document, derived from the routes and their types."""

from eyeball_core.domain.values import Json


def document() -> Json:
    raise NotImplementedError
