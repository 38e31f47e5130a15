from app.execution.model import Run
from app.execution.rules.blocked import Obstacle
from app.kernel.model import Model
from app.queries.obstacles import ways_out

_PATHS = {
    "REASSIGN": "/tasks/{}/reassign",
    "RESUME": "/workflows/{}/resume",
    "REASSIGN_INVESTIGATION": "/investigations/{}/reassign",
    "WITHDRAW_INVESTIGATION": "/investigations/{}/withdraw",
    "MIGRATE": "/workflows/{}/migrate",
    "WITHDRAW": "/workflows/{}/withdraw",
    "CANCEL": "/workflows/{}/cancel",
}


class Remedy(Model):
    action: str
    method: str = "POST"
    path: str
    """Within the tenant."""


def remedies(run: Run, obstacles: list[Obstacle]) -> list[Remedy]:
    """The commands that would free a blocked run, the least drastic first."""
    return [Remedy(action=action, path=_PATHS[action].format(target)) for action, target in ways_out(run, obstacles)]
