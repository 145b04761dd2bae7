"""OpenTelemetry spans and metrics."""

from eyeball_ports.telemetry import Telemetry


def host_telemetry() -> Telemetry | None:
    return None
