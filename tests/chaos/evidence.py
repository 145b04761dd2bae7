"""What was seen from outside the processes, and the properties that it must have."""

from collections import Counter, defaultdict

from attrs import Factory, define

TERMINAL = ("succeeded", "failed", "cancelled")


@define
class Evidence:
    calls: list = Factory(list)
    """(execution id, key, receipt), for each request that reached the provider."""
    answers: list = Factory(list)
    """(key, body), for each 200 or 202 that a caller got."""
    webhooks: list = Factory(list)
    """Each body whose signature was good."""
    forged: int = 0
    usage: dict = Factory(lambda: defaultdict(list))
    """By execution id, what the usage service was told."""
    surprises: list = Factory(list)
    """Answers that the contract does not allow."""
    records: dict = Factory(dict)
    """By id, what the database holds at the end."""
    audit: str = ""
    """What `eyeball audit verify` said, if it failed."""
    tally: Counter = Factory(Counter)


def no_double_dispatch(seen):
    by_execution = Counter(execution_id for execution_id, _, _ in seen.calls)
    by_key = Counter(key for _, key, _ in seen.calls)
    return [name for name, count in (by_execution | by_key).items() if count > 1]


def every_call_has_its_dispatch_recorded(seen):
    return [id for id, _, _ in seen.calls if "startedAt" not in seen.records.get(id, {})]


def no_dispatch_after_a_cancel_that_said_false(seen):
    called = {execution_id for execution_id, _, _ in seen.calls}
    said = [body for _, body in seen.answers] + list(seen.records.values())
    return [body["executionId"] for body in said if _unsent(body) and body["executionId"] in called]


def one_execution_for_each_key(seen):
    first = {}
    return [
        key
        for key, body in seen.answers
        if first.setdefault(key, body["executionId"]) != body["executionId"]
    ]


def no_acknowledged_result_lost_or_changed(seen):
    return [body["executionId"] for _, body in seen.answers if not _stands(body, seen)]


def every_success_holds_the_providers_receipt(seen):
    receipts = {execution_id: {"receipt": receipt} for execution_id, _, receipt in seen.calls}
    succeeded = {id: each for id, each in seen.records.items() if each["status"] == "succeeded"}
    return [id for id, record in succeeded.items() if record["output"] != receipts.get(id)]


def no_retryable_failure_reached_the_provider(seen):
    errors = {id: seen.records.get(id, {}).get("error", {}) for id, _, _ in seen.calls}
    return [id for id, error in errors.items() if error.get("retryable")]


def nothing_left_open(seen):
    return [id for id, record in seen.records.items() if record["status"] not in TERMINAL]


def every_terminal_webhook_received(seen):
    return sorted(seen.records.keys() - {event["data"]["executionId"] for event in seen.webhooks})


def every_webhook_is_signed_true_and_unchanging(seen):
    first = {}
    return ["a bad signature"] * seen.forged + [
        event["id"]
        for event in seen.webhooks
        if first.setdefault(event["data"]["executionId"], event) != event
        or event["data"]["status"] not in TERMINAL
        or not _stands(event["data"], seen)
    ]


def each_usage_settled_once(seen):
    """The port deduplicates, so a crash may repeat a settlement, but never contradict it."""
    wrong = []
    for id in seen.records.keys() | seen.usage.keys():
        told = seen.usage.get(id, [])
        if record := seen.records.get(id):
            right = set(told) == {"reserve", "report" if "startedAt" in record else "release"}
        else:  # It lost a race for its key, or its process died before the first commit.
            right = "report" not in told
        if not right or told.count("reserve") > 1:
            wrong.append(id)
    return wrong


def every_answer_is_in_the_contract(seen):
    return seen.surprises


def the_audit_log_verifies(seen):
    return [seen.audit] if seen.audit else []


CHECKS = (
    no_double_dispatch,
    every_call_has_its_dispatch_recorded,
    no_dispatch_after_a_cancel_that_said_false,
    one_execution_for_each_key,
    no_acknowledged_result_lost_or_changed,
    every_success_holds_the_providers_receipt,
    no_retryable_failure_reached_the_provider,
    nothing_left_open,
    every_terminal_webhook_received,
    every_webhook_is_signed_true_and_unchanging,
    each_usage_settled_once,
    every_answer_is_in_the_contract,
    the_audit_log_verifies,
)


def violations(seen):
    return {check.__name__: found for check in CHECKS if (found := check(seen))}


def figures(seen):
    records, usage = seen.records.values(), seen.usage
    return {
        "executions": len(records),
        **Counter(each["error"]["code"] if "error" in each else each["status"] for each in records),
        "cancelled before dispatch": sum(map(_unsent, records)),
        "replayed": sum("replayed" in each for each in records),
        "provider calls": len(seen.calls),
        "acknowledged answers": len(seen.answers),
        "webhooks": len(seen.webhooks),
        "webhooks repeated": len(seen.webhooks) - len({event["id"] for event in seen.webhooks}),
        "settlements repeated": sum(len(told) - len(set(told)) for told in usage.values()),
        "reservations left to expire": sum(told == ["reserve"] for told in usage.values()),
        **seen.tally,
    }


def _unsent(body):
    return body.get("cancellation") == {"dispatchMayHaveBegun": False}


def _stands(body, seen):
    record = seen.records.get(body["executionId"])
    if record is None or body["status"] not in TERMINAL:
        return record is not None
    return all(record.get(name) == value for name, value in body.items())
