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


class Remedy(Model):
    action: str
    method: str = "POST"
    path: str
    """Within the tenant."""


def obstacle_views(obstacles: list[Obstacle]) -> list[ObstacleView]:
    return [ObstacleView.model_validate(obstacle, from_attributes=True) for obstacle in obstacles]


def remedies(run: Run, obstacles: list[Obstacle]) -> list[Remedy]:
    """The commands that would free a blocked run, the least drastic first."""
    workflow, paths = f"/workflows/{run.workflow.id}", []
    for obstacle in obstacles:
        case = f"/investigations/{obstacle.investigation_id}"
        if obstacle.task_id:
            paths.append(("REASSIGN", f"/tasks/{obstacle.task_id}/reassign"))
        elif obstacle.investigation_id and run.investigation and run.investigation.state == "ANSWERED":
            paths.append(("RESUME", f"{workflow}/resume"))
        elif obstacle.investigation_id:
            paths += [("REASSIGN_INVESTIGATION", f"{case}/reassign"), ("WITHDRAW_INVESTIGATION", f"{case}/withdraw")]
    if obstacles:
        endings = ("WITHDRAW", "CANCEL") if run.document.has_unsafe_file else ("MIGRATE", "WITHDRAW", "CANCEL")
        paths += [(action, f"{workflow}/{action.lower()}") for action in endings]
    return [Remedy(action=action, path=path) for action, path in paths]
