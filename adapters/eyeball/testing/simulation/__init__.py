"""Real engines over any store, with every delay, fault and crash chosen by Hypothesis.

machine   the rules: what callers, providers, chores and time can do next
world     carries each request from a process to the store, or does something worse with it
process   one engine on an event loop of its own, which runs only when told to
outside   the provider, the usage service and the other ports
judge     the promises
"""

from eyeball.testing.extra import needs

needs("hypothesis")

from eyeball.testing.simulation.machine import LifecycleMachine, check_lifecycle  # noqa: E402
from eyeball.testing.simulation.world import Fault  # noqa: E402

__all__ = ["Fault", "LifecycleMachine", "check_lifecycle"]
