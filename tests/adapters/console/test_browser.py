"""The console in Chromium. Any error or warning in the browser's log fails a test."""

import json
import re
from urllib.parse import parse_qs

import pytest
from playwright.sync_api import expect

from eyeball import Eyeball
from eyeball_core.domain.errors import ErrorCode
from support.markup import markup
from support.waiting import eventually

pytestmark = pytest.mark.xdist_group("console")

BIG = 2**53 + 1
USER = markup("user")
LABELS = {"<i class=injected>": markup("label")}
PHONE = {"width": 360, "height": 740}
CHANGES = re.compile("Approve|Deny|Resolve|Retry|Cancel|Pause|Resume|Redeliver")


def rows(console):
    return console.page.locator("tbody tr")


def lists(console, *execution_ids):
    """The list shows the end of each id."""
    expect(rows(console)).to_have_text([re.compile(each[-8:]) for each in execution_ids])


def places(locator):
    return locator.evaluate_all(
        "(all) => all.map((each) => each.getBoundingClientRect().top + scrollY)"
    )


def test_an_operator_reads_an_input_and_approves_it(console):
    receipt = console.client.files.upload(name=markup("file"), content=b"123", user_id=USER)
    value = {markup("name"): markup("value")}
    held = console.call("refund", USER, LABELS, value=value, receipt=receipt)
    console.open("attention")
    console.shows(USER, *LABELS, *LABELS.values(), *value, *value.values(), "3 bytes")

    console.press("Approve")
    console.press("Go back")
    assert console.record(held).awaiting_approval

    console.press("Approve")
    expect(console.dialog).to_contain_text(markup("value"))
    console.confirm("Approve")
    done = console.client.executions.wait(held, 30)
    assert (done.output, done.approval.by) == (value, console.operator)
    console.refresh()
    expect(console.card(held)).to_contain_text("Succeeded")

    console.card(held).get_by_role("link", name=held).click()
    steps = ["Created", "Approved", "Dispatched", "Succeeded"]
    expect(console.page.locator(".timeline strong")).to_have_text(steps)
    console.shows(f"By {console.operator}", markup("file"))
    expect(console.page.get_by_role("group", name="Output")).to_contain_text(markup("value"))


def test_a_call_is_denied_by_keyboard_alone(console):
    held, page = console.call("refund"), console.page
    console.open("attention")
    deny = page.get_by_role("button", name="Deny")
    for _ in range(20):
        page.keyboard.press("Tab")
        if deny.evaluate("(button) => button === document.activeElement"):
            break
    page.keyboard.press("Enter")
    page.keyboard.insert_text(markup("reason"))
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(console.card(held)).to_contain_text("Denied")
    expect(console.card(held)).to_be_focused()
    approval = console.record(held).approval
    assert (approval.status, approval.reason) == ("denied", markup("reason"))
    console.open(f"executions/{held}")
    console.shows(markup("reason"))


def test_a_doubt_is_resolved_as_not_happened_and_retried_in_place(console):
    lost = console.call("fail", message=markup("error"), unknown=True)
    console.open("attention/unknown")
    console.shows(markup("error"))
    expect(console.page.get_by_role("button", name="Retry")).to_have_count(0)
    console.press("Resolve")
    console.dialog.get_by_label("It did not happen").check()
    console.dialog.get_by_label("Note").fill(markup("note"))
    console.confirm("Resolve")
    resolution = console.record(lost).resolution
    assert (resolution.happened, resolution.note) == (False, markup("note"))

    console.press("Retry")
    console.confirm("Retry")
    console.page.get_by_role("link", name="Open the retry").click()
    console.shows("Retry of")
    assert console.record(console.page.url.rpartition("/")[2]).retry_of == lost
    console.page.get_by_role("link", name=lost).click()
    console.shows(markup("note"), f"It did not happen, according to {console.operator}")


def test_a_verdicts_output_is_recorded_as_it_was_typed(console):
    lost = console.call("fail", unknown=True)
    console.open(f"executions/{lost}")
    console.press("Resolve")
    console.dialog.get_by_label("It happened").check()
    output = console.dialog.get_by_label("Output")
    output.fill('1, "happened": false')
    console.press("Resolve", console.dialog)
    expect(console.dialog).to_contain_text("The output must be JSON")
    output.fill(json.dumps([BIG, markup("output")]))
    console.confirm("Resolve")
    assert console.record(lost).resolution.output == [BIG, markup("output")]
    console.shows("Happened", str(BIG), markup("output"))
    expect(console.page.get_by_role("button", name=CHANGES)).to_have_count(0)


