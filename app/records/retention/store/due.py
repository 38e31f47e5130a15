"""Which documents' time is up, and what keeps them. The preview, the request and the erasing share one judgement."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from app.db import secrets
from app.db.sql import Sql
from app.db.tx import Tx, from_row
from app.intake.rules import blinding, search
from app.outbox.model import KAFKA, NOTIFICATIONS
from app.records.retention.model import Candidate, Cutoff, Tally
from app.records.retention.store import policies

_OUTCOME = """
    case when exists (select from workflow_instances w
                       where w.tenant_id = :tenant and w.document_id = d.id and w.approval_mode is not null)
              then 'APPROVED'
         when d.state in ('REJECTED', 'CANCELLED', 'DELETED') then d.state
         when d.state = 'DRAFT' then case d.current_version_no when 0 then 'DRAFT' else 'WITHDRAWN' end
         else '' end
"""
# Whether the hold `h` covers the document `d`.
_COVERS = """
    (h.document_id is null or h.document_id = d.id)
    and (h.document_type is null or h.document_type = d.document_type)
    and (h.legal_entity_ref is null or h.legal_entity_ref = d.legal_entity_ref)
    and (h.concerning_membership_id is null or exists (
        select from document_participants p
         where p.tenant_id = :tenant and p.document_id = d.id and p.membership_id = h.concerning_membership_id))
    and (h.supplier_ref is null or exists (
        select from unnest(cast(:holds as uuid[]), cast(:terms as text[])) s (hold_id, term), document_search_terms t
         where s.hold_id = h.id and t.tenant_id = :tenant and t.document_id = d.id and t.term = s.term))
"""
_STANDING = "select from legal_holds h where h.tenant_id = :tenant and h.released_at is null"
_RUNS = "select from workflow_instances w where w.tenant_id = :tenant and w.document_id = d.id"
_OF_RUN = "where x.tenant_id = :tenant and x.workflow_instance_id = w.id"
_OBSTACLE = f"""
    case when exists ({_STANDING} and h.document_id = d.id and {_COVERS})
           or exists ({_STANDING} and h.document_id is null and {_COVERS}) then 'LEGAL_HOLD'
         when exists ({_RUNS} and w.completed_at is null) then 'LIVE_RUN'
         when d.on_hold then 'PAYMENT_HOLD'
         when exists ({_RUNS} and (
                  exists (select from workflow_overrides x {_OF_RUN} and x.state = 'AWAITING_REVIEW')
               or exists (select from payslip_acknowledgements x {_OF_RUN} and x.state = 'DISPUTED')
               or exists (select from remediation_cases x {_OF_RUN} and x.state in ('OPEN', 'RETRYING')
                             and (x.cause <> 'FAILED' or w.state <> 'SUPERSEDED'))
              )) then 'OPEN_CASE'
         when exists (select from payment_claims c join documents paid on paid.id = c.document_id
                       where c.tenant_id = :tenant and c.proposal_id = d.id and (c.released or d.state = 'APPROVED')
                         and paid.tenant_id = :tenant and paid.id <> d.id and paid.state = 'APPROVED'
                         and paid.erased_at is null and paid.payment_state <> 'PAID') then 'UNPAID_LINES'
         when exists (select from outbox_events e
                       where e.tenant_id = :tenant and e.document_id = d.id and e.position is null)
           or exists (select from outbox_streams s
                       where s.tenant_id = :tenant and s.document_id = d.id and s.sent_sequence < s.last_sequence
                         -- Kafka's streams wait for ever in a deployment that has never had it.
                         and s.destination <> '{NOTIFICATIONS}'
                         and (s.destination <> '{KAFKA}'
                              or exists (select from outbox_destinations where destination = '{KAFKA}')))
              then 'UNDELIVERED_EVENTS'
    end
