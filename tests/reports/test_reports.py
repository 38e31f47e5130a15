"""What the reports hold, and what they add up to."""

from datetime import timedelta

import pytest

from app.queries.reports import exceptions, reading, source, stretches
from tests.support import lifecycle
from tests.support.books import amounts, place_entries, report, totals
from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of, step, template

REPORTS = list(reading.REPORTS)


def by_name(books, rows):
    names = {made.id: name for name, made in vars(books).items()}
    return {names[row["documentId"]]: row for row in rows}


def states(books, name, **filters):
    return {key: row["state"] for key, row in by_name(books, report(books.company.audrey, name, **filters)).items()}


def test_the_population_is_every_document_with_its_state(books):
    assert states(books, "population") == {
        **dict.fromkeys(("approved", "american", "automatic", "overridden"), "APPROVED"),
        **dict.fromkeys(("credit", "euros", "proposal", "late"), "IN_REVIEW"),
        **dict.fromkeys(("draft", "amended"), "DRAFT"),
        "returned": "RETURNED",
        "refused": "REJECTED",
        "cancelled": "CANCELLED",
    }


def test_a_row_says_who_approved_what_under_which_policy(books):
    rows = by_name(books, report(books.company.audrey, "population"))

    told = {
        "supplierName": "=Nordkabel; @AB",
        "dueDate": "2025-01-29",
        "templateKey": "policy",
        "submittedByRef": "erp",
        "submittedAt": "2024-12-02T09:00:00.000Z",
        "decidedAt": "2024-12-05T23:30:00.000Z",
        "approvalMode": "STANDARD",
        "approvedByRefs": ["anna", "cecilia"],
    }
    assert {name: rows["approved"][name] for name in told} == told
    overridden = rows["overridden"]
    assert (overridden["approvalMode"], overridden["approvedByRefs"]) == ("EMERGENCY_OVERRIDE", ["odile"])
    assert (rows["amended"]["approvalMode"], rows["draft"]["versionNo"]) == (None, None)
    assert amounts(rows["credit"]) == ["-200.00 SEK"]
    assert amounts(rows["proposal"]) == ["3.00 EUR", "33.00 SEK"]


def test_control_totals_keep_currencies_apart(books):
    whole = totals(books.company.audrey, "population")
    invoices = totals(books.company.audrey, "population", documentType="SUPPLIER_INVOICE", state="IN_REVIEW")

    assert (whole["rows"], amounts(whole)) == (13, ["303.00 EUR", "1545.10 SEK", "90.00 USD"])
    assert [each["count"] for each in whole["currencies"]] == [2, 11, 1]
    assert [(each["group"], each["count"], each["amount"]["value"]) for each in invoices["groups"]] == [
        ("IN_REVIEW", 1, "300.00"),
        ("IN_REVIEW", 2, "-193.00"),
    ]


def test_the_period_can_be_that_of_creation_submission_or_decision(books):
    day = {"from": "2024-12-03T09:00:00Z", "until": "2024-12-05T23:30:00Z"}

    assert states(books, "population", **day) == {}
    assert set(states(books, "population", periodOf="DECIDED", **day)) == {
        "returned",
        "refused",
        "cancelled",
        "amended",
    }
    assert set(states(books, "population", periodOf="SUBMITTED", **{"from": day["until"]})) == {"late"}


def test_unapproved_amounts_are_as_they_stood_at_the_end_of_each_entitys_day(books):
    waiting = dict.fromkeys(("credit", "euros", "proposal", "overridden"), "IN_REVIEW")
    always = waiting | {"draft": "DRAFT", "returned": "RETURNED"}

    assert states(books, "unapproved", asOf="2024-12-01") == {}
    # Two invoices were approved at one instant, which is on the fifth only in New York.
    assert states(books, "unapproved", asOf="2024-12-05") == always | {"approved": "IN_REVIEW"}
    assert states(books, "unapproved", asOf="2024-12-06") == always
    assert states(books, "unapproved", asOf="2024-12-10") == always | {"amended": "DRAFT", "late": "IN_REVIEW"}
    then = by_name(books, report(books.company.audrey, "unapproved", asOf="2024-12-05"))["approved"]
    assert (then["approvedByRefs"], then["decidedAt"], then["approvalMode"]) == (["anna"], None, None)
    assert amounts(totals(books.company.audrey, "unapproved", asOf="2024-12-05")) == ["303.00 EUR", "958.10 SEK"]


