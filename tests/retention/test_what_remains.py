"""Documents with a marker in every text they can carry, before and after erasure."""

import hashlib
import re
from types import SimpleNamespace

import pytest
from psycopg import errors

from app.records.retention.store import inventory
from tests.attachments.files import comments_on, kept, uploads, work
from tests.support import lifecycle, paying
from tests.support.books import Export
from tests.support.company import Company, Document, ok, refusal
from tests.support.deployment import deployed
from tests.support.dumps import places_showing
from tests.support.evidence import ledger_faults, story_of
from tests.support.policies import invoice_of, payslip_of, step, template
from tests.support.resources import QUALIFIERS
from tests.support.retention import erases, holds, keeps, releases, years_pass
from tests.support.route_table import ALL_SCOPES, OPERATIONS
from tests.support.stored import tables_holding
from tests.web.checks import get_pages
from tests.web.support import Visitor

MARKER, PRICE, SALARY = "quokka", "27182.81", "31415.92"
SAID = f"About the {MARKER}."
FILE = f"{MARKER}: {SALARY}".encode()
ROLES = ("records-manager", "auditor", "workflow-admin", "integration", "reviewer", "submitter")


def marked(body, name):
    texts = ("displayRef", "supplierRef", "supplierName", "projectRef", "orderRef")
    of_line = ("description", "accountRef", "projectRef", "taxCodeRef", "expenseCategoryRef")
    word, amount = f"{MARKER}-{name}", body["content"]["grossAmount"]
    content = dict.fromkeys(texts, word) | {
        "payableAmount": amount,
        "payeeAccounts": [word],
        "creditedInvoiceRefs": [word],
        "attributes": {word: word},
        "lines": [{"amount": amount, **dict.fromkeys(of_line, word)}],
    }
    return body | {"externalRef": word, "content": body["content"] | content}


def create(person, body):
    return Document(person, ok(person.post("/documents", body, headers={"User-Agent": MARKER}), 201)["documentId"])


def attach(person, target):
    return uploads(person, target, FILE, f"{MARKER}.txt", headers={"Content-Type": f"text/{MARKER}"})


def paid_invoice(acme):
    """Rejected, resubmitted, questioned, corrected, handed over, held, approved, and paid after a failure."""
    invoice = create(acme.erp, marked(invoice_of(f"{PRICE} SEK"), "paid"))
    ok(attach(acme.erp, invoice).tries_to_remove())
    invoice.file = attach(acme.erp, invoice)
    ok(invoice.tries_to_submit(), 201)
    acme.anna.rejects(invoice, comment=SAID)
    invoice.resubmit(projectRef=f"{MARKER}-2")
    ok(lifecycle.asks(acme.anna, invoice, acme.bo, SAID), 201)
    ok(lifecycle.on_investigation(acme.bo, invoice, "response", response=SAID))
    ok(lifecycle.resumes(acme.anna, invoice))
    ok(lifecycle.corrects(acme.anna, invoice, projectRef=f"{MARKER}-3"), 201)
    invoice.comment = comments_on(acme.anna, invoice, body=SAID)
    attach(acme.anna, invoice.comment)
    ok(lifecycle.reassigns(acme.anna, acme.anna.task_for(invoice), acme.carl, SAID))
    for command in ("hold", "lift-hold"):
        ok(lifecycle.on_document(acme.wanda, invoice, command, SAID))
    acme.carl.approves(invoice, comment=SAID)
    pay = {"amount": f"{PRICE} SEK", "account": f"{MARKER}-paid"}
    invoice.release = ok(paying.releases(acme.erp, invoice, ref=f"{MARKER}-1", **pay), 201)
    ok(paying.voids(acme.erp, invoice.release, SAID))
    invoice.case = paying.fails(acme.erp, invoice, downstreamRef=MARKER, errorCode=MARKER.upper(), message=SAID)
    ok(paying.on_case(acme.wanda, invoice.case, "close", SAID))
    ok(paying.releases(acme.erp, invoice, ref=f"{MARKER}-2", **pay), 201)
    ok(releases(acme.omni, holds(acme.omni, documentId=invoice.id, name=SAID, reason=SAID), SAID))
    return invoice


def overridden_invoice(acme):
    ok((invoice := create(acme.erp, marked(invoice_of(f"{PRICE} SEK"), "urgent"))).tries_to_submit(), 201)
    done = ok(lifecycle.overrides(lifecycle.operator(acme), invoice, reason=SAID, incidentRef=MARKER))
    invoice.override = done["overrideId"]
    review = {"verdict": "JUSTIFIED", "comment": SAID}
    ok(acme.audrey.post(f"/overrides/{invoice.override}/review", review, etag=invoice.workflow["etag"]))
    return invoice


