"""What blocks a run, as its reader is told, and the commands that would free it."""

from uuid import UUID

from app.execution.model import Run
from app.execution.rules.blocked import Obstacle
from app.kernel.model import Model


class ObstacleView(Model):
    code: str
    message: str
    step_key: str
    task_id: UUID | None
    investigation_id: UUID | None


def obstacle_views(obstacles: list[Obstacle]) -> list[ObstacleView]:
    return [ObstacleView.model_validate(obstacle, from_attributes=True) for obstacle in obstacles]


def ways_out(run: Run, obstacles: list[Obstacle]) -> list[tuple[str, UUID]]:
    """Each command with the task, investigation or run that it is for, the least drastic first."""
    found = []
    for obstacle in obstacles:
        if obstacle.task_id:
            found.append(("REASSIGN", obstacle.task_id))
        elif obstacle.investigation_id and run.investigation and run.investigation.state == "ANSWERED":
            found.append(("RESUME", run.workflow.id))
        elif case := obstacle.investigation_id:
            found += [("REASSIGN_INVESTIGATION", case), ("WITHDRAW_INVESTIGATION", case)]
    if obstacles:
        endings = ("WITHDRAW", "CANCEL") if run.document.has_unsafe_file else ("MIGRATE", "WITHDRAW", "CANCEL")
        found += [(action, run.workflow.id) for action in endings]
    return found
