import pytest

from app.db.sql import Sql
from app.db.tx import PLATFORM
from app.kernel.refusal import Unavailable


def test_a_statement_that_runs_too_long_is_stopped_and_the_connection_is_used_again(deployment):
    with deployment.database(statement_timeout=0.5, pool_size=1) as db:
        with pytest.raises(Unavailable):
            db.run(PLATFORM, lambda tx: tx.rows(Sql("select pg_sleep(60)")))

        assert db.run(PLATFORM, lambda tx: tx.rows(Sql("show statement_timeout"))) == [("500ms",)]