def payslips(acme):
    """One that is approved and released, and a draft that cannot be routed."""
    payslip = create(acme.pia, marked(payslip_of(f"{SALARY} SEK", employee="omni"), "salary"))
    attach(acme.pia, payslip)
    ok(payslip.tries_to_submit(), 201)
    acme.hanna.rejects(payslip, comment=f"Is {SALARY} right?")
    payslip.resubmit(displayRef=f"Pay {SALARY}")
    acme.hanna.approves(payslip, comment=f"{SALARY} it is.")
    ok(paying.releases(acme.omni, payslip, f"{SALARY} SEK", f"{MARKER}-salary"), 201)
    stuck = create(acme.pia, marked(payslip_of(f"{SALARY} SEK", employee="hanna"), "stuck"))
    assert refusal(stuck.tries_to_submit())[1] == "no-eligible-approver"
    return payslip, stuck


@pytest.fixture(scope="module")
def site(postgres_url):
    """A database of its own, so that the whole dump counts."""
    with deployed(postgres_url) as deployment:
        acme = Company(deployment)
        acme.hires("omni", roles=ROLES, clearances=["PAYROLL"])
        acme.publishes(template(step("only", "anna", correctableFields=["projectRef"])))
        acme.publishes(template(step("pay", "hanna"), key="pay", types=["PAYSLIP"], employeeAcknowledgement=True))
        paid, overridden, (payslip, stuck) = paid_invoice(acme), overridden_invoice(acme), payslips(acme)
        deleted = create(acme.erp, marked(invoice_of(f"{PRICE} SEK"), "deleted"))
        ok(acme.erp.request("DELETE", deleted.path, etag=deleted.read()["etag"]), 204)
        work(acme)
        years_pass(acme)
        other = acme.erp.submits(invoice_of("100.00 SEK"))
        other.file = uploads(acme.anna, comments_on(acme.anna, other))
        exports = [Export(acme.omni, name, "CSV").written() for name in ("population", "audit")]
        assert MARKER.encode() in exports[0].download()
        before = SimpleNamespace(
            marker=places_showing(deployment, MARKER),
            sealed=tables_holding(acme, MARKER),
            salary=places_showing(deployment, SALARY, "word:31415", "3141592", hashlib.sha256(FILE).hexdigest()),
            price=places_showing(deployment, PRICE),
            task=paid.task_of("carl"),
            runs={each.id: each.workflow_id for each in (paid, overridden, payslip)},
        )
        for document_type in ("SUPPLIER_INVOICE", "PAYSLIP"):
            keeps(acme.omni, document_type)
        certificate = erases(acme.omni)
        yield SimpleNamespace(**locals())


def test_a_dump_and_the_object_store_show_no_payslip_amount_in_clear(site):
    assert site.before.salary == set()
    # The same search does find an invoice's amount, which lists filter by.
    assert site.before.price >= {"document_versions", "payment_releases"}


def test_after_erasure_no_word_of_a_document_is_in_a_dump_the_object_store_or_any_ciphertext(site):
    assert site.before.marker >= {
        "documents",
        "outbox_events",
        "attachments",
        "workflow_overrides",
        "approved_accounts",
    }
    assert site.before.sealed >= {"contents", "document_drafts", "document_summaries", "idempotency_keys"}

    assert places_showing(site.deployment, MARKER, PRICE, SALARY) == set()
    assert [tables_holding(site.acme, word) for word in (MARKER, MARKER.upper(), PRICE, SALARY)] == [set()] * 4
    assert kept(site.acme) == [site.deployment.folder / site.other.file.key]
    assert [site.certificate[name] for name in ("documentsErased", "filesRemoved", "exportsRemoved")] == [5, 3, 2]


def test_after_erasure_the_ledger_verifies_and_other_documents_carry_on(site):
    assert ledger_faults(site.acme) == []
    assert "erased" in story_of(site.paid).lower()
    assert site.other.file.download().content == b"A receipt."
    assert site.acme.anna.approves(site.other)["workflowState"] == "APPROVED"


def test_a_tombstone_says_so_offers_nothing_and_keeps_its_reference_taken(site):
    tombstone = site.paid.read()

    assert (tombstone["state"], tombstone["content"], tombstone["attachments"]) == ("APPROVED", None, [])
    assert (tombstone["allowedActions"], bool(tombstone["erasedAt"])) == ([], True)
    assert {each["document"]["externalRef"] for each in site.acme.events(site.paid)} == {tombstone["externalRef"]}
    assert ok(site.acme.erp.get(f"{site.paid.path}/history", limit=200))["events"][-1]["type"] == "DOCUMENT_ERASED"
    again = site.acme.erp.post("/documents", marked(invoice_of(f"{PRICE} SEK"), "paid"))
    assert (refusal(again), again.json()["documentId"]) == ((409, "external-ref-taken"), site.paid.id)
    ok(site.acme.erp.post("/documents", invoice_of("1.00 SEK") | {"externalRef": "other"}), 201)


