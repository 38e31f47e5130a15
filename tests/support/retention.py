"""Policies, holds and erasures in few words."""

from contextlib import contextmanager

from app.records.retention.service import purge
from app.workers.job_runner import JobRunner
from app.workers.supervisor import Workers
from tests.support.company import ok
from tests.support.policies import invoice_of


def manager(company, ref="rita", clearances=("PAYROLL",), roles=("records-manager",)):
    return company.hires(ref, roles=roles, clearances=list(clearances))[0]


def keeps(person, document_type="SUPPLIER_INVOICE", period="P1Y", **more):
    body = {"documentType": document_type, "keepFor": period, "countedFrom": "LAST_CHANGE", "basis": "Bookkeeping Act"}
    return ok(person.post("/retention-policies", body | more), 201)


def tries_to_hold(person, **scope):
    return person.post("/legal-holds", {"name": "Tax audit", "reason": "Ordered by the agency.", **scope})


def holds(person, **scope):
    return ok(tries_to_hold(person, **scope), 201)


def releases(person, hold, reason="The case is closed."):
    return person.post(f"/legal-holds/{hold['legalHoldId']}/release", {"reason": reason})


def years_pass(company, *documents):
    """Over these documents, or over all. The deployment's clock is shared, and stays."""
    with company.deployment.database("worker") as db:
        Workers(db, kafka=None, handlers={}).drain()
    # Another test may have given the shared deployment a Kafka, which would have had its events by now.
    company.deployment.sql(
        """update outbox_streams set sent_sequence = last_sequence, due_at = null
            where tenant_id = %s and destination in (select destination from outbox_destinations)""",
        company.id,
    )
    _age(company, documents)


def _age(company, documents):
    company.deployment.sql(
        """update documents set updated_at = updated_at - interval '3 years'
            where tenant_id = %s and (%s or id = any (%s))""",
        company.id,
        not documents,
        [each.id for each in documents],
    )


def preview(person, **selection):
    return ok(person.get("/erasure-preview", **selection))


def fates(person, **selection):
    """By document: DUE, or what keeps it."""
    return {each["documentId"]: each["keptBecause"] or "DUE" for each in preview(person, **selection)["items"]}


def request_of(person, **selection):
    return selection | {"fingerprint": preview(person, **selection)["fingerprint"], "reason": "The yearly purge."}


def request_for_an_old_draft(person, sender):
    draft = sender.drafts(invoice_of("1.00 SEK"))
    keeps(person, outcome="DRAFT")
    _age(person.company, [draft])
    return request_of(person, documentId=draft.id)


def starts(person, **selection):
    """The erasure's path."""
    return f"/erasures/{ok(person.post('/erasures', request_of(person, **selection)), 202)['operationId']}"


@contextmanager
def eraser_of(company, size=purge.SLICE, blobs=None):
    """A runner of this tenant's erasures."""
    deployment = company.deployment
    with deployment.database("worker") as db, deployment.database("eraser") as eraser:
        handlers = purge.erasure_jobs(eraser, blobs or deployment.storage.blobs, size)
        deployment.sql("delete from jobs where tenant_id <> %s and kind = any (%s)", company.id, list(handlers))
        yield JobRunner(db, handlers)


def purges(company, **options):
    with eraser_of(company, **options) as runner:
        while runner.run_due():
            pass
    assert company.rows("jobs", "kind like '%%erasure' and last_error_code is not null") == []


def erases(person, **selection):
    """Erase what is due, and give the certificate."""
    path = starts(person, **selection)
    purges(person.company)
    return ok(person.get(f"{path}/certificate"))


def erase(company, *documents):
    """For tests of what an erased document looks like. Nothing may keep them."""
    rita = manager(company)
    years_pass(company, *documents)
    for document in documents:
        (row,) = company.rows("documents", "id = %s", document.id)
        keeps(rita, row.document_type)
        assert erases(rita, documentId=document.id)["documentsErased"] == 1
