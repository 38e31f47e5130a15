"""One day's work with every exporter on, and then what the collector and the scraper were told."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from types import SimpleNamespace
from uuid import UUID

import pytest
import yaml

from app.commands.jobs import document_jobs
from app.db.tx import PLATFORM
from app.dev.mail import MailFolder
from app.notifications.service.sending import Post
from app.operations.reconcile import results
from app.operations.recovery import runs
from app.wiring import telemetry
from app.wiring.settings import Settings
from app.workers.kafka_settings import KafkaSettings
from app.workers.supervisor import Workers
from tests.attachments.files import uploads
from tests.deliveries.office import LOOPBACK_ONLY, PUBLIC_URL, WITH_MAIL, anna_decides, prefers
from tests.support.commands import ROOT
from tests.support.company import Company, ok, refusal
from tests.support.deployment import deployed
from tests.support.monitoring import attributes_of, collecting, free_port, scrape
from tests.support.policies import above, invoice_of
from tests.support.servers.receiver import receiving
from tests.workers.running import eventually

MARKER, AMOUNT, TOPIC = "zebrafish", "13917.31", "watched-events"
TRACE, CALLER = "7d1c04e9b2a6483f9e50c8a31f6b2d77", "5a90e1c47b3d6f28"
HOUR = timedelta(hours=1)
UNSAMPLED = "1f0e2d3c4b5a69788796a5b4c3d2e1f0"
APPROVE = "/v1/tenants/{slug}/tasks/{taskId}/approve"


@contextmanager
def consuming(acme, kafka, collector, books):
    """The example as its users run it. Gives the address of its metrics."""
    command = [sys.executable, "-m", "examples.consumer", "--url", str(acme.http.base_url), "--tenant", acme.slug]
    command += ["--kafka", kafka.bootstrap_servers, "--topic", TOPIC, "--books", books]
    command += ["--metrics-port", str(port := free_port())]
    own = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    own["ATTESTARY_TOKEN"] = acme.deployment.token("erp")
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | own, stdout=subprocess.DEVNULL) as process:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def work(acme, hook):
    anna_decides(
        acme,
        {"deadline": {"basis": "ACTIVATED_AT", "after": "P2D"}},
        preconditions=[{"code": MARKER, "message": MARKER, "require": above("5.00 SEK")}],
    )
    ok(acme.erp.post("/webhooks", {"url": f"{hook.url}/{MARKER}"}), 201)
    prefers(acme.sam, muted=[])
    invoice = acme.sam.drafts(invoice_of(f"{AMOUNT} SEK", supplierName=MARKER) | {"externalRef": MARKER})
    uploads(acme.sam, invoice, MARKER.encode(), f"{MARKER}.txt")
    ok(invoice.tries_to_submit(), 201)
    task = acme.anna.task_for(invoice)
    assert acme.anna.tries_to_approve(task, etag=re.sub(r"\d+\"$", '99"', task["etag"])).status_code == 412
    traced = {"traceparent": f"00-{TRACE}-{CALLER}-01", "tracestate": f"a={MARKER}", "baggage": f"a={MARKER}"}
    ok(acme.anna.post(f"/tasks/{task['taskId']}/approve", {"comment": MARKER}, etag=task["etag"], headers=traced))

    unsampled = {"traceparent": f"00-{UNSAMPLED}-{CALLER}-00"}
    ok(acme.sam.post("/documents", invoice_of("7.00 SEK") | {"submit": True}, headers=unsampled), 201)
    assert refusal(acme.erp.tries_to_submit(invoice_of("1.00 SEK"))) == (422, MARKER)
    assert acme.erp.tries_to_submit(invoice_of(f"{AMOUNT} {MARKER}")).status_code == 422
    assert acme.erp.get(f"/{MARKER}.pdf", filename=MARKER).status_code == 404
    assert acme.erp.request("PROPFIND", "/me", headers={"User-Agent": MARKER}).status_code == 405
    assert acme.erp.request("GET", "/me", headers={"Authorization": f"Bearer {MARKER}"}).status_code == 401
    assert acme.http.get(f"/app/{acme.slug}/{MARKER}/missing", follow_redirects=False).status_code == 404


@pytest.fixture(scope="module")
def day(postgres_url, kafka, tmp_path_factory):
    kafka.start()
    with ExitStack() as servers:
        collector, hook = servers.enter_context(collecting()), servers.enter_context(receiving())
        deployment = servers.enter_context(deployed(postgres_url))
        db = servers.enter_context(deployment.database("worker"))
        settings = Settings(otlp_endpoint=collector.url, trace_sample_ratio=1, metrics_port=free_port())
        address, acme = f"http://127.0.0.1:{settings.metrics_port}", Company(deployment, WITH_MAIL)
        broker, post = (
            KafkaSettings(kafka.bootstrap_servers, TOPIC),
            Post(PUBLIC_URL, MailFolder(tmp_path_factory.mktemp("mail")), LOOPBACK_ONLY),
        )
        workers = Workers(db, kafka=broker, handlers=document_jobs(), post=post)
        with telemetry.tracing(settings, "api"):
            workers.start()
            servers.callback(workers.stop)
            work(acme, hook)
            eventually(lambda: len(hook.requests) >= 6 and len(kafka.read(TOPIC)) >= 6)
            eventually(lambda: not acme.rows("outbox_streams", "due_at is not null"))
            eventually(lambda: not acme.rows("notifications", "state = 'WAITING' and document_id is not null"))
            db.run(UUID(acme.id), lambda tx: results.save_count(tx, "missing-blob", 2))
            with deployment.database("operator") as operator:
                operator.run(PLATFORM, lambda tx: runs.record(tx, "RESTORE_TEST", tx.now - HOUR, succeeded=True))
            with consuming(acme, kafka, collector, tmp_path_factory.mktemp("books") / "books.sqlite") as consumer:
                eventually(lambda: sum(each.name == "process event" for each in collector.spans) == 4)
                eventually(lambda: scrape(consumer)("consumer_events_total", outcome="applied") == 6)
                of_consumer = scrape(consumer)
            with telemetry.measuring_workers(settings, workers):
                eventually(lambda: scrape(address)("db_size_bytes") and scrape(address)("jobs_due") is not None)
                scraped = scrape(address)
            workers.stop()
        return SimpleNamespace(
            acme=acme,
            token=deployment.token("anna", None, None).rpartition(".")[2],
            collector=collector,
            hook=hook,
            scraped=scraped,
            of_consumer=of_consumer,
        )


def lineages(day, name):
    """For each span of that name in the approval's trace, the names from the request down to it."""
    spans = {span.id: span for span in day.collector.spans if span.trace == TRACE}

    def down_to(span):
        return [span.name] if span.parent == CALLER else [*down_to(spans[span.parent]), span.name]

    return [down_to(span) for span in spans.values() if span.name == name]


