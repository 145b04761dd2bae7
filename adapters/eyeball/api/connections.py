from collections.abc import Mapping, Sequence
from typing import Any

from eyeball.api.blocking import Facade, blocking
from eyeball.api.operation import Published, Resource, operation
from eyeball_core.domain.values import Json
from eyeball_core.services.connections.registry import Connection, ConnectionStatus
from eyeball_core.services.connections.sign_in import SignInRequest

_BRIEF = {"connectionId": str, "status": ConnectionStatus}


def _brief(connection: Connection) -> Json:
    return {"connectionId": connection.connection_id, "status": connection.status}


class AsyncConnections(Resource):
    @operation(
        "addConnection",
        "POST /v1/connections",
        status=201,
        repeatable=False,
        published=Published(
            {**_BRIEF, "redirectUrl": str | None}, lambda new: _brief(new) | {"redirectUrl": None}
        ),
    )
    async def add(self, toolkit: str, credential: Mapping[str, Any], *, user_id: str) -> Connection:
        """Store an account's credential, encrypted. A user may have several for one toolkit."""
        return await self._engine.connections.add(self._caller, user_id, toolkit, credential)

    @operation("authorizeConnection", "POST /v1/connections/authorize", member="url", acts=False)
    async def authorize(
        self,
        toolkit: str,
        *,
        user_id: str,
        redirect_uri: str,
        tools: Sequence[str] | None = None,
        client: Mapping[str, Any] | None = None,
        connection_id: str | None = None,
        keep_others: bool = False,
    ) -> str:
        """Begin a sign-in, and give the URL of the provider's consent page.

        It asks for the scopes that `tools` need, by default all of the toolkit's. The grant goes
        to `connection_id`, or else to a new connection. Unless `keep_others` is set, that one
        takes the place of the user's only connection for the toolkit.
        """
        request = SignInRequest(
            toolkit, user_id, redirect_uri, tools, client, connection_id, keep_others
        )
        return await self._engine.sign_in.authorize(self._caller, request)

    @operation("completeConnection", "POST /v1/connections/complete", status=201, repeatable=False)
    async def complete(self, callback_url: str, *, user_id: str | None = None) -> Connection:
        """Finish a sign-in, given the address that the provider redirected to.

        `user_id` is the user whose browser came back, and must be the one who began the sign-in.
        It may be left out after a redirect to loopback, or with an API key that is for one user.
        """
        return await self._engine.sign_in.complete(self._caller, callback_url, user_id)

    # A repeat could put back a refresh token that has been spent since.
    @operation("replaceConnection", "POST /v1/connections/{id}/replace", repeatable=False)
    async def replace(self, connection_id: str, credential: Mapping[str, Any]) -> Connection:
        """Give a connection a new credential for the same account. Calls go on meanwhile."""
        return await self._engine.connections.replace(self._caller, connection_id, credential)

    @operation("listConnections", "GET /v1/connections")
    async def list(self, *, user_id: str | None = None) -> tuple[Connection, ...]:
        """List connections, newest first."""
        return await self._engine.connections.list(self._caller, user_id)

    @operation(
        "revokeConnection", "DELETE /v1/connections/{id}", published=Published(_BRIEF, _brief)
    )
    async def revoke(self, connection_id: str) -> Connection:
        """Destroy a connection's credential. The provider is not told."""
        return await self._engine.connections.revoke(self._caller, connection_id)


class Connections(Facade):
    add = blocking(AsyncConnections.add)
    authorize = blocking(AsyncConnections.authorize)
    complete = blocking(AsyncConnections.complete)
    replace = blocking(AsyncConnections.replace)
    list = blocking(AsyncConnections.list)
    revoke = blocking(AsyncConnections.revoke)
