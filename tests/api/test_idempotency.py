import json

import pytest

from tests.support.company import Company, ok, refusal
from tests.support.invoices import ubl_invoice
from tests.support.policies import invoice_of
from tests.support.stored import nothing_stored


def what_is_replayed(response):
    return response.status_code, response.content, response.headers["etag"], response.headers.get("location")


def test_a_replay_is_the_stored_answer_and_stores_nothing(shared):
    body = invoice_of("100.00 SEK") | {"submit": True}
    first = shared.erp.post("/documents", body, key="create")

    with nothing_stored(shared):
        again = shared.erp.post("/documents", body, key="create")

    assert what_is_replayed(again) == what_is_replayed(first)
    assert (first.status_code, first.headers.get("idempotent-replayed")) == (201, None)
    assert (again.headers["idempotent-replayed"], again.headers["content-type"]) == ("true", "application/json")
    assert again.headers["x-request-id"] != first.headers["x-request-id"]


def test_a_replay_works_after_its_tag_has_gone_stale(shared, invoice, task):
    first = shared.anna.tries_to_approve(task, '"workflow:0"', key="stale")
    shared.bo.approves(invoice)

    for etag in ('"workflow:0"', '"workflow:2"'):
        assert what_is_replayed(shared.anna.tries_to_approve(task, etag, key="stale")) == what_is_replayed(first)
    assert invoice.workflow["version"] == 2


def test_a_key_cannot_be_used_for_another_task_or_body(shared, task):
    other = shared.erp.submits(invoice_of("100.00 SEK"))
    ok(shared.anna.tries_to_approve(task, key="once"))

    assert refusal(shared.anna.tries_to_approve(other.task_of("anna"), key="once")) == (409, "idempotency-key-reused")
    assert refusal(shared.anna.tries_to_approve(task, key="once", comment="More")) == (409, "idempotency-key-reused")
    assert other.waiting_for == ["anna"]


def test_a_key_covers_the_query_and_the_file(shared):
    def importing(query, number):
        return shared.erp.post(f"/documents/import?{query}", content=ubl_invoice(number), key="file")

    ok(importing("legalEntityRef=entity-se&costCenterRef=cc-410", "K-1"), 201)

    assert importing("costCenterRef=cc-410&legalEntityRef=entity-se", "K-1").headers["idempotent-replayed"] == "true"
    assert refusal(importing("legalEntityRef=entity-se&costCenterRef=cc-420", "K-1"))[1] == "idempotency-key-reused"
    assert refusal(importing("legalEntityRef=entity-se&costCenterRef=cc-410", "K-2"))[1] == "idempotency-key-reused"


def test_spacing_and_the_order_of_fields_do_not_make_another_request(shared):
    body = invoice_of("100.00 SEK", supplierName="Räkor AB")
    ok(shared.erp.post("/documents", body, key="spelling"), 201)

    respelled = json.dumps(dict(reversed(body.items())), indent=3, ensure_ascii=True)
    again = shared.erp.post(
        "/documents", content=respelled, key="spelling", headers={"Content-Type": "application/json"}
    )

    assert again.headers["idempotent-replayed"] == "true"


def test_a_key_belongs_to_one_principal_in_one_tenant(shared, deployment):
    answers = [
        person.post("/documents", invoice_of("100.00 SEK"), key="mine")
        for person in (shared.erp, shared.sam, Company(deployment).erp)
    ]

    assert len({ok(answer, 201)["documentId"] for answer in answers}) == 3


def test_only_successes_are_stored(shared, task):
    assert shared.anna.tries_to_reject(task, key="until it works", comment="no").status_code == 422
    assert shared.anna.tries_to_reject(task, '"workflow:9"', key="until it works").status_code == 412

    worked = shared.anna.tries_to_reject(task, key="until it works")

    assert (worked.status_code, worked.headers.get("idempotent-replayed")) == (200, None)


def test_an_answer_is_kept_for_seven_days(shared, clock):
    clock.freeze()
    body, other = invoice_of("100.00 SEK"), invoice_of("200.00 SEK")
    ok(shared.erp.post("/documents", body, key="week"), 201)

    clock.advance(days=7, milliseconds=-1)
    assert shared.erp.post("/documents", body, key="week").headers["idempotent-replayed"] == "true"

    clock.advance(milliseconds=1)
    fresh = ok(shared.erp.post("/documents", other, key="week"), 201)
    assert ok(shared.erp.post("/documents", other, key="week"), 201) == fresh


def test_a_quoted_key_is_the_same_as_a_bare_one(shared, task):
    ok(shared.anna.tries_to_approve(task, key='"quoted"'))

    assert shared.anna.tries_to_approve(task, key="quoted").headers["idempotent-replayed"] == "true"


@pytest.mark.parametrize("key", ['""', "k" * 256, '"half', b"r\xe4ka"], ids=["empty", "long", "half quoted", "latin-1"])
def test_a_malformed_key_is_refused(shared, key):
    assert refusal(shared.erp.post("/documents", invoice_of("1.00 SEK"), key=key))[0] == 400


def test_a_request_that_only_reads_ignores_the_key(shared):
    previews = [{"members": [{"ref": "olle", "displayName": name}]} for name in ("Olle A", "Olle B")]

    with nothing_stored(shared):
        for body, key in zip(previews * 2, ("same", "same", '"half', None), strict=True):
            ok(shared.admin.post("/directory/sync?dryRun=true", body, headers={"Idempotency-Key": key}))


@pytest.mark.parametrize("path", ["/documents", "/documents/import?legalEntityRef=entity-se"])
def test_a_replay_comes_before_the_check_of_roles(company, path):
    sent = {"json": invoice_of("1.00 SEK")} if path == "/documents" else {"content": ubl_invoice()}
    first = company.sam.post(path, key="k", **sent)

    company.changes("sam", roles=[])

    assert what_is_replayed(first)[0] == 201
    assert ok(company.sam.post(path, key="k", **sent), 201) == first.json()
    assert refusal(company.sam.post(path, **sent)) == (403, "missing-role")
