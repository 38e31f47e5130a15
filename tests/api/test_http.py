import re

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.company import ok, refusal
from tests.support.policies import invoice_of


def test_a_valid_request_id_is_kept_in_the_answer_and_the_ledger(shared):
    created = shared.erp.post("/documents", invoice_of("1.00 SEK"), headers={"X-Request-ID": "erp:batch-7.1"})

    entries = shared.rows("audit_events", "document_id = %s", ok(created, 201)["documentId"])
    assert {entry.request_id for entry in entries} == {created.headers["x-request-id"]} == {"erp:batch-7.1"}


@pytest.mark.parametrize("given", [None, "", "r" * 129, "two words", "<script>", b"r\xe4ka"])
def test_any_other_request_id_is_replaced(shared, given):
    response = shared.stranger.request("GET", "/me", headers={"X-Request-ID": given})

    assert re.fullmatch("req-[0-9a-f]{26}", response.headers["x-request-id"])
    assert response.json()["instance"] == f"urn:request:{response.headers['x-request-id']}"


def test_an_unknown_address_or_method_gets_a_problem(shared):
    assert refusal(shared.anna.get("/inbox/")) == refusal(shared.http.get("/nothing")) == (404, "not-found")
    wrong = shared.paula.request("DELETE", "/selection-policies/RECEIPT")
    assert (refusal(wrong), wrong.headers["allow"]) == ((405, "method-not-allowed"), "GET, PUT")


def test_the_probes_and_the_description_need_no_token(shared):
    for path in ("/health/live", "/health/ready", "/openapi.json", "/docs"):
        assert shared.http.get(path).status_code == 200


def test_each_principal_has_a_rate_of_their_own(shared, deployment, clock):
    clock.freeze()
    with deployment.serve(rate_limit=4) as http:
        limited = shared.through(http)

        def statuses(count):
            return [limited.anna.get("/me").status_code for _ in range(count)]

        assert statuses(5) == [200] * 4 + [429]
        refused = limited.anna.with_token("read").get("/me")
        assert (refusal(refused), refused.headers["retry-after"]) == ((429, "rate-limited"), "1")
        ok(limited.bo.get("/me"))
        clock.advance(milliseconds=500)
        assert statuses(3) == [200, 200, 429]
        clock.advance(hours=1)
        assert statuses(5) == [200] * 4 + [429]


def test_without_its_database_a_process_is_live_and_not_ready(shared, deployment):
    missing = make_conninfo(deployment.url("app"), dbname="no_such_database")

    with deployment.serve(url=missing, pool_timeout=0.2) as http:
        refused = shared.through(http).anna.get("/me")

        assert (refusal(refused), refused.headers["retry-after"]) == ((503, "temporarily-unavailable"), "1")
        assert (http.get("/health/live").status_code, http.get("/health/ready").status_code) == (200, 503)


def test_a_connection_that_the_server_has_closed_costs_no_request(shared, deployment):
    with deployment.serve(url=make_conninfo(deployment.url("app"), application_name="doomed")) as http:
        erp = shared.through(http).erp
        ok(erp.get("/me"))
        closed = deployment.sql(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
            " where application_name = 'doomed' and datname = current_database()"
        )

        assert closed
        assert erp.submits(invoice_of("1.00 SEK")).state == "IN_REVIEW"
