"""Stores with one deliberate mistake each. The kit has to catch every one."""

import json
import random
from inspect import signature

import pytest
from hypothesis import Phase

from eyeball.storage import open_store
from eyeball.testing import InvariantViolation, LifecycleMachine, StoreContract, check_lifecycle
from eyeball_core.services.runtime import ids
from eyeball_ports.jobs import Job

NEVER = 2**60


class Altered:
    def __init__(self, real, **changes):
        self.real = real
        vars(self).update(changes)

    def __getattr__(self, name):
        return getattr(self.real, name)


def broken(port, method):
    """Makes a store factory of a function that stands in for one method of a sound store."""

    def factory(mistake):
        def new_store():
            store = open_store("memory://")
            changed = {method: lambda *args: mistake(store, *args)}
            return Altered(store, **{port: Altered(getattr(store, port), **changed)})

        new_store.__name__ = mistake.__name__
        return new_store

    return factory


def rewriting(change):
    """A store that changes each append on its way in."""

    async def append(store, batch):
        return await store.executions.append([await change(store, each) for each in batch])

    append.__name__ = change.__name__
    return broken("executions", "append")(append)


@rewriting
async def no_version_check(store, append):
    name = append.projection.execution_id
    stream = (await store.executions.events([name])).get(name, [])
    if append.events[0].version == len(stream) + 1 or append.events[0] in stream:
        return append
    events = tuple(e.replace(version=v) for v, e in enumerate(append.events, len(stream) + 1))
    projection = append.projection.replace(version=events[-1].version)
    await store.follow_ups.remove(append.follow_ups)  # or their key would stand in for the check
    return append.replace(events=events, projection=projection)


@broken("executions", "append")
async def key_claim_that_is_not_atomic(store, batch):
    (append,) = batch
    seemed_free = not await store.executions.key_holders([append.keys[-1].digest])
    answers = await store.executions.append(batch)
    if seemed_free and not all(answers):
        await store.database.write("DELETE FROM eyeball.idempotency_keys")  # so it overwrites
        return await store.executions.append(batch)
    return answers


@rewriting
async def keys_that_cannot_be_taken_over(store, append):
    return append.replace(keys=[key.replace(replaces=None) for key in append.keys])


@rewriting
async def lost_follow_up(store, append):
    return append.replace(follow_ups=[t for t in append.follow_ups if t.kind != "usage.report"])


@rewriting
async def resend_taken_for_a_rival(store, append):
    return append.replace(append_id=random.SystemRandom().getrandbits(62))


@rewriting
async def rival_taken_for_a_resend(store, append):
    return append.replace(append_id=hash(append.events))


@rewriting
async def bodies_kept_as_parsed_json(store, append):
    def parsed(text):
        return json.dumps(json.loads(text)) if text.startswith("{") else text

    return append.replace(events=tuple(e.replace(body=parsed(e.body)) for e in append.events))


@rewriting
async def no_job_for_sync_work(store, append):
    return append.replace(job=None) if append.job and append.job.owner else append


@broken("executions", "append")
async def projection_overwritten_by_the_loser(store, batch):
    answers = await store.executions.append(batch)
    for append, stands in zip(batch, answers, strict=True):
        if not stands and append.ends_job:
            sql = "UPDATE eyeball.projections SET status = :status WHERE execution_id = :id"
            row = append.projection
            await store.database.write(sql, status=row.status, id=row.execution_id)
    return answers


@broken("jobs", "seize")
async def live_leases_seized(store, now, owner, until, limit):
    return await store.jobs.seize(NEVER, owner, until, limit)


@broken("jobs", "claim")
async def job_claim_that_is_not_atomic(store, queues, now, owner, until, limit):
    queued = "SELECT execution_id FROM eyeball.jobs WHERE owner IS NULL LIMIT :limit"
    seen = [Job(name, "", "", 0, 0) for (name,) in await store.database.read(queued, limit=limit)]
    await store.jobs.claim(queues, now, owner, until, limit)
    return seen


@broken("follow_ups", "claim")
async def follow_ups_deleted_when_claimed(store, *arguments):
    tasks = await store.follow_ups.claim(*arguments)
    await store.follow_ups.remove(tasks)
    return tasks


@broken("audit", "entries")
async def ledger_read_off_by_one(store, after, *rest):
    return await store.audit.entries(after + 1, *rest)


@broken("audit", "erase")
async def labels_kept_on_erasure(store, expiries, receipt):
    labels = await store.database.read("SELECT * FROM eyeball.labels")
    await store.audit.erase(expiries, receipt)
    await store.database.write("DELETE FROM eyeball.labels")
    await store.database.load("labels", ["execution_id", "name", "value"], labels)


@broken("files", "page")
async def expired_files_listed(store, project, now, before_id, limit):
    return await store.files.page(project, 0, before_id, limit)


@broken("files", "drop_expired")
async def holds_ignored(store, now, limit):
    await store.database.write("DELETE FROM eyeball.file_holds")
    return await store.files.drop_expired(now, limit)


@broken("executions", "share_key")
async def keys_shared_blindly(store, claim, execution_id):
    sql = "DELETE FROM eyeball.idempotency_keys WHERE digest = :digest"
    await store.database.write(sql, digest=claim.digest)
    return await store.executions.share_key(claim, execution_id)


