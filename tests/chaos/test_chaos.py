"""Two API processes and two workers under load, while each part fails in turn. `make chaos` runs it for longer."""

import json
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.chaos.load import Load
from tests.chaos.site import Site
from tests.support.company import Company
from tests.support.policies import standard_template
from tests.workers.running import eventually

ROUNDS = int(os.environ.get("ATTESTARY_TEST_CHAOS_ROUNDS", "1"))
FAULT_SECONDS = float(os.environ.get("ATTESTARY_TEST_CHAOS_FAULT_SECONDS", "0.5"))
# These last until a client has had to try again. A short outage of the others is waited out by the server.
FELT = ("an API process is killed", "the key endpoint is down")
CLIENTS = int(os.environ.get("ATTESTARY_TEST_CHAOS_CLIENTS", "2"))


@pytest.mark.timeout(300 + ROUNDS * (120 + 6 * FAULT_SECONDS))
def test_no_fault_loses_or_repeats_anything(kafka, minio):
    with ExitStack() as stack:
        site = Site(stack, kafka, minio)
        acme = Company(site)
        acme.publishes(standard_template())
        load, started = Load(site, acme.slug), time.monotonic()

        break_everything_under(load, site)
        seconds = time.monotonic() - started
        eventually(lambda: not site.sql("select from outbox_messages where published_at is null limit 1"))

        stored = {
            table: sorted(row.id for row in site.sql(f"select id::text from {table}")) for table in load.acknowledged
        }
        assert stored == {table: sorted(ids) for table, ids in load.acknowledged.items()}
        events = site.sql("select document_id::text, id::text from outbox_events order by document_event_sequence")
        records = [(each.key.decode(), json.loads(each.value)["eventId"]) for each in kafka.read(site.topic)]
        assert by_document(dict.fromkeys(records)) == by_document(events)
        for command in (("audit", "verify"), ("reconcile", "--no-grace")):
            checked = site.command("operator", *command)
            assert checked.returncode == 0, checked.stdout + checked.stderr
        assert [entry for each in site.started for entry in each.logged("request_failed")] == []

    figures = {"seconds under load": round(seconds), "faults": ROUNDS * 6, "invoices": load.finished, **load.counts}
    figures |= {"longest wait, in seconds": round(load.longest_wait), "events": len(events)}
    for name, value in (figures | {"repeats on the topic": len(records) - len(events)}).items():
        print(f"{value:>8}  {name}")  # noqa: T201


def break_everything_under(load, site):
    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(load.run_client) for _ in range(CLIENTS)]

        def work_goes_on():
            enough = load.finished + CLIENTS
            eventually(lambda: load.finished >= enough or any(each.done() and each.result() for each in clients))

        try:
            work_goes_on()
            for turn in range(ROUNDS):
                for name, fault in site.faults(turn).items():
                    with fault:
                        before = load.failed_tries
                        time.sleep(FAULT_SECONDS)
                        eventually(lambda name=name, before=before: name not in FELT or load.failed_tries > before)
                    work_goes_on()
        finally:
            load.stopping.set()
        for each in clients:
            each.result()


def by_document(pairs):
    found = defaultdict(list)
    for document_id, event_id in pairs:
        found[document_id].append(event_id)
    return found
