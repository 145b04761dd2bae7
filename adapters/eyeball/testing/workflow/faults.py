"""What can go wrong in an example, and where."""

from collections.abc import Sequence
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple, TypeAlias


class Site(Enum):
    CALL = auto()
    """A call of a tool."""
    COMMIT = auto()
    END = auto()
    """The workflow has returned, and its supervisor does not know that yet."""


class Kind(Enum):
    CRASH_BEFORE = auto()
    CRASH_AFTER = auto()
    LOSE_REQUEST = auto()
    """The request has no effect, but whoever called a tool cannot know that."""
    LOSE_ANSWER = auto()
    THROTTLE = auto()
    LAND_LATE = auto()
    """It takes effect after its caller has given up."""


class Fault(NamedTuple):
    site: Site
    kind: Kind
    duration: timedelta
    """Until the restart, the end of the outage or the throttle, or the late effect."""


# Neither is round, so that every field of the time differs after a restart.
_MOMENT = timedelta(seconds=1, milliseconds=300)
_WEEKEND = timedelta(days=2, hours=23, minutes=7, seconds=11, milliseconds=300)
# It outlasts the engine's own resending of a commit, so that the workflow hears of it.
_OUTAGE = timedelta(seconds=3)

FAULTS = (
    Fault(Site.CALL, Kind.CRASH_AFTER, _MOMENT),
    Fault(Site.CALL, Kind.CRASH_BEFORE, _MOMENT),
    Fault(Site.CALL, Kind.LOSE_ANSWER, timedelta()),
    Fault(Site.CALL, Kind.LOSE_REQUEST, timedelta()),
    Fault(Site.CALL, Kind.THROTTLE, timedelta(seconds=2)),
    Fault(Site.CALL, Kind.THROTTLE, timedelta(minutes=5)),
    Fault(Site.CALL, Kind.LAND_LATE, timedelta(minutes=2)),
    Fault(Site.COMMIT, Kind.CRASH_AFTER, _MOMENT),
    Fault(Site.COMMIT, Kind.CRASH_BEFORE, _MOMENT),
    Fault(Site.COMMIT, Kind.LOSE_ANSWER, _OUTAGE),
    Fault(Site.COMMIT, Kind.LOSE_REQUEST, _OUTAGE),
    Fault(Site.END, Kind.CRASH_AFTER, _MOMENT),
    Fault(Site.CALL, Kind.CRASH_AFTER, _WEEKEND),
    Fault(Site.CALL, Kind.CRASH_BEFORE, _WEEKEND),
    Fault(Site.COMMIT, Kind.CRASH_AFTER, _WEEKEND),
    Fault(Site.COMMIT, Kind.CRASH_BEFORE, _WEEKEND),
    Fault(Site.END, Kind.CRASH_AFTER, _WEEKEND),
)
"""The simplest to understand come first, since a failure shrinks towards them."""


class Injection(NamedTuple):
    step: int
    """An example's calls, commits and ends are counted together, from 0."""
    fault: Fault


Plan: TypeAlias = tuple[Injection, ...]


class Schedule:
    """Hands out a plan's faults as an example reaches their steps."""

    def __init__(self, plan: Plan) -> None:
        self.sites: list[Site] = []
        """Of each step so far."""
        self._faults = dict(plan)

    def step(self, site: Site) -> Fault | None:
        fault = self._faults.get(len(self.sites))
        self.sites.append(site)
        return fault if fault and fault.site is site else None


def extensions(plan: Plan, sites: Sequence[Site]) -> dict[Fault, list[Plan]]:
    """Each way to add a fault after the last of a plan, whose example passed these sites."""
    later = range(plan[-1].step + 1 if plan else 0, len(sites))
    found = {
        fault: [(*plan, Injection(step, fault)) for step in later if sites[step] is fault.site]
        for fault in FAULTS
    }
    return {fault: plans for fault, plans in found.items() if plans}
