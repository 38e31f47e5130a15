"""The exceptions report: whatever went another way than the plain one, as the ledger tells it."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from app.db import contents
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.service import current as directory
from app.kernel.canonical import Json
from app.queries import comments
from app.queries.reports import ledger, particulars
from app.queries.reports.filters import ExceptionFilters, ExceptionKind
from app.queries.reports.model import ExceptionRow
from app.queries.reports.source import Candidates, Found, Key, Source, found, size_of

# Exceptions are rare, so the ledger is read in stretches of positions: no statement then runs for long.
STRETCH = 20_000

# The actions that can be one. SQL says which approvals are, and the facts which changes.
_KINDS: dict[str, ExceptionKind] = {
    "WORKFLOW_OVERRIDDEN": "OVERRIDE",
    "WORKFLOW_APPROVED": "AUTOMATIC_APPROVAL",
    "TASK_APPROVED": "DELEGATED_APPROVAL",
    "TASK_REASSIGNED": "REASSIGNMENT",
    "DUPLICATE_DISMISSED": "DUPLICATE_DISMISSED",
    "TEMPLATE_PUBLISHED": "SELF_PUBLISHED",
    "MEMBER_CREATED": "SELF_BENEFIT",
    "MEMBER_CHANGED": "SELF_BENEFIT",
    "COST_CENTER_CREATED": "SELF_BENEFIT",
    "COST_CENTER_CHANGED": "SELF_BENEFIT",
    "AUTHORITY_CREATED": "SELF_BENEFIT",
    "AUTHORITY_CHANGED": "SELF_BENEFIT",
}

_PAGE = Sql(f"""
    select e.sequence_no as key, e.id, e.occurred_at, e.action, e.actor_membership_id, e.workflow_instance_id,
           {particulars.COLUMNS}, sealed.id as version_id, {size_of("e.id")} + {size_of("sealed.id")} as size,
           o.reason_code, o.requested_by_membership_id, o.confirmed_by_membership_id, o.reviewed_by_membership_id,
           coalesce(o.review_verdict, o.state) as review
      from (select * from audit_events e
             where e.tenant_id = :tenant and e.sequence_no between :first and :last
               and e.action = any (cast(:actions as text[]))
               and (cast(:actor as uuid) is null
                    or e.actor_membership_id = :actor and e.action <> 'WORKFLOW_APPROVED')
               and case e.action
                   when 'WORKFLOW_APPROVED' then (
                        select r.approval_mode = 'AUTOMATIC' from workflow_instances r
                         where r.tenant_id = :tenant and r.id = e.workflow_instance_id)
                   when 'TASK_APPROVED' then (
                        select x.acting_for_membership_id is not null from workflow_decisions x
                         where x.tenant_id = :tenant and x.task_snapshot_id = e.target_id
                           and x.decision_type in ('APPROVE', 'REJECT'))
                   else true end
             order by e.sequence_no offset 0) e
      {ledger.ITS_DOCUMENT}
     cross join lateral (
           select coalesce((select r.document_version_id from workflow_instances r
                             where r.tenant_id = :tenant and r.id = e.workflow_instance_id), d.current_version_id)
           offset 0) sealed (id)
      left join lateral (
           select * from workflow_overrides
            where e.action = 'WORKFLOW_OVERRIDDEN' and tenant_id = :tenant
              and workflow_instance_id = e.workflow_instance_id and state <> 'LAPSED' limit 1) o on true
     where {ledger.ENTRY_IN_REACH}
     order by e.sequence_no limit :limit
""")


class Exceptions(Source[ExceptionFilters]):
    """Overrides, automatic and delegated approvals, reassignments, and changes that benefit their author."""

    name = "exceptions"
    filters_model = ExceptionFilters
    item_model = ExceptionRow
    reads_ledger = True

    def prepare(self, tx: Tx) -> None:
        wanted = self.filters
        self.given["actions"] = [action for action, kind in _KINDS.items() if wanted.kind in (None, kind)]
        self.given["actor"] = wanted.actor_ref and directory.roster(tx).members[wanted.actor_ref].membership_id
        self._first, self._last = ledger.positions(tx, wanted)

    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        first = self._first if after is None else int(after) + 1
        last = min(self._last, first + STRETCH - 1)
        rows = tx.rows(_PAGE, first=first, last=last, limit=limit, **self.given)
        return Candidates.up_to(limit, rows, last if last < self._last else None)

    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        bodies, members = contents.ask(tx, [row.id for row in rows]).get(), directory.roster(tx).by_id
        comment_ids = {entry: UUID(each) for entry, body in bodies.items() if (each := body["facts"].get("commentId"))}
        reasons = comments.bodies(tx, comment_ids.values())

        def ref(membership_id: UUID | None) -> str | None:
            return members[membership_id].ref if membership_id else None

        for row, fields in particulars.with_particulars(tx, rows):
            body, kind = bodies.get(row.id, {}), _KINDS[row.action]
            told = _told(kind, body.get("facts", {}))
            if told is None:
                continue
            # Whoever submitted the document set an automatic approval off, and did not give it.
            by_someone = kind != "AUTOMATIC_APPROVAL"
            item = ExceptionRow(
                **fields,
                **{"reason": reasons.get(comment_ids.get(row.id)), "reason_code": row.reason_code} | told,
                kind=kind,
                occurred_at=row.occurred_at,
                position=row.key,
                workflow_id=row.workflow_instance_id,
                actor_ref=ref(row.actor_membership_id) if by_someone else None,
                actor_name=(body.get("actor") or {}).get("displayName") if by_someone else None,
                first_operator_ref=row.confirmed_by_membership_id and ref(row.requested_by_membership_id),
                review=row.review,
                reviewed_by_ref=ref(row.reviewed_by_membership_id),
            )
            yield found(row, item)


def _told(kind: ExceptionKind, facts: Json) -> dict[str, Any] | None:
    """What an entry's facts add to its row, or None if they show it to be no exception. Erased facts are empty."""
    match kind:
        case "OVERRIDE":
            return {"concerns": facts.get("incidentRef")}
        case "DELEGATED_APPROVAL":
            return {"step_key": facts.get("stepKey"), "in_place_of": facts.get("actingFor")}
        case "REASSIGNMENT":
            people = {"in_place_of": facts.get("previousAssignee"), "given_to": facts.get("assignee")}
            return {"step_key": facts.get("stepKey"), "reason_code": facts.get("reason"), **people}
        case "DUPLICATE_DISMISSED":
            return {"reason": facts.get("comment")}
        case "SELF_BENEFIT":
            return {"concerns": facts["ref"], "gains": gains} if (gains := facts.get("benefitsAuthor")) else None
        case "SELF_PUBLISHED":
            if facts.get("secondPerson") is not False:
                return None
            return {"concerns": f"{facts['templateKey']} v{facts['versionNo']}", "reason": facts["changeNote"]}
        case "AUTOMATIC_APPROVAL":
            return {}
