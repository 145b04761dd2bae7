"""Keys that survive asking the model again, which gives the same call a new id.

A key is made from the conversation, the tool, the arguments, and a number that tells a deliberate
repeat from the first call. The executor scopes it by user.
"""

import json
import re
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from attrs import frozen

from eyeball.agents.arguments import parsed
from eyeball_core.domain import names
from eyeball_core.domain.errors import EyeballError

_SORTED_JSON = json.JSONEncoder(sort_keys=True, default=str)


@frozen
class Call:
    id: str
    tool: str
    arguments: object
    """An object, or JSON text."""

    @cached_property
    def text(self) -> str:
        return canonical_text(self.arguments)

    @cached_property
    def digest(self) -> str:
        return key_of(self.tool, self.text)

    def is_identical_to(self, other: "Call") -> bool:
        """Whether the tool and the arguments are the same."""
        if self.tool != other.tool:
            return False
        return self.arguments is other.arguments or self.text == other.text


def call_key(
    conversation: str, turn: int | str, tool: str, arguments: object, repeat: int = 0
) -> str:
    """The key of a Toolbox's call. `repeat` counts the identical calls before it in its reply."""
    return key_in_turn(conversation, turn_label(turn), tool, arguments, repeat)


def key_in_turn(conversation: str, label: str, tool: str, arguments: object, repeat: int) -> str:
    """The same, for a turn that is known only by its label."""
    return key_of(conversation, label, names.dotted(tool), canonical_text(arguments), repeat)


def key_of(*parts: str | int) -> str:
    return f"call:{sha256(json.dumps(parts).encode()).hexdigest()}"


def canonical_text(arguments: object) -> str:
    """The same text for the same arguments, whatever their order and spacing."""
    with suppress(EyeballError):
        arguments = parsed(arguments)
    try:
        return _SORTED_JSON.encode(arguments)
    except (TypeError, ValueError, RecursionError):
        return ""  # They are not JSON, so the call will be refused.


def labels_of(conversation: str, call_id: str) -> dict[str, str]:
    return {"conversation": as_label(conversation), "call_id": as_label(call_id)}


def hashed_label(text: str) -> str:
    """A Toolbox's label for a conversation, whose name may be a token or an address."""
    return f"sha256:{sha256(text.encode(errors='surrogatepass')).hexdigest()}"


def turn_label(turn: int | str) -> str:
    """A number stays as it is. Any other name for a turn may be private, so it is hashed."""
    text = str(turn)
    return text if re.fullmatch("[0-9]{1,6}", text) else hashed_label(text)


def as_label(text: str) -> str:
    """The text itself if a label can hold it, and otherwise its hash."""
    try:
        return names.one_line(text, "label", names.MAX_LABEL_VALUE)
    except EyeballError:
        return hashed_label(text)
