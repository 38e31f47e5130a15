"""Setting and retiring retention policies. The commands run with `configures`."""

from datetime import timedelta
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.db import jobs
from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.ids import new_id
from app.kernel.refusal import NotFound
from app.records.retention.errors import PolicyRetired
from app.records.retention.model import NewPolicy, Policy
from app.records.retention.service import access
from app.records.retention.store import policies as store

ROUND = "automatic-erasure"
# Also before the first, which leaves time to look at the preview and take a mistake back.
BETWEEN_ROUNDS = timedelta(days=1)


def listed(tx: Tx, actor: Actor, *, retired_too: bool = False) -> list[Policy]:
    actor.require_anywhere(*access.READERS)
    return store.all_policies(tx, retired_too=retired_too)


def find(tx: Tx, actor: Actor, policy_id: UUID) -> Policy:
    found = next((each for each in store.all_policies(tx, retired_too=True) if each.id == policy_id), None)
    if found is None or not actor.holds_anywhere(*access.READERS):
        raise NotFound
    audit.aim_at(tx, "RETENTION_POLICY", policy_id)
    return found


def put(tx: Tx, actor: Actor, new: NewPolicy) -> Policy:
    """It replaces the one for the same type, entity and outcome."""
    actor.require(access.MANAGER, entity=new.legal_entity_ref)
    access.require_known(tx, new.document_type, new.legal_entity_ref)
    access.change_retention(tx)
    facts = new.to_json()
    for old in store.all_policies(tx):
        if (old.document_type, old.legal_entity_ref, old.outcome) == (
            new.document_type,
            new.legal_entity_ref,
            new.outcome,
        ):
            store.retire(tx, old.id)
            facts["replaces"] = {"policyId": str(old.id), "keepFor": old.keep_for, "countedFrom": old.counted_from}
    policy = Policy(new_id(), **dict(new), created_by_membership_id=actor.membership_id, created_at=tx.now)
    store.add_policy(tx, policy)
    if policy.automatic:
        jobs.enqueue(tx, ROUND, {"policyId": str(policy.id)}, due_at=tx.now + BETWEEN_ROUNDS)
    access.record(tx, actor, Fact("RETENTION_POLICY_SET", "RETENTION_POLICY", policy.id, facts))
    return policy


def retire(tx: Tx, actor: Actor, policy: Policy) -> None:
    actor.require(access.MANAGER, entity=policy.legal_entity_ref)
    if policy.retired_at:
        raise PolicyRetired
    access.change_retention(tx)
    store.retire(tx, policy.id)
    facts = {"documentType": policy.document_type, "legalEntityRef": policy.legal_entity_ref, "outcome": policy.outcome}
    access.record(tx, actor, Fact("RETENTION_POLICY_RETIRED", "RETENTION_POLICY", policy.id, facts))
