"""Turning a draft into a version that never changes, and what a run then does to its document."""

from dataclasses import dataclass, replace
from uuid import UUID
from zoneinfo import ZoneInfo

from app.attachments import rules as scans
from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Relation
from app.db import contents
from app.db.tx import Tx
from app.directory.service import current as directory
from app.intake.model import Document, Draft, RoutingRefusal, Version
from app.intake.rules import rights
from app.intake.rules.screening import purchase_of
from app.intake.service import attachments
from app.intake.service.drafts import employee_of
from app.intake.store import documents as store
from app.intake.store import purchases
from app.kernel.actor import Actor
from app.kernel.canonical import labelled, sha256
from app.kernel.refusal import Refusal
from app.policy.model.content import Content
from app.policy.model.document_type import DocumentType
from app.policy.rules.content import read_content
from app.policy.service import current as policies


@dataclass(frozen=True, slots=True)
class Sealing:
    """A version that is ready to be sealed. Nothing is staged until a plan has been found for it."""

    before: Document
    document: Document
    kind: DocumentType
    content: Content
    version: Version


def prepare(tx: Tx, document: Document, draft: Draft, submitter_id: UUID) -> Sealing:
    if refusal := scans.against_using(attachments.of_draft(tx, document)):
        raise refusal
    return rehearse(tx, document, draft, submitter_id)


def rehearse(tx: Tx, document: Document, draft: Draft, submitter_id: UUID) -> Sealing:
    """The same whatever the scans say, so it is only to be looked at."""
    roster, kind = directory.roster(tx), policies.policy(tx).types[document.document_type]
    files = attachments.of_draft(tx, document)
    # The type and the directory may have changed since the draft was saved.
    written = draft.content.to_json()
    content = read_content(written, kind, roster)
    sealed = contents.salted(
        {"schemaVersion": kind.schema_version, "content": written, "attachments": scans.manifest(files)}
    )
    version_no = document.current_version_no + 1
    version = Version(
        draft.version_id, version_no, kind.schema_version, sha256(sealed), tx.now, submitter_id, sealed, content
    )
    employee = employee_of(content, roster)
    after = replace(
        document, current_version_no=version_no, current_version_id=version.id, employee_membership_id=employee
    )
    after = rights.joined(after, [(submitter_id, Relation.SUBMITTER), (employee, Relation.EMPLOYEE)])
    return Sealing(document, replace(after, has_unsafe_file=False), kind, content, version)


def seal(tx: Tx, actor: Actor | None, sealing: Sealing) -> Document:
    """Stage the version. The caller saves the document that is returned, along with what its run does to it."""
    document, version, roster = sealing.document, sealing.version, directory.roster(tx)
    if roster.settings.case_numbers and version.version_no == 1:
        year = tx.now.astimezone(ZoneInfo(roster.entities[document.legal_entity_ref].time_zone)).year
        number = store.next_case_number(tx, document.legal_entity_ref, year)
        document = replace(document, case_number=f"{year}-{number:06}")
    if document.case_number != sealing.before.case_number or version.version_no > 1:
        store.save_listing(tx, document, sealing.content)
    if actor:
        version = replace(version, sealed_by_membership_id=actor.membership_id)
    store.add_version(tx, sealing.before, version)
    purchase = purchase_of(document, sealing.content)
    purchases.save(tx, document.id, purchase, first=version.version_no == 1, restricted=document.clearance is not None)
    store.drop_draft(tx, document.id)
    facts = {
        "versionNo": version.version_no,
        "contentSha256": labelled(version.content_sha256),
        "caseNumber": document.case_number,
    }
    audit.record(
        tx, audit.of_document(document.id), actor, [Fact("VERSION_SEALED", "DOCUMENT_VERSION", version.id, facts)]
    )
    return document


def keep_unroutable(
    tx: Tx, actor: Actor | None, document: Document, draft: Draft, submitter_id: UUID, refusal: Refusal
) -> Draft:
    """Keep why a submission was refused. No tag moves, so the same request can be sent again once the cause is gone."""
    kept = replace(
        draft, refusal=RoutingRefusal(refusal.code, refusal.detail, dict(refusal.facts), tx.now, submitter_id)
    )
    store.save_draft(tx, document.id, kept)
    # A source that retries every minute leaves one entry, not thousands.
    if draft.refusal is None or (draft.refusal.code, draft.refusal.detail) != (refusal.code, refusal.detail):
        fact = Fact("SUBMISSION_REFUSED", "DOCUMENT", document.id, {"code": refusal.code, "reason": refusal.detail})
        audit.record(tx, audit.of_document(document.id), actor, [fact])
    return kept


def save(tx: Tx, before: Document, after: Document) -> Document:
    """Stage what a run has done to its document. The tag moves unless only its participants changed."""
    if after is before:
        return after
    if replace(after, participants=before.participants) != before:
        after = replace(after, updated_at=tx.now, version=before.version + 1)
    store.save(tx, before, after)
    return after
