from functools import partial

import psycopg

from tests.support.company import ok
from tests.support.policies import invoice_of, payslip_of
from tests.support.round_trips import tapped
from tests.support.stored import acme_with_payroll


def test_the_wire_counts_each_wait_for_the_server(deployment):
    with tapped(deployment.url("app")) as wire, psycopg.connect(wire.url, autocommit=True) as connection:

        def one_by_one():
            return [connection.execute("select %s::int", [number]).fetchone() for number in range(2)]

        def pipelined(work):
            with connection.pipeline():
                return work()

        assert wire.during(lambda: connection.execute("select 1"))[1] == 1
        assert wire.during(one_by_one) == ([(0,), (1,)], 2)
        assert wire.during(lambda: pipelined(lambda: [connection.execute("select 2") for _ in range(3)]))[1] == 1
        assert wire.during(lambda: pipelined(one_by_one))[1] == 3


def test_an_approve_takes_three_round_trips_and_at_most_six(deployment, clock):
    clock.freeze("2031-03-03T10:00:00Z")
    acme = acme_with_payroll(deployment)
    acme.syncs(exchangeRates=[{"date": "2031-03-03", "from": "EUR", "to": "SEK", "rate": "11.00"}])
    invoice, payslip = acme.erp.submits(invoice_of("4000.00 EUR")), acme.pia.submits(payslip_of("31000.00 SEK"))
    counts = {}

    with tapped(deployment.url("app")) as wire, deployment.serve(url=wire.url, pool_size=1) as http:
        # Anna's request has to look the tenant up, and both hers and Bo's to load a directory that has changed.
        for ref, document in (("anna", invoice), ("hanna", payslip), ("bo", invoice), ("fia", invoice)):
            task, approver = getattr(acme, ref).task_for(document), getattr(acme.through(http), ref)
            if ref in ("anna", "bo"):
                acme.hires(f"newcomer-before-{ref}")
            answer, counts[ref] = wire.during(partial(approver.tries_to_approve, task, comment="Seen."))
            ok(answer)

    assert (invoice.state, payslip.state) == ("APPROVED", "APPROVED")
    assert all(0 < count <= 6 for count in counts.values()), counts
    assert counts["fia"] == 3
