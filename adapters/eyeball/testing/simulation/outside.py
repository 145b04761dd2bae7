"""What the engines talk to besides the store and the provider."""

from collections.abc import Mapping

from attrs import define, field

from eyeball_ports.credentials import Credential
from eyeball_ports.usage import Reservation

USER, STRANGER = "ana", "stranger"
"""USER has a credential, and STRANGER has none."""
SECRET = "private-"
"""Starts every key, input and exception message, so that a leak is easy to see."""


@define
class UsageLog:
    """The Usage port. It keeps repeats, so that the judge can see them."""

    reserved: set[str] = field(factory=set)
    settled: dict[str, list[str]] = field(factory=dict)

    async def reserve(self, reservation: Reservation) -> None:
        self.reserved.add(reservation.execution_id)

    async def report(self, execution_id: str) -> None:
        self.settled.setdefault(execution_id, []).append("report")

    async def release(self, execution_id: str) -> None:
        self.settled.setdefault(execution_id, []).append("release")


class FakeCredentials:
    """The credential and token ports, which answer at once."""

    async def resolve(
        self, project: str, user_id: str, toolkit: str, connection_id: str | None
    ) -> Credential | None:
        return Credential({}) if user_id == USER else None

    async def refresh(self, toolkit: str, secrets: Mapping[str, str]) -> Mapping[str, str]:
        return {}
