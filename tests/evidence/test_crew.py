"""Checking a ledger in several processes finds what one process finds."""

from contextlib import closing
from functools import partial

import pytest

from app.cli.evidence.ledger import open_for_checking
from app.records.evidence.service import inspection
from app.records.evidence.service.crew import Crew
from app.wiring.settings import Settings
from tests.support.deployment import MASTER_KEY
from tests.support.evidence import as_owner, inspect
from tests.support.policies import invoice_of


@pytest.mark.slow
def test_other_processes_name_the_same_faults_in_the_same_order(acme, approved, deployment, monkeypatch):
    for amount in ("1.00 SEK", "2.00 SEK"):
        acme.erp.submits(invoice_of(amount))
    with as_owner(acme) as sql:
        sql("update workflow_task_snapshots set required = false")
    monkeypatch.setattr(inspection, "_CHAINS_AT_A_TIME", 1)
    alone = inspect(acme)
    # Only in this process, so it shows that the others did the work.
    monkeypatch.setattr(inspection, "Examination", None)
    settings = Settings(database_url=deployment.url("operator"), master_keys=MASTER_KEY, storage_dir=deployment.folder)

    with closing(Crew(2, partial(open_for_checking, settings, "files"), worth_starting_at=0)) as crew:
        together = inspect(acme, crew=crew)

    assert together == alone
    assert (len({fault.split(":")[0] for fault in alone[0]}), alone[1].files) == (3, 1)
