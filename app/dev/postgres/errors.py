"""Why the embedded server cannot run."""


class PostgresError(Exception):
    """The message says the cause and the fix."""


class BinariesUnavailable(PostgresError):
    """PostgreSQL is not installed and could not be downloaded."""


def last_lines(output: str, count: int = 8) -> str:
    return "\n".join(f"  {line}" for line in output.strip().splitlines()[-count:])
