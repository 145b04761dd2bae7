"""The stand-ins for Twilio and for a voice worker."""

import base64
import secrets
from collections.abc import Mapping, Sequence
from email.utils import format_datetime
from typing import Any

from attrs import evolve

from eyeball.providers.schemas import timestamp
from eyeball.testing.sandbox.records import Call, Request
from eyeball.testing.sandbox.standin import Answer, Json, StandIn, World, found, require, route
from eyeball_ports.voice import AgentCall

_CALLS = "/2010-04-01/Accounts/[^/]+/Calls"
_INSTRUCTIONS = ("ApplicationSid", "Url", "Twiml")


class Twilio(StandIn):
    toolkit = "twilio"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.calls: dict[str, Call] = {}
        self._created: dict[str, str] = {}

    def error(self, status: int, code: str, message: str) -> Json:
        usual = 20003 if status == 401 else 20000 + status
        return {"code": int(code) if code.isdigit() else code or usual, "message": message}

    def authenticate(self, request: Request) -> None:
        scheme, _, pair = request.headers.get("Authorization", "").partition(" ")
        account, _, token = base64.b64decode(pair).decode().partition(":")
        valid = scheme == "Basic" and token and f"/Accounts/{account}/" in request.path
        require(valid, "Authenticate.", 401)

    @route(f"POST {_CALLS}.json")
    def _create(self, request: Request) -> Answer:
        form = _form(request, "To", "From", "StatusCallback", *_INSTRUCTIONS)
        given = [form[name] for name in _INSTRUCTIONS if name in form]
        require(given, "Url, Twiml or ApplicationSid is required.", code="21205")
        require(len(form.get("Twiml", "")) <= 4000, "Twiml is too long.", code="32018")
        require(form["To"].startswith("+"), "To is not a phone number.", code="21211")
        call = Call(f"CA{secrets.token_hex(16)}", form["To"], form["From"], given[0])
        self.calls[call.id] = call
        self.world.acted("call")
        answer = self._resource(call)  # still without dates, as Twilio's can be
        self._created[call.id] = format_datetime(self.world.clock.now())
        return Answer(201, answer)

    @route(f"GET {_CALLS}/{{}}.json")
    def _get(self, request: Request, id: str) -> Json:
        return self._resource(found(self.calls, id))

    @route(f"POST {_CALLS}/{{}}.json")
    def _update(self, request: Request, id: str) -> Json:
        state = _form(request, "Status")["Status"]
        require(state in ("canceled", "completed"), "Status must be canceled or completed.")
        self.calls[id] = evolve(found(self.calls, id), state=state)
        return self._resource(self.calls[id])

    def _resource(self, call: Call) -> Json:
        created, ended = self._created.get(call.id), call.state != "queued"
        return {
            "sid": call.id,
            "status": call.state,
            "to": call.to,
            "from": call.from_,
            "direction": "outbound-api",
            **dict.fromkeys(("date_created", "date_updated"), created),
            **dict.fromkeys(("start_time", "end_time"), created if ended else None),
            "duration": "0" if ended else None,
        }


def _form(request: Request, *known: str) -> dict[str, str]:
    kind = request.headers.get("Content-Type", "")
    require(kind.startswith("application/x-www-form-urlencoded"), "Send a form.")
    require(set(request.form) <= set(known), "Unknown parameter.")
    return request.form


class VoiceWorker:
    """Creates a session at once, and dials nobody."""

    def __init__(self, world: World | None = None) -> None:
        self._world = world or World()
        self.tools: Sequence[str] = ("gmail.send_email", "gmail.get_email")
        """What every agent may execute under its grant."""
        self.calls: list[AgentCall] = []
        """The sessions started, each with its grant."""
        self.stopped: list[str] = []
        """The ids of the sessions that were told to stop."""

    def allowed_tools(self, project: str, user_id: str, agent_id: str) -> Sequence[str]:
        return self.tools

    async def start_call(self, call: AgentCall) -> Mapping[str, Any]:
        self.calls.append(call)
        session = {
            "id": call.session_id,
            "projectId": call.project,
            "userId": call.user_id,
            "agentId": call.input["agentId"],
            "agentRevision": call.input.get("revision", 1),
            "transport": "pstn:twilio",
            "state": "created",
            "createdAt": timestamp(self._world.clock.now()),
            "lastEventSequence": 0,
        }
        return {"session": session, "callId": f"call_{call.session_id}"}

    async def stop(self, session_id: str, reason: str) -> None:
        self.stopped.append(session_id)
