"""Why the embedded server cannot run."""

from app.wiring.errors import CannotRun


class PostgresError(CannotRun):
    """The message says the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.reasons = tuple(message.splitlines())


class BinariesUnavailable(PostgresError):
    """PostgreSQL is not installed and could not be downloaded."""


def last_lines(output: str, count: int = 8) -> str:
    return "\n".join(f"  {line}" for line in output.strip().splitlines()[-count:])