def test_one_trace_leads_from_the_request_through_the_outbox_to_the_consumer(day):
    path = [f"POST {APPROVE}", "db transaction", "send kafka", "process event"]

    assert lineages(day, "process event") == [path, path]
    assert {span.service for span in day.collector.spans if span.name == "process event"} == {"attestary-consumer"}
    assert [path[0], "db transaction", "db round trip"] in lineages(day, "db round trip")


def test_the_trace_goes_on_to_webhooks_and_to_the_jobs_that_it_caused(day):
    sends = {span.id for span in day.collector.spans if (span.trace, span.name) == (TRACE, "send webhook")}
    told = {each.headers["traceparent"] for each in day.hook.requests if TRACE in each.headers["traceparent"]}

    assert (len(sends), told) == (2, {f"00-{TRACE}-{span_id}-01" for span_id in sends})
    assert {tuple(path[2:]) for path in lineages(day, "send notification")} == {
        ("send notifications", "db transaction", "job notification-mail", "send notification")
    }


def test_neither_an_unsampled_request_nor_an_idle_poll_leaves_a_span(day):
    assert sum(UNSAMPLED in each.headers["traceparent"] for each in day.hook.requests) == 2
    assert UNSAMPLED not in {span.trace for span in day.collector.spans}
    assert [span.name for span in day.collector.spans if not span.parent and span.name.startswith("db")] == []


def test_a_refusal_is_named_in_its_span_and_is_no_error(day):
    (stale,) = (span for span in day.collector.spans if span.attributes.get("attestary.problem") == "stale-version")

    assert (stale.name, stale.attributes["http.response.status_code"]) == (f"POST {APPROVE}", 412)
    assert [span.name for span in day.collector.spans if span.failed and span.trace == stale.trace] == []


