import pytest

from tests.support.company import Document, ok, refusal
from tests.support.policies import invoice_of


def listed(person):
    return {item["documentId"]: item["refusal"]["code"] for item in ok(person.get("/unroutable-documents"))["items"]}


def retrying(person, document):
    return person.post(f"{document.path}/retry", {}, etag=document.read()["etag"])


def give_the_cost_centre_an_owner(company):
    company.syncs(costCenters=[{"ref": "cc-490", "ownerRef": "carl"}])


@pytest.fixture
def stuck(acme):
    refused = acme.sam.tries_to_submit(invoice_of("100.00 SEK", costCenterRef="cc-490"))
    assert refusal(refused) == (422, "no-eligible-approver")
    return Document(acme.sam, refused.json()["documentId"])


def test_a_routing_refusal_keeps_the_draft_and_its_reason_and_seals_nothing(acme, stuck):
    kept = stuck.read()

    assert (kept["state"], kept["workflow"], kept["content"]["grossAmount"]) == ("DRAFT", None, "100.00")
    assert (kept["routingRefusal"]["code"], kept["routingRefusal"]["stepKey"]) == ("no-eligible-approver", "substance")
    for table in ("document_versions", "workflow_instances", "outbox_events"):
        assert acme.rows(table) == []


def test_it_is_listed_for_those_who_see_it(acme, stuck):
    acme.sam.drafts(invoice_of("1.00 SEK"))

    assert listed(acme.sam) == listed(acme.wanda) == {stuck.id: "no-eligible-approver"}
    assert listed(acme.anna) == listed(acme.admin) == {}


@pytest.mark.parametrize("with_ref", [True, False], ids=["by its external ref", "by its key"])
def test_sending_the_same_request_again_submits_the_kept_draft(acme, with_ref):
    body = invoice_of("100.00 SEK", costCenterRef="cc-490") | {"submit": True}
    if not with_ref:
        del body["externalRef"]
    refused = [acme.erp.post("/documents", body, key="again").json() for _ in range(2)]
    give_the_cost_centre_an_owner(acme)

    submitted = acme.erp.post("/documents", body, key="again").json()

    assert refused[0]["documentId"] == refused[1]["documentId"] == submitted["documentId"]
    assert (submitted["state"], len(acme.rows("documents")), listed(acme.erp)) == ("IN_REVIEW", 1, {})


def test_a_workflow_admin_retries_and_the_submitter_stays_the_same(acme, stuck):
    assert refusal(retrying(acme.wanda, stuck)) == (422, "no-eligible-approver")
    assert refusal(retrying(acme.audrey, stuck)) == (403, "missing-role")
    give_the_cost_centre_an_owner(acme)

    ok(retrying(acme.wanda.with_token("admin"), stuck), 201)

    assert (acme.carl.task_for(stuck)["submittedBy"], listed(acme.wanda)) == ("Sam", {})


def test_a_retry_cannot_submit_what_nobody_submitted(acme, stuck):
    never_submitted = acme.sam.drafts(invoice_of("100.00 SEK"))
    ok(stuck.tries_to_edit(acme.wanda, costCenterRef="cc-410", grossAmount="9000.00"))

    for draft in (never_submitted, stuck):
        assert refusal(retrying(acme.wanda, draft)) == (409, "not-unroutable")


def test_a_retry_does_not_submit_in_the_name_of_someone_who_no_longer_may(acme, stuck):
    acme.changes("sam", roles=[])
    give_the_cost_centre_an_owner(acme)

    assert refusal(retrying(acme.sam, stuck)) == (403, "missing-role")


def test_bad_content_is_no_routing_refusal_and_keeps_nothing(acme):
    refused = acme.sam.tries_to_submit(invoice_of("100.00 SEK", supplierRef=None))

    assert (refusal(refused), acme.rows("documents")) == ((422, "validation-failed"), [])