def test_an_earlier_date_keeps_the_amount_of_the_version_that_was_waiting_then(company, clock):
    company.publishes(template(step("only", "anna")))
    invoice, tomorrow = company.erp.submits(invoice_of("100.00 SEK")), clock().date() + timedelta(days=1)
    clock.advance(days=3)
    company.anna.rejects(invoice)
    invoice.resubmit(grossAmount="120.00")

    assert amounts(totals(company.audrey, "unapproved", asOf=str(tomorrow))) == ["100.00 SEK"]
    assert amounts(totals(company.audrey, "unapproved")) == ["120.00 SEK"]


def test_exceptions_are_what_went_another_way_than_the_plain_one(books):
    rows = report(books.company.audrey, "exceptions")
    automatic, reassigned, delegated, benefit, override = rows

    assert [(row["kind"], row["documentId"], row["actorRef"]) for row in rows] == [
        ("AUTOMATIC_APPROVAL", books.automatic.id, None),
        ("REASSIGNMENT", books.credit.id, "anna"),
        ("DELEGATED_APPROVAL", books.approved.id, "cecilia"),
        ("SELF_BENEFIT", None, "admin"),
        ("OVERRIDE", books.overridden.id, "odile"),
    ]
    assert amounts(automatic) == ["400.00 SEK"]
    assert (reassigned["inPlaceOf"], reassigned["givenTo"], reassigned["reason"]) == ("Anna", "Carl", "Away this week.")
    assert (delegated["inPlaceOf"], delegated["stepKey"]) == ("Bo", "second")
    assert (benefit["concerns"], benefit["gains"]) == ("admin", ["reviewer"])
    assert (override["concerns"], override["review"]) == ("INC-71", "AWAITING_REVIEW")
    assert override["reason"] == "The bank's cut-off is in ten minutes."
    assert report(books.company.audrey, "exceptions", kind="OVERRIDE") == [override]
    assert report(books.company.audrey, "exceptions", actorRef="anna") == [reassigned]
    assert report(books.company.audrey, "exceptions", actorRef="erp") == []
    assert report(books.company.audrey, "exceptions", until="2024-12-03T09:00:00Z") == [automatic]


def test_dismissing_a_duplicate_and_publishing_ones_own_template_are_exceptions(company):
    company.changes("paula", roles=["policy-editor", "policy-publisher"])
    company.syncs(settings={"requireSecondPublisher": False})
    draft = company.drafts_template(template(step("only", "anna")))
    ok(company.paula.post("/templates/policy/versions/1/publish", {}, etag=draft["etag"]))
    company.erp.submits(invoice_of("10.00 SEK", displayRef="F-1"))
    twin = company.erp.drafts(invoice_of("10.00 SEK", displayRef="F-1"))
    ok(lifecycle.on_document(company.wanda, twin, "duplicate-dismissals", "Two deliveries."), 201)
    place_entries(company)

    published, dismissed = report(company.audrey, "exceptions")

    assert (published["kind"], published["actorRef"], published["concerns"]) == ("SELF_PUBLISHED", "paula", "policy v1")
    assert (dismissed["kind"], dismissed["reason"]) == ("DUPLICATE_DISMISSED", "Two deliveries.")
    assert amounts(dismissed) == ["10.00 SEK"]


def test_ageing_says_how_long_each_run_has_waited_and_for_whom(books, clock):
    clock.freeze("2024-12-11T09:00:00Z")

    rows = by_name(books, report(books.company.audrey, "ageing"))
    bands = totals(books.company.audrey, "ageing", documentType="SUPPLIER_INVOICE")["groups"]

    assert {name: (row["ageDays"], row["overdue"], row["waitingForRefs"]) for name, row in rows.items()} == {
        "credit": (9, True, ["carl"]),
        "euros": (9, True, ["anna"]),
        "proposal": (9, True, ["anna"]),
        "late": (1, False, ["anna"]),
    }
    assert [each["group"] for each in bands] == ["1-2 days", "7-13 days", "7-13 days"]


