"""What is due, what keeps it, and what an erasure then does."""

import hashlib

from app.attachments.blobs import Blobs
from tests.attachments.files import kept, uploads
from tests.support import lifecycle, paying
from tests.support.company import ok, pointers, refusal
from tests.support.evidence import ledger_faults
from tests.support.life import recorded
from tests.support.policies import claim_of, invoice_of, payslip_of
from tests.support.retention import (
    eraser_of,
    erases,
    fates,
    holds,
    keeps,
    manager,
    preview,
    purges,
    request_of,
    starts,
    years_pass,
)
from tests.support.stored import nothing_stored


def invoice(shop, **content):
    return shop.erp.submits(invoice_of("100.00 SEK", **content))


def approved(shop, **content):
    shop.anna.approves(document := invoice(shop, **content))
    return document


def old_drafts(shop, count):
    drafts = [shop.erp.drafts(invoice_of("1.00 SEK")) for _ in range(count)]
    years_pass(shop)
    return drafts


def erased(*documents):
    return [each.read()["erasedAt"] is not None for each in documents]


def test_a_document_is_due_only_under_a_policy_and_when_the_clock_says_so(shop, clock):
    clock.freeze("2040-06-01T10:00:00Z")
    draft, _without_a_policy = shop.erp.drafts(invoice_of("1.00 SEK")), shop.sam.drafts(claim_of("1.00 SEK"))

    clock.freeze("2041-06-01T21:59:59Z")
    assert fates(shop.rita) == {}
    assert refusal(shop.rita.post("/erasures", {"fingerprint": "0" * 64, "reason": "Now."})) == (409, "nothing-due")
    clock.freeze("2041-06-01T22:00:00Z")
    assert fates(shop.rita) == {draft.id: "DUE"}

    retired = f"/retention-policies/{shop.policy['retentionPolicyId']}"
    ok(shop.rita.request("DELETE", retired), 204)
    assert fates(shop.rita) == {}
    assert refusal(shop.rita.request("DELETE", retired)) == (409, "retention-policy-retired")


def test_what_was_once_approved_never_falls_under_a_policy_for_drafts_or_cancellations(shop):
    amended, rejected, withdrawn, cancelled = approved(shop), invoice(shop), invoice(shop), invoice(shop)
    ok(lifecycle.on_document(shop.erp, amended, "amend"))
    shop.anna.rejects(rejected)
    ok(lifecycle.on_run(shop.erp, withdrawn, "withdraw", reason="Wrong."))
    ok(lifecycle.on_document(shop.erp, cancelled, "cancel"))
    draft, deleted = old_drafts(shop, 2)
    ok(shop.erp.request("DELETE", deleted.path, etag=deleted.read()["etag"]), 204)
    years_pass(shop)

    assert {each["documentId"]: each["outcome"] for each in preview(shop.rita)["items"]} == {
        amended.id: "APPROVED",
        rejected.id: "REJECTED",
        withdrawn.id: "WITHDRAWN",
        cancelled.id: "CANCELLED",
        draft.id: "DRAFT",
        deleted.id: "DELETED",
    }
    keeps(shop.rita, period="P10Y", outcome="APPROVED")
    assert erases(shop.rita)["documentsErased"] == 5
    assert erased(amended, rejected, withdrawn, cancelled, draft) == [False, True, True, True, True]
    assert ledger_faults(shop) == []


def test_unfinished_business_keeps_a_document_and_the_preview_says_which(shop):
    live, stopped, overridden, failed, unsent, free = invoice(shop), *(invoice(shop) for _ in range(5))
    for each in (stopped, failed, unsent, free):
        shop.anna.approves(each)
    ok(lifecycle.on_document(shop.wanda, stopped, "hold"))
    ok(lifecycle.overrides(lifecycle.operator(shop), overridden))
    paying.fails(shop.erp, failed)
    shop.hanna.approves(disputed := shop.pia.submits(payslip_of("100.00 SEK")))
    (asked,) = ok(shop.sam.get("/payslip-acknowledgements"))["items"]
    path = f"/payslip-acknowledgements/{asked['acknowledgementId']}/dispute"
    ok(shop.sam.post(path, {"reason": "Too little."}, etag=asked["etag"]))
    years_pass(shop)
    shop.deployment.sql(
        "insert into outbox_streams (tenant_id, destination, document_id, last_sequence, parked_at)"
        " values (%s, 'elsewhere', %s, 1, now())",
        shop.id,
        unsent.id,
    )

    assert fates(shop.rita) == {
        live.id: "LIVE_RUN",
        stopped.id: "PAYMENT_HOLD",
        overridden.id: "OPEN_CASE",
        failed.id: "OPEN_CASE",
        disputed.id: "OPEN_CASE",
        unsent.id: "UNDELIVERED_EVENTS",
        free.id: "DUE",
    }
    shown = preview(shop.rita, limit=1)
    assert (shown["due"], shown["kept"]["OPEN_CASE"], len(shown["items"])) == (1, 3, 1)
    erases(shop.rita)
    assert [str(row.id) for row in shop.rows("documents", "erased_at is not null")] == [free.id]


