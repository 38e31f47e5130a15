from datetime import datetime

import pytest

from app.compiler.rules.deadlines import due
from app.directory.model.calendar import WorkingDays
from app.policy.model.template import Deadline
from tests.support.compiling import Desk
from tests.support.policies import invoice_of, step, template


def due_at(deadline, now, directory=None, **content):
    desk = Desk(template(step("s", "anna", deadline=deadline)), now=now, **directory or {})
    return desk.compiles(invoice_of("1 SEK", **content)).steps[0].due_at


def after(duration, **more):
    return {"basis": "ACTIVATED_AT", "after": duration, **more}


@pytest.mark.parametrize(
    ("deadline", "now", "expected"),
    [
        (after("P2D"), "2027-01-15T10:00+01:00", "2027-01-17T10:00+01:00"),
        (after("P1W"), "2027-01-15T10:00+01:00", "2027-01-22T10:00+01:00"),
        (after("P2D", workingDays=True), "2027-01-15T10:00+01:00", "2027-01-19T10:00+01:00"),
        (after("P1DT2H", workingDays=True), "2027-01-16T10:00+01:00", "2027-01-18T12:00+01:00"),
        # Still Thursday in UTC, and Friday in Stockholm.
        (after("P1D", workingDays=True), "2027-01-15T00:30+01:00", "2027-01-18T00:30+01:00"),
        # Christmas Eve is no public holiday, but nobody is at work.
        (after("P1D", workingDays=True), "2026-12-23T10:00+01:00", "2026-12-28T10:00+01:00"),
        # The clocks go forward on 28 March and back on 31 October.
        (after("P1D"), "2027-03-27T10:00+01:00", "2027-03-28T10:00+02:00"),
        (after("PT24H"), "2027-03-27T10:00+01:00", "2027-03-28T11:00+02:00"),
        (after("P1D"), "2027-03-27T02:30+01:00", "2027-03-28T03:30+02:00"),
        (after("P1D"), "2027-10-30T02:30+02:00", "2027-10-31T02:30+02:00"),
        (after("PT10M"), "2027-10-31T02:30+01:00", "2027-10-31T02:40+01:00"),
    ],
)
def test_days_keep_the_local_time_and_hours_are_elapsed_time(deadline, now, expected):
    assert due_at(deadline, now) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("deadline", "expected"),
    [
        ({"basis": "DOCUMENT_DUE_DATE"}, "2027-03-30T23:59:59.999+02:00"),
        ({"basis": "DOCUMENT_DUE_DATE", "before": "PT4H"}, "2027-03-30T19:59:59.999+02:00"),
        ({"basis": "DOCUMENT_DUE_DATE", "before": "P3D"}, "2027-03-27T23:59:59.999+01:00"),
        # Easter lies between.
        ({"basis": "DOCUMENT_DUE_DATE", "before": "P1D", "workingDays": True}, "2027-03-25T23:59:59.999+01:00"),
        ({"basis": "PAYROLL_DATE", "before": "P1D"}, "2027-02-24T23:59:59.999+01:00"),
        ({"basis": "PERIOD_END", "after": "P2D"}, "2027-02-02T23:59:59.999+01:00"),
    ],
)
def test_a_date_means_the_end_of_that_local_day(deadline, expected):
    dates = {"dueDate": "2027-03-30", "payrollDate": "2027-02-25", "periodEnd": "2027-01-31"}
    assert due_at(deadline, "2027-01-15T10:00Z", **dates) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(("day", "late"), [("2027-01-01", True), ("2027-01-17", True), (None, False)])
def test_a_past_or_absent_date_gives_one_working_day(day, late):
    friday, base = datetime.fromisoformat("2027-01-15T10:00Z"), day and datetime.fromisoformat(day).date()
    deadline = Deadline(basis="DOCUMENT_DUE_DATE", before="P3D")
    found = due(deadline, base, friday, "Europe/Stockholm", WorkingDays("SE").__contains__)
    assert found == (datetime.fromisoformat("2027-01-18T10:00Z"), late)


def test_each_legal_entity_has_its_own_calendar():
    two_days, tuesday = after("P2D", workingDays=True), "2027-01-05T10:00Z"
    own = {"ref": "own", "weekend": ["THURSDAY", "FRIDAY"], "closedDates": ["2027-01-09"], "openDates": ["2027-01-06"]}
    directory = {"calendars": [own], "legalEntities": [{"ref": "entity-de", "calendarRef": "own"}]}
    assert due_at(two_days, tuesday).day == 8
    assert due_at(two_days, tuesday, legalEntityRef="entity-de").day == 7
    assert due_at(two_days, tuesday, directory, legalEntityRef="entity-de").day == 10


@pytest.mark.parametrize(("day", "year"), [("1900-01-01", 2027), ("2999-12-31", 3001)])
def test_the_earliest_and_latest_dates_have_deadlines(day, year):
    longest = {"basis": "DOCUMENT_DUE_DATE", "after": "P366D", "workingDays": True}
    assert due_at(longest, "2027-01-15T10:00Z", dueDate=day).year == year
