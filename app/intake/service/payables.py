"""Documents as things to pay: what they were approved with, and how much of that is spoken for."""

from collections.abc import Iterable
from decimal import Decimal
from uuid import UUID

from app.audit import service as audit
from app.authz.model import Sight
from app.authz.rules.visibility import LIVE_STATES
from app.db import contents
from app.db.tx import Tx
from app.intake.model import Claim, Document
from app.intake.rules import proposals
from app.intake.service import access
from app.intake.store import claims
from app.intake.store import documents as store
from app.kernel.actor import Actor
from app.kernel.ids import new_id
from app.kernel.money import plain
from app.kernel.refusal import FieldError
from app.outbox.service import publish as outbox
from app.policy.model.content import Content


def lock(tx: Tx, ids: Iterable[UUID]) -> dict[UUID, Document]:
    """Take several documents' locks, in id order."""
    wanted = list(ids)
    if not wanted:
        return {}
    found = store.ask_documents(tx, wanted, lock=True)
    for document_id in wanted:
        audit.prepare(tx, audit.of_document(document_id))
        outbox.prepare(tx, document_id)
    return found.get()


def headers(tx: Tx, documents: Iterable[Document]) -> dict[UUID, Content]:
    """By document, its current version without the lines. One that has none, or was erased, is left out."""
    owners = {each.current_version_id: each.id for each in documents if each.current_version_id}
    sealed = contents.ask(tx, owners).get() if owners else {}
    return {owners[key]: Content.model_validate(body["content"] | {"lines": None}) for key, body in sealed.items()}


def submission_faults(tx: Tx, actor: Actor, before: Document, proposal: Document, content: Content) -> list[FieldError]:
    """One can put into a proposal only what one sees. `before` is the proposal as it stood before this version."""
    ids = proposals.referred_to(content)
    if not ids:
        return []
    documents = store.ask_documents(tx, ids, lock=False).get()
    unseen = _unseen(actor, documents)
    # Whoever corrects or migrates a run need not see what its submitter named.
    running = access.current_version(tx, before) if unseen and before.state in LIVE_STATES else None
    vouched = set(proposals.referred_to(running.content)) if running and running.content else set()
    usable = {key: each for key, each in documents.items() if key not in unseen or key in vouched}
    return _faults(tx, proposal, content, usable, unseen)


def claim_lines(tx: Tx, actor: Actor | None, proposal: Document, content: Content) -> list[FieldError]:
    """At a proposal's approval: have its lines claim their amounts, unless there are faults to give.

    The documents stay locked, so none is amended, put on hold or claimed by another until the transaction ends.
    """
    ids = proposals.referred_to(content)
    if not ids:
        return []
    documents = store.ask_documents(tx, ids, lock=True).get()
    if faults := _faults(tx, proposal, content, documents, _unseen(actor, documents)):
        return faults
    new = []
    for number, line in enumerate(content.lines or (), 1):
        if line.document_id and (version_id := documents[line.document_id].current_version_id):
            new.append(
                Claim(new_id(), line.document_id, version_id, False, proposal.id, proposal.current_version_id, number)
            )
            body = contents.salted({"amount": plain(line.amount)})
            contents.put(tx, new[-1].id, contents.Kind.PAYMENT, line.document_id, body)
    claims.add(tx, new)
    return []


def add_claims(tx: Tx, released: Iterable[Claim]) -> None:
    """The caller has stored each one's `amount` as erasable content under its id."""
    claims.add(tx, released)


def drop_claims(tx: Tx, voided: list[Claim]) -> None:
    """A line whose release is voided gives up its own claim too, so that another proposal can pay the document."""
    claims.drop(tx, voided)


def drop_unreleased_claims(tx: Tx, proposal_id: UUID) -> None:
    claims.drop_unreleased(tx, proposal_id)


def _unseen(actor: Actor | None, documents: dict[UUID, Document]) -> set[UUID]:
    return {key for key, each in documents.items() if actor and access.sight(actor, each) is not Sight.FULL}


def _faults(
    tx: Tx, proposal: Document, content: Content, documents: dict[UUID, Document], unseen: set[UUID]
) -> list[FieldError]:
    approved, standing = headers(tx, documents.values()), claims.standing(tx, list(documents))
    bodies = contents.ask(tx, [each.id for each in standing]).get() if standing else {}
    claimed = proposals.claimed((each, Decimal(bodies[each.id]["amount"])) for each in standing if each.id in bodies)
    payables = {
        key: proposals.Payable(each, approved.get(key), claimed.get(key, Decimal()), key not in unseen)
        for key, each in documents.items()
    }
    return list(proposals.line_faults(proposal, content, payables))
