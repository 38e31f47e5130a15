from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from app.authz.rules.actors import as_absent
from app.directory.service import current as directory
from app.kernel.refusal import MissingRole
from app.queries.ageing import ageing
from app.queries.bottlenecks import Pace, by_approver, by_step
from app.queries.process import Slice
from tests.support.company import ok
from tests.support.lifecycle import asks, on_investigation
from tests.support.policies import invoice_of, payslip_of, step, template

HOUR = timedelta(hours=1)


def figures(company, ref, query, *period, **wanted):
    def ask(tx):
        return query(tx, as_absent(directory.roster(tx).members[ref], tx.now), Slice(**wanted), *period)

    return company.http.app.state.services.gateway.db.run(UUID(company.id), ask, snapshot=True)


def test_a_run_ages_into_the_next_band_on_the_day(acme, clock):
    clock.freeze()
    acme.erp.submits(invoice_of("100.00 SEK"))
    paused = acme.erp.submits(invoice_of("-50.00 SEK"))
    ok(asks(acme.anna, paused, acme.sam), 201)
    acme.anna.rejects(acme.erp.submits(invoice_of("7.00 SEK")))
    clock.advance(milliseconds=1)
    acme.erp.submits(invoice_of("9.00 SEK"))
    clock.advance(days=3, milliseconds=-1)

    bands = {band.from_days: band for band in figures(acme, "wanda", ageing)}

    assert {days: band.runs for days, band in bands.items()} == {0: 0, 1: 1, 3: 2, 7: 0, 14: 0, 30: 0}
    assert (bands[3].until_days, bands[3].paused, bands[3].overdue) == (7, 1, 1)
    assert [(each.value, each.currency) for each in bands[3].amounts] == [(Decimal(150), "SEK")]


def test_a_step_s_time_leaves_out_its_pause_and_an_approver_s_does_not(acme, clock):
    start = clock.freeze()
    quick, slow, _ = (acme.erp.submits(invoice_of("100.00 SEK")) for _ in range(3))
    clock.advance(hours=1)
    acme.anna.approves(quick)
    ok(asks(acme.anna, slow, acme.sam), 201)
    clock.advance(hours=10)
    ok(on_investigation(acme.anna, slow, "withdraw", reason="Found it."))
    clock.advance(hours=50)
    acme.anna.rejects(slow)
    period = start, clock() + HOUR

    steps = {each.step_key: each.pace for each in figures(acme, "audrey", by_step, *period)}
    people = {str(each.membership_id): each.pace for each in figures(acme, "audrey", by_approver, *period)}

    assert steps["substance"] == Pace(1, 1, 61 * HOUR, 2, 1, 26 * HOUR, 46 * HOUR)
    assert (steps["finance-final"].waiting, steps["finance-final"].median) == (1, None)
    assert people[acme.anna.id].median == 31 * HOUR
    assert people[acme.fia.id].longest_wait == 60 * HOUR
    later = figures(acme, "audrey", by_step, start + 2 * HOUR, clock() + HOUR)
    assert next(each.pace.decided for each in later if each.step_key == "substance") == 1


def test_figures_hold_only_what_their_reader_oversees(acme, clock):
    acme.publishes(template(step("payroll", "hanna"), key="payslips", types=["PAYSLIP"]))
    acme.pia.submits(payslip_of("30000.00 SEK"))
    acme.erp.submits(invoice_of("100.00 SEK"))
    acme.hires("clara", roles=["auditor"], clearances=["PAYROLL"])
    acme.hires("dieter", roles=[{"roleKey": "workflow-admin", "legalEntityRef": "entity-de"}])
    period = clock() - HOUR, clock() + HOUR

    def counted(ref, **wanted):
        return (
            sum(band.runs for band in figures(acme, ref, ageing, **wanted)),
            len(figures(acme, ref, by_step, *period, **wanted)),
            len(figures(acme, ref, by_approver, *period, **wanted)),
        )

    assert counted("clara") == (2, 2, 2)
    assert counted("audrey") == counted("clara", document_type="PAYSLIP") == (1, 1, 1)
    assert counted("audrey", document_type="PAYSLIP") == counted("dieter") == (0, 0, 0)
    assert counted("clara", legal_entity_ref="entity-de") == (0, 0, 0)
    assert [each.value for each in figures(acme, "clara", ageing)[0].amounts] == [Decimal(100)]
    with pytest.raises(MissingRole):
        counted("admin")
