"""Creating a document, and writing its draft."""

from dataclasses import dataclass, replace
from uuid import UUID

from app.attachments.service import records as attachments
from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Relation
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.directory.service import quotas
from app.intake import errors
from app.intake.model import Document, Draft, NewDocument
from app.intake.rules import rights
from app.intake.rules.differences import differences
from app.intake.rules.screening import purchase_of
from app.intake.service import access
from app.intake.store import documents as store
from app.intake.store import purchases
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json, canonical, sha256
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.model import try_parse
from app.kernel.refusal import FieldError, Invalid, NotFound, require_valid
from app.outbox.service import publish as outbox
from app.policy.model.content import Content
from app.policy.rules.content import read_content, type_named
from app.policy.service import current as policies


@dataclass(frozen=True, slots=True)
class Received:
    document: Document
    draft: Draft | None
    # False when the same document had been sent before.
    created: bool


def create(tx: Tx, actor: Actor, new: NewDocument) -> Received:
    if refusal := rights.against_creating(actor):
        raise refusal
    kind = type_named(policies.policy(tx), new.document_type)
    clearance = kind.clearance_for(is_payroll=new.content.get("isPayroll"))
    if refusal := rights.against_clearance(actor, clearance):
        raise refusal
    if isinstance(entity := new.content.get("legalEntityRef"), str):
        actor.require(*([Role.INTEGRATION] if new.on_behalf_of_ref else rights.SUBMITTERS), entity=entity)
    tx.lock(f"external:{new.external_system}\n{new.external_ref}")
    if existing := store.id_by_external_ref(tx, new.external_system, new.external_ref):
        return _received_again(tx, actor, new, existing)

    roster = directory.roster(tx)
    faults = [
        FieldError(at, "unknown-reference", f"There is no active member {ref!r}.")
        for at, ref in (("/ownerRef", new.owner_ref), ("/onBehalfOfRef", new.on_behalf_of_ref))
        if ref and not (ref in roster.members and roster.is_active(roster.members[ref], tx.now))
    ]
    try:
        content = read_content(new.content, kind, roster)
    except Invalid as invalid:
        raise Invalid(errors=[*faults, *invalid.errors]) from None
    require_valid(faults)
    quotas.require_room(tx, "documents_per_month", 1, created_this_month)
    document = Document(
        id=new_id(),
        document_type=kind.key,
        external_system=new.external_system,
        external_ref=new.external_ref,
        legal_entity_ref=content.legal_entity_ref,
        clearance=clearance,
        owner_membership_id=roster.members[new.owner_ref or actor.ref].membership_id,
        created_by_membership_id=actor.membership_id,
        on_behalf_of_membership_id=roster.members[new.on_behalf_of_ref].membership_id if new.on_behalf_of_ref else None,
        employee_membership_id=employee_of(content, roster),
        created_at=tx.now,
        updated_at=tx.now,
        participants={},
    )
    authors = (actor.membership_id, document.on_behalf_of_membership_id)
    document = rights.joined(
        document,
        [
            (document.owner_membership_id, Relation.OWNER),
            (actor.membership_id, Relation.CREATOR),
            (document.on_behalf_of_membership_id, Relation.ON_BEHALF_OF),
            *((author, Relation.CODER) for author in authors if content.coding()),
        ],
    )
    draft = Draft(new_id(), content)
    store.save(tx, None, document)
    store.save_draft(tx, document.id, draft)
    store.save_listing(tx, document, content, new=True)
    store.save_origin(tx, document.id, {"fingerprint": _fingerprint(new.content)})
    audit.prepare(tx, audit.of_document(document.id), new=True)
    outbox.prepare(tx, document.id, new=True)
    attachments.prepare(tx, document.id, new=True)
    facts = {"documentType": kind.key, "ownerRef": new.owner_ref or actor.ref}
    source = {"externalSystem": new.external_system, "externalRef": new.external_ref}
    _record(tx, actor, document, "DOCUMENT_CREATED", facts | source)
    return Received(document, draft, created=True)


def created_this_month(tx: Tx) -> int:
    return store.created_since(tx, tx.now.replace(day=1, hour=0, minute=0, second=0, microsecond=0))


