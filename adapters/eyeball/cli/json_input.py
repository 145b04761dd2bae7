"""Reads JSON from an argument, a file or standard input."""

import json
import os
import re
from typing import IO, Any

import click

from eyeball_core.domain.errors import invalid
from eyeball_core.services.codec.wire import parse_json
from eyeball_core.services.runtime.settings import MAX_INPUT_BYTES

_MAX_FILE_BYTES = 4 * MAX_INPUT_BYTES
"""UTF-32 takes four bytes for a character that UTF-8 holds in one."""
_NUMBER_OR_KEYWORD = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?|true|false|null")


def read_json(file: IO[bytes], what: str) -> Any:
    """A JSON file in any of the encodings that editors and shells save it in."""
    data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise invalid(f"{what} is too large.")
    if not data.strip():
        raise invalid(f"{what} is empty.")
    try:
        return parse_json(data.decode(json.detect_encoding(data)), what)
    except UnicodeError:
        raise invalid(f"{what} is not Unicode text: save it as UTF-8.") from None


def read_json_argument(argument: str, what: str) -> Any:
    """The argument is the JSON itself, or else names the file that holds it."""
    if argument.lstrip().startswith(("{", "[", '"')):
        return parse_json(argument, what)
    if _NUMBER_OR_KEYWORD.fullmatch(argument) and not os.path.exists(argument):
        return parse_json(argument, what)
    return read_json_at(argument, what, "is neither JSON nor a file that can be read")


def read_json_at(path: str, what: str, unreadable: str = "cannot be read from that file") -> Any:
    """`-` is standard input. An error does not repeat the path, which may be a misplaced secret."""
    try:
        with click.open_file(path, "rb") as file:
            return read_json(file, what)
    except OSError as error:
        raise invalid(f"{what} {unreadable}: {error.strerror}.") from None
