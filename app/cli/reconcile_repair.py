"""`attestary repair`: showing a plan, or carrying it out."""

import re
import secrets
from contextlib import closing
from functools import partial

from app.cli.tenants import system_user
from app.cli.terminal import say
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.db.tx import PLATFORM, Tx
from app.directory.service import current as directory
from app.directory.service import tenants
from app.kernel.actor import Origin
from app.kernel.refusal import Refusal
from app.operations.reconcile import repairs
from app.operations.reconcile.repairs import CannotRepair, Plan, Repair
from app.wiring import checks
from app.wiring.build import open_database
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging


def run_repair(slug: str, repair: Repair, reason: str | None, *, apply: bool) -> None:
    reason = (reason or "").strip()
    if apply and not (3 <= len(reason) <= 1000 and reason.isprintable()):
        raise CannotRun("--apply needs a --reason: one line of 3 to 1000 characters, for the tenant's audit ledger.")
    settings = checks.for_tenant_change()
    configure_logging(settings)

    def at_home(tx: Tx) -> Plan:
        if (home := directory.roster(tx).tenant.home_region) != settings.region:
            raise CannotRepair(f"This tenant's home region is {home}. Repair it there.")
        return repair(tx)

    def work(tx: Tx) -> Plan:
        by = {"issuer": "urn:attestary:cli", "subject": system_user()}
        return repairs.carry_out(tx, at_home, by, reason) if apply else repairs.preview(tx, at_home)

    try:
        with closing(open_database(settings)) as db:
            plan = _in_tenant(db, slug, work)
    except (CannotRepair, CannotDecrypt) as error:
        raise CannotRun(f"{error} Nothing was changed.") from None
    except Refusal as refusal:
        raise CannotRun(f"{refusal.detail} Preview the repair again to see whether it is still needed.") from None
    say(plan.effect)
    say("Done, and recorded in the ledger." if apply else 'Nothing was changed. To do it, add --apply --reason "...".')


def _in_tenant(db: Database, slug: str, work: Repair) -> Plan:
    tenant_id = re.fullmatch(tenants.SLUG, slug) and db.run(PLATFORM, partial(tenants.ask_id, slug=slug)).get()
    if not tenant_id:
        raise CannotRun("There is no tenant with that slug. Check its spelling.")
    return db.run(tenant_id, work, Origin(request_id=f"cli-{secrets.token_hex(13)}", channel="CLI"))
