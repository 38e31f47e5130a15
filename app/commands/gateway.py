"""The way in for every member's request: `write` is the one write path, and `read` its counterpart."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import TypeVar
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz.model import Sight
from app.authz.rules.actors import actor_for
from app.db import idempotency, jobs
from app.db.database import Database
from app.db.idempotency import Attempt, Reply
from app.db.jobs import Handler, Job
from app.db.tx import PLATFORM, Tx
from app.directory.errors import TenantClosed, WrongRegion
from app.directory.model.standing import DEFAULT_REGION
from app.directory.service import current as directory
from app.directory.service import tenants
from app.execution.service import sight
from app.kernel.actor import Actor, Identity, Origin
from app.kernel.buckets import Buckets
from app.kernel.refusal import NotFound, RateLimited, Refusal

T = TypeVar("T")

# Malformed input is no attempt at anything, and a 404 concerns nothing that the caller can see.
_AUDITED_STATUSES = (403, 409, 412)
_LOOK_AGAIN = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Caller:
    identity: Identity
    origin: Origin
    tenant_slug: str
    # What was called, for the record of a refusal.
    operation: str
    # Whether what was called is for auditors and records managers alone, and so goes on in a closed tenant.
    keeps_records: bool = False


@dataclass
class _Trail:
    """What must go on record whatever becomes of the transaction."""

    tx: Tx | None = None
    actor: Actor | None = None


class Gateway:
    def __init__(self, db: Database, region: str = DEFAULT_REGION) -> None:
        self.db = db
        self.region = region
        self._rates = Buckets()
        self._tenant_ids: dict[str, UUID] = {}

    def write(
        self,
        caller: Caller,
        attempt: Attempt,
        find: Callable[[Tx, Actor], T],
        act: Callable[[Tx, Actor, T], Reply | Refusal],
        *,
        configures: bool = False,
        for_employee: bool = False,
        ahead: Callable[[Tx], object] | None = None,
    ) -> Reply:
        """Run a command and commit it with its stored response, or replay the response of an earlier try.

        `find` locks what the command is about and refuses what the actor cannot see. `act` decides and stages.
        A refusal that `act` raises discards what was staged; one that it returns commits it.
        `configures` marks a change to the directory or the policy, and `for_employee` a command whose answer
        may be replayed to someone who sees only their own payslip. `ahead` asks early for what `find` will need, to
        save a round trip. It locks nothing, since the caller is not yet known to be a member.
        """

        def work(tx: Tx, trail: _Trail) -> Reply | Refusal:
            if configures:
                directory.prepare_to_configure(tx)
            else:
                tx.reuse_plans()
                directory.rely_on_configuration(tx)
            stored = idempotency.claim(tx, caller.identity, attempt)
            if ahead:
                ahead(tx)
            roster = directory.roster(tx)
            first_seen = self._admit(tx, caller)
            if roster.tenant.status == "CLOSED" and not caller.keeps_records:
                raise TenantClosed
            target = find(tx, first_seen)
            # Again, because a window may have closed while `find` waited for its lock.
            actor = trail.actor = actor_for(roster, caller.identity, tx.now)
            if replayed := _replay(tx, actor, stored.get(), attempt, for_employee=for_employee):
                return replayed
            outcome = act(tx, actor, target)
            if isinstance(outcome, Reply):
                idempotency.store(tx, caller.identity, attempt, outcome)
            return outcome

        outcome = self._run(caller, work, snapshot=False)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def write_each(
        self, caller: Caller, attempt: Attempt, run: Callable[[Callable[[object], Attempt]], Reply]
    ) -> Reply:
        """A command made of several, each with its own transaction and outcome.

        `run` calls `write` for each part, with the attempt it gets for the part's name. A retry after a crash then
        replays the parts that were done and carries on with the rest.
        """

        def earlier(tx: Tx, trail: _Trail) -> Reply | None:
            stored = idempotency.claim(tx, caller.identity, attempt)
            trail.actor = self._admit(tx, caller)
            return _replay(tx, trail.actor, stored.get(), attempt)

        if replayed := self._run(caller, earlier, snapshot=False):
            return replayed
        # No caller's key has a line break, so a part's key is nobody's.
        summary = run(lambda name: replace(attempt, key=f"{attempt.key}\n{name}"))
        return self.write(caller, attempt, lambda tx, actor: None, lambda tx, actor, _: summary)

    def read(self, caller: Caller, query: Callable[[Tx, Actor], T]) -> T:
        """Answer from one moment of the database, taking no locks."""

        def work(tx: Tx, trail: _Trail) -> T:
            trail.actor = self._admit(tx, caller)
            return query(tx, trail.actor)

        return self._run(caller, work, snapshot=True)

    def write_as_platform(self, caller: Caller, attempt: Attempt, act: Callable[[Tx], Reply]) -> Reply:
        """A command by the platform, which is a member of no tenant."""

        def work(tx: Tx) -> Reply:
            reply = idempotency.replay(idempotency.claim(tx, caller.identity, attempt).get(), attempt, tx.now)
            if reply is None:
                reply = act(tx)
                idempotency.store(tx, caller.identity, attempt, reply)
            return reply

        return self.db.run(PLATFORM, work, caller.origin)

    def _admit(self, tx: Tx, caller: Caller) -> Actor:
        """Only a member learns of the tenant's region, or uses up its requests."""
        roster = directory.roster(tx)
        tenant, actor = roster.tenant, actor_for(roster, caller.identity, tx.now)
        if tenant.home_region != self.region:
            raise WrongRegion(homeRegion=tenant.home_region)
        rate, origin = tenant.quotas.requests_per_second, caller.origin
        if rate and tenant.id not in origin.counted_for:
            if not self._rates.take(tenant.id, rate, tx.now):
                detail = "Your tenant is sending too many requests. Wait as long as Retry-After says."
                raise RateLimited(detail, headers={"Retry-After": "1"})
            origin.counted_for.add(tenant.id)
        return actor

    def _run(self, caller: Caller, work: Callable[[Tx, _Trail], T], *, snapshot: bool) -> T:
        tenant_id, trail = self._tenant_id(caller.tenant_slug), _Trail()

        def traced(tx: Tx) -> T:
            trail.tx, trail.actor = tx, None
            return work(tx, trail)

        try:
            result = self.db.run(tenant_id, traced, caller.origin, snapshot=snapshot)
        except Refusal as refusal:
            if trail.tx and (actor := trail.actor) and refusal.status in _AUDITED_STATUSES:
                denial: Fact = replace(
                    audit.aimed_at(trail.tx), facts={"operation": caller.operation, "code": refusal.code}
                )
                self.db.run(tenant_id, lambda tx: audit.record_denial(tx, actor, denial), caller.origin)
            raise
        # If this fails the caller gets an error, so no restricted content is ever shown off the record.
        if trail.tx and (reader := trail.actor) and (reads := audit.noted_access(trail.tx)):
            self.db.run(tenant_id, lambda tx: audit.record_access(tx, reader, reads), caller.origin)
        return result

    def _tenant_id(self, slug: str) -> UUID:
        # A slug never passes to another tenant, so it is looked up once. The question travels with the commit.
        if slug not in self._tenant_ids:
            found = (
                re.fullmatch(tenants.SLUG, slug) and self.db.run(PLATFORM, lambda tx: tenants.ask_id(tx, slug)).get()
            )
            if not isinstance(found, UUID):
                raise NotFound
            self._tenant_ids[slug] = found
        return self._tenant_ids[slug]


