"""Builds options, and reads times and labels as people type them."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import click

from eyeball.config import duration

F = TypeVar("F", bound=Callable[..., Any])

# `fromisoformat` takes any character after the date for the separator. It would read the Unix time
# 1801011200000 as a day in 1801, and 2030-01-31+01:00 as one o'clock.
_DATE_AND_TIME = re.compile(r"\d{4}-?\d\d-?\d\d([Tt ].+)?")


def moment(text: str) -> datetime:
    """A time in UTC unless it says otherwise, or an age."""
    if (age := duration(text)) is not None:
        return datetime.now(UTC) - age
    try:
        given = _iso_time(text)
    except ValueError:
        raise ValueError("write 2030-01-31, 2030-01-31T12:00Z or an age such as 2h.") from None
    return _in_utc(given if given.tzinfo else given.replace(tzinfo=UTC))


def past_moment(text: str) -> datetime:
    """For what cannot be undone. A mistyped year would take everything."""
    if (given := moment(text)) > datetime.now(UTC):
        raise ValueError(f"{text} is in the future.")
    return given


def due_time(text: str) -> datetime:
    """A time with its zone, or a delay. A guessed zone could send a mail hours early."""
    if (delay := duration(text.removeprefix("+"))) is not None:
        return datetime.now(UTC) + delay
    advice = "as in 2030-01-31T09:00+01:00 or 2030-01-31T08:00Z, or a delay such as 2h."
    try:
        given = _iso_time(text)
    except ValueError:
        raise ValueError(f"write a time, {advice}") from None
    if given.tzinfo is None:
        raise ValueError(f"give the time zone, {advice}")
    return _in_utc(given)


def with_options(command: F, options: Sequence[Callable[[F], F]]) -> F:
    """As if they were stacked above it as decorators."""
    for option in reversed(options):
        command = option(command)
    return command


def time_option(
    name: str, meaning: str, read: Callable[[str], datetime] = moment, *, required: bool = False
) -> Callable[[F], F]:
    explained = f"{meaning} UTC, or an age such as 90d."
    return click.option(name, type=read, metavar="TIME", required=required, help=explained)


def label_option(meaning: str) -> Callable[[F], F]:
    return click.option(
        "--label",
        "labels",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_labels,
        help=f"{meaning} May be repeated.",
    )


def _iso_time(text: str) -> datetime:
    if not _DATE_AND_TIME.fullmatch(text):
        raise ValueError
    return datetime.fromisoformat(text)


def _in_utc(given: datetime) -> datetime:
    try:
        return given.astimezone(UTC)
    except OverflowError:  # Such a time means "no limit".
        if given.year == 1:
            return datetime.min.replace(tzinfo=UTC)
        return datetime.max.replace(tzinfo=UTC)


def _labels(_: object, __: object, pairs: Sequence[str]) -> dict[str, str] | None:
    labels = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter("write NAME=VALUE, as in ticket=t7.")
        if name in labels:
            raise click.BadParameter(f"{name!r} is given twice.")
        labels[name] = value
    return labels or None