def test_an_approver_sees_the_input_as_it_is(console):
    hidden = "pay\u202e001\u200b\u00a0\r\U000e0041\ufe0f"
    value = {"to\u2066": hidden, "2": BIG, "1": [1.0, "12", 12], "__proto__": '\\"7', "": -(10**40)}
    console.call("refund", "ana\u202e", value=value)
    console.open("attention")
    console.shows("anaU+202E", "invisible characters")
    fields = console.page.locator(".fields dd")
    expect(fields.locator("dt")).to_have_text(["toU+2066", "2", "1", "__proto__", ""])
    strings = ["payU+202E001U+200BU+00A0U+000DU+E0041U+FE0F", "12", '\\"7']
    expect(fields.locator(".string")).to_have_text(strings)
    expect(fields.locator(".literal")).to_have_text([str(BIG), "1.0", "12", str(-(10**40)), "null"])

    console.press("JSON")
    shown = console.page.locator("pre").text_content()
    assert shown.isascii()
    assert json.loads(shown) == {"value": value, "receipt": None}


def test_numbers_beside_a_right_to_left_letter_can_be_read_in_their_true_order(console):
    console.call("refund", value="\u05f3 1 - 9")
    console.open("attention")
    console.shows("right-to-left letters")
    console.press("JSON")
    one, nine = console.page.locator("pre").evaluate(
        """({ firstChild: text }) => ["1", "9"].map((digit) => {
            const range = new Range();
            range.setStart(text, text.data.indexOf(digit));
            range.setEnd(text, text.data.indexOf(digit) + 1);
            return range.getBoundingClientRect().left;
        })"""
    )
    assert one < nine


def test_nothing_is_cut_off_without_saying_so(console):
    deep = "the deepest"
    for _ in range(20):
        deep = [deep]
    long, tall, wide, nested = (
        console.card(console.call("refund", value=value))
        for value in ("😀" * 1000 + "the end", "\n" * 99 + "the end", [*range(99), "the end"], deep)
    )
    console.open("attention")
    for card, warning, rest in (
        (long, "207 characters not shown", "the end"),
        (tall, "91 characters not shown", "the end"),
        (wide, "41 items not shown", "the end"),
        (nested, "1 item not shown", "the deepest"),
    ):
        expect(card).to_contain_text(warning)
        expect(card).not_to_contain_text(rest)
        console.press("Show all of it", card)
        expect(card).to_contain_text(rest)
        expect(card).not_to_contain_text("not shown")

    console.open(f"executions/{console.call('refund', value='word ' * 10_000 + 'the end')}")
    console.press("Show all of it")
    console.shows("part 1 of 2")
    console.press("Next part")
    console.shows("the end")


def test_a_refresh_moves_no_card_and_keeps_what_is_being_typed(console):
    aimed_at, above = console.call("refund"), console.call("refund")
    console.page.set_viewport_size(PHONE)
    console.open("attention")
    cards = console.page.locator("article")
    before = places(cards)
    console.press("Deny", console.card(aimed_at))
    console.page.keyboard.insert_text("Half a ")

    console.client.executions.deny(above)
    newer = console.call("refund")
    expect(console.page.locator(".news")).to_have_text("Show 1 more")  # by its own timer
    expect(cards.first).to_contain_text("Denied")
    assert places(cards) == before

    console.page.keyboard.insert_text("sentence")
    console.confirm("Deny")
    assert console.record(aimed_at).approval.reason == "Half a sentence"
    console.press("Show 1 more")
    expect(cards).to_have_text([re.compile(newer)])


def test_rows_stay_still_and_true_after_newer_ones_push_them_off_the_page(console):
    held = [console.call("refund") for _ in range(2)]
    console.open("executions")
    console.page.get_by_label("User", exact=True).fill("half a na")
    before = places(rows(console))
    newer = [console.call("echo") for _ in range(25)]
    for each in held:
        console.client.executions.cancel(each)
    console.refresh()
    expect(rows(console)).to_contain_text(["Cancelled", "Cancelled"])
    assert places(rows(console)) == before
    expect(console.page.get_by_label("User", exact=True)).to_be_focused()
    expect(console.page.get_by_label("User", exact=True)).to_have_value("half a na")

    console.press("Show the latest")
    lists(console, *reversed(newer))
    console.page.get_by_role("link", name="Older").click()
    lists(console, *reversed(held))


def test_a_decision_that_comes_second_is_refused_in_the_dialog(console):
    held = console.call("refund")
    console.open("attention")
    console.press("Approve")
    console.client.executions.deny(held)
    console.press("Approve", console.dialog)
    expect(console.dialog.get_by_role("alert")).to_contain_text("already been denied")
    console.press("Go back")
    expect(console.card(held)).to_contain_text("Denied")
    console.forgive("409")


