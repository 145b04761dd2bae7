"""The `eyeball` command. A subcommand's module loads only when it runs, so help stays quick."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

_COMMANDS = {
    "demo": "Send, replay and cancel a mail in a sandbox.",
    "serve": "Serve the HTTP API, and run queued work.",
    "worker": "Run queued work and deliver webhooks, with no HTTP API.",
    "console": "Open the web console on the database, and run no work.",
    "mcp": "Serve the tools to an MCP client over standard input and output.",
    "status": "Show what is waiting, stuck, failing or in doubt.",
    "tools": "List, show and run tools.",
    "executions": "Read, approve, resolve, cancel and retry executions.",
    "pause": "Hold the calls of a tool, a user or the project.",
    "resume": "End a pause.",
    "pauses": "List the pauses in force.",
    "keys": "Create, list and revoke keys for the HTTP API.",
    "connections": "Sign in to, add, list, replace and revoke users' accounts.",
    "vault": "Change the key that encrypts credentials and webhook secrets.",
    "webhooks": "Manage webhook endpoints, and send events again.",
    "audit": "Verify, export, report on, erase from and prune the log.",
    "migrate": "Bring the database to this release's format.",
    "copy": "Copy a whole database into a new one.",
}
_SHARED_MODULES = {"pause": "pauses", "resume": "pauses"}


class _Eyeball(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"eyeball.cli.{_SHARED_MODULES.get(cmd_name, cmd_name)}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from eyeball_core.domain.errors import ConfigurationError, EyeballError
        from eyeball_ports.store import StoreMisconfigured, StoreUnavailable

        _prepare_streams()
        try:
            return super().invoke(ctx)
        except (ConfigurationError, EyeballError, StoreMisconfigured, StoreUnavailable) as error:
            message = str(error)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:  # a full disk, say
            message = str(error)
        from eyeball.cli.display import printable

        raise click.ClickException(printable(message))


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It is closed. Keep other files off its descriptor.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack a user's characters.
        sys.stdout.reconfigure(errors="backslashreplace")


@click.group(cls=_Eyeball, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eyeball-core")
def main() -> None:
    """Durable, at-most-once, auditable tool calls.

    The database is EYEBALL_DATABASE_URL, or else eyeball.db in this folder.
    """
