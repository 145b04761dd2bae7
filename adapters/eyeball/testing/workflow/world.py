"""What outlives the processes of one example."""

from collections.abc import Callable

from attrs import define, field

from eyeball.config import Options
from eyeball.storage.sql.store import SqlStore
from eyeball.testing.workflow.faults import Schedule
from eyeball.testing.workflow.machine import Machine
from eyeball.testing.workflow.story import Story
from eyeball_core.domain.execution import Execution


@define
class World:
    machine: Machine
    store: SqlStore
    options: Options
    schedule: Schedule
    story: Story
    approve: Callable[[Execution], bool] | None
    answered_calls: int = 0
    tool_errors: list[tuple[str, BaseException]] = field(factory=list)
    """What tools and look-ups have raised, each after a name such as "tool shop.charge"."""
    chore_errors: list[Exception] = field(factory=list)
    """Raised in the background, as by `approve`. They end the whole check."""
