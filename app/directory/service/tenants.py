"""Creating a tenant, and finding one by its slug."""

from typing import Annotated
from uuid import UUID, uuid4

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Later, Tx
from app.directory.errors import SlugTaken, WrongRegion
from app.directory.model.entries import Email, Subject
from app.directory.model.roster import Roster, Tenant
from app.directory.model.standing import Region
from app.directory.service import sync
from app.directory.store import tenants
from app.kernel.actor import Identity, Role
from app.kernel.ids import new_id
from app.kernel.model import Model, Name, Ref, patterned
from app.kernel.refusal import FieldError, Invalid
from app.outbox.service import publish as outbox

SLUG = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


class FirstAdmin(Model):
    ref: Ref
    subject: Subject
    display_name: Name
    email: Email | None = None


class NewTenant(Model):
    slug: Annotated[
        str, *patterned(SLUG, "invalid-slug", "Use up to 63 small letters, digits and inner hyphens, such as acme-se.")
    ]
    display_name: Name
    issuer: Subject | None = None
    """The issuer of members who name none. By default the platform's."""
    home_region: Region | None = None
    """If given, the tenant is created only if this deployment is in that region."""
    admin: FirstAdmin


def ask_id(tx: Tx, slug: str) -> Later[UUID | None]:
    return tenants.ask_id(tx, slug)


def set_standing(tx: Tx, tenant: Tenant) -> None:
    tenants.set_standing(tx, tenant)


def create(tx: Tx, creator: Identity, new: NewTenant, trusts_issuer: sync.TrustsIssuer, region: str) -> Roster:
    """Runs in a platform transaction, and leaves it one."""
    if new.home_region not in (None, region):
        raise WrongRegion(f"This deployment is in the region {region}. Use one in {new.home_region}.")
    tx.lock(f"slug:{new.slug}")
    if tenants.ask_id(tx, new.slug).get():
        raise SlugTaken
    issuer = new.issuer or creator.issuer
    if not trusts_issuer(issuer):
        message = "This deployment accepts no tokens from that issuer. Add it to ATTESTARY_ISSUERS first."
        raise Invalid(errors=[FieldError("/issuer", "unknown-issuer", message)])
    platform = tx.tenant_id
    tenant = Tenant(new_id(), new.slug, new.display_name, issuer, "ACTIVE", uuid4(), region)
    plan = sync.plan_offline(
        Roster(tenant), {"members": [new.admin.to_json() | {"roles": [Role.TENANT_ADMIN]}]}, tx.now
    )

    tx.switch_tenant(tenant.id)
    tenants.add(tx, tenant)
    outbox.open_feed(tx)
    subject = audit.of_configuration(tx)
    audit.prepare(tx, subject, new=True)
    facts = {"slug": new.slug, "issuer": issuer, "createdBy": {"issuer": creator.issuer, "subject": creator.subject}}
    audit.record(tx, subject, None, [Fact("TENANT_CREATED", "TENANT", tenant.id, facts)])
    sync.apply(tx, None, plan)
    tx.switch_tenant(platform)
    return plan.roster
