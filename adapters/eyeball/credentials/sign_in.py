"""The authorization code flow at Google, Microsoft and a toolkit's own server."""

import asyncio
from collections.abc import Mapping
from urllib.parse import quote, urlencode, urlsplit

from attrs import frozen

from eyeball.credentials import scopes
from eyeball.credentials.intake import checked_client
from eyeball.credentials.oauth import request_tokens
from eyeball.credentials.servers import GOOGLE, VENDORS, Server
from eyeball_core.domain.errors import ErrorCode, EyeballError, ToolError, invalid
from eyeball_core.domain.names import LOOPBACK_HOSTS
from eyeball_ports.clock import Clock
from eyeball_ports.connections import Consent, ConsentRequest, Grant

_REDEEM_SECONDS = 20
_AGAIN = "Start the sign-in again."
# Anyone can write a callback's error, so only these are ever repeated.
_REFUSALS = {
    "invalid_scope": "it does not allow the scopes",
    "invalid_request": "check the OAuth client and its redirect URIs",
    "unauthorized_client": "this OAuth client may not sign users in",
    "unsupported_response_type": "this OAuth client may not sign users in",
    "admin_policy_enforced": "the account's administrator has blocked this app",
    "consent_required": "the user or an administrator has to consent",
    "server_error": "try again later",
    "temporarily_unavailable": "try again later",
}


@frozen
class OAuthServers:
    _environ: Mapping[str, str]
    _clock: Clock

    def consent(self, request: ConsentRequest) -> Consent:
        client = _own_client(request)
        server = Server(request.toolkit, self._environ, client)
        _check_set_up(server)
        _check_redirect(request.redirect_uri)
        if server.tenant:
            client["tenant"] = server.tenant  # Only that tenant can refresh the grant.
        always = (server.setting("SCOPES") or "").replace(",", " ").split()
        asked = " ".join(scopes.to_ask_for(request.tools, [*server.vendor.scopes, *always]))
        parameters = {
            "response_type": "code",
            "client_id": server.client_id,
            "redirect_uri": request.redirect_uri,
            **({"scope": asked} if asked else {}),
            "state": request.state,
            "code_challenge": request.challenge,
            "code_challenge_method": "S256",
            **server.vendor.parameters,
        }
        page = server.authorize_url or ""
        url = f"{page}{'&' if '?' in page else '?'}{urlencode(parameters, quote_via=quote)}"
        return Consent(url, client | {"redirectUri": request.redirect_uri, "scopes": asked})

    async def redeem(
        self, toolkit: str, answer: Mapping[str, str], verifier: str, memo: Mapping[str, str]
    ) -> Grant:
        if "error" in answer:
            raise _refusal(answer["error"])
        remembered = dict(memo)
        form = {
            "grant_type": "authorization_code",
            "code": answer["code"],
            "redirect_uri": remembered.pop("redirectUri"),
            "code_verifier": verifier,
        }
        tokens = await self._exchange(Server(toolkit, self._environ, memo), form)
        # An answer that names no scopes has granted those that were asked for (RFC 6749, 5.1).
        credential = remembered | tokens
        return Grant(credential, _missing(memo["scopes"].split(), credential))

    async def _exchange(self, server: Server, form: Mapping[str, str]) -> dict[str, str]:
        """The state is used up by now, so no failure here is retryable."""
        try:
            async with asyncio.timeout(_REDEEM_SECONDS):
                return await request_tokens(server, form, self._clock)
        except ToolError as error:
            if error.code is ErrorCode.AUTH_EXPIRED:
                raise invalid(f"The code is wrong, used or too old. {_AGAIN}") from None
            problem, provider = error.message, error.error.provider
        except TimeoutError:
            problem, provider = "The token server did not answer.", None
        raise EyeballError(ErrorCode.PROVIDER_ERROR, f"{problem} {_AGAIN}", provider=provider)


def _own_client(request: ConsentRequest) -> dict[str, str]:
    if request.client is None:
        return {}
    if request.toolkit not in VENDORS:
        raise invalid(f"client is only for {', '.join(VENDORS)}. The operator sets up the others.")
    client = checked_client(request.client)
    if VENDORS[request.toolkit] is GOOGLE and "clientSecret" not in client:
        raise invalid("client has no client_secret, which Google needs even from a desktop app.")
    return client


def _check_set_up(server: Server) -> None:
    needed = {
        "AUTHORIZE_URL": server.authorize_url,
        "TOKEN_URL": server.token_url,
        "CLIENT_ID": server.client_id,
    }
    if server.vendor is GOOGLE:
        needed["CLIENT_SECRET"] = server.client_secret
    if unset := [server.variable(name) for name, value in needed.items() if not value]:
        instead = "give an OAuth client, or " if server.toolkit in VENDORS else ""
        message = f"To sign in to {server.toolkit}, {instead}set {', '.join(unset)}."
        raise EyeballError(ErrorCode.NOT_SUPPORTED, message)


def _check_redirect(uri: str) -> None:
    """The code must not cross a network in the clear."""
    try:
        parts = urlsplit(uri)
        local = parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS
        usable = (local or (parts.scheme == "https" and parts.hostname)) and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "#" in uri or " " in uri:
        raise invalid("redirectUri must be an https URL, or http on loopback, with no fragment.")


def _refusal(error: str) -> EyeballError:
    if error == "access_denied":
        return EyeballError(ErrorCode.AUTH_INSUFFICIENT_SCOPE, "The user did not give consent.")
    reason = f" ({error}): {_REFUSALS[error]}" if error in _REFUSALS else ""
    return invalid(f"The provider refused the sign-in{reason}.")


def _missing(asked: list[str], credential: Mapping[str, str]) -> tuple[str, ...]:
    """Servers need not list `offline_access` among the granted scopes: a refresh token shows it."""
    granted = scopes.allowed_by(credential["scopes"].split())
    missing = [scope for scope in asked if scope not in granted and scope != scopes.OFFLINE]
    if "refreshToken" not in credential and credential["expiresAt"]:
        missing.append(scopes.OFFLINE)
    return tuple(missing)
