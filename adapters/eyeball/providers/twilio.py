"""Twilio Voice."""

import base64
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode

from eyeball.providers.failures import Dialect
from eyeball.providers.http import HttpCall, Service, segment
from eyeball.providers.schemas import (
    COUNT,
    E164,
    ID,
    STRING,
    TIME,
    URI,
    Json,
    about,
    array,
    choice,
    closed,
    filled,
    present,
    timestamp,
)
from eyeball.providers.toolkit import Call, Contract, Toolkit
from eyeball_core.domain.errors import ErrorCode, ToolError

_DEFAULT_TWIML = '<Response><Pause length="60"/></Response>'
_INSTRUCTIONS = {"applicationSid": "ApplicationSid", "url": "Url", "twiml": "Twiml"}


def _basic(call: Call) -> str:
    pair = f"{call.required('accountSid').strip()}:{call.required('authToken').strip()}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


_DIALECT = Dialect(lambda body: str(body["code"]), numbered=True)
SERVICE = Service("twilio", "https://api.twilio.com", _basic, _DIALECT)
toolkit = Toolkit[HttpCall](SERVICE.toolkit)

_PARTY = about(STRING, "A phone number, SIP address or client name; empty if withheld.")
_STATES = ("queued", "ringing", "in-progress", "completed", "busy", "no-answer", "failed")
_CALL = closed(
    {
        "callId*": ID,
        "state*": choice(*_STATES, "canceled"),
        "to*": _PARTY,
        "from*": _PARTY,
        "direction*": choice("inbound", "outbound"),
        "createdAt*": TIME,
        "updatedAt*": TIME,
        "startedAt": TIME,
        "endedAt": TIME,
        "durationSeconds*": COUNT,
        "transfers": array(E164),
    }
)
_START = {
    "to*": about(E164, "The number to call, such as +12025550123."),
    "from*": about(E164, "A number that the Twilio account owns or has verified."),
    "voiceAgentId": about(ID, "Not supported here; use voice-agents.start_agent_call."),
    "statusCallbackUrl": about(URI, "Where Twilio reports the end of the call."),
}
_BY_ID = closed({"callId*": ID})


@toolkit.tool(
    Contract(
        "start_call",
        "Start a phone call. It succeeds once the call is queued; follow it with get_call.",
        closed(_START),
        _CALL,
        background=True,
    )
)
async def start_call(call: HttpCall, input: Json) -> Json:
    if "voiceAgentId" in input:
        message = "Twilio knows no input.voiceAgentId; use voice-agents.start_agent_call."
        raise ToolError(ErrorCode.NOT_SUPPORTED, message)
    form = {"To": input["to"], "From": input["from"]}
    configured = filled({field: call.setting(name) for name, field in _INSTRUCTIONS.items()})
    form |= configured or {"Twiml": _DEFAULT_TWIML}
    if callback := input.get("statusCallbackUrl"):
        if "ApplicationSid" in form:
            message = "Twilio ignores input.statusCallbackUrl on a connection with applicationSid."
            raise ToolError(ErrorCode.NOT_SUPPORTED, message)
        form["StatusCallback"] = callback
    return await _post(call, _path(call), form)


@toolkit.tool(Contract("get_call", "Read a phone call's state.", _BY_ID, _CALL, read_only=True))
async def get_call(call: HttpCall, input: Json) -> Json:
    return _output(await call.get(_path(call, input["callId"])))


@toolkit.tool(Contract("end_call", "Hang up a phone call, ringing or answered.", _BY_ID, _CALL))
async def end_call(call: HttpCall, input: Json) -> Json:
    return await _post(call, _path(call, input["callId"]), {"Status": "completed"})


def _path(call: Call, call_id: str | None = None) -> str:
    account = segment(call.required("accountSid").strip(), "The connection's accountSid")
    one = f"/{segment(call_id, 'input.callId')}" if call_id else ""
    return f"/2010-04-01/Accounts/{account}/Calls{one}.json"


async def _post(call: HttpCall, path: str, form: Json) -> Json:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = await call.request("POST", path, body=[urlencode(form).encode()], headers=headers)
    return _output(reply.json())


def _output(call: Json) -> Json:
    def time(name: str) -> str | None:
        return timestamp(parsedate_to_datetime(call[name])) if call.get(name) else None

    created = time("date_created") or timestamp(datetime.now(UTC))
    inbound = call.get("direction") in ("inbound", "trunking-originating")
    return present(
        {
            "callId": call["sid"],
            "state": call["status"],
            "to": call.get("to") or "",
            "from": call.get("from") or "",
            "direction": "inbound" if inbound else "outbound",
            "createdAt": created,
            "updatedAt": time("date_updated") or created,
            "startedAt": time("start_time"),
            "endedAt": time("end_time"),
            "durationSeconds": max(0, int(call.get("duration") or 0)),
            "transfers": [],
        }
    )
