"""The keys of EYEBALL_API_KEYS: `key:project` or `key:project:user`, separated by commas."""

import re
import secrets

from eyeball.config import checked_project
from eyeball_core.domain.errors import ConfigurationError, EyeballError
from eyeball_core.domain.events import CallerKind
from eyeball_core.domain.names import checked_user
from eyeball_core.services.access.api_keys import token_digest
from eyeball_core.services.access.callers import Caller, Role

# What a comment, a quoted list or another separator leaves behind. It would name another owner.
_STRAY_IN_PROJECT = re.compile(r"""[\s#;|"'\[\]\\\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}]""")
_COMMENT = re.compile(r"(^|\s)(#|//)")


def new_key() -> str:
    """A key that lasts as long as this process. Stored keys start with `ebk_` instead."""
    return f"eyk_{secrets.token_urlsafe(24)}"


class Keyring:
    def __init__(self, listed: str) -> None:
        if not isinstance(listed, str):
            raise ConfigurationError("keys must be one string: key:project, separated by commas.")
        self._callers: dict[str, Caller] = {}
        for number, entry in enumerate(listed.split(","), 1):
            if entry.strip():
                self._add(f"Entry {number} of EYEBALL_API_KEYS", entry)

    def __len__(self) -> int:
        return len(self._callers)

    def caller(self, key: str) -> Caller | None:
        return self._callers.get(token_digest(key))

    @property
    def first_project(self) -> str | None:
        return next((caller.project for caller in self._callers.values()), None)

    def add_operator(self, project: str, name: str) -> str:
        key = new_key()
        caller = Caller(project, CallerKind.PROJECT_KEY, role=Role.OPERATOR, name=name)
        self._callers[token_digest(key)] = caller
        return key

    def _add(self, place: str, entry: str) -> None:
        key, *owner = parts = [part.strip() for part in entry.split(":")]
        if _COMMENT.search(entry):
            raise ConfigurationError(f"{place} has a comment, which the list cannot hold.")
        if len(owner) not in (1, 2) or not all(parts):
            raise ConfigurationError(
                f"{place} must be key:project or key:project:user, with commas between entries."
            )
        if stray := _STRAY_IN_PROJECT.search(owner[0]) or re.search(";", owner[-1]):
            raise ConfigurationError(
                f"{place} has {stray[0]!r} in its project or user. Put commas between entries, "
                "and leave out quotes and comments."
            )
        if not (key.isascii() and key.isprintable()) or " " in key:
            raise ConfigurationError(f"{place} must have a key of printable ASCII, with no space.")
        if self.caller(key):
            raise ConfigurationError(f"{place} repeats an earlier key.")
        project = checked_project(owner[0], f"{place}: the project")
        try:
            user_id = checked_user(owner[1], f"{place}: the user") if owner[1:] else None
        except EyeballError as error:
            raise ConfigurationError(error.message) from None
        kind = CallerKind.USER_KEY if user_id else CallerKind.PROJECT_KEY
        self._callers[token_digest(key)] = Caller(project, kind, user_id)
