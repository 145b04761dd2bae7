"""What can be asked of an execution. `lifecycle.decide` answers."""

from typing import TypeAlias

from attrs import frozen

from eyeball_core.domain.errors import ErrorInfo
from eyeball_core.domain.events import CallerKind, Created
from eyeball_core.domain.values import Json


@frozen
class Create:
    created: Created


@frozen
class Dispatch:
    """Claim the one permission to call the provider."""


@frozen
class Reject:
    """Fail work that was never dispatched."""

    error: ErrorInfo


@frozen
class Succeed:
    output: Json


@frozen
class Fail:
    """Fail work that was dispatched."""

    error: ErrorInfo


@frozen
class Cancel:
    by: CallerKind


@frozen
class ObserveReplay:
    pass


Command: TypeAlias = Create | Dispatch | Reject | Succeed | Fail | Cancel | ObserveReplay
