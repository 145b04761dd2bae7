import asyncio
import logging
from urllib.parse import parse_qsl, urlsplit

import pytest

from eyeball import EyeballError, ToolContext, tool
from eyeball.credentials import scopes, sign_in
from eyeball.providers import drive, gmail, outlook
from eyeball.testing.sandbox.oauth import CLIENT_ID, CLIENT_SECRET, PUBLIC_CLIENT_ID

pytestmark = pytest.mark.anyio

BACK = "https://shop.example/back"
GOOGLE, GRAPH = "https://www.googleapis.com/auth/", "https://graph.microsoft.com/"
OUTLOOK = "microsoft-outlook"


@tool("crm.read", read_only=True, scopes=["contacts:read"])
def read(context: ToolContext) -> dict[str, str]:
    return dict(context.credential.values)


@tool("crm.write", scopes=["contacts:write"])
def write() -> None: ...


@pytest.fixture
async def one(open_vault):
    async with open_vault() as eyeball:
        yield eyeball


@pytest.fixture
def come_back(sandbox):
    async def come_back(eyeball, toolkit="gmail", **options):
        return sandbox.oauth.consent(await authorize(eyeball, toolkit, **options))

    return come_back


@pytest.fixture
def connect(come_back):
    async def connect(eyeball, toolkit="gmail", **options):
        callback = await come_back(eyeball, toolkit, **options)
        return await complete(eyeball, callback, options.get("user_id", "ana"))

    return connect


def authorize(eyeball, toolkit="gmail", **options):
    usual = {"user_id": "ana", "redirect_uri": BACK}
    return eyeball.connections.authorize(toolkit, **usual | options)


def complete(eyeball, callback, user_id="ana"):
    return eyeball.connections.complete(callback, user_id=user_id)


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


async def refusal(request):
    with pytest.raises(EyeballError) as caught:
        await request
    return caught.value


async def test_another_engine_completes_a_sign_in_once_and_its_grant_is_refreshed(
    open_vault, durable, come_back, sandbox, send, clock, tokens_used
):
    async with open_vault(durable) as a, open_vault(durable) as b:
        callback = await come_back(a)
        replays = [complete(each, callback) for each in (b, a, b)]
        answers = await asyncio.gather(*replays, return_exceptions=True)
        refused = [each for each in answers if isinstance(each, EyeballError)]
        assert ["has been used" in each.message for each in refused] == [True, True]
        [connection] = await a.connections.list(user_id="ana")
        assert connection in answers
        assert len(sandbox.oauth.requests) == 1
        await send(a)
        clock.advance(hours=1)
        await send(b)
    assert tokens_used() == [each["access_token"] for each in sandbox.oauth.issued]
    assert len(sandbox.outbox) == 2


async def test_a_refused_consent_stores_nothing_and_uses_up_the_state(one, come_back, sandbox):
    sandbox.oauth.refuses = True
    callback = await come_back(one)
    error = await refusal(complete(one, callback))
    assert (error.code, error.message) == (
        "auth_insufficient_scope",
        "The user did not give consent.",
    )
    assert "has been used" in (await refusal(complete(one, callback))).message
    assert (await one.connections.list(), sandbox.oauth.requests) == ((), [])


async def test_a_narrowed_grant_is_named_and_allows_only_what_it_covers(
    one, connect, sandbox, send
):
    sandbox.oauth.withheld = {f"{GOOGLE}gmail.send"}
    connection = await connect(one, tools=["send_email", "list_emails"])
    assert connection.missing_scopes == (f"{GOOGLE}gmail.send",)
    assert (await send(one)).error.code == "auth_insufficient_scope"
    assert sandbox.requests == []
    assert await one.tools.run("gmail.list_emails", {}, user_id="ana")


async def test_a_grant_that_allows_no_tool_leaves_the_earlier_connection(one, connect, sandbox):
    earlier = await connect(one, OUTLOOK)
    sandbox.oauth.withheld = {f"{GRAPH}Mail.ReadWrite"}
    assert "allow no" in (await refusal(connect(one, OUTLOOK))).message
    assert await one.connections.list() == (earlier,)


async def test_a_state_expires_and_is_bound_to_its_user_and_project(
    open_vault, sqlite, come_back, clock, sandbox
):
    async with open_vault(sqlite) as ours, open_vault(sqlite, project="other") as theirs:
        first, second = await come_back(ours), await come_back(ours)
        await refusal(ours.connections.complete(first, user_id="ben"))
        await refusal(complete(theirs, first))
        clock.advance(seconds=599)
        assert (await ours.connections.complete(first, user_id="ana")).user_id == "ana"
        clock.advance(seconds=1)
        assert "has expired" in (await refusal(complete(ours, second))).message
    assert len(sandbox.oauth.requests) == 1


async def test_a_sign_in_that_returns_to_a_web_page_needs_that_pages_user(one, come_back, sandbox):
    callback = await come_back(one)
    as_a_proxy_passes_it = callback.replace("https://shop.example", "http://127.0.0.1:8000")
    assert "needs userId" in (await refusal(one.connections.complete(as_a_proxy_passes_it))).message
    assert (await one.connections.list(), sandbox.oauth.requests) == ((), [])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
