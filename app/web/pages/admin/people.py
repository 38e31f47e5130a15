"""Members and their roles."""

import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.audit import service as audit
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.changes import changed_fields
from app.directory.model.entries import Member
from app.directory.rules.words import folded, matches
from app.directory.service import current as directory
from app.directory.service import history
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json
from app.kernel.refusal import FieldError, Invalid, NotFound
from app.web.errors import MalformedForm
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.admin import entries
from app.web.pages.admin.common import page_of
from app.web.pages.admin.fields import field_name
from app.web.pages.policy.common import show, tag_to_send
from app.web.routing import Pages

pages = Pages(roles=directory.READERS)
pages.nav(N_("People and limits"), "/admin/people", group="manage", order=46)

ADMINS = (Role.TENANT_ADMIN,)
_PERSON = "/admin/people/{member_id:uuid}"
_ROLES = {
    Role.TENANT_ADMIN: N_("Manages people, roles and limits"),
    Role.POLICY_EDITOR: N_("Writes and tests templates"),
    Role.POLICY_PUBLISHER: N_("Publishes templates"),
    Role.SUBMITTER: N_("Submits documents"),
    Role.REVIEWER: N_("Can be asked to approve"),
    Role.WORKFLOW_ADMIN: N_("Frees stuck documents, holds payments and offboards people"),
    Role.AUDITOR: N_("Reads documents and the audit trail"),
    Role.INTEGRATION: N_("Another system that sends documents and reads outcomes"),
    Role.RECORDS_MANAGER: N_("Manages retention and legal holds"),
    Role.OVERRIDE_OPERATOR: N_("Approves in an emergency, for a limited time"),
}


def reading(page: Page, template: str, query: Callable[[Tx, Actor], dict[str, Any]]) -> Response:
    def read(tx: Tx, actor: Actor) -> dict[str, Any]:
        actor.require(*directory.READERS)
        return {"edits": actor.holds(*ADMINS), "days_of": entries.days_of, "zone_of": entries.zone_of} | query(
            tx, actor
        )

    return show(page, template, read)


def _member(tx: Tx, member_id: UUID) -> Member:
    if (member := directory.roster(tx).by_id.get(member_id)) is None:
        raise NotFound
    audit.aim_at(tx, "MEMBER", member_id)
    return member


@pages.get("/admin/people")
def list_members(page: Page) -> Response:
    words, role, status = (page.query.get(name)[:200] for name in ("q", "role", "status"))

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        roster = directory.roster(tx)
        found = [
            member
            for member in (roster.by_role.get(role, []) if role else roster.members.values())
            if (member.status == status if status else member.status != "ENDED")
            and matches(words or None, member.ref, member.display_name, member.email or "", member.employee_ref or "")
        ]
        return page_of(page, sorted(found, key=lambda member: (folded(member.display_name), member.ref)))

    return reading(page, "admin/people.html", query)


