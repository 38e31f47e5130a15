"""Appending to the ledger."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from app.audit import rules
from app.audit.model import Entry, Fact, Head, Subject, SubjectType
from app.audit.store import entries as store
from app.db import contents
from app.db.tx import Later, Tx
from app.kernel.actor import Actor
from app.kernel.ids import new_id

DENIED = "ACCESS_DENIED"
DENIALS_PER_MINUTE = 30


def of_document(document_id: UUID) -> Subject:
    return Subject(SubjectType.DOCUMENT, document_id)


def of_configuration(tx: Tx) -> Subject:
    return Subject(SubjectType.CONFIGURATION, tx.tenant_id)


def prepare(tx: Tx, subject: Subject, *, new: bool = False) -> None:
    """Ask for the chain's end along with the command's other reads. The caller holds the subject's lock."""
    if subject not in tx.memo:
        tx.memo[subject] = Later(Head) if new else store.ask_head(tx, subject)


def record(tx: Tx, subject: Subject, actor: Actor | None, facts: Iterable[Fact], at: datetime | None = None) -> None:
    """Stage entries. The caller holds the subject's lock; a unique index refuses a fork if it does not."""
    prepare(tx, subject)
    head: Head = tx.memo[subject].get()
    context = {
        "actor": actor
        and {"displayName": actor.display_name, "issuer": actor.identity.issuer, "subject": actor.identity.subject},
        "address": tx.origin.address,
        "userAgent": tx.origin.user_agent,
    }
    for fact in facts:
        entry_id = new_id()
        document_id = subject.id if subject.type is SubjectType.DOCUMENT else fact.document_id
        body = contents.salted({**context, "facts": fact.facts})
        entry = Entry(
            id=entry_id,
            subject_type=subject.type,
            subject_id=subject.id,
            chain_no=head.length + 1,
            actor_membership_id=actor.membership_id if actor else None,
            action=fact.action,
            target_type=fact.target_type,
            target_id=fact.target_id,
            document_id=document_id,
            workflow_instance_id=fact.workflow_id,
            request_id=tx.origin.request_id,
            channel=tx.origin.channel,
            occurred_at=at or tx.now,
            facts_sha256=contents.put(tx, entry_id, contents.Kind.AUDIT_FACTS, document_id, body),
            previous_hash=head.hash,
        )
        event_hash = rules.entry_hash(tx.tenant_id, entry)
        store.append(tx, entry, event_hash)
        head = Head(entry.chain_no, event_hash)
    tx.memo[subject] = Later(lambda: head)


def note_access(tx: Tx, fact: Fact) -> None:
    """Remember a read that must be on record before it is answered. Reads cannot write, so `record_access` follows."""
    noted_access(tx).append(fact)


def noted_access(tx: Tx) -> list[Fact]:
    noted: list[Fact] = tx.memo.setdefault(SubjectType.ACCESS, [])
    return noted


def aim_at(tx: Tx, target_type: str, target_id: UUID, document_id: UUID | None = None) -> None:
    """Name what the command is about, for the entry that records its refusal."""
    tx.memo[DENIED] = Fact(DENIED, target_type, target_id, document_id=document_id)


def aimed_at(tx: Tx) -> Fact:
    target: Fact = tx.memo.get(DENIED) or Fact(DENIED, "TENANT", tx.tenant_id)
    return target


def record_access(tx: Tx, actor: Actor, facts: Iterable[Fact]) -> None:
    record(tx, _lock_access(tx, actor), actor, facts)


def record_denial(tx: Tx, actor: Actor, fact: Fact) -> None:
    """Record a refused attempt, at a bounded rate so that a client in a loop cannot fill the ledger."""
    subject = _lock_access(tx, actor)
    since = tx.now - timedelta(minutes=1)
    if store.count_recent(tx, subject, DENIED, since, depth=10 * DENIALS_PER_MINUTE) < DENIALS_PER_MINUTE:
        record(tx, subject, actor, [fact])


def _lock_access(tx: Tx, actor: Actor) -> Subject:
    # The member's own chain, so a reader or a refused caller never waits for the document's lock or holds it.
    subject = Subject(SubjectType.ACCESS, actor.membership_id)
    tx.lock(f"access:{actor.membership_id}")
    prepare(tx, subject)
    return subject
