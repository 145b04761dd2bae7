"""The SendGrid and Resend stand-ins."""

from eyeball.testing.sandbox.records import Mail, Request, compose
from eyeball.testing.sandbox.standin import Answer, Json, StandIn, World, new_id, require, route


class SendGrid(StandIn):
    toolkit = "sendgrid"

    def error(self, status: int, code: str, message: str) -> Json:
        return {"errors": [{"message": message, "field": None}]}

    @route("POST /v3/mail/send")
    def _send(self, request: Request) -> Answer:
        sent = request.json
        [groups], [content] = sent["personalizations"], sent["content"]
        people = {name: [p["email"] for p in group] for name, group in groups.items()}
        everyone = [address.lower() for group in people.values() for address in group]
        require(people["to"] and all(people.values()), "A list of recipients is empty.")
        require(len(everyone) == len(set(everyone)), "Each address may appear only once.")
        require(len(everyone) <= 1000, "Too many recipients.")
        name = sent["from"].get("name", "").replace("\\", "\\\\").replace('"', '\\"')
        headers = {
            "From": f'"{name}" <{sent["from"]["email"]}>',
            **{role.title(): group for role, group in people.items()},
            "Reply-To": sent.get("reply_to", {}).get("email"),
            "Subject": sent["subject"],
            **sent.get("headers", {}),
        }
        message = compose(headers, content["value"], content["type"] == "text/html")
        self.world.outbox.append(mail := Mail.of(self.toolkit, new_id("sg_"), None, message))
        return Answer(202, None, {"X-Message-Id": mail.id})


class Resend(StandIn):
    toolkit = "resend"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._by_key: dict[str, str] = {}

    def error(self, status: int, code: str, message: str) -> Json:
        usual = {401: "missing_api_key", 429: "rate_limit_exceeded"}.get(status, "validation_error")
        return {"statusCode": status, "name": code or usual, "message": message}

    @route("POST /emails")
    def _send(self, request: Request) -> Json:
        require(request.headers.get("User-Agent"), "A User-Agent is required.", 403)
        sent, key = request.json, request.headers.get("Idempotency-Key") or new_id("")
        require(1 <= len(sent["to"]) <= 50, "`to` holds 1 to 50 addresses.", 422)
        if key not in self._by_key:
            headers = {
                **{name.title(): sent.get(name) for name in ("from", "to", "cc", "bcc", "subject")},
                "Reply-To": sent.get("reply_to"),
                **sent.get("headers", {}),
            }
            message = compose(headers, sent.get("html") or sent["text"], "html" in sent)
            self.world.outbox.append(mail := Mail.of(self.toolkit, new_id("re_"), None, message))
            self._by_key[key] = mail.id
        return {"id": self._by_key[key]}
