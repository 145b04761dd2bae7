from eyeball.api.blocking import Facade
from eyeball.wiring import Wiring


class AsyncAudit:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring


class Audit(Facade):
    pass
