"""The port, the collector and the loops, when something is off, wrong or away."""

import socket
import threading
from threading import Event

import httpx2
import pytest
from opentelemetry.trace import SpanKind
from prometheus_client import CollectorRegistry
from pydantic import ValidationError

from app.kernel.telemetry import traces
from app.wiring import telemetry
from app.wiring.errors import CannotRun
from app.wiring.settings import Settings
from app.wiring.telemetry.port import serving
from app.workers.loop import IDLE_SECONDS, Loop
from app.workers.supervisor import Workers
from tests.deliveries.office import anna_decides, invoice
from tests.support.monitoring import collecting, free_port
from tests.support.servers.receiver import receiving
from tests.workers.running import PATIENCE, eventually


def test_without_settings_nothing_starts(db):
    threads, settings, workers = set(threading.enumerate()), Settings(), Workers(db, kafka=None, handlers={})

    with telemetry.tracing(settings, "api"), telemetry.measuring_api(settings, 2):
        with telemetry.measuring_workers(settings, workers):
            assert set(threading.enumerate()) <= threads
        assert not traces.is_on()


def test_the_public_port_has_no_metrics(deployment):
    assert deployment.http.get("/metrics").status_code == 404


@pytest.mark.parametrize(("signals", "paths"), [("traces", {"/v1/traces"}), ("metrics", {"/v1/metrics"})])
def test_only_the_chosen_signal_is_sent(receiver, signals, paths):
    receiver.answer = lambda request: 200
    settings = Settings(otlp_endpoint=f"{receiver.url}/", otlp_signals=signals, trace_sample_ratio=1)

    with telemetry.measuring_api(settings, 1), telemetry.tracing(settings, "api"):
        with traces.resume(None, "work", SpanKind.INTERNAL):
            pass
        assert traces.is_on() == (signals == "traces")

    assert {request.path.removeprefix("/hook") for request in eventually(lambda: receiver.requests)} == paths


def test_an_error_leaves_its_class_in_the_span_and_not_its_message():
    with collecting() as collector:
        settings = Settings(otlp_endpoint=collector.url, trace_sample_ratio=1)
        with (
            telemetry.tracing(settings, "api"),
            pytest.raises(KeyError),
            traces.resume("bad", "work", SpanKind.INTERNAL),
        ):
            raise KeyError("zebrafish")
        (span,) = eventually(lambda: collector.spans)

    assert (span.failed, span.parent, span.attributes) == (True, "", {"error.type": "KeyError"})
    assert b"zebrafish" not in collector.everything


def test_a_collector_that_hangs_holds_up_neither_an_approval_nor_the_stop(company):
    released = Event()
    with receiving() as collector:
        collector.answer = lambda request: released.wait(PATIENCE) and 200
        settings = Settings(otlp_endpoint=collector.url, otlp_signals="traces", trace_sample_ratio=1)
        try:
            with telemetry.tracing(settings, "api"):
                anna_decides(company)
                company.anna.approves(document := invoice(company.erp))
            eventually(lambda: collector.requests)
            assert "otlp" in [thread.name for thread in threading.enumerate()]
        finally:
            released.set()

    assert document.state == "APPROVED"


@pytest.mark.parametrize(
    "endpoint", ["collector:4318", "grpc://c:4317", "http://me:secret@c", "http://c:4318/v1/traces", "http://c:99999"]
)
def test_a_wrong_endpoint_is_refused_with_an_example(endpoint):
    with pytest.raises(ValidationError, match="such as http://collector:4318") as refused:
        Settings(otlp_endpoint=endpoint)

    assert "secret" not in str(refused.value)


def test_a_busy_port_is_named_with_its_setting():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CannotRun) as refused:
        telemetry.measuring_api(Settings(metrics_port=taken.getsockname()[1]), 1).__enter__()

    assert "Address already in use" in refused.value.reasons[0]
    assert "ATTESTARY_METRICS_PORT" in refused.value.reasons[0]


def test_the_probe_fails_for_a_loop_that_hangs_or_has_died_and_not_for_one_that_fails():
    stopping, failed, port, patience = Event(), Event(), free_port(), [PATIENCE]
    failing = Loop("failing", lambda: failed.set() or 1 / 0, stopping)
    loops = [hanging := Loop("hanging", stopping.wait, stopping)]

    def probe():
        answer = httpx2.get(f"http://127.0.0.1:{port}/health/live", trust_env=False, timeout=PATIENCE)
        return answer.status_code, answer.text

    def stuck():
        return [loop.name for loop in loops if loop.is_stuck(*patience)]

    with serving("127.0.0.1", port, CollectorRegistry(), stuck):
        try:
            hanging.start(), failing.start(), failed.wait(PATIENCE)
            assert (probe(), failing.is_stuck()) == ((200, "ok\n"), False)
            patience[0] = 0
            assert probe() == (503, "stuck: hanging\n")
        finally:
            stopping.set()
        assert failing.join(PATIENCE)
        assert failing.is_stuck()


class Rests(Event):
    """Notes each rest, and takes none."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def wait(self, timeout=None):
        self.asked.append(timeout)
        return self.is_set()


def test_an_idle_loop_rests_longer_up_to_its_limit_and_work_wakes_those_it_feeds():
    stopping, rests, woken, finds = Event(), Rests(), Event(), [False] * 8 + [True, False, False]

    def step():
        assert woken.is_set() == (len(finds) < 3)
        if len(finds) == 1:
            stopping.set()
        return finds.pop(0)

    fed = Loop("fed", bool, stopping, wake=woken)
    Loop("test", step, stopping, wake=rests, longest_rest=0.3, feeds=[fed], finish=(done := Event()).set).start()

    assert done.wait(PATIENCE)
    assert (rests.asked[0], rests.asked[7:]) == (IDLE_SECONDS, [0.3, IDLE_SECONDS])
    assert rests.asked[:8] == sorted(rests.asked[:8])
