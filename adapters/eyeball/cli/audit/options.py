"""Options that several audit commands share."""

from typing import IO

import click

from eyeball.cli.json_input import read_json
from eyeball_core.services.audit.results import Checkpoint


def _read_checkpoint(_: object, __: object, file: IO[bytes] | None) -> Checkpoint | None:
    return Checkpoint.from_json(read_json(file, "The checkpoint")) if file else None


checkpoint_option = click.option(
    "--checkpoint",
    "saved",
    type=click.File("rb"),
    callback=_read_checkpoint,
    help="Also check that the log still holds all that this checkpoint was taken of.",
)