def test_filters_are_kept_in_the_address(console):
    page = console.page
    wanted = console.call("fail", USER, LABELS)
    unlabelled, anas, echoed = (
        console.call("fail", USER),
        console.call("fail"),
        console.call("echo"),
    )
    console.open("executions")
    lists(console, echoed, anas, unlabelled, wanted)
    page.get_by_role("combobox", name="Status").select_option("Failed")
    lists(console, anas, unlabelled, wanted)
    page.get_by_label("Tool", exact=True).fill("shop.fail")
    page.get_by_label("User", exact=True).fill(USER)
    page.keyboard.press("Enter")
    lists(console, unlabelled, wanted)

    page.get_by_text("More filters").click()
    codes = page.get_by_role("combobox", name="Error").locator("option")
    expect(codes).to_have_text(["Any", *sorted(ErrorCode)])
    ((name, value),) = LABELS.items()
    page.get_by_label("Label name").fill(name)
    page.get_by_label("Label value").fill(value)
    page.get_by_label("From").fill("2020-01-01T05:30")
    console.press("Filter")
    lists(console, wanted)
    assert parse_qs(page.url.partition("?")[2]) == {
        "status": ["failed"],
        "tool": ["shop.fail"],
        "userId": [USER],
        "since": ["2020-01-01T00:00:00.000Z"],
        f"labels[{name}]": [value],
    }

    page.goto(page.url.replace("/console#", "/console/#"))  # A fresh load, with a slash.
    lists(console, wanted)
    expect(page.get_by_label("User", exact=True)).to_have_value(USER)
    page.get_by_role("link", name=value).click()
    lists(console, unlabelled, wanted)
    page.go_back()
    lists(console, wanted)


def test_the_overview_counts_outcomes_and_leads_to_them(console):
    page = console.page
    failed = console.call("fail")
    for tool in ("echo", "echo", "refund"):
        console.call(tool)
    console.open("overview")
    expect(page.locator(".legend dd")).to_have_text(["2", "1", "0"])
    expect(page.locator(".tile strong")).to_have_text(["1", "0", "0", "0", "0", "0"])
    expect(page.get_by_role("link", name="Needs attention")).to_contain_text("1")
    page.get_by_role("link", name="1 failed").click()
    expect(rows(console).filter(has_text=failed[-8:])).to_be_visible()
    page.go_back()
    page.get_by_role("region", name="Failures").get_by_role("link", name="shop.fail").click()
    lists(console, failed)


def test_calls_are_paused_and_resumed(console):
    console.page.get_by_role("button", name="Pause calls").focus()
    for _ in range(2):  # A second Enter must not pause the whole project.
        console.page.keyboard.press("Enter")
    console.dialog.locator("[name=userId]").fill(USER)
    console.dialog.locator("[name=tool]").fill("shop.*")
    console.confirm("Pause")
    (pause,) = console.client.pauses.list()
    assert (pause.tool, pause.user_id, pause.by) == ("shop.*", USER, console.operator)
    console.shows(f"shop.* for {USER}", f"by {console.operator}")
    console.press("Resume")
    console.confirm("Resume")
    assert not console.client.pauses.list()
    console.shows("Nothing is paused")


def test_escape_closes_a_dialog_and_changes_nothing(console):
    console.press("Pause calls")
    expect(console.dialog).to_contain_text("still expires")
    console.page.keyboard.press("Escape")
    expect(console.dialog).to_have_count(0)
    assert not console.client.pauses.list()


def test_a_failing_webhook_is_shown_tried_again_and_redelivered(console):
    receivers, page = console.site.receivers, console.page
    hook = console.client.webhooks.create("https://hooks.example.invalid/?'\"><b/class=injected>")

    def received():
        return [event for url, event in receivers.received if url == hook.url]

    def delivered(times):
        eventually(lambda: len(received()) == times)
        eventually(lambda: not console.client.webhooks.health(hook.endpoint_id).backlog)
        console.refresh()

    receivers.down.add(hook.url)
    echoed = console.call("echo")
    eventually(lambda: console.client.webhooks.health(hook.endpoint_id).status == "failing")
    console.open("overview")
    console.shows(f"{hook.url} is failing")
    console.open("webhooks")
    console.shows("Failing", "1 waiting", markup("receiver"))
    page.get_by_role("link", name=hook.url).click()

    receivers.down.clear()
    console.press("Try now")
    delivered(1)
    console.shows("Healthy", "Delivered")
    console.press("Redeliver")
    console.confirm("Redeliver")
    delivered(2)
    console.press("Redeliver since…")
    console.confirm("Redeliver")
    expect(page.locator("#toast")).to_have_text("Queued 1 event")
    delivered(3)
    (event,) = set(received())
    page.get_by_role("link", name=event).click()
    console.shows(echoed, "Timeline")


