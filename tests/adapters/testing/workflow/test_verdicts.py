"""Which workflows `check_workflow` passes, which it fails, and the story that it tells."""

import random
import time
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime
from time import sleep

import pytest

from adapters.testing.workflow.shop import (
    ORDER,
    at_most_one_charge,
    charge,
    charges,
    check,
    failure_of,
    pay,
)
from eyeball import EyeballError, ToolError, tool
from eyeball.testing import InvariantViolation


def test_a_correct_checkout_passes_through_every_kind_of_ending():
    endings = set()

    def invariant(eyeball):
        assert len(charges) <= 1
        executions = list(eyeball.executions.list())
        assert all(execution.terminal for execution in executions)
        endings.add((len(charges), executions[0].happened))

    check(lambda eyeball: pay(eyeball, retry_failed=True), invariant=invariant, examples=10)
    assert endings >= {(1, True), (1, None), (0, None)}


def test_a_random_key_fails_with_a_short_story_that_shows_no_input_output_or_key():
    def invariant(eyeball):
        assert len(charges) <= 1  # pytest adds the values only in a test file.

    with pytest.raises(InvariantViolation) as caught:
        check(lambda eyeball: pay(eyeball, f"secret-{uuid.uuid4()}"), invariant=invariant)
    assert str(caught.value).splitlines() == [
        "The invariant does not hold: AssertionError: assert 2 <= 1",
        "",
        "The shortest story found:",
        "  1. The workflow starts.",
        "  2. Eyeball calls shop.charge (key A).",
        "  3. The process crashes just after Eyeball records that shop.charge (key A) succeeded.",
        "  4. 1 second later, the workflow is run again.",
        "  5. Eyeball calls shop.charge (key B).",
        "  6. The workflow returns.",
    ]
    assert isinstance(caught.value.__cause__, AssertionError)


@pytest.mark.parametrize(
    ("key", "delay"),
    [
        (lambda: random.getrandbits(64), "1 second"),
        (lambda: int(time.time()), "1 second"),
        (lambda: datetime.now(UTC).hour, "3 days"),
        (lambda: date.today().year, "3 days"),  # noqa: DTZ011
    ],
    ids=["random", "second", "hour", "year"],
)
def test_a_key_that_differs_after_a_restart_is_found(key, delay):
    story = failure_of(lambda eyeball: pay(eyeball, str(key())))
    assert f"{delay} later, the workflow is run again" in story
    assert "calls shop.charge (key B)" in story


def test_a_missing_key_is_found():
    assert failure_of(lambda eyeball: pay(eyeball, None)).count("calls shop.charge (no key)") == 2


def test_a_new_key_after_any_error_is_found():
    async def checkout(eyeball):
        for attempt in range(3):
            with suppress(EyeballError):
                return await pay(eyeball, f"order-{attempt}")
        return None

    story = failure_of(checkout)
    assert "Its answer is lost" in story
    assert "calls shop.charge (key B)" in story


def test_trusting_that_the_provider_has_no_charge_yet_is_found():
    def checkout(eyeball):
        try:
            pay(eyeball)
        except EyeballError as error:
            if error.outcome_unknown and not charges:
                pay(eyeball, "again")

    story = failure_of(checkout)
    assert "held up on its way" in story
    assert "the request for shop.charge (key A) arrives" in story


def test_the_time_in_an_input_is_found_as_a_request_that_stays_refused():
    def checkout(eyeball):
        order = {"order": str(time.time())}
        eyeball.tools.run("shop.charge", order, user_id="ana", idempotency_key="k")

    assert failure_of(checkout).startswith("Eyeball refuses the workflow's request: Conflict")


def test_a_bug_in_a_fallback_is_found():
    def checkout(eyeball):
        try:
            pay(eyeball)
        except EyeballError as error:
            if error.execution and error.execution.happened is False:
                pay(eyeball, str(random.random()))
            else:
                pay(eyeball)

    story = failure_of(checkout)
    assert "calls shop.charge (key C)" in story


def test_hypothesis_finds_and_shrinks_a_bug_that_needs_two_crashes():
    runs = []

    def checkout(eyeball):
        runs.append(None)
        with suppress(EyeballError):
            pay(eyeball, "k" if len(runs) < 3 else "start afresh")

    story = failure_of(checkout, reset=lambda: [charges.clear(), runs.clear()], examples=50)
    assert story.count("crashes") == 2
    assert "days later" not in story


def test_the_workflows_own_bug_fails_even_inside_a_handler():
    def checkout(eyeball):
        try:
            pay(eyeball)
        except EyeballError as error:
            error.reason  # noqa: B018

    assert failure_of(checkout).startswith("The workflow raised AttributeError")