@broken("pauses", "put")
async def pauses_overwritten(store, pause):
    await store.pauses.remove(pause.pause_id)
    await store.pauses.put(pause)


@broken("jobs", "claim")
async def weight_lost_on_claim(store, *arguments):
    return [job.replace(weight=0) for job in await store.jobs.claim(*arguments)]


@broken("jobs", "seize")
async def weight_lost_on_seizing(store, *arguments):
    return [job.replace(weight=0) for job in await store.jobs.seize(*arguments)]


@broken("jobs", "release")
async def weight_lost_on_release(store, *arguments):
    await store.jobs.release(*arguments)
    await store.database.write("UPDATE eyeball.jobs SET weight = 0")


@broken("api_keys", "add")
async def api_keys_overwritten(store, key):
    await store.api_keys.remove(key.project, key.name)
    await store.api_keys.add(key)
    return True


@broken("connections", "replace")
async def connection_replaced_blindly(store, connection):
    await store.connections.erase(connection.project, connection.user_id)
    await store.connections.add(connection)
    return True


@broken("webhooks", "claim")
async def endpoint_leases_ignored(store, owner, now, until, limit):
    return await store.webhooks.claim(owner, now, 0, limit)


def named(value):
    return getattr(value, "__name__", "")


@pytest.mark.parametrize(
    ("new_broken_store", "test", "arguments"),
    [
        (no_version_check, "any_version_but_the_next_is_refused_without_trace", (1, 2)),
        (key_claim_that_is_not_atomic, "one_rival_for_a_key_wins", (False, False)),
        (
            keys_that_cannot_be_taken_over,
            "a_key_is_taken_over_and_a_resend_does_not_take_it_back",
            (),
        ),
        (lost_follow_up, "an_append_adds_its_tasks", ()),
        (resend_taken_for_a_rival, "a_resent_append_stands_and_changes_nothing", ()),
        (rival_taken_for_a_resend, "an_equal_append_under_another_id_is_a_rival", ()),
        (bodies_kept_as_parsed_json, "text_is_stored_exactly", ()),
        (no_job_for_sync_work, "a_job_lasts_until_an_append_ends_it", ()),
        (
            projection_overwritten_by_the_loser,
            "any_version_but_the_next_is_refused_without_trace",
            (1, 2),
        ),
        (live_leases_seized, "lapsed_leases_and_overdue_jobs_are_seized", ()),
        (weight_lost_on_claim, "a_claim_gives_the_job_with_its_lease", ()),
        (weight_lost_on_release, "a_claim_gives_the_job_with_its_lease", ()),
        (weight_lost_on_seizing, "a_sweep_gives_the_job_with_its_lease", ()),
        (job_claim_that_is_not_atomic, "no_two_claims_get_the_same_job", ()),
        (
            follow_ups_deleted_when_claimed,
            "claimed_tasks_come_back_unless_removed",
            (),
        ),
        (ledger_read_off_by_one, "a_read_resumes_after_a_position", ()),
        (labels_kept_on_erasure, "erasing_takes_personal_data_and_seals_a_receipt", ()),
        (expired_files_listed, "pages_hold_unexpired_files_by_descending_id", ()),
        (holds_ignored, "an_expired_file_stays_until_its_last_hold_is_released", ()),
        (keys_shared_blindly, "a_held_key_is_shared_only_by_replacing_its_holder", ()),
        (pauses_overwritten, "putting_a_pause_again_can_only_lengthen_it", ()),
        (api_keys_overwritten, "one_rival_for_a_name_wins", ()),
        (connection_replaced_blindly, "one_rival_replaces_a_connection", ()),
        (endpoint_leases_ignored, "an_endpoint_has_one_holder_until_its_lease_ends", ()),
    ],
    ids=named,
)
def test_the_contract_catches(new_broken_store, test, arguments):
    def run(store):
        method = getattr(StoreContract(), f"test_{test}")
        names = list(signature(method).parameters)[: -len(arguments) or None]
        method(*(store if name == "store" else getattr(store, name) for name in names), *arguments)

    run(open_store("memory://"))
    with pytest.raises(AssertionError):
        run(new_broken_store())


@pytest.mark.parametrize(
    ("new_broken_store", "promise"),
    [
        (no_version_check, "follow an outcome|at most once|follows from its|cancellation says"),
        (keys_that_cannot_be_taken_over, "gets an answer"),
        (lost_follow_up, "Usage is settled"),
        (no_job_for_sync_work, "has a job exactly while it is open"),
        (projection_overwritten_by_the_loser, "filters follow from the events"),
        (live_leases_seized, "live owner"),
        (follow_ups_deleted_when_claimed, "Usage is settled"),
        (ledger_read_off_by_one, "ledger"),
    ],
    ids=named,
)
def test_the_machine_catches(new_broken_store, promise):
    with pytest.raises(InvariantViolation, match=promise):
        check_lifecycle(
            new_broken_store, examples=5000, phases=[Phase.generate], report_multiple_bugs=False
        )


def test_a_store_that_fails_at_the_start_leaves_ids_random():
    @broken("webhooks", "add")
    async def no_endpoints(store, endpoint):
        raise NotImplementedError

    pool, machine = ids._pool, LifecycleMachine(no_endpoints)
    with pytest.raises(NotImplementedError):
        machine.boot()
    machine.teardown()
    assert type(ids._pool) is type(pool)
