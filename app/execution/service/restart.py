"""Ending a live run and starting a linked one, atomically: for a correction, or for a new policy."""

from dataclasses import dataclass, replace
from uuid import UUID

from app.authz.model import Relation
from app.compiler.model import Snapshot
from app.db.tx import Tx
from app.execution.errors import Erased
from app.execution.model import Run
from app.execution.rules import correct as corrections
from app.execution.rules import ending, investigate
from app.execution.rules.actions import against_migrating
from app.execution.rules.standing import require, require_tag, standing
from app.execution.rules.start import start
from app.execution.service import runs, submit
from app.intake.model import Document, Draft, Version
from app.intake.rules.differences import Difference, differences
from app.intake.rules.rights import joined
from app.intake.service import access, drafts, sealing
from app.intake.service.sealing import Sealing
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.etag import Tag
from app.kernel.ids import new_id
from app.policy.model.content import Content
from app.policy.rules.content import read_content
from app.policy.service import current as policies
from app.policy.service import drafts as templates


@dataclass(frozen=True, slots=True)
class Corrected:
    changes: list[Difference]
    # The run that is live afterwards: a new one if the correction was material.
    run: Run


def correct(tx: Tx, actor: Actor, run: Run, task_id: UUID, tag: Tag, raw: Json, reason: str) -> Corrected:
    """If the corrected document cannot be routed, the correction is refused and the run goes on as it was."""
    task, submitter = run.tasks[task_id], run.workflow.submitted_by_membership_id
    require(standing(run, task, actor, runs.world(tx)))
    require(corrections.against_correcting(run, task))
    require_tag(run, task, tag)
    _, before = _sealed(tx, run.document)
    revised, content = drafts.revise(tx, actor, run.document, before, raw)
    changes = differences(before, content)
    corrections.require_correctable(run, task, changes)
    applicable = [
        *templates.by_ids(tx, [run.workflow.template_version_id]).values(),
        *policies.policy(tx).candidates(revised.document_type, revised.legal_entity_ref),
    ]
    material = corrections.is_material(changes, (version.definition for version in applicable))
    comment_id = run.comment(actor, "CORRECTION_NOTE", reason, task)
    told = [change.model_dump(mode="json") for change in changes]
    run.note("DOCUMENT_CORRECTED", task, material=material, changes=told, commentId=comment_id)
    if not material:
        # The sealed version is the evidence behind earlier decisions, so the new wording stands beside it.
        investigate.ask_to_look_again(run)
        run.announce("annotated")
        runs.save(tx, actor, run)
        return Corrected(changes, run)
    revised = joined(revised, [(actor.membership_id, Relation.CODER)])
    ready = replace(sealing.prepare(tx, revised, Draft(new_id(), content), submitter), before=run.document)
    snapshot = submit.plan(tx, actor, ready, submitter)
    return Corrected(
        changes, _replace(tx, actor, run, "CORRECTED", comment_id, sealing.seal(tx, actor, ready), snapshot)
    )


def preview_migration(tx: Tx, actor: Actor, run: Run) -> Snapshot:
    """The plan that the run's sealed version gets from today's policy and people."""
    require(against_migrating(run, actor))
    document, kind = run.document, policies.policy(tx).types[run.document.document_type]
    version, content = _sealed(tx, document)
    read_content(content.to_json(), kind, runs.world(tx).roster)
    ready = Sealing(document, document, kind, content, version)
    return submit.plan(tx, actor, ready, run.workflow.submitted_by_membership_id)


def migrate(tx: Tx, actor: Actor, run: Run, tag: Tag, reason: str) -> Run:
    require(against_migrating(run, actor))
    tag.require(run.workflow.tag)
    snapshot = preview_migration(tx, actor, run)
    return _replace(tx, actor, run, "MIGRATED", run.comment(actor, "REASON", reason), run.document, snapshot)


def _sealed(tx: Tx, document: Document) -> tuple[Version, Content]:
    version = access.current_version(tx, document)
    if version is None or version.content is None:
        raise Erased
    return version, version.content


def _replace(
    tx: Tx, actor: Actor, old: Run, cause: str, comment_id: UUID, document: Document, snapshot: Snapshot
) -> Run:
    """Approvals always restart, and the submitter stays who it was."""
    world = runs.world(tx)
    ending.supersede(old, cause, comment_id, snapshot.workflow_instance_id, world)
    runs.save(tx, actor, old)
    new = start(old.document, document, snapshot, old, old.workflow.submitted_by_membership_id, world)
    runs.save(tx, actor, new)
    return new
