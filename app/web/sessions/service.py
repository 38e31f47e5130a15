"""Opening, resuming and ending sessions. A session proves who someone is, and grants nothing."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from app.authz.errors import HumansOnly
from app.authz.rules.actors import actor_for
from app.commands.gateway import Caller, Gateway
from app.db.tx import Tx
from app.directory.model.roster import Roster
from app.directory.service import current as directory
from app.kernel.actor import Actor, Identity, Origin, Scope
from app.kernel.canonical import canonical, sha256
from app.kernel.refusal import NotFound
from app.web.sessions import store

IDLE = timedelta(hours=1)
LONGEST = timedelta(hours=12)
# What a person's browser may ask for. Their roles decide the rest.
BROWSER_SCOPES = frozenset(Scope) - {Scope.PLATFORM, Scope.INTEGRATE}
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
        store.add(tx, session)

    gateway.db.run(tenant_id, add, caller.origin)
    return token


def resume(gateway: Gateway, slug: str, token: str, origin: Origin, *, in_use: bool) -> Session | None:
    """A page that refreshes itself is not `in_use`, or an open tab would never be idle."""
    digest = sha256(token.encode())

    def work(tx: Tx) -> Session | None:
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
        if in_use and tx.now - found.last_used_at >= _NOTED_EVERY:
            store.touch(tx, digest)
        return Session(token, actor, roster, tx.now)

    named = _TOKEN.fullmatch(token)
    return gateway.db.run(UUID(named[1]), work, origin) if named else None


def end(gateway: Gateway, token: str, origin: Origin) -> None:
    if named := _TOKEN.fullmatch(token):
        gateway.db.run(UUID(named[1]), lambda tx: store.remove(tx, sha256(token.encode())), origin)


def _fingerprint(issuer: str, subject: str) -> bytes:
    return sha256(canonical([issuer, subject]))
