import sys
import threading
import webbrowser
from collections.abc import Sequence
from typing import Any

import click

from eyeball.cli.common import (
    change_eyeball,
    read_eyeball,
    tools_option,
    user_option,
    usual_options,
)
from eyeball.cli.display import Cell, note, print_fields, print_json, print_table, styled
from eyeball.cli.json_input import read_json_at
from eyeball.cli.loopback import Listener, loopback_address
from eyeball.cli.views import age
from eyeball.credentials.servers import MICROSOFT, VENDORS
from eyeball_core.domain.errors import EyeballError, invalid
from eyeball_core.services.codec.wire import to_wire
from eyeball_core.services.connections.registry import Connection, ConnectionStatus
from eyeball_core.services.connections.sign_in import LIFE_MS

_COLOURS = {
    ConnectionStatus.CONNECTED: "green",
    ConnectionStatus.EXPIRED: "red",
    ConnectionStatus.REVOKED: "yellow",
}


@click.group()
def connections() -> None:
    """Sign in to, add, list, replace and revoke users' accounts."""


@connections.command()
@click.argument("toolkit")
@click.argument("file", default="-")
@user_option
@tools_option
@usual_options
def add(
    toolkit: str,
    file: str,
    user_id: str,
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Store a credential, encrypted under EYEBALL_VAULT_KEY.

    It is a JSON object, such as {"apiKey": "..."}, read from FILE or standard input.
    """
    credential = _read_secret(file, "credential")
    with change_eyeball(app, project, modules=modules, create=True) as eyeball:
        _print(eyeball.connections.add(toolkit, credential, user_id=user_id), as_json)


@connections.command()
@click.argument("toolkit")
@user_option
@click.option(
    "--client",
    "client_file",
    metavar="FILE",
    help="The OAuth client, such as Google's client.json.  [default: from EYEBALL_OAUTH_*]",
)
@click.option(
    "--tool",
    "tools",
    metavar="NAME",
    multiple=True,
    help="Ask only for what this tool needs. Repeatable.  [default: every tool]",
)
@click.option(
    "--connection", "connection_id", metavar="ID", help="Renew this one, with the same account."
)
@click.option("--keep-others", is_flag=True, help="Keep the user's earlier connection too.")
@click.option(
    "--redirect-uri",
    metavar="URL",
    help="A registered address such as http://localhost:8765/.  [default: a free port]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address, and accept a pasted one.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(0, LIFE_MS // 1000),
    default=LIFE_MS // 1000,
    show_default=True,
)
@tools_option
@usual_options
def login(
    toolkit: str,
    user_id: str,
    client_file: str | None,
    tools: Sequence[str],
    connection_id: str | None,
    keep_others: bool,
    redirect_uri: str | None,
    no_browser: bool,
    timeout: int,
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Sign in with a browser, and store the grant, encrypted under EYEBALL_VAULT_KEY."""
    client = None if client_file is None else _read_secret(client_file, "client")
    with (
        Listener(redirect_uri or _default_redirect_uri(toolkit, client)) as listener,
        change_eyeball(app, project, modules=modules, create=True) as eyeball,
    ):
        url = eyeball.connections.authorize(
            toolkit,
            user_id=user_id,
            redirect_uri=listener.redirect_uri,
            tools=tools or None,
            client=client,
            connection_id=connection_id,
            keep_others=keep_others,
        )
        listener.expect(url)
        note(f"Sign in at this address:\n\n{url}\n")
        if no_browser:
            note("A browser on another machine ends on an error page. Paste that page's address.")
            listener.accept_pasted()
        else:
            note("If this machine has no browser, stop and add --no-browser.")
            # Opening some browsers returns only when they exit.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        arrival = listener.wait(timeout)
        try:
            connection = eyeball.connections.complete(arrival.address, user_id=user_id)
        except EyeballError as error:
            arrival.show(f"Nothing was connected. {error.message}")
            raise
        arrival.show(_page(connection))
    _print(connection, as_json)


@connections.command()
@click.argument("connection_id")
@click.argument("file", default="-")
@tools_option
@usual_options
def replace(
    connection_id: str,
    file: str,
    modules: Sequence[str],
    app: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Give a connection a new credential, from FILE or standard input. Calls go on meanwhile."""
    credential = _read_secret(file, "credential")
    with change_eyeball(app, project, modules=modules) as eyeball:
        _print(eyeball.connections.replace(connection_id, credential), as_json)


@connections.command("list")
@click.option("--user", "user_id", metavar="ID", help="Only this user's.")
@usual_options
def list_connections(
    user_id: str | None, app: str | None, project: str | None, as_json: bool
) -> None:
    """List connections, newest first. Credentials are never shown."""
    with read_eyeball(app, project) as eyeball:
        found = eyeball.connections.list(user_id=user_id)
    if as_json:
        print_json({"connections": list(map(to_wire, found))})
    elif not found:
        note("No connections found.")
    else:
        rows = [
            (c.connection_id, age(c.created_at), c.toolkit, c.user_id, _status(c)) for c in found
        ]
        print_table(rows, ("ID", "AGE", "TOOLKIT", "USER", "STATUS"))


@connections.command()
@click.argument("connection_id")
@usual_options
def revoke(connection_id: str, app: str | None, project: str | None, as_json: bool) -> None:
    """Destroy a connection's credential. The provider is not told."""
    with change_eyeball(app, project) as eyeball:
        _print(eyeball.connections.revoke(connection_id), as_json)


def _read_secret(file: str, noun: str) -> Any:
    if file.lstrip().startswith("{"):
        raise invalid(f"Give the {noun} in a file or on standard input: arguments are public.")
    if file == "-" and sys.stdin.isatty():
        note(f"Paste the {noun}'s JSON, then press Enter and Ctrl-D.")
    return read_json_at(file, f"The {noun}")


def _default_redirect_uri(toolkit: str, client: Any) -> str:
    web = client.get("web") if isinstance(client, dict) else None
    if not isinstance(web, dict):
        # Microsoft's portal cannot register 127.0.0.1.
        return "http://localhost" if VENDORS.get(toolkit) is MICROSOFT else "http://127.0.0.1"
    registered = web.get("redirect_uris")
    for uri in registered if isinstance(registered, list) else ():
        if (parts := loopback_address(uri)) and parts.port:
            return str(uri)
    raise invalid(
        "A web client can use only its registered redirect URIs. Register one such as "
        "http://localhost:8765/ and give it as --redirect-uri, or make a Desktop app client."
    )


def _page(connection: Connection) -> str:
    lines = [f"{connection.user_id} is connected to {connection.toolkit}. You can close this page."]
    lines += [f"Not granted: {scope}" for scope in connection.missing_scopes]
    return "\n".join(lines)


def _print(connection: Connection, as_json: bool) -> None:
    if as_json:
        print_json(to_wire(connection))
        return
    print_fields(
        {
            "Connection": connection.connection_id,
            "Toolkit": connection.toolkit,
            "User": connection.user_id,
            "Status": _status(connection),
            "Not granted": " ".join(connection.missing_scopes),
        }
    )


def _status(connection: Connection) -> Cell:
    return styled(connection.status, _COLOURS[connection.status])
