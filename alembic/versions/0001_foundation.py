"""The tables, and the roles, row security and triggers that guard them."""

from pathlib import Path

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    connection = op.get_bind().connection.driver_connection
    for part in ("tables", "guards"):
        connection.execute(Path(__file__).with_name(f"0001_{part}.sql").read_text(encoding="utf-8"))
