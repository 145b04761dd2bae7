"""`-o FILE`."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import click

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    help="Write to this file, not to standard output.",
)


def write(texts: Iterable[str], output: Path | None) -> None:
    data = map(str.encode, texts)
    if output is None or output == Path("-"):
        sys.stdout.buffer.writelines(data)
        return
    try:
        # Replacing a device, a FIFO or a link such as /dev/stdout would destroy it.
        if output.is_symlink() or (output.exists() and not output.is_file()):
            with output.open("wb") as file:
                file.writelines(data)
        else:
            _replace(output, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None


def _replace(output: Path, data: Iterable[bytes]) -> None:
    """A failure leaves an earlier file of that name as it was."""
    draft = output.with_name(f"{output.name}.{os.urandom(4).hex()}.partial")
    try:
        with draft.open("xb") as file:
            if output.exists():
                shutil.copymode(output, draft)
            file.writelines(data)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