def test_only_what_was_previewed_is_erased(shop):
    first, second = old_drafts(shop, 2)
    hold = holds(shop.rita, documentId=second.id)
    request, release = request_of(shop.rita), f"/legal-holds/{hold['legalHoldId']}/release"
    path = starts(shop.rita)

    ok(shop.rita.post(release, {"reason": "Closed."}))
    with nothing_stored(shop, but=["audit_events", "contents"]):
        assert refusal(shop.rita.post("/erasures", request)) == (409, "preview-outdated")
    assert refusal(shop.rita.get(f"{path}/certificate")) == (409, "no-certificate-yet")
    purges(shop)

    assert erased(first, second) == [True, False]


def test_the_certificate_says_what_was_done_and_the_ledger_holds_its_digest(shop):
    drafts = [shop.erp.drafts(invoice_of("1.00 SEK")) for _ in range(3)]
    for draft in drafts:
        uploads(shop.erp, draft)
    years_pass(shop)
    path = starts(shop.rita)
    ok(drafts[1].tries_to_edit(projectRef="still-in-use"))

    purges(shop, size=2)

    answer = shop.audrey.get(f"{path}/certificate")
    certificate, listed = ok(answer), "".join(f"{each.id}\n" for each in drafts[::2])
    assert recorded(shop, "ERASURE_CERTIFIED") == [
        {"certificateSha256": f"sha256:{hashlib.sha256(answer.content).hexdigest()}"}
    ]
    assert certificate["documentsSha256"] == f"sha256:{hashlib.sha256(listed.encode()).hexdigest()}"
    assert [certificate[name] for name in ("complete", "documentsErased", "filesRemoved")] == [True, 2, 2]
    assert (certificate["documentsKept"], len(kept(shop))) == ({"NO_LONGER_DUE": 1}, 1)
    assert [(each["basis"], each["documentsErased"]) for each in certificate["policies"]] == [("Bookkeeping Act", 2)]
    assert [each["files"] for each in ok(shop.audrey.get(f"{path}/documents"))["items"]] == [1, 0, 1]
    operation = ok(shop.rita.get(path.replace("erasures", "operations")))
    assert (operation["state"], operation["progress"]) == ("SUCCEEDED", {"done": 3, "total": 3})


def test_a_cancelled_erasure_certifies_what_it_had_erased_and_removes_its_files(shop, clock):
    drafts = [shop.erp.drafts(invoice_of("1.00 SEK")) for _ in range(2)]
    uploads(shop.erp, drafts[0])
    years_pass(shop)
    path = starts(shop.rita)
    with eraser_of(shop, size=1) as runner:
        runner.run_due()

    ok(shop.rita.post(f"{path.replace('erasures', 'operations')}/cancel"), 204)
    clock.advance(minutes=1)
    purges(shop)

    certificate = ok(shop.rita.get(f"{path}/certificate"))
    assert (certificate["complete"], certificate["documentsKept"]) == (False, {"STOPPED": 1})
    assert (erased(*drafts), kept(shop), ok(shop.rita.get(path))["state"]) == ([True, False], [], "STOPPED")


