"""The shapes of tool names, ids, user ids and keys."""

import re
from collections.abc import Mapping
from datetime import datetime
from fnmatch import fnmatchcase

from eyeball_core.domain.errors import invalid
from eyeball_core.domain.values import FrozenDict

MAX_TOOL_NAME = 63
MAX_USER_ID = 512
MAX_PROJECT_ID = 128
MAX_IDEMPOTENCY_KEY = 8192
MAX_LABELS = 16
MAX_LABEL_NAME = 64
MAX_LABEL_VALUE = 256
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")

# A toolkit holds no underscore and an operation no double one, so `__` splits one way only.
_TOOL = re.compile(r"([a-z0-9]+(?:-[a-z0-9]+)*)(?:\.|__)([a-z][a-z0-9]*(?:_[a-z0-9]+)*)")
_PATTERN = re.compile(r"(?=.*[.*])[a-z0-9*][a-z0-9_.*-]{0,126}")
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
_MIME_TYPE = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+-]+ *(;.*)?", re.ASCII)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def dotted(name: object) -> str:
    """The canonical spelling of a tool's dotted or restricted name."""
    match = isinstance(name, str) and len(name) <= MAX_TOOL_NAME + 1 and _TOOL.fullmatch(name)
    if not match or len(match[1]) + len(match[2]) >= MAX_TOOL_NAME:
        raise invalid(
            f"tool must be a name like my-toolkit.send_mail or my-toolkit__send_mail: lower-case "
            f"letters and digits, at most {MAX_TOOL_NAME} characters."
        )
    return f"{match[1]}.{match[2]}"


def restricted(name: str) -> str:
    """The spelling for models and protocols that allow no dot."""
    return name.replace(".", "__")


def checked_pattern(pattern: object) -> str:
    """A tool's name in either spelling, where `*` stands for any text."""
    if isinstance(pattern, str) and _PATTERN.fullmatch(text := pattern.strip().replace("__", ".")):
        return text
    raise invalid("A tool pattern must look like gmail.send_email, gmail.* or *.send_*.")


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern)


def toolkit_of(name: str) -> str:
    return name.partition(".")[0]


def is_id(value: object, prefix: str) -> bool:
    return (
        isinstance(value, str)
        and value.startswith(f"{prefix}_")
        and _ID.fullmatch(value, len(prefix) + 1) is not None
    )


def one_line(value: object, field: str, limit: int) -> str:
    """Text that every store can index and every header can carry."""
    if not isinstance(value, str) or not value.strip():
        raise invalid(f"{field} must be a non-blank string.")
    if len(value) > limit:
        raise invalid(f"{field} must be at most {limit:,} characters.")
    if _UNPRINTABLE.search(value):
        raise invalid(f"{field} must hold no control characters or lone surrogates.")
    return str.__str__(value)


def checked_user(value: object, field: str = "userId") -> str:
    return one_line(value, field, MAX_USER_ID)


def checked_key(value: object) -> str:
    # HTTP drops the spaces around a header, so every interface does.
    return one_line(value, "The idempotency key", MAX_IDEMPOTENCY_KEY).strip(" ")


def checked_labels(labels: object) -> Mapping[str, str]:
    if not isinstance(labels, Mapping) or len(labels) > MAX_LABELS:
        raise invalid(f"labels must be an object with at most {MAX_LABELS} members.")
    return FrozenDict(
        (
            one_line(name, "A label's name", MAX_LABEL_NAME),
            one_line(value, "A label's value", MAX_LABEL_VALUE),
        )
        for name, value in labels.items()
    )


def checked_file_name(value: object) -> str:
    name = one_line(value.strip() if isinstance(value, str) else value, "name", 255)
    if len(name.encode()) > 255:
        raise invalid("name must be at most 255 bytes of UTF-8.")
    return name


def checked_mime_type(value: object) -> str:
    kind = one_line(value.strip() if isinstance(value, str) else value, "mimeType", 255)
    if not _MIME_TYPE.fullmatch(kind):
        raise invalid("mimeType must look like type/subtype.")
    return kind


def check_time(moment: datetime | None, field: str) -> None:
    if moment is not None and not (isinstance(moment, datetime) and moment.tzinfo):
        raise invalid(f"{field} must be a date and time with a time zone, as in 2030-01-31T00:00Z.")
