"""Sign-in by authorization code with PKCE. Any process can complete what another began."""

from base64 import urlsafe_b64encode
from collections.abc import Sequence
from hashlib import sha256
from secrets import token_urlsafe
from urllib.parse import parse_qsl, urlsplit

from attrs import evolve, frozen
from msgspec import Struct

from eyeball_core.domain import names
from eyeball_core.domain.errors import invalid, supported
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.codec.wire import dumps, loads
from eyeball_core.services.connections.registry import Connection, ConnectionStatus, Registry
from eyeball_core.services.runtime.ids import millis
from eyeball_ports.clock import Clock
from eyeball_ports.connections import (
    AuthorizationServers,
    ConnectionStore,
    ConsentRequest,
    StoredSignIn,
)
from eyeball_ports.tools import ToolSpec

LIFE_MS = 600_000
_MAX_REDIRECT_URI = 2048
_MAX_CALLBACK_URL = 16_384
_UNKNOWN_STATE = (
    "This sign-in is unknown, has been used, has expired or is another user's. Start it again."
)
_NEEDS_A_USER = (
    "A sign-in that returns to a web page needs userId, the user who is logged in to that page. "
    "Start it again, and give that when you complete it."
)


@frozen
class SignInRequest:
    toolkit: str
    user_id: str
    redirect_uri: str
    tools: Sequence[str] | None = None
    """Names or patterns. None is every tool of the toolkit."""
    client: object = None
    connection_id: str | None = None
    """Give this connection the new grant. It must be for the same account."""
    keep_others: bool = False
    """By default the new connection takes the place of the user's only one for the toolkit."""


class _Pending(Struct):
    toolkit: str
    verifier: str
    memo: dict[str, str]
    connection_id: str | None
    keep_others: bool
    on_loopback: bool = False
    """Only a browser on the host's own machine can come back from it."""


@frozen
class SignIn:
    _part: ConnectionStore | None
    _registry: Registry
    _servers: AuthorizationServers
    _clock: Clock

    async def authorize(self, caller: Caller, request: SignInRequest) -> str:
        """The URL to send the user to."""
        caller.check_not_a_grant()
        caller.check_user(user_id := names.checked_user(request.user_id))
        toolkit, store = request.toolkit, supported(self._part, "connections")
        tools = _chosen(self._registry.tools_of(toolkit), request.tools, toolkit)
        redirect_uri = names.one_line(request.redirect_uri, "redirectUri", _MAX_REDIRECT_URI)
        if not isinstance(request.keep_others, bool):
            raise invalid("keepOthers must be true or false.")
        if request.connection_id is not None:
            old = await self._registry.replaceable(caller, request.connection_id)
            if (old.user_id, old.toolkit) != (user_id, toolkit):
                raise invalid("connectionId is a connection of another user or toolkit.")
        cipher = await self._registry.cipher()
        state, verifier = token_urlsafe(32), token_urlsafe(48)
        challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
        url, memo = self._servers.consent(
            ConsentRequest(toolkit, tools, redirect_uri, state, challenge, request.client)
        )
        on_loopback = urlsplit(redirect_uri).hostname in names.LOOPBACK_HOSTS
        pending = _Pending(
            toolkit, verifier, dict(memo), request.connection_id, request.keep_others, on_loopback
        )
        now = millis(self._clock.now())
        row = StoredSignIn(_digest(state), caller.project, user_id, now + LIFE_MS, "")
        await store.add_sign_in(
            row._replace(sealed=cipher.seal(dumps(pending), _identity(row))), now
        )
        return url

    async def complete(self, caller: Caller, callback_url: str, user_id: str | None) -> Connection:
        """Only the user who began a sign-in may complete it.

        Otherwise one user could send their link to another, and get that person's account.
        """
        caller.check_not_a_grant()
        if user_id is not None:
            caller.check_user(names.checked_user(user_id))
        user_id = user_id or caller.user_id
        answer, cipher = _answer(callback_url), await self._registry.cipher()
        row = await supported(self._part, "connections").take_sign_in(
            _digest(answer["state"]), caller.project, user_id
        )
        if row is None or row.expires_at <= millis(self._clock.now()):
            raise invalid(_UNKNOWN_STATE)
        if (plaintext := cipher.unseal(row.sealed, _identity(row))) is None:
            raise invalid("This sign-in was begun under another EYEBALL_VAULT_KEY. Start it again.")
        pending = loads(plaintext, type=_Pending)
        if user_id is None and not pending.on_loopback:
            raise invalid(_NEEDS_A_USER)
        grant = await self._servers.redeem(pending.toolkit, answer, pending.verifier, pending.memo)
        if pending.connection_id:
            stored = await self._registry.replace(caller, pending.connection_id, grant.credential)
        else:
            earlier = None if pending.keep_others else await self._to_revoke(caller, row, pending)
            stored = await self._registry.add(
                caller, row.user_id, pending.toolkit, grant.credential, earlier
            )
        return evolve(stored, missing_scopes=grant.missing_scopes)

    async def _to_revoke(self, caller: Caller, row: StoredSignIn, pending: _Pending) -> str | None:
        """The user's only live connection, since a second would make every call ambiguous.

        The new one gets its own id, because it may be for another account.
        """
        live = [
            each.connection_id
            for each in await self._registry.list(caller, row.user_id)
            if each.toolkit == pending.toolkit and each.status is ConnectionStatus.CONNECTED
        ]
        return live[0] if len(live) == 1 else None


def _chosen(specs: Sequence[ToolSpec], wanted: object, toolkit: str) -> Sequence[ToolSpec]:
    if wanted is None:
        return specs
    if not (isinstance(wanted, list | tuple) and wanted and all(type(n) is str for n in wanted)):
        raise invalid("tools must be a non-empty list of tool names.")
    chosen: dict[str, ToolSpec] = {}
    for place, name in enumerate(wanted):
        pattern = names.checked_pattern(
            name if "." in name or "__" in name else f"{toolkit}.{name}"
        )
        if not (found := {spec.name: spec for spec in specs if names.matches(spec.name, pattern)}):
            raise invalid(f"tools[{place}] names no tool of {toolkit}.")
        chosen |= found
    return list(chosen.values())


def _answer(callback_url: object) -> dict[str, str]:
    if not isinstance(callback_url, str) or len(callback_url) > _MAX_CALLBACK_URL:
        raise invalid(f"callbackUrl must be a string of at most {_MAX_CALLBACK_URL:,} characters.")
    try:
        pairs = parse_qsl(urlsplit(callback_url.strip()).query)
    except ValueError:
        raise invalid("callbackUrl is not a URL.") from None
    answer = dict(pairs)
    if "state" not in answer or answer.keys().isdisjoint({"code", "error"}):
        raise invalid("callbackUrl must be the whole address that the provider redirected to.")
    if len(answer) < len(pairs):
        raise invalid("callbackUrl repeats a parameter.")
    return answer


def _digest(state: str) -> str:
    return sha256(state.encode(errors="replace")).hexdigest()


def _identity(row: StoredSignIn) -> bytes:
    return dumps((row.digest, row.project, row.user_id, row.expires_at))
