"""`attestary repair`: showing a plan, or carrying it out."""

from contextlib import closing

from app.cli.caller import COMMAND_LINE, command_origin, one_line, system_user
from app.cli.slugs import named
from app.cli.terminal import say
from app.db.keyring import CannotDecrypt
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.refusal import Refusal
from app.operations.reconcile import repairs
from app.operations.reconcile.repairs import CannotRepair, Plan, Repair
from app.wiring import checks
from app.wiring.build import open_database
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging


def run_repair(slug: str, repair: Repair, reason: str | None, *, apply: bool) -> None:
    if apply and reason is None:
        raise CannotRun("--apply needs a --reason, for the tenant's audit ledger.")
    reason = one_line(reason or "", "--reason") if apply else ""
    settings = checks.for_tenant_change()
    configure_logging(settings)

    def at_home(tx: Tx) -> Plan:
        if (home := directory.roster(tx).tenant.home_region) != settings.region:
            raise CannotRepair(f"This tenant's home region is {home}. Repair it there.")
        return repair(tx)

    def work(tx: Tx) -> Plan:
        by = {"issuer": COMMAND_LINE, "subject": system_user()}
        return repairs.carry_out(tx, at_home, by, reason) if apply else repairs.preview(tx, at_home)

    try:
        with closing(open_database(settings)) as db:
            plan = db.run(named(db, [slug])[slug], work, command_origin())
    except (CannotRepair, CannotDecrypt) as error:
        raise CannotRun(f"{error} Nothing was changed.") from None
    except Refusal as refusal:
        raise CannotRun(f"{refusal.detail} Preview the repair again to see whether it is still needed.") from None
    say(plan.effect)
    say("Done, and recorded in the ledger." if apply else 'Nothing was changed. To do it, add --apply --reason "...".')