async def test_a_sign_in_that_returns_to_loopback_needs_no_user(one, come_back, host):
    callback = await come_back(one, redirect_uri=f"http://{host}:8765/")
    assert (await one.connections.complete(callback)).user_id == "ana"


async def test_a_code_from_another_sign_in_fails_the_servers_check(one, come_back):
    hers, his = await come_back(one), await come_back(one, user_id="ben")
    mixed = hers.replace(query(hers)["code"], query(his)["code"])
    assert "The code is wrong" in (await refusal(complete(one, mixed))).message
    assert await one.connections.list() == ()


async def test_signing_in_again_succeeds_renews_or_joins_the_earlier_connection(
    one, connect, send, sandbox, tokens_used
):
    await connect(one)
    second = await connect(one)
    assert [each.status for each in await one.connections.list()] == ["connected", "revoked"]
    assert await connect(one, connection_id=second.connection_id) == second
    await send(one)
    assert tokens_used() == [sandbox.oauth.issued[2]["access_token"]]
    await refusal(authorize(one, user_id="ben", connection_id=second.connection_id))
    await connect(one, keep_others=True)
    assert "2 gmail connections" in (await send(one)).error.message


async def test_only_the_least_scopes_are_asked_for(one):
    cases = [
        ("gmail", ["send_email"], "gmail.metadata gmail.send"),
        ("gmail", ["gmail.send_email", "get_attachment"], "gmail.readonly gmail.send"),
        ("gmail", ["create_draft", "send_email"], "gmail.compose gmail.metadata"),
        ("gmail", ["list_*"], "gmail.readonly"),
        ("gmail", None, "gmail.modify"),
        ("google-drive", ["upload_file"], "drive.file"),
        ("google-drive", ["list_files"], "drive.metadata.readonly"),
        ("google-drive", None, "drive.file drive.readonly"),
        (OUTLOOK, ["get_attachment"], "Mail.Read offline_access"),
        (OUTLOOK, ["send_email"], "Mail.Read Mail.Send offline_access"),
        (OUTLOOK, None, "Mail.ReadWrite Mail.Send offline_access"),
    ]
    for toolkit, tools, expected in cases:
        asked = query(await authorize(one, toolkit, tools=tools))["scope"]
        assert asked.replace(GOOGLE, "").replace(GRAPH, "") == expected


def test_every_built_in_tool_and_its_look_up_can_use_the_scopes_asked_for():
    needs = {f"gmail.{name}": choices for name, choices in scopes.GMAIL_NEEDS.items()}
    needs["google-drive.download_file"] = [scopes.DRIVE_DOWNLOAD]
    needs["google-drive.export_document"] = [scopes.DRIVE_EXPORT]
    for module in (drive, gmail, outlook):
        for each, lookup in module.toolkit._tools:
            asked = " ".join(scopes.to_ask_for([each.spec], ()))
            granted = frozenset(scopes.with_granted_scopes({"scopes": asked})["scopes"].split())
            choices = [*needs.get(each.spec.name, ()), *([lookup.scopes] if lookup else ())]
            assert granted, each.spec.name
            assert granted.issuperset(each.spec.scopes), each.spec.name
            assert not scopes.unmet(granted, choices), each.spec.name


async def test_an_answer_without_scopes_has_granted_those_asked_for(one, connect, sandbox, send):
    sandbox.oauth.names_scopes = False
    assert (await connect(one, tools=["list_emails"])).missing_scopes == ()
    assert (await send(one)).error.code == "auth_insufficient_scope"


async def test_a_grant_without_a_refresh_token_says_so_and_lasts_as_long_as_its_token(
    one, connect, sandbox, send, clock
):
    sandbox.oauth.withheld = {"offline_access"}
    assert (await connect(one)).missing_scopes == ("offline_access",)
    assert (await send(one)).status == "succeeded"
    clock.advance(hours=1)
    assert (await send(one)).error.code == "auth_expired"
    assert (await one.connections.list())[0].status == "expired"


@pytest.mark.parametrize(
    ("environ", "client"),
    [
        ({"EYEBALL_OAUTH_MICROSOFT_OUTLOOK_TENANT": "shop.example"}, None),
        ({}, {"client_id": PUBLIC_CLIENT_ID, "tenant_id": "shop.example"}),
    ],
)
async def test_a_single_tenant_is_kept_for_refreshing(
    open_vault, sqlite, connect, sandbox, send, clock, environ, client
):
    async with open_vault(sqlite, environ=environ) as eyeball:
        assert (await connect(eyeball, OUTLOOK, client=client)).missing_scopes == ()
    clock.advance(hours=1)
    async with open_vault(sqlite) as eyeball:
        assert (await send(eyeball, toolkit=OUTLOOK)).status == "succeeded"
    assert [each.path for each in sandbox.oauth.requests] == ["/shop.example/token"] * 2


