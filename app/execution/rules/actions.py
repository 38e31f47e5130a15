"""What a reader could do now, from the same rules that the commands enforce. It guides rendering and grants nothing."""

from app.execution.model import Run, Task, World
from app.execution.rules.standing import against_approving, standing
from app.intake import rules as documents
from app.intake.model import Document
from app.kernel.actor import Actor
from app.kernel.refusal import Refusal

# Each action, with what stands against it or None.
Actions = dict[str, Refusal | None]


def on_task(run: Run, task: Task, actor: Actor, world: World) -> Actions:
    found = standing(run, task, actor, world)
    refusal = found if isinstance(found, Refusal) else None
    return {"APPROVE": refusal or against_approving(run, task), "REJECT": refusal}


def on_run(run: Run, actor: Actor, world: World) -> Actions:
    """An action is open if it is open on any of the reader's tasks."""
    actions: Actions = {}
    for task in run.tasks.values():
        if task.is_open and task.assigned_membership_id == actor.membership_id:
            for name, refusal in on_task(run, task, actor, world).items():
                if name not in actions or refusal is None:
                    actions[name] = refusal
    return actions


def on_document(document: Document, actor: Actor, *, has_draft: bool) -> Actions:
    return {
        "EDIT": documents.against_editing(actor, document),
        "SUBMIT": documents.against_submitting(actor, document, has_draft=has_draft),
    }
