"""Live runs, oldest first, with what blocks them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import Integer, Uuid, or_, select

from app.authz.model import Sight
from app.db.sql import Sql, mine, param
from app.db.tx import Row, Tx
from app.execution.model import Run
from app.execution.rules.blocked import Obstacle, obstacles
from app.execution.service import runs, sight
from app.execution.tables import workflow_instances as workflows
from app.intake.service import access
from app.intake.tables import documents
from app.kernel.actor import Actor, Role
from app.policy.service import current as policies
from app.queries.scan import scan
from app.queries.visible import VISIBLE, in_reach, reader

_LIVE = Sql(
    select(workflows.c.id, workflows.c.document_id)
    .where(mine(workflows), workflows.c.completed_at.is_(None), workflows.c.id > param("after", Uuid))
    .where(mine(documents), documents.c.id == workflows.c.document_id, or_(VISIBLE, in_reach("administers")))
    .order_by(workflows.c.id)
    .limit(param("limit", Integer))
)


@dataclass(frozen=True, slots=True)
class Listed:
    run: Run
    # False where an administrator lacks a blocked run's clearance: only its id and reason are shown.
    seen: bool
    obstacles: list[Obstacle]
    # Its template version is no longer the live one.
    outdated: bool


def live_runs(
    tx: Tx, actor: Actor, after: UUID | None, limit: int, *, blocked: bool | None, outdated: bool | None
) -> tuple[list[Listed], UUID | None]:
    world, policy, who = runs.world(tx), policies.policy(tx), reader(tx, actor)

    def judge(rows: Sequence[Row]) -> Iterator[Listed | None]:
        loaded = runs.load(tx, {row.id: row.document_id for row in rows})
        for run in (loaded[row.id] for row in rows):
            live_ids = {version.id for version in policy.candidates(run.document.document_type, run.entity)}
            listed = Listed(
                run,
                sight.of_run(tx, actor, run) is Sight.FULL,
                obstacles(run, world),
                run.workflow.template_version_id not in live_ids,
            )
            if listed.seen:
                shown = blocked in (None, bool(listed.obstacles)) and outdated in (None, listed.outdated)
            else:
                shown = (
                    bool(blocked and listed.obstacles)
                    and outdated is None
                    and actor.holds(Role.WORKFLOW_ADMIN, entity=run.entity)
                )
            yield listed if shown else None

    found, last = scan(
        lambda start, size: tx.rows(_LIVE, after=start or UUID(int=0), limit=size, **who),
        judge,
        lambda row: row.id,
        after,
        limit,
        budget=5000,
    )
    for listed in found:
        access.note_read(tx, listed.run.document, "WORKFLOWS")
    return found, last
