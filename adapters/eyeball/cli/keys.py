import click

from eyeball.cli.common import (
    app_option,
    change_eyeball,
    project_option,
    read_eyeball,
    usual_options,
)
from eyeball.cli.display import note, print_json, print_table
from eyeball.cli.views import age
from eyeball_core.services.access.callers import Role
from eyeball_core.services.codec.wire import to_wire


@click.group()
def keys() -> None:
    """Create, list and revoke keys for the HTTP API."""


@keys.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    required=True,
    help="A viewer reads records. An agent also calls tools. An operator also reads inputs, "
    "approves, resolves and pauses.",
)
@click.option("--user", "user_id", metavar="ID", help="Let it act for this user only.")
@app_option
@project_option
def create(name: str, role: str, user_id: str | None, app: str | None, project: str | None) -> None:
    """Make a key, and print its token. The token is not stored, and is never shown again."""
    with change_eyeball(app, project, create=True) as eyeball:
        click.echo(eyeball.keys.create(name, role=role, user_id=user_id).token)


@keys.command("list")
@usual_options
def list_keys(app: str | None, project: str | None, as_json: bool) -> None:
    """List the keys in the database, by name. Those of EYEBALL_API_KEYS are not among them."""
    with read_eyeball(app, project) as eyeball:
        found = eyeball.keys.list()
    if as_json:
        print_json({"keys": list(map(to_wire, found))})
    elif not found:
        note("No keys found.")
    else:
        rows = [(key.name, key.role, age(key.created_at), key.user_id or "(any)") for key in found]
        print_table(rows, ("NAME", "ROLE", "AGE", "USER"))


@keys.command()
@click.argument("name")
@app_option
@project_option
def revoke(name: str, app: str | None, project: str | None) -> None:
    """Delete a key. Running servers refuse it within five seconds."""
    with change_eyeball(app, project) as eyeball:
        eyeball.keys.revoke(name)
    note(f"Revoked {name}. Running servers refuse it within five seconds.")