def test_nothing_that_a_user_wrote_reaches_a_span_or_a_metric(day):
    told = day.collector.everything + day.scraped.text.encode() + day.of_consumer.text.encode()
    secrets = (MARKER, day.acme.slug, "Acme", "acme.example", "PROPFIND", day.token)

    assert APPROVE.encode() in told
    assert [secret for secret in secrets if secret.encode() in told] == []
    # As a word, since other tests' refusals are counted too, and their codes have words such as "unscannable".
    assert not re.search(rb"(?<!sc)anna", told)
    # Not in the scrapes, whose numbers could match it by chance.
    assert AMOUNT.encode() not in day.collector.everything
    assert not re.search(r"[0-9a-f]{8}-[0-9a-f]{4}-", day.scraped.text)
    assert day.scraped("refusals_total", code="other", status="422") >= 1
    assert day.scraped("compilation_duration_seconds_count", outcome="precondition-unmet") >= 1


def test_otlp_carries_the_same_metrics_as_the_port(day):
    pushed, labels = day.collector.metrics, {"method": "POST", "route": APPROVE, "status_class": "2xx"}
    points = pushed["attestary_http_request_duration_seconds"].histogram.data_points
    (point,) = (each for each in points if attributes_of(each) == labels)
    within_a_second = sum(point.bucket_counts[: list(point.explicit_bounds).index(1) + 1])
    events = {attributes_of(each)["type"]: each.as_double for each in pushed["attestary_events_total"].sum.data_points}

    scraped = {re.sub("_(bucket|count|sum)$", "", each.name) for each in day.scraped.samples}
    assert set(pushed) == scraped
    assert point.count == day.scraped("http_request_duration_seconds_count", **labels) > 0
    assert within_a_second == day.scraped("http_request_duration_seconds_bucket", le="1.0", **labels)
    assert events["approved"] == day.scraped("events_total", type="approved") > 0
    assert pushed["attestary_reconciliation_findings"].gauge.data_points[0].as_double == 2


def test_a_restore_test_is_told_apart_from_a_backup_that_never_ran(day):
    at = {
        (each.labels["kind"], each.labels["outcome"]): each.value
        for each in day.scraped.samples
        if "recovery" in each.name
    }

    assert at.pop(("restore-test", "succeeded")) > 0
    assert at == {("restore-test", "failed"): 0, ("backup", "succeeded"): 0, ("backup", "failed"): 0}
    assert day.scraped("restore_test_duration_seconds") == 3600


def expressions():
    folder = ROOT / "deploy/monitoring"
    groups = [
        each for name in ("alerts", "slos") for each in yaml.safe_load((folder / f"{name}.yaml").read_text())["groups"]
    ]
    panels = json.loads((folder / "dashboard.json").read_text())["panels"]
    rules = [rule for group in groups for rule in group["rules"]]
    used = [each["expr"] for each in (*rules, *(target for panel in panels for target in panel.get("targets", ())))]
    return used, {rule["record"] for rule in rules if "record" in rule}


def test_every_metric_and_label_that_a_rule_or_a_panel_reads_is_emitted(day):
    used, recorded = expressions()
    emitted = {each.name: set(each.labels) for each in (*day.scraped.samples, *day.of_consumer.samples)}

    for expression in used:
        assert set(re.findall(r"attestary:[\w:]+", expression)) <= recorded
        selectors = re.findall(r'(attestary_\w+)(\{(?:[^}"]|"[^"]*")*\})?', expression)
        for name, matchers in selectors:
            assert name in emitted, expression
            assert set(re.findall(r'(\w+)(?:=|!=|=~|!~)"', matchers)) <= emitted[name], expression
        for grouping in re.findall(r"by \(([^)]*)\)", expression) if selectors else ():
            known = {"instance"}.union(*(emitted[name] for name, _ in selectors))
            assert set(grouping.split(", ")) <= known, expression


def test_the_objectives_select_series_that_exist(day):
    rules = yaml.safe_load((ROOT / "deploy/monitoring/slos.yaml").read_text())["groups"][0]["rules"]
    selectors = re.findall(r"(attestary_\w+_(?:bucket|seconds))\{(.*?\")\}", " ".join(rule["expr"] for rule in rules))

    assert len(selectors) == 5
    for name, matchers in selectors:
        wanted = re.findall(r'(\w+)=~?"([^"]*)"', matchers)
        series = [each.labels for each in day.scraped.samples if each.name == name]
        assert any(all(re.fullmatch(pattern, each[label]) for label, pattern in wanted) for each in series), matchers


def test_the_manual_lists_every_metric(day):
    manual = (ROOT / "docs/operations/monitoring.md").read_text()
    names = re.findall(r"# TYPE attestary_(\w+)", day.scraped.text + day.of_consumer.text)

    assert [name for name in names if f"`{name}`" not in manual] == []