@pages.get("/admin/people/roles")
def list_roles(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        held = directory.roster(tx).by_role
        keys = dict.fromkeys([*map(str, Role), *sorted(held)])
        return {"roles": [(key, _(_ROLES[Role(key)]) if key in _ROLES else "", held.get(key, [])) for key in keys]}

    return reading(page, "admin/roles.html", query)


@pages.get(_PERSON)
def read_member(page: Page, member_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        member, roster = _member(tx, member_id), directory.roster(tx)
        return {
            "member": member,
            "tag": entries.tag_of(member),
            "role_keys": list(dict.fromkeys([*map(str, Role), *sorted(roster.by_role)])),
            "offboards": actor.holds(Role.WORKFLOW_ADMIN) and actor.ref != member.ref,
            "changes": [
                (each, [field_name(name) for name in changed_fields(each.before, each.after)])
                for each in history.revisions_of(tx, "members", member.ref, None, 5)
            ],
        }

    return reading(page, "admin/person.html", query)


@pages.get("/admin/people/new", roles=ADMINS)
def new_member(page: Page) -> Response:
    return reading(page, "admin/person_form.html", lambda tx, actor: {"member": None, "tag": None})


@pages.get(f"{_PERSON}/edit", roles=ADMINS)
def member_form(page: Page, member_id: UUID) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        member = _member(tx, member_id)
        return {"member": member, "tag": tag_to_send(page, entries.tag_of(member))}

    return reading(page, "admin/person_form.html", query)


def _details(page: Page, tx: Tx, before: Member | None) -> Json:
    form = page.form
    return {
        "displayName": form.get("displayName"),
        "status": form.get("status", "ACTIVE"),
        **{name: form.get(name) or None for name in ("email", "employeeRef", "managerRef")},
        # One to a line, because a group's ref may hold a comma.
        **{
            name: [line.strip() for line in form.get(name).split("\n") if line.strip()]
            for name in ("groups", "clearances")
        },
        **entries.window(page, before, entries.zone_of(directory.roster(tx), None)),
    }


@pages.post("/admin/people/new", again=new_member, roles=ADMINS)
def create_member(page: Page) -> Response:
    def act(tx: Tx, actor: Actor) -> Reply:
        ref = page.form.get("ref")
        if ref in directory.roster(tx).members:
            raise Invalid(errors=[FieldError("/ref", "ref-taken", _("This reference is in use. Choose another."))])
        fields = _details(page, tx, None) | {name: page.form.get(name) for name in ("subject", "kind")}
        member = entries.put(page, tx, actor, "members", ref, fields).members[ref]
        return page.done(
            f"/admin/people/{member.membership_id}", _("The member is added. Give them their roles below.")
        )

    return page.write(act, configures=True)


def _change(
    page: Page, member_id: UUID, notice: str, fields: Callable[[Tx, Member], Json], field_of: Callable[[str], str] = str
) -> Response:
    def act(tx: Tx, actor: Actor, member: Member) -> Reply:
        actor.require(*ADMINS)
        page.form.tag.require(entries.tag_of(member))
        entries.put(page, tx, actor, "members", member.ref, fields(tx, member), field_of)
        return page.done(f"/admin/people/{member_id}", notice)

    return page.write_on(lambda tx, actor: _member(tx, member_id), act, configures=True)


@pages.post(f"{_PERSON}/edit", again=member_form, roles=ADMINS)
def put_member(page: Page, member_id: UUID) -> Response:
    return _change(page, member_id, _("The changes are saved."), lambda tx, member: _details(page, tx, member))


@pages.post(f"{_PERSON}/end", again=read_member, roles=ADMINS)
def end_membership(page: Page, member_id: UUID) -> Response:
    return _change(page, member_id, _("The membership is ended."), lambda tx, member: {"status": "ENDED"})


@pages.post(f"{_PERSON}/roles", again=read_member, roles=ADMINS)
def give_role(page: Page, member_id: UUID) -> Response:
    def fields(tx: Tx, member: Member) -> Json:
        key, entity = page.form.get("roleKey"), page.form.get("legalEntityRef") or None
        # "Reviewer" would be a role of the tenant's own, which lets nobody review.
        key = key.casefold() if key.casefold() in _ROLES else key
        new = {"roleKey": key, "legalEntityRef": entity} | entries.window(
            page, None, entries.zone_of(directory.roster(tx), entity)
        )
        # A lapsed grant makes way for its renewal, or an operator's role would keep its old end.
        same = (key, entity)
        kept = [g for g in member.roles if not (g.has_lapsed(tx.now) and (g.role_key, g.legal_entity_ref) == same)]
        return {"roles": [*(grant.to_json() for grant in kept), new]}

    return _change(page, member_id, _("The role is given."), fields, _role_field)


def _role_field(pointer: str) -> str:
    return re.sub(r"^/roles(/[0-9]+)?", "", pointer) or "/roleKey"


@pages.post(f"{_PERSON}/roles/remove", again=read_member, roles=ADMINS)
def take_role(page: Page, member_id: UUID) -> Response:
    def fields(tx: Tx, member: Member) -> Json:
        # The tag has made sure that the roles are in the order that the page showed.
        kept = [grant.to_json() for index, grant in enumerate(member.roles) if str(index) != page.form.get("position")]
        if len(kept) == len(member.roles):
            raise MalformedForm
        return {"roles": kept}

    return _change(page, member_id, _("The role is taken away."), fields)
