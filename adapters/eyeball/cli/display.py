"""Terminal output. Whatever the data holds, it is shown as text: never markup or an escape."""

import json
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TypeAlias

import click
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from eyeball_core.domain.values import Json
from eyeball_core.services.audit.results import Progress

Cell: TypeAlias = str | Text
_GAP = 2
_LEAST_WRAP = 24
_UNBOUNDED = 10**6


def printable(text: str) -> str:
    """Control and invisible characters, apart from line ends, become their JSON escapes."""
    return re.sub(r"[^\n -~]", lambda m: m[0] if m[0].isprintable() else _escape(m[0]), text)


def styled(text: str, style: str) -> Text:
    return Text(printable(text), style)


def say(*parts: Cell) -> None:
    _console().print(Text.assemble(*map(_text, parts)), soft_wrap=True)


def note(text: str) -> None:
    """Advice goes to standard error, so that a pipe gets only the result."""
    click.echo(printable(text), err=True)


def print_json(value: Json) -> None:
    click.echo(printable(json.dumps(value, indent=2, ensure_ascii=False)).encode())


def print_fields(fields: Mapping[str, Cell | None]) -> None:
    print_table([(styled(name, "dim"), value) for name, value in fields.items() if value])


def print_table(rows: Sequence[Sequence[Cell]], headers: Sequence[str] = ()) -> None:
    """Nothing is cut, and only the last column wraps, between words: an id stays whole.

    A pipe gets a line for each row. In a terminal too narrow for that, a row takes two.
    """
    cells = [[styled(header, "bold") for header in headers]] if headers else []
    cells += [list(map(_text, row)) for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    stacked, gap = False, _GAP
    if sys.stdout.isatty():
        longest_word = max(
            (cell_len(word) for row in cells for word in row[-1].plain.split()), default=0
        )
        widths, gap, stacked = _fit_to_terminal(widths, longest_word)
    console = _console()
    for first, *rest in cells:
        if stacked:
            console.print(first, soft_wrap=True)
        table = Table.grid(*(Column(width=width) for width in widths), padding=(0, gap, 0, 0))
        table.add_row("" if stacked else first, *rest)
        for segments in console.render_lines(table, pad=False):
            line = Text.assemble(*((each.text, each.style or "") for each in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


@contextmanager
def progress_bar(label: str, *, printing: bool = False) -> Iterator[Progress | None]:
    """None without a terminal, or if the command is `printing` its result there meanwhile."""
    if not sys.stderr.isatty() or (printing and sys.stdout.isatty()):
        yield None
        return
    from rich import progress

    terminal = Console(stderr=True)
    with progress.Progress(console=terminal, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def readable_time(time: datetime) -> str:
    return time.isoformat(" ", "seconds").replace("+00:00", " UTC")


def _fit_to_terminal(widths: Sequence[int], longest_word: int) -> tuple[list[int], int, bool]:
    """The columns' widths, the gap between them, and whether the first needs a line of its own."""
    *fixed, last = widths
    spare = shutil.get_terminal_size().columns - sum(fixed)
    needed, gaps = min(last, _LEAST_WRAP), len(fixed)
    fits_only_with_narrow_gaps = gaps <= spare - needed < gaps * _GAP
    gap = 1 if fits_only_with_narrow_gaps else _GAP
    room = spare - gaps * gap
    stacked = room < needed
    if stacked:  # The first column shrinks to an indent.
        room += fixed[0] - 1
        fixed[0] = 1
    return [*fixed, min(last, max(room, _LEAST_WRAP, longest_word))], gap, stacked


def _text(cell: Cell) -> Text:
    return cell if isinstance(cell, Text) else styled(cell, "")


def _escape(character: str) -> str:
    return json.dumps(character)[1:-1]


def _console() -> Console:
    return Console(width=_UNBOUNDED)