def ids_of(site, document):
    acme = site.acme
    return QUALIFIERS | {
        "documentId": document.id,
        "workflowId": site.before.runs.get(document.id, site.before.runs[site.paid.id]),
        "taskId": site.before.task["taskId"],
        "attachmentId": site.paid.file.id,
        "commentId": site.paid.comment.rpartition("/")[2],
        "releaseId": site.paid.release["releaseId"],
        "caseId": site.paid.case,
        "overrideId": site.overridden.override,
        "investigationId": str(acme.rows("workflow_investigations")[0].id),
        "acknowledgementId": str(acme.rows("payslip_acknowledgements")[0].id),
        "exportId": site.exports[0].id,
    }


def test_every_route_answers_sensibly_for_an_erased_document_and_adds_nothing_to_it(site):
    acme, answers = site.acme, {}
    token = site.deployment.issuer.mint("omni", ALL_SCOPES, "mfa")
    readable = "body is not null and kind <> 'AUDIT_FACTS' and document_id <> %s"
    before = acme.rows("contents", readable, site.other.id)
    for document in (site.paid, site.payslip, site.stuck):
        ids = ids_of(site, document)
        for operation in OPERATIONS:
            about_it = operation.resource_names and set(operation.path_names) <= set(ids)
            is_list = operation.method == "GET" and not operation.path_names and document is site.paid
            if operation.in_tenant and (about_it or is_list):
                answers[str(operation), document.id] = operation, operation.send(acme.http, acme.slug, ids, token)

    def is_sensible(operation, answer):
        if not operation.path_names:
            return answer.status_code in (200, 403, 404, 422)
        if operation.terms.mutates and "exportId" not in operation.path_names:
            return answer.status_code in (403, 404, 409, 410, 422)
        return answer.status_code < 500

    assert len(answers) > 100
    assert {name: each[1].text for name, each in answers.items() if not is_sensible(*each)} == {}
    assert [name for name, (_, answer) in answers.items() if MARKER in answer.text] == []
    assert acme.rows("contents", readable, site.other.id) == before
    assert len(ok(acme.omni.get("/overrides", state="REVIEWED"))["items"]) == 1
    assert len(ok(acme.omni.get("/investigations", state="RESUMED", investigator="anyone"))["items"]) == 1
    assert len(ok(acme.omni.get("/payslip-acknowledgements", state="CANCELLED"))["items"]) == 1


def test_every_page_opens_with_erased_documents_about(site):
    visitor, statuses = Visitor(site.acme.omni), {}
    for document in (site.paid, site.overridden, site.payslip, site.stuck):
        ids = {re.sub("Id$", "_id", name): value for name, value in ids_of(site, document).items()}
        for pattern in (each.removeprefix("/{slug}") for each in get_pages() if each.startswith("/{slug}/")):
            names = re.findall(r"\{(\w+)", pattern)
            if set(names) <= set(ids) and (names or document is site.paid):
                shown = visitor.open(re.sub(r":\w+\}", "}", pattern).format_map(ids))
                statuses[pattern, document.id] = shown.status

    assert len(statuses) > 10
    assert "erased" in visitor.open(site.paid.path).text.lower()
    assert [page for page, status in statuses.items() if status >= 500 or (status == 410 and "{" not in page[0])] == []


def test_every_table_that_refers_to_a_document_is_cleared_or_listed_as_kept(site):
    referring = site.deployment.sql(
        """select distinct relname from pg_class c join pg_attribute on attrelid = c.oid and not attisdropped
            where relkind in ('r', 'p') and relnamespace = 'public'::regnamespace
              and (attname ~ '(document|document_version|workflow_instance|task_snapshot|attachment)_ids?$'
                   or relname = 'documents')"""
    )

    assert {row.relname for row in referring} == inventory.CLEARED | inventory.KEPT, "see store/inventory.py"
    assert inventory.CLEARED.isdisjoint(inventory.KEPT)


@pytest.mark.parametrize(
    ("login", "statement", "about"),
    [
        ("app", "update documents set erased_at = now() where id = %s", "other"),
        ("eraser", "update documents set erased_at = null where id = %s", "paid"),
        ("eraser", "delete from attachments where document_id = %s", "other"),
        (
            "eraser",
            "update outbox_events set payload = payload #- '{document,externalRef}' where document_id = %s",
            "other",
        ),
        ("eraser", "update outbox_events set payload = payload - 'eventType' where document_id = %s", "paid"),
        ("app", "update legal_holds set released_at = now() where document_id = %s", "paid"),
    ],
)
def test_the_guards_give_way_only_to_an_erasure(site, login, statement, about):
    with site.deployment.connect(login) as connection, connection.transaction(force_rollback=True):
        connection.execute("select set_config('attestary.tenant', %s, true)", [site.acme.id])

        with pytest.raises(errors.IntegrityConstraintViolation):
            connection.execute(statement, [getattr(site, about).id])