def test_an_error_that_is_wrapped_or_declared_is_no_bug_and_the_workflow_runs_again():
    class PaymentFailed(Exception):
        pass

    class TryLater(Exception):
        pass

    def checkout(eyeball):
        try:
            pay(eyeball, retry_failed=True)
        except EyeballError as error:
            if error.retryable:
                raise TryLater from None
            raise PaymentFailed from error

    def charged_or_in_doubt(eyeball):
        assert len(charges) == 1 or list(eyeball.executions.list(outcome_unknown=True))

    check(checkout, invariant=charged_or_in_doubt, may_raise=TryLater)


@pytest.mark.parametrize(
    ("workflow", "message"),
    [
        (lambda eyeball: None, "No tool call succeeded even without faults"),
        (
            lambda eyeball: eyeball.tools.run("shop.chrage", ORDER, user_id="ana"),
            "Even without faults, the workflow raised .* Did you mean shop.charge",
        ),
    ],
)
def test_a_workflow_that_never_acts_does_not_pass(workflow, message):
    with pytest.raises(InvariantViolation, match=message):
        check(workflow)


def test_a_failed_check_in_a_tool_is_not_lost_in_an_unknown_outcome():
    @tool("shop.charge")
    def strict(order: str) -> None:
        if charges:
            pytest.fail("charged twice")
        charges.append(order)

    story = failure_of(lambda eyeball: pay(eyeball, None), tools=[strict])
    assert story.startswith("The tool shop.charge raised Failed: charged twice")


def test_an_assert_in_a_look_up_is_not_lost_either():
    @tool("shop.charge")
    async def unanswered(order: str) -> None:
        raise ToolError("timeout", "No answer.", outcome_unknown=True)

    @unanswered.lookup
    async def find(order: str) -> None:
        assert order == "another", "wrong order"

    story = failure_of(
        lambda eyeball: eyeball.tools.execute("shop.charge", ORDER, user_id="ana"),
        tools=[unanswered],
    )
    assert story.startswith("The look-up of shop.charge raised AssertionError: wrong order")


def test_an_assert_in_the_workflow_fails_even_if_an_eyeball_error_caused_it():
    def checkout(eyeball):
        try:
            pay(eyeball)
        except EyeballError as error:
            raise AssertionError("paying cannot fail") from error

    assert failure_of(checkout).startswith("The workflow raised AssertionError")


def test_a_broken_tool_does_not_pass_because_another_one_works():
    price = tool("shop.price", read_only=True)(lambda: 1999)
    broken = tool("shop.charge")(lambda order: charges.apend(order))

    def checkout(eyeball):
        eyeball.tools.run("shop.price", {}, user_id="ana")
        eyeball.tools.execute("shop.charge", ORDER, user_id="ana")

    story = failure_of(checkout, tools=[price, broken])
    assert story.startswith("Even without faults, the tool shop.charge raised AttributeError")
    declared = failure_of(
        checkout, tools=[price, broken], may_raise=AttributeError, invariant=lambda eyeball: False
    )
    assert declared.startswith("The invariant does not hold")


def test_an_invariant_whose_checks_never_run_does_not_pass():
    async def nothing_is_open(eyeball):
        raise AssertionError

    async def forgets_to_await(eyeball):
        return nothing_is_open(eyeball)

    for invariant in (forgets_to_await, lambda eyeball: (each is None for each in charges)):
        with pytest.raises(TypeError, match=r"invariant returned a (coroutine|generator)"):
            check(pay, invariant=invariant)


def test_an_invariant_may_return_false():
    assert "it returned False" in failure_of(pay, invariant=lambda eyeball: not charges)


def test_retrying_a_recorded_failure_for_ever_is_found():
    def checkout(eyeball):
        while True:
            try:
                return pay(eyeball)
            except EyeballError:
                sleep(5)

    story = failure_of(checkout)
    assert story.startswith("The workflow never finishes.")
    assert story.endswith(" times.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"invariant": True}, "invariant must be a function"),
        ({"reset": []}, "reset must be a function"),
        ({"tools": charge}, "tools must be a list"),
        ({"tools": [at_most_one_charge]}, "is not a tool"),
        ({"examples": -1}, "examples must be"),
        ({"may_raise": [KeyError]}, "may_raise must be"),
        ({"database": "postgresql:///shop"}, "database must be"),
        ({"options": {"clock": None}}, "options cannot have 'clock'"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check(pay, **options)
