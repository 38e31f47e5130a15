from typing import Annotated, Literal

from fastapi import Query, Response

from app.api.call import CurrentCall
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.api.views.directory import READ_SCOPES, Colleague, colleague
from app.db.tx import Tx
from app.directory.model.changes import Revision, changed_fields
from app.directory.model.roster import Roster
from app.directory.service import current, history
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Instant, Model, Ref
from app.kernel.refusal import FieldError, Invalid

routes = Routes("Directory history")


class RevisionFilter(Paging):
    section: Literal["legalEntities", "members", "costCenters", "authority", "calendars", "settings"] | None = None
    ref: Ref | None = None
    """One entry of that section."""


class RevisionView(Model):
    revision_no: int
    section: str
    ref: str
    action: Literal["CREATED", "UPDATED"]
    fields: list[str]
    before: Json | None
    after: Json
    recorded_at: Instant
    recorded_by: Colleague | None
    """Null for the first administrator, whom the platform created."""


@routes.query("/directory/revisions", *READ_SCOPES, Scope.AUDIT, response=Page[RevisionView])
def list_directory_revisions(call: CurrentCall, query: Annotated[RevisionFilter, Query()]) -> Response:
    """Who changed what and when, newest first."""

    def read(tx: Tx, actor: Actor) -> Page[RevisionView]:
        actor.require(*current.READERS)
        roster = current.roster(tx)
        if query.ref and not query.section:
            raise Invalid(errors=[FieldError("/section", "required", "Name the section that the ref is in.")])
        if query.ref and query.ref not in roster.sections.get(query.section or "", ("settings",)):
            raise Invalid(errors=[FieldError("/ref", "unknown-reference", f"The section has no {query.ref!r}.")])
        pager = call.pager(tx, actor, query)
        found = history.revisions_of(tx, query.section, query.ref, pager.after, pager.limit + 1)
        items, cursor = pager.cut(found, lambda revision: revision.number)
        return Page[RevisionView](items=[_view(revision, roster) for revision in items], next_cursor=cursor)

    return call.read(read)


def _view(revision: Revision, roster: Roster) -> RevisionView:
    return RevisionView(
        revision_no=revision.number,
        section=revision.section,
        ref=revision.ref,
        action="UPDATED" if revision.before else "CREATED",
        fields=changed_fields(revision.before, revision.after),
        before=revision.before,
        after=revision.after,
        recorded_at=revision.recorded_at,
        recorded_by=colleague(roster.by_id[revision.author_id]) if revision.author_id else None,
    )
