class CannotRun(Exception):
    """Why a command stops. Each reason names a cause and its fix, holds no secret, and is shown without a traceback."""

    def __init__(self, *reasons: str) -> None:
        super().__init__(*reasons)
        self.reasons = reasons
