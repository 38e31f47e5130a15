"""The directory as it stands, and the locks that keep it still while a command relies on it."""

from datetime import date, timedelta
from uuid import uuid4

from app.db.cache import StampedCache
from app.db.tx import Tx
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster
from app.directory.store import entries, rates, tenants
from app.kernel.actor import Role
from app.kernel.refusal import NotFound

READERS = (Role.TENANT_ADMIN, Role.POLICY_EDITOR, Role.POLICY_PUBLISHER, Role.WORKFLOW_ADMIN, Role.AUDITOR)

_rosters: StampedCache[Roster] = StampedCache()


def rely_on_configuration(tx: Tx) -> None:
    """Hold the directory and the live policy still until the end, so nothing commits on revoked authority."""
    tx.lock("authority", shared=True)


def prepare_to_configure(tx: Tx) -> None:
    """Wait for other changes to the configuration. Decisions carry on while this one is validated."""
    tx.lock("configuration")


def change_configuration(tx: Tx) -> None:
    """Wait for the commands under way and hold back new ones. Call it after validating and before reading the clock."""
    tx.lock("authority")
    tenants.set_stamp(tx, uuid4())


def roster(tx: Tx) -> Roster:
    if Roster not in tx.memo:
        row = tenants.ask_pinned(tx).get()
        if row is None:
            raise NotFound
        tx.memo[Roster] = _rosters.get(tx, row.configuration_stamp, lambda: entries.load(tx, row))
    found: Roster = tx.memo[Roster]
    return found


def rates_on(tx: Tx, day: date) -> RateTable:
    if (RateTable, day) not in tx.memo:
        age = roster(tx).settings.maximum_rate_age_days
        tx.memo[RateTable, day] = RateTable(rates.between(tx, day - timedelta(days=age), day), day, age)
    table: RateTable = tx.memo[RateTable, day]
    return table
