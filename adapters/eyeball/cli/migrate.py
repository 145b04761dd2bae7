import click

from eyeball.cli.common import app_option, options_of, run_on_new_loop
from eyeball.storage.migrations import FORMAT
from eyeball.wiring import Wiring


@click.command()
@app_option
@click.option("--create", is_flag=True, help="Create the tables if there are none.")
def migrate(app: str | None, create: bool) -> None:
    """Bring the database to this release's format, and do nothing else.

    Any process that writes does this when it starts. Use the command to choose the moment, or to
    do it under a role that owns the tables.
    """
    store = Wiring(**options_of(app, create=create)).store

    async def check() -> None:
        try:
            await store.check()
        finally:
            await store.close()

    run_on_new_loop(check())
    click.echo(f"The database is in format {FORMAT}.")