"""
_CLEARED = "(d.clearance is null or d.clearance = any (cast(:clearances as text[])))"


def _candidates(which: str) -> str:
    return f"""
        select d.id as document_id, d.clearance, r.policy_id, nullif(r.outcome, '') as outcome, {_OBSTACLE} as obstacle
          from documents d
          join unnest(cast(:types as text[]), cast(:entities as text[]), cast(:outcomes as text[]),
                      cast(:policies as uuid[]), cast(:befores as timestamptz[]))
               r (document_type, entity, outcome, policy_id, before)
            on (r.document_type, r.entity, r.outcome) = (d.document_type, d.legal_entity_ref, {_OUTCOME})
         where d.tenant_id = :tenant and d.erased_at is null and d.updated_at < r.before and {_CLEARED} and {which}
    """


_SELECTED = _candidates("d.id between :first and :last")
_FINGERPRINT = "encode(sha256(coalesce(string_agg(uuid_send(document_id), '' order by document_id), '')), 'hex')"
_SUMMARY = Sql(
    f"""
    with found as materialized ({_SELECTED})
    select policy_id, obstacle as fate, count(*) as documents,
           (select {_FINGERPRINT} from found where obstacle is null) as fingerprint
      from found group by 1, 2 order by 1, 2
    """
)
_PAGE = Sql(f"{_SELECTED} and d.id > :after order by d.id limit :limit")
_AMONG = Sql(_candidates("d.id = any (cast(:ids as uuid[]))"))
_FREEZE = Sql(
    f"""
    with due as materialized (select * from ({_SELECTED}) found where obstacle is null),
    added as (insert into erasure_items (tenant_id, erasure_id, document_id, policy_id, outcome)
              select :tenant, :erasure_id, document_id, policy_id, outcome from due)
    select count(*) as documents, {_FINGERPRINT} as fingerprint,
           array(select distinct clearance from due where clearance is not null order by 1) as clearances
      from due
    """
)
_COVERED = Sql(
    f"""
    select count(*) as documents from legal_holds h, documents d
     where h.tenant_id = :tenant and h.id = :id and d.tenant_id = :tenant and d.erased_at is null and {_CLEARED}
       and d.id between :first and :last and {_COVERS}
    """
)


@dataclass(frozen=True, slots=True)
class Reach:
    """The policies as they apply now, and how far the one who asks may go."""

    cutoffs: list[Cutoff]
    clearances: frozenset[str]
    document_id: UUID | None = None


@dataclass(frozen=True, slots=True)
class Frozen:
    documents: int
    fingerprint: str
    clearances: list[str]


def summary(tx: Tx, reach: Reach) -> tuple[list[Tally], str | None]:
    """With the fingerprint of those that nothing keeps, if there are any."""
    rows = tx.rows(_SUMMARY, **_given(tx, reach))
    fingerprint = next((row.fingerprint for row in rows if row.fate is None), None)
    return [Tally(row.policy_id, row.fate, row.documents) for row in rows], fingerprint


def page(tx: Tx, reach: Reach, after: UUID | None, limit: int) -> list[Candidate]:
    rows = tx.rows(_PAGE, after=after or UUID(int=0), limit=limit, **_given(tx, reach))
    return [from_row(Candidate, row) for row in rows]


def among(tx: Tx, reach: Reach, ids: list[UUID]) -> dict[UUID, Candidate]:
    return {row.document_id: from_row(Candidate, row) for row in tx.rows(_AMONG, ids=ids, **_given(tx, reach))}


def freeze(tx: Tx, reach: Reach, erasure_id: UUID) -> Frozen:
    """Make those that nothing keeps the erasure's items."""
    return from_row(Frozen, tx.first(_FREEZE, erasure_id=erasure_id, **_given(tx, reach)))


def count_covered(tx: Tx, hold_id: UUID, reach: Reach) -> int:
    return int(tx.rows(_COVERED, id=hold_id, **_given(tx, reach))[0].documents)


def _given(tx: Tx, reach: Reach) -> dict[str, Any]:
    keys, suppliers = secrets.every_key(tx), []
    for hold in policies.holds_on_suppliers(tx):
        term = search.term("supplier", hold.supplier_ref)
        suppliers += [(hold.id, form) for form in (term, *blinding.sought(keys, term))]
    return {
        "types": [each.document_type for each in reach.cutoffs],
        "entities": [each.legal_entity_ref for each in reach.cutoffs],
        "outcomes": [str(each.outcome or "") for each in reach.cutoffs],
        "policies": [each.policy_id for each in reach.cutoffs],
        "befores": [each.before for each in reach.cutoffs],
        "clearances": sorted(reach.clearances),
        "first": reach.document_id or UUID(int=0),
        "last": reach.document_id or policies.NEWEST,
        "holds": [hold_id for hold_id, _ in suppliers],
        "terms": [term for _, term in suppliers],
    }
