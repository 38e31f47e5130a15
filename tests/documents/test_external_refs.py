from tests.support.company import Company, Document, ok, refusal
from tests.support.policies import invoice_of
from tests.support.stored import event_types, nothing_stored


def test_the_same_content_again_gives_the_existing_document(shared):
    body = invoice_of("100.00 SEK")
    first = ok(shared.erp.post("/documents", body), 201)

    with nothing_stored(shared, but=["idempotency_keys"]):
        assert ok(shared.erp.post("/documents", body), 200) == first


def test_other_content_is_refused_with_a_link(shared):
    body = invoice_of("100.00 SEK")
    draft = shared.erp.drafts(body)

    for change in ({"content": body["content"] | {"grossAmount": "100.01"}}, {"ownerRef": "sam"}):
        refused = shared.erp.post("/documents", body | change)
        assert (refusal(refused), refused.json()["documentId"]) == ((409, "external-ref-taken"), draft.id)
    assert draft.read()["content"] == body["content"]


def test_whoever_cannot_see_the_document_gets_neither_it_nor_its_id(shared):
    body = invoice_of("100.00 SEK")
    draft = shared.erp.drafts(body)

    refused = shared.sam.post("/documents", body)

    assert refusal(refused) == (409, "external-ref-taken")
    assert draft.id not in refused.text


def test_a_ref_is_unique_only_within_its_tenant_and_system(shared, deployment):
    body = invoice_of("100.00 SEK")

    made = [shared.erp.drafts(body), shared.erp.drafts(body | {"externalSystem": "crm"})]
    made.append(Company(deployment).erp.drafts(body))

    assert len({each.id for each in made}) == 3


def test_submitting_the_same_document_again_starts_no_second_run(shared):
    body = invoice_of("100.00 SEK")
    first = ok(shared.erp.tries_to_submit(body), 201)

    again = ok(shared.erp.tries_to_submit(body), 200)

    assert (first["state"], first["workflow"]["state"]) == ("IN_REVIEW", "IN_REVIEW")
    assert again == first
    assert event_types(shared, Document(shared.erp, first["documentId"])) == ["submitted", "step-activated"]


def test_a_source_that_sends_again_neither_undoes_nor_submits_a_correction(shared):
    body = invoice_of("100.00 SEK")
    invoice = shared.erp.submits(body)
    shared.anna.rejects(invoice)
    ok(invoice.tries_to_edit(shared.wanda, projectRef="half-done"))

    again = ok(shared.erp.tries_to_submit(body), 200)

    assert (again["state"], again["content"]["projectRef"]) == ("REJECTED", "half-done")


def test_sending_a_document_again_never_submits_edits_that_the_sender_has_not_seen(shared):
    body = invoice_of("100.00 SEK")
    draft = shared.erp.drafts(body)
    ok(draft.tries_to_edit(by=shared.wanda, grossAmount="45000.00", payeeAccounts=["5050-1055"]))

    again = ok(shared.erp.tries_to_submit(body))

    assert (again["state"], again["content"]["grossAmount"], again["workflow"]) == ("DRAFT", "45000.00", None)
