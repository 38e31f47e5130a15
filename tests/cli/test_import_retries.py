"""The import command's client, behind a proxy that misbehaves on the way to a real server."""

import json
import tracemalloc
from email.utils import formatdate
from time import time

import pytest

from app.cli.importing.report import Report
from app.cli.importing.sending import Order, send
from app.client.transport import ATTEMPTS
from tests.support.invoices import ubl_invoice
from tests.support.proxy import LOSE_THE_ANSWER, PASS, through_a_proxy

ORDER = Order({"legalEntityRef": "entity-se", "costCenterRef": "cc-410"}, submit=True)


@pytest.fixture
def invoice(tmp_path):
    (tmp_path / "a.xml").write_bytes(ubl_invoice())
    return tmp_path / "a.xml"


def test_a_lost_answer_is_replayed_so_the_result_is_what_really_happened(acme, invoice):
    with through_a_proxy(acme, LOSE_THE_ANSWER, PASS, LOSE_THE_ANSWER) as (client, _, keys):
        result = send(client, invoice, ORDER)

    assert result.outcome == "submitted"
    assert keys[0] == keys[1] != keys[2] == keys[3]
    assert len(acme.rows("documents")) == len(acme.rows("workflow_instances")) == 1


def test_retry_after_is_honoured_in_seconds_and_as_a_date(acme, invoice):
    asked = ("7", formatdate(time() + 100, usegmt=True), "soon")
    with through_a_proxy(acme, *((429, {"Retry-After": each}, b"") for each in asked)) as (client, waits, _):
        assert send(client, invoice, ORDER).outcome == "submitted"

    assert waits == [7, pytest.approx(80, abs=20), 2]


@pytest.mark.parametrize(
    ("answer", "attempts"),
    [
        ((503, {}, b"<h1>Down</h1>"), ATTEMPTS),
        ((503, {"Retry-After": "86400"}, b""), 1),
        ((307, {"Location": "/elsewhere"}, b""), 1),
        ((200, {}, b"<h1>Sign in</h1>"), 1),
    ],
    ids=["stays down", "down for a day", "a redirect", "another service"],
)
def test_the_run_stops_when_trying_again_would_not_help(company, invoice, answer, attempts):
    with through_a_proxy(company, *[answer] * 20) as (client, _, keys):
        result = send(client, invoice, ORDER)

    assert (result.outcome, result.stops_the_rest, len(keys)) == ("failed", True, attempts)
    assert f"answers {answer[0]}" in result.problem.detail


def test_a_large_file_is_streamed_and_a_proxy_may_refuse_it_alone(company, invoice):
    with invoice.open("wb") as file:
        file.truncate(40 * 2**20)

    with through_a_proxy(company, (413, {}, b"<h1>Too large</h1>")) as (client, _, _):
        tracemalloc.start()
        try:
            result = send(client, invoice, ORDER)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

    assert (result.outcome, result.stops_the_rest) == ("refused", False)
    assert peak < 8 * 2**20


def test_what_the_server_says_stays_text(company, invoice, capsys):
    problem = json.dumps({"status": 422, "code": "odd", "detail": "\x1b[2J\ncreated  b.xml"}).encode()
    with through_a_proxy(company, (422, {}, problem)) as (client, _, _):
        Report([invoice], as_json=False).add(send(client, invoice, ORDER))

    assert capsys.readouterr().out.splitlines()[1].strip() == r"\x1b[2J\ncreated  b.xml (odd)"
