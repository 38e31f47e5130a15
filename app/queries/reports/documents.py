"""The reports with a row for each document, as it stood at some moment."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar, get_args

from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.directory.rules.days import last_moment_of
from app.directory.service import current as directory
from app.directory.service.history import zone_on
from app.queries.reports import particulars, stretches
from app.queries.reports.filters import Filters, PopulationFilters, Standing, UnapprovedFilters
from app.queries.reports.model import DocumentRow
from app.queries.reports.source import IN_REACH, Candidates, Found, Key, Source, found, in_period, size_of

F = TypeVar("F", bound=Filters)

# The state comes from the ledger, as no other table says when an approval was taken back by an amendment.
# Most documents were approved long ago, and are passed over without asking it.
# Subqueries and not joins: each is then an index lookup however stale the statistics, and the scan stops at the limit.
_PAGE = Sql(f"""
    select cast(d.id as text) as key, {particulars.COLUMNS}, d.owner_membership_id, d.created_at, standing.state,
           run.id as workflow_id, run.submitted_by_membership_id, run.submitted_at, run.decided_at, run.approval_mode,
           template.template_key, template.version_no as template_version, sealed.id as version_id, sealed.version_no,
           array(select x.actor_membership_id from workflow_decisions x
                  where x.tenant_id = :tenant and x.workflow_instance_id = run.id and x.decided_at <= cutoff.moment
                    and x.decision_type in ('APPROVE', 'OVERRIDE_APPROVE')
                  order by x.decided_at, x.id) as approvers,
           {size_of("sealed.id")} + coalesce((select octet_length(body) from document_drafts
                where sealed.id is null and tenant_id = :tenant and document_id = d.id), 0) as size
      from documents d
     cross join lateral (
           select (cast(:cutoffs as timestamptz[]))[array_position(cast(:cutoff_for as text[]), d.legal_entity_ref)]
           ) cutoff (moment)
      left join lateral (
           select r.id, r.document_version_id, r.template_version_id, r.submitted_by_membership_id, r.submitted_at,
                  r.approval_mode, case when r.completed_at <= cutoff.moment then r.completed_at end as decided_at
             from workflow_instances r
            where r.tenant_id = :tenant and r.document_id = d.id and r.submitted_at <= cutoff.moment
            order by r.run_no desc limit 1) run on true
     cross join lateral (
           select case (select e.action from audit_events e
                         where e.tenant_id = :tenant and e.subject_id = d.id and e.subject_type = 'DOCUMENT'
                           and e.occurred_at <= cutoff.moment
                           and e.action || '' in ('WORKFLOW_SUBMITTED', 'WORKFLOW_APPROVED', 'WORKFLOW_REJECTED',
                               'WORKFLOW_WITHDRAWN', 'WORKFLOW_CANCELLED', 'DOCUMENT_CANCELLED', 'DOCUMENT_AMENDED')
                         order by e.chain_no desc limit 1)
                  when 'WORKFLOW_SUBMITTED' then 'IN_REVIEW'
                  when 'WORKFLOW_APPROVED' then 'APPROVED'
                  when 'WORKFLOW_REJECTED' then case
                       when d.finally_rejected and run.document_version_id = d.current_version_id then 'REJECTED'
                       else 'RETURNED' end
                  when 'WORKFLOW_CANCELLED' then 'CANCELLED'
                  when 'DOCUMENT_CANCELLED' then 'CANCELLED'
                  else 'DRAFT' end
           offset 0) standing (state)
      left join lateral (
           select v.id, v.version_no from document_versions v
            where v.tenant_id = :tenant and v.document_id = d.id and (run.id is null or v.id = run.document_version_id)
            order by v.version_no limit 1) sealed on true
      left join lateral (
           select t.template_key, v.version_no from workflow_template_versions v
             join workflow_templates t on t.tenant_id = v.tenant_id and t.id = v.template_id
            where v.tenant_id = :tenant and v.id = run.template_version_id limit 1) template on true
     where d.tenant_id = :tenant and d.id > :after and d.id <= :through
       and d.state <> 'DELETED' and d.created_at <= cutoff.moment
       and (d.state <> 'APPROVED' or d.updated_at > cutoff.moment or 'APPROVED' = any (cast(:states as text[])))
       and {IN_REACH} and standing.state = any (cast(:states as text[]))
       and {
    in_period('''case cast(:period_of as text) when 'SUBMITTED' then run.submitted_at
                         when 'DECIDED' then run.decided_at else d.created_at end''')
}
     order by d.id limit :limit
""")


class _Documents(Source[F]):
    item_model = DocumentRow

    def _choose(self, cutoffs: dict[str, datetime], states: Sequence[str], period_of: str = "CREATED") -> None:
        self.given |= {"cutoff_for": list(cutoffs), "cutoffs": list(cutoffs.values())}
        self.given |= {"states": list(states), "period_of": period_of}

    def candidates(self, tx: Tx, after: Key | None, limit: int) -> Candidates:
        return stretches.by_id(tx, "documents", _PAGE, after, limit, self.given)

    def read(self, tx: Tx, rows: Sequence[Row]) -> Iterator[Found]:
        members = directory.roster(tx).by_id
        for row, fields in particulars.with_particulars(tx, rows):
            item = DocumentRow(
                **fields,
                state=row.state,
                version_no=row.version_no,
                owner_ref=members[row.owner_membership_id].ref,
                created_at=row.created_at,
                workflow_id=row.workflow_id,
                template_key=row.template_key,
                template_version=row.template_version,
                submitted_by_ref=row.workflow_id and members[row.submitted_by_membership_id].ref,
                submitted_at=row.submitted_at,
                decided_at=row.decided_at,
                approval_mode=row.approval_mode if row.state == "APPROVED" else None,
                approved_by_refs=[members[each].ref for each in row.approvers],
            )
            yield found(row, item)


class Population(_Documents[PopulationFilters]):
    """Every document, with its state and who approved it. Erased ones stay, as tombstones."""

    name = "population"
    filters_model = PopulationFilters

    def prepare(self, tx: Tx) -> None:
        states = [self.filters.state] if self.filters.state else get_args(Standing)
        self._choose(dict.fromkeys(directory.roster(tx).entities, self.now), states, self.filters.period_of)


class Unapproved(_Documents[UnapprovedFilters]):
    """The documents that had arrived by a date, and were then neither approved, finally rejected nor cancelled."""

    name = "unapproved"
    filters_model = UnapprovedFilters

    def prepare(self, tx: Tx) -> None:
        day = self.filters.as_of
        cutoffs = {
            entity: min(self.now, last_moment_of(day, zone_on(tx, entity, day))) if day else self.now
            for entity in directory.roster(tx).entities
        }
        self._choose(cutoffs, ("DRAFT", "IN_REVIEW", "RETURNED"))