@pytest.mark.parametrize(
    ("role", "user_id", "menu", "changes"),
    [
        ("viewer", None, ["Overview", "Needs attention", "Executions"], set()),
        ("agent", "ana", ["Needs attention", "Executions"], {"Cancel", "Retry"}),
    ],
)
def test_a_lesser_key_sees_no_input_and_only_what_it_may_do(console, role, user_id, menu, changes):
    private = "for operators only"
    calls = console.call("refund", value=private), console.call("fail", unknown=True)
    failed = console.call("fail")
    console.client.pauses.pause(tool="other.*")
    console.sign_in(console.new_key(role, user_id))
    expect(console.page.locator(".who")).to_contain_text(role)
    expect(console.page.locator(".menu a")).to_have_text([re.compile(each) for each in menu])
    offered = set()
    details = [f"executions/{each}" for each in (*calls, failed)]
    for place in ("", "attention/approvals", "attention/unknown", "webhooks", *details):
        console.open(place)
        assert not re.search(f"{private}|Input", console.page.content())
        offered.update(console.page.get_by_role("button", name=CHANGES).all_text_contents())
    assert offered == changes


def test_an_erased_input_leaves_the_screen(console):
    echoed = console.call("echo", value="personal")
    console.open(f"executions/{echoed}")
    console.shows("personal")
    store = console.site.eyeball._wiring.store
    with Eyeball(store=store, project=console.project, worker=False) as eyeball:
        eyeball.audit.erase(user_id="ana")
    console.refresh()
    console.shows("The input has been erased")
    expect(console.page.locator(".fields")).to_have_count(0)


def test_the_key_is_kept_only_for_the_tab_and_until_it_stops_working(console):
    page = console.page
    assert console.key not in page.url
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)
    console.press("Sign out")
    assert page.evaluate("sessionStorage.length") == 0

    console.open("executions?status=failed")
    page.get_by_label("API key").fill("wrong")
    console.press("Sign in")
    console.shows("That key is wrong")
    page.get_by_label("API key").fill(console.new_key("viewer"))
    console.press("Sign in")
    console.shows("No execution matches")

    console.keys(lambda keys: keys.revoke(console.project, "viewer"))
    eventually(lambda: console.refresh() or page.wait_for_timeout(300) or page.is_visible(".gate"))
    console.shows("has been revoked")
    console.forgive("401")


def test_a_key_in_the_address_keeps_its_plus_signs(console):
    page = console.page
    with page.expect_request(re.compile("/v1/caller")) as asked:
        page.goto(f"{console.site.url}/console#key=base+64%2F==")
    assert asked.value.headers["authorization"] == "Bearer base+64/=="
    console.shows("That key is wrong")
    console.forgive("401")


def test_loading_and_outages_are_shown_and_pass(console):
    page, requests = console.page, []
    listing = re.compile("/v1/executions")
    page.route(listing, lambda route: requests.append(route))
    page.get_by_role("link", name="Executions").click()
    expect(page.get_by_role("status", name="Loading")).to_be_visible()
    eventually(lambda: page.wait_for_timeout(10) or requests)
    requests[0].fulfill(status=502, body="<h1>Bad gateway</h1>")
    console.shows("could not be loaded", "status 502")
    page.unroute(listing)
    console.press("Try again")
    console.shows("No executions yet")

    page.context.set_offline(True)
    console.refresh()
    expect(page.locator(".stale")).to_contain_text("The server does not answer")
    page.context.set_offline(False)
    echoed = console.call("echo")
    console.refresh()
    lists(console, echoed)
    expect(page.locator(".stale")).to_be_empty()
    console.forgive("Failed to load resource")


def test_no_screen_is_wider_than_a_phone(console):
    long = "w" * 250
    hook = console.client.webhooks.create(f"https://hooks.example.invalid/{long}")
    held = console.call("refund", long, {long[:64]: long}, value={long: [[{long: 10**300}]]})
    lost = console.call("fail", long, message=long, unknown=True)
    console.client.pauses.pause(user_id=long)
    console.page.set_viewport_size(PHONE)
    for place in (
        *("overview", "attention/approvals", "attention/unknown", f"executions?userId={long}"),
        *(f"executions/{held}", f"executions/{lost}", "webhooks", f"webhooks/{hook.endpoint_id}"),
    ):
        console.open(place)
        console.shows(long)
        assert console.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
