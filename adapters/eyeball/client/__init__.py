"""Clients for a remote executor, with the embedded API's methods that have an HTTP route."""

from eyeball.client.root import AsyncClient, Client
from eyeball.client.transport import NoAnswer

__all__ = ["AsyncClient", "Client", "NoAnswer"]
