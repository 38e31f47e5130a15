from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import RootModel

from app.api.call import CurrentCall
from app.api.paging import Page
from app.api.routing import DryRun, Routes
from app.api.views import directory as views
from app.api.views.directory import READ_SCOPES, SYNC_REFUSALS, AsOf, Colleague, Searching, Section
from app.db.tx import Tx
from app.directory.model.entries import Member
from app.directory.rules.words import matches
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Code, Key, Model, Ref
from app.kernel.refusal import NotFound

routes = Routes("Members")

MEMBERS = Section("members")


class MemberBody(RootModel[Json]):
    root: Annotated[Json, views.fields_of(Member)]


class MemberFilter(Searching):
    status: Literal["ACTIVE", "SUSPENDED", "ENDED"] | None = None
    active: Literal["true", "false"] | None = None
    """Whether the member can act: active, within their window, and not disabled by the operator."""
    kind: Literal["HUMAN", "SERVICE"] | None = None
    role: Key | None = None
    """Given for any legal entity or window."""
    group: Ref | None = None
    clearance: Code | None = None
    employee_ref: Ref | None = None
    manager_ref: Ref | None = None
    reports_to: Ref | None = None
    """Everyone below this member, at any depth."""


class ReportingLine(Model):
    member: Colleague
    managers: list[Colleague]
    """Nearest first."""
    reports: list[Colleague]
    """Direct reports who have not left."""


@routes.query("/members", *READ_SCOPES, response=Page[Member])
def list_members(call: CurrentCall, query: Annotated[MemberFilter, Query()]) -> Response:
    """Members in order of `ref`, including those who have left."""

    def read(tx: Tx, actor: Actor) -> Page[Member]:
        roster = views.readable(tx, actor, query)
        below = roster.below(query.reports_to) if query.reports_to else roster.members

        def tests(member: Member) -> Iterator[bool]:
            yield member.ref in below
            yield views.agrees(member, query, "status", "kind", "employee_ref", "manager_ref")
            yield not query.active or roster.is_active(member, query.as_of or tx.now) == (query.active == "true")
            yield query.role in (None, *(grant.role_key for grant in member.roles))
            yield query.group in (None, *member.groups) and query.clearance in (None, *member.clearances)
            yield matches(query.q, member.ref, member.display_name)

        return views.page(call, tx, actor, query, {ref: m for ref, m in roster.members.items() if all(tests(m))})

    return call.read(read)


@routes.query("/members/{ref:path}", *READ_SCOPES, response=Member)
def get_member(call: CurrentCall, ref: str, query: Annotated[AsOf, Query()]) -> Response:
    return MEMBERS.get(call, query, ref)


@routes.command("PUT", "/members/{ref:path}", Scope.ADMIN, response=Member, refusals=SYNC_REFUSALS)
def put_member(call: CurrentCall, ref: str, query: Annotated[DryRun, Query()], body: MemberBody) -> Response:
    """Create or change a member. Fields that are left out keep their values; a list replaces the old one."""
    return MEMBERS.put(call, query, ref, body)


# Not below /members/{ref}, where it could not be told from a ref that ends the same way.
@routes.query("/reporting-lines/{ref:path}", *READ_SCOPES, response=ReportingLine)
def get_reporting_line(call: CurrentCall, ref: str, query: Annotated[AsOf, Query()]) -> Response:
    """A member's line of managers and their direct reports."""

    def read(tx: Tx, actor: Actor) -> ReportingLine:
        roster = views.readable(tx, actor, query)
        if ref not in roster.members:
            raise NotFound
        return ReportingLine(
            member=views.colleague(roster.members[ref]),
            managers=[views.colleague(manager) for manager in roster.managers_of(roster.members[ref])],
            reports=[views.colleague(report) for report in roster.by_manager.get(ref, ()) if report.status != "ENDED"],
        )

    return call.read(read)