async def test_the_vendors_own_pages_are_used_and_never_those_of_a_clients_file(open_vault):
    unset = {f"EYEBALL_OAUTH_{kit}_AUTHORIZE_URL": "" for kit in ("GMAIL", "MICROSOFT_OUTLOOK")}
    file = {"client_id": "1", "client_secret": "s3cret", "auth_uri": "https://other.invalid/"}
    async with open_vault(environ=unset) as eyeball:
        google = await authorize(eyeball, client={"web": file})
        microsoft = await authorize(eyeball, OUTLOOK)
    assert google.startswith("https://accounts.google.com/o/oauth2/v2/auth?")
    assert (query(google)["access_type"], query(google)["prompt"]) == ("offline", "consent")
    assert "s3cret" not in google
    assert microsoft.startswith("https://login.microsoftonline.com/common/oauth2/v2.0/authorize?")


async def test_a_toolkits_own_server_is_set_up_by_the_operator_alone(
    open_vault, connect, sandbox, clock
):
    async with open_vault(tools=[read, write]) as eyeball:
        message = (await refusal(authorize(eyeball, "crm"))).message
        assert "EYEBALL_OAUTH_CRM_AUTHORIZE_URL, EYEBALL_OAUTH_CRM_TOKEN_URL" in message
    environ = sandbox.oauth.environ("crm") | {"EYEBALL_OAUTH_CRM_SCOPES": "offline_access, me"}
    environ["EYEBALL_OAUTH_CRM_AUTHORIZE_URL"] += "?audience=crm"
    async with open_vault(tools=[read, write], environ=environ) as eyeball:
        error = await refusal(authorize(eyeball, "crm", client={"clientId": CLIENT_ID}))
        assert "operator" in error.message
        asked = query(await authorize(eyeball, "crm", tools=["read"]))
        assert (asked["scope"], asked["audience"]) == ("contacts:read me offline_access", "crm")
        await connect(eyeball, "crm", tools=["read"])
        clock.advance(hours=1)
        seen = await eyeball.tools.run("crm.read", {}, user_id="ana")
        assert seen == {"accessToken": sandbox.oauth.issued[1]["access_token"]}
        error = await refusal(eyeball.tools.run("crm.write", {}, user_id="ana"))
        assert error.code == "auth_insufficient_scope"


async def test_a_bad_request_is_refused_with_its_cause(one):
    cases = [
        ({"redirect_uri": "http://shop.example/back"}, "https"),
        ({"redirect_uri": "https://shop.example/#back"}, "fragment"),
        ({"redirect_uri": "https://[/"}, "https"),
        ({"redirect_uri": "/back"}, "https"),
        ({"tools": "send_email"}, "list"),
        ({"tools": ["google-drive.list_files"]}, "names no tool"),
        ({"client": "id"}, "client.json"),
        ({"client": {"installed": "id"}}, "client.json"),
        ({"client": {"type": "service_account", "client_id": "1"}}, "service account"),
        ({"client": {"client_secret": "s"}}, "clientId"),
        ({"client": {"web": {"client_id": "1"}}}, "client_secret"),
        ({"client": {"client_id": "1 2", "client_secret": "s"}}, "copy it again"),
        ({"toolkit": OUTLOOK, "client": {"clientId": "1", "tenant": "../a"}}, "tenant"),
    ]
    for options, cause in cases:
        error = await refusal(authorize(one, **options))
        assert (error.code, cause in error.message) == ("invalid_input", True), error
    for callback in (None, "", BACK, f"{BACK}?code=1", f"{BACK}?state=1&code=1&code=2"):
        assert "callbackUrl" in (await refusal(complete(one, callback))).message


async def test_a_failing_token_server_is_not_retryable_and_nothing_private_is_shown_or_stored(
    open_vault, sqlite, tmp_path, come_back, sandbox, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    client = {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET}
    async with open_vault(sqlite) as eyeball:
        callbacks = [await come_back(eyeball, client=client) for _ in range(6)]
        shown = [await complete(eyeball, callbacks[0])]
        shown += [
            await refusal(complete(eyeball, f"{callbacks[1]}&error=MARK&error_description=MARK"))
        ]
        for callback, status in zip(callbacks[2:4], (400, 503), strict=True):
            sandbox.oauth.fail(status, "MARK")
            shown += [await refusal(complete(eyeball, callback))]
        monkeypatch.setattr(sign_in, "_REDEEM_SECONDS", 0)
        shown += [await refusal(complete(eyeball, callbacks[4]))]
    assert [(each.code, each.retryable) for each in shown[2:]] == [("provider_error", False)] * 3
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir()).decode("latin-1")
    seen = repr([shown, [vars(error) for error in shown[1:]]]) + caplog.text + stored
    [issued] = sandbox.oauth.issued
    private = [value for each in callbacks for value in query(each).values()]
    private += [issued["access_token"], issued["refresh_token"], CLIENT_SECRET, "MARK"]
    private += [each.form["code_verifier"] for each in sandbox.oauth.requests]
    assert [each for each in private if each in seen] == []
