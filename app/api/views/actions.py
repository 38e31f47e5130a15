from app.execution.rules.actions import Actions
from app.kernel.model import Model


class Unavailable(Model):
    action: str
    code: str
    """The problem that the command would be refused with."""
    message: str


def allowed(actions: Actions) -> list[str]:
    return [name for name, refusal in actions.items() if refusal is None]


def unavailable(actions: Actions) -> list[Unavailable]:
    return [
        Unavailable(action=name, code=refusal.code, message=refusal.detail)
        for name, refusal in actions.items()
        if refusal
    ]