def _replay(
    tx: Tx, actor: Actor, stored: idempotency.Stored | None, attempt: Attempt, *, for_employee: bool = False
) -> Reply | None:
    replayed = idempotency.replay(stored, attempt, tx.now)
    if replayed and replayed.document_id:
        # A stored answer can hold an earlier draft, which may have been someone else's payslip.
        seen = sight.read_document(tx, actor, replayed.document_id, "REPLAY")
        if seen.sight is not Sight.FULL and not for_employee:
            raise NotFound
    return replayed


def write_as_job(db: Database, job: Job, act: Callable[[Tx, Job], None]) -> None:
    """A command by the product itself. `act` completes or postpones the job, which does for it what a key does."""

    def work(tx: Tx) -> None:
        directory.rely_on_configuration(tx)
        act(tx, job)

    db.run(job.tenant_id, work, Origin(request_id=f"job-{job.id}", channel="WORKER"))


def while_served(region: str, act: Callable[[Tx, Job], None]) -> Handler:
    """A job that acts in people's place. It waits while they cannot act themselves."""

    def if_served(tx: Tx, job: Job) -> None:
        tenant = directory.roster(tx).tenant
        if tenant.status == "CLOSED":
            jobs.complete(tx, job)
        elif tenant.status == "SUSPENDED" or tenant.home_region != region:
            jobs.postpone(tx, job, tx.now + _LOOK_AGAIN)
        else:
            act(tx, job)

    return partial(write_as_job, act=if_served)
