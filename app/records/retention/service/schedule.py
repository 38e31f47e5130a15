"""The daily round of an automatic policy. It asks for an erasure as the policy's author would, and erases nothing."""

from dataclasses import replace
from uuid import UUID

import structlog

from app.audit.model import Fact
from app.authz.rules.actors import as_absent
from app.db import jobs
from app.db.database import Database
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Origin
from app.queries.restores import ask_held
from app.records.retention.model import Policy, Selection
from app.records.retention.service import access, erasures
from app.records.retention.service.policies import BETWEEN_ROUNDS
from app.records.retention.store import due
from app.records.retention.store import policies as store

log = structlog.get_logger()


def run_round(db: Database, job: jobs.Job, region: str) -> None:
    def work(tx: Tx) -> None:
        directory.prepare_to_configure(tx)
        policy_id = UUID(job.payload["policyId"])
        policy = next((each for each in store.all_policies(tx) if each.id == policy_id), None)
        if policy is None:
            jobs.complete(tx, job)
            return
        jobs.postpone(tx, job, tx.now + BETWEEN_ROUNDS)
        tenant = directory.roster(tx).tenant
        # A restore has forgotten the latest legal holds, and a copy left in another region never hears of them.
        if tenant.status != "SUSPENDED" and tenant.home_region == region and not ask_held(tx).get():
            _request(tx, policy)

    db.run(job.tenant_id, work, Origin(request_id=f"job-{job.id}", channel="WORKER"))


def _request(tx: Tx, policy: Policy) -> None:
    roster = directory.roster(tx)
    member = roster.by_id[policy.created_by_membership_id]
    author = as_absent(member, tx.now)
    if not (roster.is_active(member, tx.now) and author.holds(access.MANAGER, entity=policy.legal_entity_ref)):
        log.warning("automatic_erasure_skipped", tenant_id=str(tx.tenant_id), policy_id=str(policy.id))
        fact = Fact("AUTOMATIC_ERASURE_SKIPPED", "RETENTION_POLICY", policy.id, {"cause": "AUTHORITY_LOST"})
        access.record(tx, None, fact)
        return
    reach = erasures.reach_of(tx, author, Selection())
    # What a narrower policy governs is that policy's to erase.
    reach = replace(reach, cutoffs=[each for each in reach.cutoffs if each.policy_id == policy.id])
    if due.summary(tx, reach)[1] is not None:
        reason = f"Due under an automatic retention policy: {policy.basis}"
        erasures.start(tx, author, reach, reason, policy.legal_entity_ref, fingerprint=None)
