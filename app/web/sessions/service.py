"""Opening, resuming and ending sessions. A session proves who someone is, and grants nothing."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.errors import HumansOnly
from app.authz.rules.actors import actor_for
from app.commands.gateway import Caller, Gateway
from app.db.tx import Tx
from app.directory.errors import TenantClosed, TenantSuspended
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.kernel.actor import Actor, Identity, Origin, Role, Scope
from app.kernel.canonical import canonical, sha256
from app.kernel.refusal import NotFound, Refusal
from app.web.sessions import store

IDLE = timedelta(hours=1)
LONGEST = timedelta(hours=12)
# What a person's browser may ask for. Their roles decide the rest.
BROWSER_SCOPES = frozenset(Scope) - {Scope.PLATFORM, Scope.INTEGRATE}
_NEEDED_BY = {
    Scope.SUBMIT: (Role.SUBMITTER, Role.INTEGRATION),
    Scope.DECIDE: (Role.REVIEWER,),
    Scope.ADMIN: (Role.TENANT_ADMIN, Role.POLICY_EDITOR, Role.POLICY_PUBLISHER, Role.WORKFLOW_ADMIN),
    Scope.AUDIT: (Role.AUDITOR, Role.RECORDS_MANAGER),
}
# So that most pages write nothing.
_NOTED_EVERY = timedelta(minutes=1)
_TOKEN = re.compile(r"([0-9a-f]{32})\.[A-Za-z0-9_-]{43}")


@dataclass(frozen=True, slots=True)
class Session:
    token: str
    # Both as they were when the request arrived: good for drawing a page, never for deciding.
    actor: Actor
    roster: Roster
    now: datetime


def withheld_scopes(actor: Actor) -> set[Scope]:
    """The pages go by roles, so they would hand over whatever the provider has withheld."""
    needed = {Scope.READ, *(scope for scope, roles in _NEEDED_BY.items() if actor.holds_anywhere(*roles))}
    return needed - actor.identity.scopes


def begin(gateway: Gateway, caller: Caller) -> str:
    """The token of a new session. To anyone but an active member, the tenant does not exist."""
    tenant_id, actor = gateway.read(caller, lambda tx, actor: (tx.tenant_id, actor))
    if not actor.is_human:
        raise HumansOnly
    identity, token = caller.identity, f"{tenant_id.hex}.{secrets.token_urlsafe(32)}"

    def add(tx: Tx) -> None:
        session = {
            "token_sha256": sha256(token.encode()),
            "holder_membership_id": actor.membership_id,
            "identity_sha256": _fingerprint(identity.issuer, identity.subject),
            "scopes": sorted(identity.scopes & BROWSER_SCOPES),
            "acr": identity.acr,
            "stepped_up": identity.stepped_up,
            "authenticated_at": identity.authenticated_at,
            "last_used_at": tx.now,
            "expires_at": tx.now + LONGEST,
        }
        facts = {"acr": identity.acr, "steppedUp": identity.stepped_up}
        audit.record_access(tx, actor, [Fact("SIGNED_IN", "MEMBER", actor.membership_id, facts)])
        store.add(tx, session)

    gateway.db.run(tenant_id, add, caller.origin)
    return token


def resume(gateway: Gateway, slug: str, token: str, origin: Origin, *, in_use: bool) -> Session | None:
    """A page that refreshes itself is not `in_use`, or an open tab would never be idle."""
    digest = sha256(token.encode())

    def work(tx: Tx) -> Session | Refusal | None:
        found = store.find(tx, digest)
        if found is None or tx.now >= min(found.expires_at, found.last_used_at + IDLE):
            return None
        roster = directory.roster(tx)
        member = roster.by_id[found.holder_membership_id]
        # A member who is given another login is no longer whoever signed in.
        if roster.tenant.slug != slug or _fingerprint(member.issuer, member.subject) != found.identity_sha256:
            return None
        scopes = frozenset(map(Scope, found.scopes))
        identity = Identity(member.issuer, member.subject, scopes, found.acr, found.stepped_up, found.authenticated_at)
        try:
            actor = actor_for(roster, identity, tx.now)
        except NotFound:
            store.remove(tx, digest)
            return None
        except (TenantSuspended, TenantClosed) as refusal:
            # No page would let them sign out, or let anyone else sign in with this browser.
            store.remove(tx, digest)
            return refusal
        if withheld_scopes(actor):
            # They have been given a role since they signed in, so the provider is asked again.
            store.remove(tx, digest)
            return None
        if in_use and tx.now - found.last_used_at >= _NOTED_EVERY:
            store.touch(tx, digest)
        return Session(token, actor, roster, tx.now)

    named = _TOKEN.fullmatch(token)
    outcome = gateway.db.run(UUID(named[1]), work, origin) if named else None
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def sign_out(gateway: Gateway, session: Session, origin: Origin) -> None:
    def work(tx: Tx) -> None:
        audit.record_access(tx, session.actor, [Fact("SIGNED_OUT", "MEMBER", session.actor.membership_id)])
        store.remove(tx, sha256(session.token.encode()))

    gateway.db.run(session.roster.tenant.id, work, origin)


def end(gateway: Gateway, token: str, origin: Origin) -> None:
    """For a session that a new sign-in replaces."""
    if named := _TOKEN.fullmatch(token):
        gateway.db.run(UUID(named[1]), lambda tx: store.remove(tx, sha256(token.encode())), origin)


def _fingerprint(issuer: str, subject: str) -> bytes:
    return sha256(canonical([issuer, subject]))
