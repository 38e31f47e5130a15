"""The authority matrix, and the cost centres that it and the policy refer to."""

import itertools
from typing import Any

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.model.entries import Grant
from app.directory.rules.words import folded, matches
from app.directory.service import current as directory
from app.kernel.actor import Actor
from app.kernel.refusal import NotFound
from app.web.language import _
from app.web.page import Page
from app.web.pages.admin import entries
from app.web.pages.admin.common import page_of
from app.web.pages.admin.people import ADMINS, reading
from app.web.pages.policy.common import tag_to_send
from app.web.routing import Pages

pages = Pages(roles=directory.READERS)


@pages.get("/admin/people/limits")
def list_authority(page: Page) -> Response:
    words, status = page.query.get("q")[:200] or None, "ENDED" if page.query.get("status") == "ENDED" else "ACTIVE"

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        roster = directory.roster(tx)
        named = ((roster.members[grant.member_ref].display_name, grant) for grant in roster.grants.values())
        found = [
            (folded(name), grant.ref, grant)
            for name, grant in named
            if grant.status == status and matches(words, name, grant.member_ref, grant.ref, grant.cost_center_ref or "")
        ]
        return page_of(page, [grant for *_order, grant in sorted(found)])

    return reading(page, "admin/limits.html", query)


@pages.get("/admin/people/cost-centres")
def list_cost_centers(page: Page) -> Response:
    words = page.query.get("q")[:200] or None

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        centers = sorted(directory.roster(tx).cost_centers.items())
        return page_of(page, [each for ref, each in centers if matches(words, ref, each.name, each.owner_ref or "")])

    return reading(page, "admin/cost_centers.html", query)


def _grant(page: Page, tx: Tx) -> Grant | None:
    """None for a new one. A ref may hold slashes, so it is no part of the path."""
    ref, grants = page.form.get("_ref") or page.query.get("ref"), directory.roster(tx).grants
    if ref and ref not in grants:
        raise NotFound
    return grants.get(ref)


@pages.get("/admin/people/limits/edit", roles=ADMINS)
def grant_form(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        grant = _grant(page, tx)
        return {"grant": grant, "tag": grant and tag_to_send(page, entries.tag_of(grant))}

    return reading(page, "admin/limit_form.html", query)


@pages.post("/admin/people/limits/edit", again=grant_form, roles=ADMINS)
def put_grant(page: Page) -> Response:
    def act(tx: Tx, actor: Actor, before: Grant | None) -> Reply:
        actor.require(*ADMINS)
        form, roster = page.form, directory.roster(tx)
        if before:
            form.tag.require(entries.tag_of(before))
        amount = {"value": form.number("maximumAmount.value"), "currency": form.get("maximumAmount.currency").upper()}
        fields = {
            **{name: form.get(name) or None for name in ("legalEntityRef", "documentType", "costCenterRef")},
            "memberRef": form.get("memberRef"),
            "maximumAmount": amount,
            "status": form.get("status", "ACTIVE"),
        }
        zones = (
            entries.zone_of(roster, ref)
            for ref in (form.get("legalEntityRef"), before.legal_entity_ref if before else None)
        )
        unused = (f"{form.get('memberRef')[:180]}-limit-{number}" for number in itertools.count(1))
        ref = before.ref if before else next(each for each in unused if each not in roster.grants)
        changed = entries.put(page, tx, actor, "authority", ref, fields | entries.window(page, before, *zones))
        holder = changed.members[changed.grants[ref].member_ref]
        return page.done(f"/admin/people/{holder.membership_id}", _("The limit is saved."))

    return page.write_on(lambda tx, actor: _grant(page, tx), act, configures=True)
