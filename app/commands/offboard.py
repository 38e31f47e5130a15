"""A member leaves: their membership and delegations end, and what they hold moves to a successor.

The directory changes first, in one short transaction. Each document then moves in a transaction of its own, so that a
leaver with thousands of tasks holds up nobody's decisions. What cannot move is on the list of blocked runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from uuid import UUID

from app.audit import service as audit
from app.audit.model import Fact
from app.authz import service as delegations
from app.authz.errors import NotToYourself
from app.authz.model import Delegation
from app.authz.rules.actors import against_administering
from app.db.tx import Tx
from app.directory.model.changes import SyncPlan
from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.directory.rules.administration import require_lasting_admin
from app.directory.service import current as directory
from app.directory.service import sync
from app.execution.model import Run, World
from app.execution.rules import blocked
from app.execution.rules import offboard as rules
from app.execution.rules.offboard import Moved, Succession
from app.execution.rules.standing import require
from app.execution.service import runs
from app.intake.model import Document
from app.intake.service import access, sealing
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.model import Model, Ref, Text
from app.kernel.refusal import FieldError, require_valid


class Offboarding(Model):
    member_ref: Ref
    successor_ref: Ref | None = None
    """Takes the open tasks and questions, the cost centres and the direct reports."""
    document_owner_ref: Ref | None = None
    """Takes the unfinished documents. By default the successor, who then cannot approve them."""
    reason: Text
    """Kept in the audit ledger, and not shown on any document."""


@dataclass(frozen=True, slots=True)
class Departure:
    succession: Succession
    plan: SyncPlan
    delegations: list[Delegation]


@dataclass(frozen=True, slots=True)
class Impact:
    """What leaving does to one document."""

    document: Document
    run: Run | None
    # False where the administrator may not step in: a restricted document, or one that concerns them.
    handled: bool
    moved: Moved
    new_owner: bool
    obstacles: list[blocked.Obstacle]


def prepare(tx: Tx, actor: Actor, request: Offboarding) -> Departure:
    """Someone whose membership has already ended can still be offboarded, to move what they left behind."""
    require(against_administering(actor, None, frozenset()))
    if actor.ref in (request.member_ref, request.successor_ref, request.document_owner_ref):
        raise NotToYourself("You cannot offboard yourself, or be the successor. Ask another administrator.")
    roster = directory.roster(tx)
    require_valid(_faults(request, roster, tx))
    leaver, successor = roster.members[request.member_ref], roster.members.get(request.successor_ref or "")
    lent = delegations.standing(tx).held_by(actor.membership_id, tx.now)
    if successor and any(each.delegator_membership_id == successor.membership_id for each in lent):
        raise NotToYourself("You stand in for the successor, so the tasks would be yours. Ask another administrator.")
    succession = Succession(leaver, successor, roster.members.get(request.document_owner_ref or "") or successor)
    plan = sync.plan_offline(roster, _directory_changes(roster, leaver, successor), tx.now)
    require_lasting_admin(plan.roster, tx.now)
    return Departure(succession, plan, delegations.standing(tx).involving(leaver.membership_id, tx.now))


def depart(tx: Tx, actor: Actor, request: Offboarding) -> Departure:
    departure = prepare(tx, actor, request)
    directory.change_configuration(tx)
    sync.apply(tx, actor, departure.plan)
    for delegation in departure.delegations:
        delegations.end(tx, actor, delegation)
    fact = Fact("MEMBER_OFFBOARDED", "MEMBER", departure.succession.leaver.membership_id, request.to_json())
    audit.record(tx, audit.of_configuration(tx), actor, [fact])
    return departure


def foresee(tx: Tx, actor: Actor, departure: Departure, document_id: UUID) -> Impact:
    document = access.ask_documents(tx, [document_id]).get()[document_id]
    world = replace(runs.world(tx), roster=departure.plan.roster)
    return _impact(actor, departure.succession, document, runs.latest(tx, document), world)


def move(tx: Tx, actor: Actor, succession: Succession, document: Document) -> Impact:
    """The caller holds the document's lock."""
    impact = _impact(actor, succession, document, runs.latest(tx, document), runs.world(tx))
    if impact.run and impact.run.facts:
        runs.save(tx, actor, impact.run)
    elif impact.new_owner:
        sealing.save(tx, document, impact.document)
    if impact.new_owner and succession.heir:
        facts = {"previousOwner": succession.leaver.display_name, "owner": succession.heir.display_name}
        audit.record(tx, audit.of_document(document.id), actor, [Fact("OWNER_CHANGED", "DOCUMENT", document.id, facts)])
    return impact


def _impact(actor: Actor, succession: Succession, document: Document, latest: Run | None, world: World) -> Impact:
    run = latest if latest and latest.workflow.is_live else None
    barred = against_administering(actor, document.legal_entity_ref, document.relations(actor.membership_id))
    handled = barred is None and access.sight(actor, document) is not None
    after, moved = rules.bequeath(document, succession) if handled else document, Moved()
    if run and handled:
        run.document = after
        moved = rules.hand_over_run(run, actor, succession, world)
    new_owner = after.owner_membership_id != document.owner_membership_id
    return Impact(after, run, handled, moved, new_owner, blocked.obstacles(run, world) if run else [])


def _faults(request: Offboarding, roster: Roster, tx: Tx) -> Iterator[FieldError]:
    if request.member_ref not in roster.members:
        yield FieldError("/memberRef", "unknown-reference", f"There is no member {request.member_ref!r}.")
    for at, ref in (("/successorRef", request.successor_ref), ("/documentOwnerRef", request.document_owner_ref)):
        member = roster.members.get(ref or "")
        if ref and (member is None or ref == request.member_ref or not roster.is_active(member, tx.now)):
            yield FieldError(at, "unknown-reference", "Name another member, who is active.")


def _directory_changes(roster: Roster, leaver: Member, successor: Member | None) -> Json:
    members: list[Json] = [{"ref": leaver.ref, "status": "ENDED"}]
    if successor is None:
        return {"members": members}
    # The successor's own line goes to the leaver's manager, or someone would end up managing themselves.
    own_line = {successor.ref, *(manager.ref for manager in roster.managers_of(successor))}
    members += [
        {"ref": member.ref, "managerRef": leaver.manager_ref if member.ref in own_line else successor.ref}
        for member in roster.members.values()
        if member.manager_ref == leaver.ref
    ]
    centers = [
        {"ref": ref, "ownerRef": successor.ref}
        for ref, center in roster.cost_centers.items()
        if center.owner_ref == leaver.ref
    ]
    return {"members": members, "costCenters": centers}