def _received_again(tx: Tx, actor: Actor, new: NewDocument, document_id: UUID) -> Received:
    try:
        document = access.lock(tx, actor, document_id)
    except NotFound:
        raise errors.ExternalRefTaken(
            "Someone else has already sent this file, or a document with this external reference."
        ) from None
    if document.erased_at:
        detail = "A document with this external reference has been here, and was erased under a retention policy."
        raise errors.ExternalRefTaken(detail, documentId=str(document_id))
    draft = access.draft_of(tx, document_id)
    latest = draft or access.current_version(tx, document)
    # A source that sends its document again must get it back, also after someone here has corrected it.
    as_first_sent = store.origin_of(tx, document_id).get("fingerprint") == _fingerprint(new.content)
    sent, _ = try_parse(Content, new.content)
    same_content = as_first_sent or (sent is not None and latest is not None and latest.content == sent)
    roster = directory.roster(tx)
    people = (
        (new.owner_ref, document.owner_membership_id),
        (new.on_behalf_of_ref, document.on_behalf_of_membership_id),
    )
    same_people = all(ref is None or (member and roster.by_id[member].ref == ref) for ref, member in people)
    if not (same_content and same_people and document.document_type == new.document_type):
        raise errors.ExternalRefTaken(documentId=str(document_id))
    access.note_read(tx, document, "DOCUMENT")
    return Received(document, draft, created=False)


def edit(tx: Tx, actor: Actor, document: Document, tag: Tag, raw: Json) -> Received:
    """Replace the draft, or after a rejection or withdrawal open the next version."""
    if refusal := rights.against_editing(actor, document):
        raise refusal
    tag.require(document.tag)
    old_draft = access.draft_of(tx, document.id)
    previous = old_draft or access.current_version(tx, document)
    before = previous.content if previous else None
    revised, content = revise(tx, actor, document, before, raw)
    if content.legal_entity_ref != document.legal_entity_ref:
        actor.require(*rights.SUBMITTERS, Role.WORKFLOW_ADMIN, entity=content.legal_entity_ref)
    edited = replace(revised, updated_at=tx.now, version=document.version + 1)
    draft = Draft(old_draft.version_id if old_draft else new_id(), content)
    store.save(tx, document, edited)
    store.save_draft(tx, document.id, draft)
    store.save_listing(tx, edited, content)
    if before is None or purchase_of(document, before) != purchase_of(document, content):
        # Whoever dismissed a duplicate judged the number, amount and accounts that they saw.
        purchases.forget_dismissals(tx, document.id)
    changes = [change.model_dump(mode="json") for change in differences(before, content)] if before else []
    _record(tx, actor, edited, "DRAFT_SAVED", {"versionNo": document.current_version_no + 1, "changes": changes})
    return Received(edited, draft, created=False)


def revise(tx: Tx, actor: Actor, document: Document, before: Content | None, raw: Json) -> tuple[Document, Content]:
    """Read new content, and give the document as it would be with it. Whoever changes the coding becomes a coder."""
    roster = directory.roster(tx)
    kind = policies.policy(tx).types[document.document_type]
    content = read_content(raw, kind, roster)
    if kind.clearance_for(is_payroll=content.is_payroll) != document.clearance:
        message = "Whether a proposal pays salaries is fixed, since it decides who may see it. Create a new document."
        raise Invalid(errors=[FieldError("/content/isPayroll", "immutable", message)])
    if document.case_number and content.legal_entity_ref != document.legal_entity_ref:
        message = "The document has its case number in this legal entity. Create a new document for another."
        raise Invalid(errors=[FieldError("/content/legalEntityRef", "immutable", message)])
    revised = replace(
        document, legal_entity_ref=content.legal_entity_ref, employee_membership_id=employee_of(content, roster)
    )
    recoded = content.coding() != (before.coding() if before else False)
    return rights.joined(revised, [(actor.membership_id, Relation.CODER)] * recoded), content


def employee_of(content: Content, roster: Roster) -> UUID | None:
    return roster.by_employee_ref[content.employee_ref].membership_id if content.employee_ref else None


def _fingerprint(raw: Json) -> str:
    return sha256(canonical(raw)).hex()


def _record(tx: Tx, actor: Actor, document: Document, action: str, facts: Json) -> None:
    audit.record(tx, audit.of_document(document.id), actor, [Fact(action, "DOCUMENT", document.id, facts)])
