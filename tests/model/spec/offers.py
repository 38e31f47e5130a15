"""What `allowedActions` and the inbox should hold, found by trying each command on the model."""

from tests.model.spec import asides, commands
from tests.model.spec.commands import STALE, refusal_of

DOCUMENT_ACTIONS = {"EDIT", "SUBMIT", "DELETE", "CANCEL", "AMEND"}


def _is_open(command):
    """Refused for nothing but what the request itself says."""
    why = refusal_of(command).why
    return why in (STALE, "invalid proof") or why.startswith("target")


def _open_among(tries):
    return {action for action, each in tries.items() if any(map(_is_open, each))}


def on_document(world, actor, document):
    asked = (world, actor, document)
    return _open_among(
        {
            "EDIT": [commands.edit(*asked, None, stale=True)],
            "SUBMIT": [commands.submit(*asked, stale=True)],
            "DELETE": [commands.delete(*asked, stale=True)],
            "CANCEL": [commands.cancel_document(*asked, stale=True)],
            "AMEND": [commands.amend(*asked, stale=True)],
        }
    )


def on_run(world, actor, run):
    def each(command, subjects, *more):
        return (command(world, actor, subject, *more, stale=True) for subject in subjects)

    return _open_among(
        {
            "APPROVE": each(commands.approve, run.tasks),
            "REJECT": each(commands.reject, run.tasks),
            "CORRECT": each(commands.correct, run.tasks, None),
            "REASSIGN": each(commands.reassign, run.tasks, actor),
            "INVESTIGATE": each(asides.investigate, [run], actor),
            "RESPOND": each(asides.respond, run.cases),
            "RESUME": each(asides.resume, run.cases),
            "REASSIGN_INVESTIGATION": each(asides.reassign_investigation, run.cases, actor),
            "WITHDRAW_INVESTIGATION": each(asides.withdraw_investigation, run.cases),
            "ADD_APPROVER": each(commands.add_approver, [run], run.step, actor),
            "WITHDRAW": each(commands.withdraw, [run]),
            "CANCEL": each(commands.cancel, [run]),
            "MIGRATE": each(commands.migrate, [run]),
            "OVERRIDE": each(asides.override, [run], None, run.outstanding),
        }
    )


def inbox(world, actor):
    tasks = (task for run in world.runs if run.live for task in run.tasks)
    return [task for task in tasks if not refusal_of(commands.approve(world, actor, task))]
