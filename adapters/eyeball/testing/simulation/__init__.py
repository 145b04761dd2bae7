"""Real engines over any store, with every delay, fault and crash chosen by Hypothesis.

steps     the rules: what callers, people, providers, chores and time can do next
machine   more rules, which take several steps at once
choices   what Hypothesis picks from for each rule
driver    runs a step and has it judged, and at the end winds everything down
world     carries each request from a process to the store, or makes it meet a fault
process   one engine on an event loop of its own, which runs only when told to
provider  the tools, and the effects that their calls have
outside   the usage service and the other ports
facts     what was asked for, and what was recorded
witness   reads the store after each write
judge     the promises about effects, holds, usage and webhooks
keys      the promises about keys
answers   the promises about what callers are told
"""

from eyeball.testing.extra import needs

needs("hypothesis")

from eyeball.testing.simulation.machine import LifecycleMachine, check_lifecycle  # noqa: E402
from eyeball.testing.simulation.world import Fault  # noqa: E402

__all__ = ["Fault", "LifecycleMachine", "check_lifecycle"]
