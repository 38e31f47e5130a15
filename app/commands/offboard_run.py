"""An offboarding from first to last, or its preview, and the account that the administrator is given of it."""

from collections.abc import Callable
from uuid import UUID

from app.commands import offboard
from app.commands.gateway import Caller, Gateway
from app.commands.offboard import Departure, Impact, Offboarding
from app.db.idempotency import Attempt, Reply
from app.db.tx import Tx
from app.intake.model import Document
from app.intake.service import access
from app.kernel.actor import Actor
from app.kernel.model import Model
from app.queries.holdings import documents_held_by
from app.queries.obstacles import ObstacleView, obstacle_views


class TaskLeft(Model):
    task_id: UUID
    reason: str


class DocumentImpact(Model):
    document_id: UUID | None
    """None where you may not step in: a restricted document without its clearance, or one that concerns you."""
    workflow_id: UUID | None
    tasks_reassigned: int
    tasks_left: list[TaskLeft]
    investigation_reassigned: bool
    owner_changed: bool
    blocked: bool
    obstacles: list[ObstacleView]


class DirectoryImpact(Model):
    delegations_ended: list[UUID]
    cost_centers_moved: list[str]
    reports_moved: list[str]
    authority_ended: list[str]


class OffboardingResult(DirectoryImpact):
    dry_run: bool
    member_ref: str
    tasks_reassigned: int
    workflows_blocked: int
    documents: list[DocumentImpact]


def _of_directory(departure: Departure) -> DirectoryImpact:
    def refs(section: str) -> list[str]:
        changes = departure.plan.changes
        return [
            each.ref
            for each in changes
            if each.section == section and (section, each.ref) != ("members", departure.succession.leaver.ref)
        ]

    return DirectoryImpact(
        delegations_ended=[each.id for each in departure.delegations],
        cost_centers_moved=refs("costCenters"),
        reports_moved=refs("members"),
        authority_ended=refs("authority"),
    )


def _of_document(impact: Impact) -> DocumentImpact:
    return DocumentImpact(
        document_id=impact.document.id if impact.handled else None,
        workflow_id=impact.run.workflow.id if impact.run else None,
        tasks_reassigned=len(impact.moved.task_ids),
        tasks_left=[TaskLeft(task_id=task_id, reason=reason) for task_id, reason in impact.moved.left.items()],
        investigation_reassigned=impact.moved.investigation_id is not None,
        owner_changed=impact.new_owner,
        blocked=bool(impact.obstacles),
        obstacles=obstacle_views(impact.obstacles if impact.handled else []),
    )


def _result(
    body: Offboarding, directory: DirectoryImpact, documents: list[DocumentImpact], *, dry_run: bool
) -> OffboardingResult:
    # Of what the administrator may not touch, only a blocked run is theirs to know of.
    shown = [each for each in documents if each.document_id or each.blocked]
    return OffboardingResult(
        **dict(directory),
        dry_run=dry_run,
        member_ref=body.member_ref,
        tasks_reassigned=sum(each.tasks_reassigned for each in shown),
        workflows_blocked=sum(each.blocked for each in shown),
        documents=shown,
    )


def _survey(tx: Tx, actor: Actor, body: Offboarding) -> tuple[Departure, list[UUID]]:
    departure = offboard.prepare(tx, actor, body)
    return departure, documents_held_by(tx, departure.succession.leaver.membership_id)


def _stored(account: Model) -> Reply:
    return Reply(200, account.model_dump_json().encode())


def preview(tx: Tx, actor: Actor, body: Offboarding) -> OffboardingResult:
    departure, held = _survey(tx, actor, body)
    impacts = [_of_document(offboard.foresee(tx, actor, departure, document_id)) for document_id in held]
    return _result(body, _of_directory(departure), impacts, dry_run=True)


def carry_out(gateway: Gateway, caller: Caller, attempt: Attempt, body: Offboarding) -> Reply:
    """The reply's body is an `OffboardingResult`."""

    def in_parts(part: Callable[[object], Attempt]) -> Reply:
        departed = gateway.write(
            caller,
            part("directory"),
            lambda tx, actor: None,
            lambda tx, actor, _: _stored(_of_directory(offboard.depart(tx, actor, body))),
            configures=True,
        )
        # Read after the membership has ended, when no new task can reach the leaver.
        departure, held = gateway.read(caller, lambda tx, actor: _survey(tx, actor, body))

        def move(document_id: UUID) -> DocumentImpact:
            def act(tx: Tx, actor: Actor, document: Document | None) -> Reply:
                assert document is not None
                return _stored(_of_document(offboard.move(tx, actor, departure.succession, document)))

            moved = gateway.write(
                caller, part(document_id), lambda tx, _: access.ask_locked(tx, document_id).get(), act
            )
            return DocumentImpact.model_validate_json(moved.body)

        return _stored(
            _result(body, DirectoryImpact.model_validate_json(departed.body), list(map(move, held)), dry_run=False)
        )

    return gateway.write_each(caller, attempt, in_parts)
