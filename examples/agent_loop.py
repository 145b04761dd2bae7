"""An agent loop on Anthropic's SDK, with a scripted model and a sandbox, so it needs no account.

For real work, use `Anthropic()` and `Eyeball()`, and name a model.
"""

import json

import httpx2
from anthropic import Anthropic
from anthropic.types import MessageParam

from eyeball import Eyeball
from eyeball.agents import Toolbox
from eyeball.testing import Sandbox


def converse(model: Anthropic, eyeball: Eyeball, conversation: str, request: str) -> str:
    toolbox = Toolbox(eyeball, ["gmail.send_email", "gmail.search_emails"], format="anthropic")
    messages: list[MessageParam] = [{"role": "user", "content": request}]
    while True:
        reply = model.messages.create(
            model="scripted", max_tokens=1024, tools=toolbox.definitions(), messages=messages
        )
        # Save the reply before running it: after a crash, running it again then sends nothing new.
        messages.append({"role": "assistant", "content": reply.content})
        results = toolbox.run(reply, user_id="ana", conversation=conversation, turn=len(messages))
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages += results


def scripted_model(request: httpx2.Request) -> httpx2.Response:
    last = json.loads(request.content)["messages"][-1]["content"]
    block: dict[str, object]
    if isinstance(last, str):
        mail = {"to": ["ben@example.com"], "subject": "Lunch", "body": "At noon?", "cc": None}
        block = {"type": "tool_use", "id": "toolu_1", "name": "gmail__send_email", "input": mail}
    else:
        block = {"type": "text", "text": "It failed." if last[0]["is_error"] else "I asked Ben."}
    return httpx2.Response(200, json={"type": "message", "role": "assistant", "content": [block]})


if __name__ == "__main__":
    http = httpx2.Client(transport=httpx2.MockTransport(scripted_model))
    model = Anthropic(api_key="unused", base_url="http://127.0.0.1", http_client=http)
    with Sandbox() as sandbox, sandbox.eyeball() as eyeball:
        for _ in range(2):  # The second time stands for a restart.
            print(converse(model, eyeball, "chat-1", "Ask Ben to lunch."))
        print(f"Mails sent: {len(sandbox.outbox)}")