def test_cycle_time_is_by_run_and_an_amendment_does_not_undo_it(books):
    december = {"until": "2025-01-01T00:00:00Z", "documentType": "SUPPLIER_INVOICE", "outcome": "APPROVED"}
    day, slow = 86_400, 3 * 86_400 + 52_200

    rows = by_name(books, report(books.company.audrey, "cycle-time", **december))
    (figures,) = totals(books.company.audrey, "cycle-time", **december)["cycleTimes"]

    assert {name: (row["seconds"], row["slowestStepKey"]) for name, row in rows.items()} == {
        "amended": (day, "first"),
        "approved": (slow, "second"),
        "american": (slow, "second"),
    }
    assert (figures["runs"], figures["medianSeconds"], figures["longestSeconds"]) == (3, slow, slow)


@pytest.mark.parametrize("name", REPORTS)
def test_small_pages_and_portions_give_the_same_rows_that_the_totals_count(books, monkeypatch, name):
    whole = report(books.company.audrey, name)
    monkeypatch.setattr(exceptions, "STRETCH", 13)
    monkeypatch.setattr(stretches, "ROWS", 2)
    monkeypatch.setattr(stretches, "_ROUNDING", 0)
    monkeypatch.setattr(source, "BYTES_AT_A_TIME", 1)

    assert report(books.company.audrey, name, limit=2) == whole
    assert totals(books.company.audrey, name)["rows"] == len(whole) > 2


@pytest.mark.parametrize("name", ["population", "exceptions", "unapproved", "ageing"])
def test_a_payslip_is_in_rows_and_totals_only_with_the_clearance_and_then_on_record(books, name):
    acme, payslips = books.company, {"documentType": "PAYSLIP"}

    def reads():
        return acme.rows("audit_events", "actor_membership_id = %s order by chain_no", acme.clara.id)

    before = len(reads())
    assert report(acme.audrey, name, **payslips) == []
    assert totals(acme.audrey, name, **payslips)["rows"] == 0
    assert [amounts(row) for row in report(acme.clara, name, **payslips)] == [["41234.56 SEK"]]
    assert amounts(totals(acme.clara, name, **payslips)) == ["41234.56 SEK"]
    assert [(each.action, each.document_id and str(each.document_id)) for each in reads()[before:]] == [
        ("RESTRICTED_READ", books.payslip.id),
        ("RESTRICTED_TOTALS_READ", None),
    ]


def test_an_auditor_of_one_legal_entity_sees_that_entity_alone(books):
    dieter = books.company.dieter

    for name in ("population", "unapproved", "ageing"):
        assert set(by_name(books, report(dieter, name))) == {"euros"}
    assert (
        report(dieter, "exceptions") == report(dieter, "cycle-time") == totals(dieter, "cycle-time")["cycleTimes"] == []
    )
    assert report(dieter, "population", legalEntityRef="entity-se") == []


def test_a_misspelt_filter_is_refused_rather_than_answered_with_a_clean_report(books):
    wrong = {"legalEntityRef": "entity-sw", "documentType": "INVOICE", "actorRef": "ana"}
    window = {"from": "2024-12-02T00:00:00Z", "until": "2024-12-01T00:00:00Z"}

    answer = books.company.audrey.get("/reports/exceptions", **wrong, **window)

    assert pointers(answer) == {"/legalEntityRef", "/documentType", "/actorRef", "/until"}
    assert "Did you mean 'anna'?" in answer.text


def test_a_report_too_large_to_add_up_is_refused_and_never_added_up_in_part(books, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ADDED_UP", 13)
    assert totals(books.company.audrey, "population")["rows"] == 13

    monkeypatch.setattr(reading, "MOST_ADDED_UP", 12)
    assert refusal(books.company.audrey.get("/reports/population/totals")) == (422, "too-many-to-add-up")
