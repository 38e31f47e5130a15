"""Approving a run in an emergency, without the approvals it still lacks."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from app.authz.errors import HumansOnly, LimitExceeded, OwnDocument, StepUpRequired
from app.authz.model import INTERESTED, Bar
from app.authz.rules import eligibility
from app.authz.rules.actors import as_absent
from app.execution import errors
from app.execution.model import Decision, Override, Proof, ReviewVerdict, Run, World
from app.execution.rules import progress
from app.execution.rules.decide import record_act
from app.execution.rules.standing import against_files, can_reach, require
from app.kernel.actor import Actor, Identity, Role, missing_role
from app.kernel.canonical import Json
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.kernel.refusal import Refusal

SIGN_IN_AGE = timedelta(minutes=15)
PROOF_LIFETIME = timedelta(minutes=5)
CONFIRMATION_WINDOW = timedelta(hours=1)
REVIEWERS = (Role.AUDITOR, Role.WORKFLOW_ADMIN)


@dataclass(frozen=True, slots=True)
class Emergency:
    """What an operator sends."""

    tag: Tag
    reason_code: str
    reason: str
    incident_ref: str
    task_ids: frozenset[UUID]


def require_step_up(identity: Identity, acr_values: str, now: datetime) -> datetime:
    """The time of a recent sign-in with a second factor, or an RFC 9470 challenge."""
    signed_in = identity.authenticated_at
    if identity.stepped_up and signed_in and now - signed_in <= SIGN_IN_AGE:
        return signed_in
    challenge = (
        'Bearer error="insufficient_user_authentication", error_description="A recent step-up is required", '
        f'acr_values="{acr_values}", max_age={SIGN_IN_AGE.seconds}'
    )
    raise StepUpRequired(headers={"WWW-Authenticate": challenge})


def against_operating(run: Run, actor: Actor) -> Refusal | None:
    if not actor.holds(Role.OVERRIDE_OPERATOR, entity=run.entity):
        return missing_role(Role.OVERRIDE_OPERATOR)
    if not actor.is_human:
        return HumansOnly()
    return against_files(run) if run.workflow.is_live else errors.WorkflowEnded()


def authority_of(run: Run, actor: Actor, world: World) -> Json | Refusal:
    """An override lifts the policy's steps. It lifts neither separation of duties nor the operator's own limit."""
    if run.document.relations(actor.membership_id) & INTERESTED:
        return OwnDocument("This document concerns you, so another operator has to override it.")
    case, member = run.case(world), world.roster.by_id[actor.membership_id]
    grant = eligibility.covering_grant(eligibility.authorities(world.roster, member, case, None, world.now), case)
    if isinstance(grant, Bar):
        return LimitExceeded("No authority grant of yours covers this amount. Ask an operator whose grant does.")
    threshold = world.roster.settings.second_operator_above
    return {
        "grant": grant.to_json(),
        "secondOperatorAbove": threshold and threshold.to_json(),
        # An amount that cannot be converted counts as above it.
        "needsSecondOperator": threshold is not None and eligibility.beyond(threshold, case) is not None,
        "conversions": [each.to_json() for each in case.exchange.used.values()],
    }


def against_overriding(run: Run, actor: Actor, world: World) -> Refusal | None:
    """What would refuse a request that had the right proof, tasks and tag."""
    if refusal := against_operating(run, actor):
        return refusal
    pending = pending_request(run, world)
    if pending and pending.requested_by_membership_id == actor.membership_id:
        return errors.SecondOperatorRequired()
    authority = authority_of(run, actor, world)
    return authority if isinstance(authority, Refusal) else None


def pending_request(run: Run, world: World) -> Override | None:
    """The request that a second operator could confirm now."""
    pending = world.override_of(run.workflow.id)
    return pending if pending and _still_backed(run, pending, world) else None


def prove(run: Run, actor: Actor, signed_in: datetime, world: World) -> Proof:
    require(against_operating(run, actor))
    proof = run.keep(Proof(new_id(), actor.membership_id, actor.identity.acr, signed_in, world.now + PROOF_LIFETIME))
    run.note("STEP_UP_PROVED", stepUpProofId=proof.id)
    return proof


def bypassed(run: Run) -> list[UUID]:
    return [task.id for task in run.tasks.values() if task.is_open and task.required]


def awaits_confirmation(run: Run, pending: Override, now: datetime) -> bool:
    """A request lapses with time, and when the tasks it would bypass are no longer the ones its operator saw."""
    fresh = now - pending.requested_at < CONFIRMATION_WINDOW and set(pending.task_ids) == set(bypassed(run))
    return pending.state == "AWAITING_CONFIRMATION" and run.workflow.is_live and fresh


def override(
    run: Run, actor: Actor, emergency: Emergency, proof: Proof | None, pending: Override | None, world: World
) -> tuple[Override, Decision | None]:
    """Without a decision, the override waits for a second operator, who confirms by sending the same request."""
    require(against_operating(run, actor))
    task_ids = bypassed(run)
    if emergency.task_ids != set(task_ids):
        raise errors.WrongTaskList(expectedTaskIds=[str(task_id) for task_id in task_ids])
    if pending and not _still_backed(run, pending, world):
        run.keep(pending, state="LAPSED")
        pending = None
    if pending and pending.requested_by_membership_id == actor.membership_id:
        raise errors.SecondOperatorRequired
    authority = require(authority_of(run, actor, world))
    if (
        not proof
        or proof.operator_membership_id != actor.membership_id
        or proof.used_at
        or proof.expires_at <= world.now
    ):
        raise errors.ProofInvalid
    emergency.tag.require(run.workflow.tag)

    run.keep(proof, used_at=world.now)
    comment_id = run.comment(actor, "REASON", emergency.reason)
    request = pending or Override(
        new_id(),
        "AWAITING_CONFIRMATION",
        emergency.reason_code,
        emergency.incident_ref,
        comment_id,
        task_ids,
        actor.membership_id,
        world.now,
    )
    facts: Json = {
        "overrideId": str(request.id),
        "incidentRef": emergency.incident_ref,
        "bypassedTaskIds": [str(task_id) for task_id in task_ids],
        "stepUpProofId": str(proof.id),
        **authority,
    }
    if pending is None and authority["needsSecondOperator"]:
        run.note("OVERRIDE_REQUESTED", None, reasonCode=emergency.reason_code, commentId=comment_id, **facts)
        run.announce("override-requested", override={"id": str(request.id)})
        return run.keep(request), None
    if pending:
        facts["firstOperatorMembershipId"] = str(pending.requested_by_membership_id)
    decision = record_act(run, actor, "OVERRIDE_APPROVE", comment_id, world, emergency.reason_code, **facts)
    run.note(
        "WORKFLOW_OVERRIDDEN",
        None,
        decisionId=decision.id,
        reasonCode=emergency.reason_code,
        commentId=comment_id,
        **facts,
    )
    run.announce("overridden", override={"id": str(request.id), "bypassedTaskIds": facts["bypassedTaskIds"]})
    for task in list(run.tasks.values()):
        if task.is_open:
            progress.cancel_task(run, task, "OVERRIDDEN", world)
    progress.approve(run, "EMERGENCY_OVERRIDE", world)
    confirmer = actor.membership_id if pending else None
    return run.keep(
        request, state="AWAITING_REVIEW", applied_at=world.now, confirmed_by_membership_id=confirmer
    ), decision


def _still_backed(run: Run, pending: Override, world: World) -> bool:
    """The first operator's word counts only while they could still give it."""
    first = as_absent(world.roster.by_id[pending.requested_by_membership_id], world.now)
    if not (awaits_confirmation(run, pending, world.now) and can_reach(run, first.membership_id, world)):
        return False
    return against_operating(run, first) is None and not isinstance(authority_of(run, first, world), Refusal)


def against_reviewing(run: Run, done: Override, actor: Actor) -> Refusal | None:
    if not actor.holds(*REVIEWERS, entity=run.entity):
        return missing_role(*REVIEWERS)
    if not actor.is_human:
        return HumansOnly()
    if done.state != "AWAITING_REVIEW":
        return errors.NothingToReview()
    operated = actor.membership_id in (done.requested_by_membership_id, done.confirmed_by_membership_id)
    return errors.NotIndependent() if operated or run.document.relations(actor.membership_id) & INTERESTED else None


def review(
    run: Run, actor: Actor, done: Override, tag: Tag, verdict: ReviewVerdict, comment: str, world: World
) -> Override:
    """The verdict goes on record. It does not undo the approval: amending the document does."""
    require(against_reviewing(run, done, actor))
    tag.require(run.workflow.tag)
    run.note("OVERRIDE_REVIEWED", overrideId=done.id, verdict=verdict, commentId=run.comment(actor, "REASON", comment))
    run.announce("override-reviewed", override={"id": str(done.id), "verdict": verdict})
    return run.keep(
        done,
        state="REVIEWED",
        review_verdict=verdict,
        reviewed_by_membership_id=actor.membership_id,
        reviewed_at=world.now,
    )
