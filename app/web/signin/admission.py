"""Who is offered which provider, and who is let in once a provider has vouched for them."""

from app.authz.tokens.claims import CLOCK_SKEW
from app.commands.gateway import Caller
from app.db.tx import PLATFORM
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.directory.service import tenants
from app.kernel.actor import Identity, Role, Scope
from app.kernel.refusal import NotFound
from app.web.page import Page
from app.web.sessions import service as sessions
from app.web.signin.attempt import Attempt
from app.web.signin.failures import Failure, SignInFailed


def roster_of(page: Page) -> Roster | None:
    """Of the tenant in the address, for someone who is not yet known. Nothing of it may be shown to them."""
    db = page.services.gateway.db
    tenant_id = db.run(PLATFORM, lambda tx: tenants.ask_id(tx, page.slug)).get()
    return db.run(tenant_id, directory.roster, snapshot=True) if tenant_id else None


def issuers_of(roster: Roster) -> set[str]:
    return {member.issuer for member in roster.members.values() if member.kind == "HUMAN" and member.status == "ACTIVE"}


def require_admissible(page: Page, attempt: Attempt, identity: Identity) -> None:
    if attempt.step_up:
        if attempt.principal not in (None, (identity.issuer, identity.subject)):
            raise SignInFailed(Failure.SOMEONE_ELSE)
        # A provider may ignore what it was asked, and the browser can strip it from the address.
        if not (identity.stepped_up and identity.authenticated_at):
            raise SignInFailed(Failure.NO_STEP_UP)
        if identity.authenticated_at < attempt.started_at - CLOCK_SKEW:
            raise SignInFailed(Failure.NO_STEP_UP)
    try:
        actor = page.services.gateway.read(Caller(identity, page.origin, attempt.slug, page.operation), lambda _, a: a)
    except NotFound:
        actor = None
    if actor is None or not actor.is_human:
        raise SignInFailed(Failure.NOT_A_MEMBER, f"subject: {identity.subject}")
    withheld = sessions.withheld_scopes(actor)
    if attempt.step_up and actor.holds_anywhere(Role.OVERRIDE_OPERATOR):
        withheld |= {Scope.OVERRIDE} - identity.scopes
    if withheld:
        raise SignInFailed(Failure.TOO_FEW_SCOPES, " ".join(sorted(withheld)))