def test_nothing_is_certified_while_storage_is_down_and_the_erasure_then_resumes(shop, clock, tmp_path):
    uploads(shop.erp, shop.erp.drafts(invoice_of("1.00 SEK")))
    years_pass(shop)
    path, unmounted = starts(shop.rita), Blobs(tmp_path)
    tmp_path.rmdir()

    purges(shop, blobs=unmounted)
    assert (ok(shop.rita.get(path))["state"], len(kept(shop))) == ("UNDER_WAY", 1)

    clock.advance(minutes=1)
    purges(shop)
    assert (ok(shop.rita.get(path))["state"], kept(shop)) == ("COMPLETED", [])


def test_a_slice_that_fails_at_its_commit_erases_nothing_and_is_done_again(shop, clock):
    (draft,) = old_drafts(shop, 1)
    path = starts(shop.rita)
    shop.deployment.sql(f"alter table audit_events add constraint jam check (tenant_id <> '{shop.id}') not valid")
    try:
        with nothing_stored(shop, but=["jobs"]), eraser_of(shop) as runner:
            assert runner.run_due()
    finally:
        shop.deployment.sql("alter table audit_events drop constraint jam")

    clock.advance(minutes=1)
    purges(shop)

    assert (erased(draft), ok(shop.rita.get(path))["erased"]) == ([True], 1)


def test_an_erasure_stops_when_its_requester_loses_the_role(shop):
    (draft,) = old_drafts(shop, 1)
    path = starts(shop.rita)

    shop.changes("rita", roles=[])
    purges(shop)

    assert (erased(draft), ok(shop.audrey.get(path))["kept"]) == ([False], {"AUTHORITY_LOST": 1})


def test_a_manager_reaches_only_their_entities_and_clearances(shop):
    german = shop.erp.drafts(invoice_of("1.00 EUR", legalEntityRef="entity-de"))
    payslip = shop.pia.drafts(payslip_of("1.00 SEK"))
    (swedish,) = old_drafts(shop, 1)
    uncleared = manager(shop, "uwe", clearances=())
    local = manager(shop, "lena", roles=[{"roleKey": "records-manager", "legalEntityRef": "entity-de"}])
    hold = holds(shop.rita, documentId=payslip.id)

    assert (set(fates(uncleared)), preview(uncleared)["kept"]) == ({german.id, swedish.id}, {})
    assert ok(uncleared.get("/legal-holds"))["items"] == []
    assert pointers(uncleared.post("/legal-holds", {"name": "A", "reason": "Why.", "documentId": payslip.id}))
    assert payslip.id not in str(recorded(shop, "LEGAL_HOLD_PLACED"))
    everywhere = {"documentType": "RECEIPT", "keepFor": "P0D", "basis": "None"}
    assert refusal(local.post("/retention-policies", everywhere)) == (403, "missing-role")
    erases(local)
    assert erased(german, swedish) == [True, False]

    ok(shop.rita.post(f"/legal-holds/{hold['legalHoldId']}/release", {"reason": "Closed."}))
    path = starts(shop.rita)
    assert (uncleared.get(path).status_code, len(ok(uncleared.get("/erasures"))["items"])) == (404, 1)


def test_a_policy_replaces_the_one_with_its_scope_and_bad_ones_are_named(shop):
    keeps(shop.rita, period="P7Y")

    live, every = (ok(shop.audrey.get("/retention-policies", endedToo=each))["items"] for each in ("false", "true"))
    assert ([each["keepFor"] for each in live], len(every)) == (["P1Y", "P7Y"], 3)
    body = {"documentType": "INVOICE", "legalEntityRef": "nowhere", "keepFor": "P1Y", "basis": "Law"}
    assert pointers(shop.rita.post("/retention-policies", body)) == {"/documentType", "/legalEntityRef"}
    for period in ("7", "P101Y", "P1Y6M", "PT1H", "P-1D"):
        assert pointers(shop.rita.post("/retention-policies", body | {"keepFor": period})) == {"/keepFor"}


def test_a_proposal_stays_while_its_claim_guards_an_unpaid_invoice(deployment):
    company = paying.paying_company(deployment)
    claimed, rita = paying.approved(company), manager(company)
    proposal = paying.approved_proposal(company, paying.line(claimed))
    years_pass(company)
    keeps(rita, "PAYMENT_PROPOSAL")
    assert fates(rita) == {proposal.id: "UNPAID_LINES"}

    keeps(rita)
    erases(rita)

    assert fates(rita) == {proposal.id: "DUE"}
    assert refusal(paying.releases(company.erp, claimed)) == (410, "erased")
