"""How many past documents one back-test compares in a second, on PostgreSQL with fsync on.

The invoices are submitted over HTTP. Each has three coded lines, and every fifth is in euros. The draft replaces the
template that routes them all, so each is compiled twice. The time runs from the request until the operation has ended.
"""

import argparse
import logging
import random
import time
from datetime import timedelta

import structlog

from app.dev.postgres import embedded_postgres, scratch_dir
from tests.support.company import Company
from tests.support.deployment import deployed
from tests.support.life import Backtest
from tests.support.policies import above, invoice_of, standard_template

TARGET = 500
_CENTERS = 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=5000)
    parser.add_argument("--members", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.documents < 1 or options.rounds < 1 or options.members < _CENTERS:
        parser.error(f"give at least 1 document, 1 round and {_CENTERS} members")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with (
        scratch_dir() as folder,
        embedded_postgres(folder, durable=True) as postgres,
        deployed(postgres.url) as deployment,
    ):
        company = _company(deployment, options.members)
        print(f"Submitting {options.documents} invoices among {options.members} members ...", flush=True)
        expected = _submit(company, options.documents)
        lowered = standard_template()
        lowered["steps"][1]["includeWhen"] = above("5000.00 SEK")
        draft = company.drafts_template(lowered)
        rates = sorted(_measure(company, draft, options.documents, expected) for _ in range(options.rounds))
    median = rates[len(rates) // 2]
    print(f"Median: {median:.0f} documents a second. The target is {TARGET}.")
    return 0 if median >= TARGET else 1


def _company(deployment, members: int) -> Company:
    company = Company(deployment)
    company.hires(*(f"m{number}" for number in range(members)))
    company.syncs(
        costCenters=[{"ref": f"c{n}", "name": f"Centre {n}", "ownerRef": f"m{n}"} for n in range(_CENTERS)],
        exchangeRates=[
            {"date": str((deployment.clock() - timedelta(days=1)).date()), "from": "EUR", "to": "SEK", "rate": "11"}
        ],
    )
    company.publishes(standard_template())
    return company


def _submit(company: Company, count: int) -> int:
    """Gives how many of them lie between the two thresholds."""
    chance, between = random.Random(1), 0
    for number in range(count):
        currency, rate = ("EUR", 11) if number % 5 == 0 else ("SEK", 1)
        share, center = chance.randrange(100, 8000) // rate, f"c{chance.randrange(_CENTERS)}"
        lines = [{"amount": f"{share}.00", "accountRef": str(account)} for account in (4010, 5410, 6540)]
        due = "2030-01-31"
        company.erp.submits(invoice_of(f"{3 * share}.00 {currency}", costCenterRef=center, lines=lines, dueDate=due))
        between += 5000 < 3 * share * rate <= 10000
    return between


def _measure(company: Company, draft: dict, documents: int, expected: int) -> float:
    wall, cpu = time.perf_counter(), time.process_time()
    totals = Backtest(company.paula, draft).run().totals
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if (totals["compared"], totals["changed"], totals["refusedByBoth"]) != (documents, expected, 0):
        raise SystemExit(f"Expected {expected} changes among {documents} documents, and got {totals}.")
    print(
        f"{documents} compared, {expected} changed: {wall:.2f} s, {documents / wall:.0f} a second; "
        f"{cpu:.2f} s of CPU outside PostgreSQL, {documents / cpu:.0f} a CPU second"
    )
    return documents / wall
