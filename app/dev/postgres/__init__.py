"""A private PostgreSQL server on loopback, for development, the tests and the benchmark."""

from app.dev.postgres.errors import BinariesUnavailable, PostgresError
from app.dev.postgres.places import default_data_dir, scratch_dir
from app.dev.postgres.server import Server, embedded_postgres

__all__ = ["BinariesUnavailable", "PostgresError", "Server", "default_data_dir", "embedded_postgres", "scratch_dir"]
