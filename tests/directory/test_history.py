import pytest

from tests.directory.asking import entry, faults, grant, listed, person, rate, refs
from tests.support.company import Company, ok
from tests.support.policies import invoice_of, role, step, template

GRANTS = [
    grant("anna-it", "anna", "10000 SEK", legalEntityRef="entity-se", costCenterRef="cc-410"),
    grant("bo-ops", "bo", "50000 SEK", costCenterRef="cc-400", documentType="SUPPLIER_INVOICE"),
    grant("cecilia-all", "cecilia", "10000 EUR"),
    grant("fia-ended", "fia", "999999 SEK", status="ENDED"),
    grant("filip-lapsed", "filip", "999999 SEK", validUntil="2031-03-01T00:00:00Z"),
    grant("olle-no-reviewer", "olle", "999999 SEK"),
    grant("dirk-se", "dirk", "999999 SEK", legalEntityRef="entity-se"),
    grant("dirk-de", "dirk", "100 EUR", legalEntityRef="entity-de"),
]


def staffed(deployment):
    company = Company(deployment)
    company.syncs(
        members=[
            person("dirk", roles=[{"roleKey": "reviewer", "legalEntityRef": "entity-de"}]),
            person("robot", kind="SERVICE", roles=["reviewer"]),
        ],
        authority=GRANTS,
        exchangeRates=[rate("2031-03-07", "EUR", "SEK", "10.00")],
    )
    return company


@pytest.fixture(scope="module")
def unchanging(shared_deployment):
    return staffed(shared_deployment)


def test_an_entrys_revisions_say_who_changed_which_fields_and_when(company, clock):
    (ada,) = company.hires("ada", roles=["tenant-admin"])
    clock.freeze("2031-03-10T09:00:00Z")
    ok(ada.put("/members/anna", {"managerRef": None, "email": "anna@acme.example"}))
    company.changes("bo", displayName="Bosse")

    changed, created = listed(company, "/directory/revisions", section="members", ref="anna", limit=1)

    assert (changed["action"], changed["fields"]) == ("UPDATED", ["email", "managerRef"])
    assert (changed["recordedAt"], changed["recordedBy"]["ref"]) == ("2031-03-10T09:00:00.000Z", "ada")
    assert changed["before"] == created["after"]
    assert (created["action"], created["before"], created["recordedBy"]["ref"]) == ("CREATED", None, "admin")
    everything = listed(company, "/directory/revisions")
    assert (everything[0]["ref"], everything[-1]["ref"], everything[-1]["recordedBy"]) == ("bo", "admin", None)
    assert faults(company.admin.get("/directory/revisions", ref="anna")) == {("/section", "required")}


def test_the_first_revision_of_the_settings_names_only_what_it_changed(company):
    company.syncs(settings={"caseNumbers": True})

    assert [each["fields"] for each in listed(company, "/directory/revisions", section="settings")] == [["caseNumbers"]]


def test_every_list_can_be_read_as_it_was(company, clock):
    paths = ["/members", "/cost-centers", "/legal-entities", "/authority", "/calendars", "/roles", "/groups"]
    paths += ["/roles/reviewer/members", "/groups/budget-owners/members", "/exchange-rates"]
    company.syncs(
        authority=GRANTS[:2], calendars=[{"ref": "c"}], exchangeRates=[rate("2031-03-07", "EUR", "SEK", "10")]
    )
    then = {path: listed(company, path) for path in paths}

    clock.freeze("2031-03-10T09:00:00Z")
    company.syncs(
        members=[{"ref": "bo", "status": "ENDED"}, person("nina")],
        costCenters=[{"ref": "cc-400", "ownerRef": "nina"}],
        legalEntities=[{"ref": "entity-de", "status": "ENDED"}],
        calendars=[{"ref": "c", "weekend": []}],
        exchangeRates=[rate("2031-03-07", "EUR", "SEK", "11")],
        settings={"caseNumbers": True},
    )

    just_before = {"asOf": "2031-03-10T08:59:59.999Z"}
    for path in paths:
        assert listed(company, path, **just_before) == then[path]
        assert listed(company, path, asOf="2031-03-10T09:00:00Z") == listed(company, path) != then[path]
    assert ok(company.admin.get("/settings", **just_before))["caseNumbers"] is False
    assert entry(company, "/members", "bo", **just_before)["status"] == "ACTIVE"
    assert company.admin.get("/members/nina", **just_before).status_code == 404
    assert refs(company, "/members", asOf="2001-01-01T00:00:00Z") == []


def test_a_replica_whose_clock_is_behind_leaves_the_past_whole(company, clock):
    clock.freeze("2031-03-10T09:00:02Z")
    company.hires("nils")
    clock.freeze("2031-03-10T09:00:00Z")
    company.changes("olle", managerRef="nils")

    assert entry(company, "/reporting-lines", "olle", asOf="2031-03-10T09:00:01Z")["managers"] == []


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "anna bo carl cecilia dirk fia filip hanna"),
        ({"legalEntityRef": "entity-se"}, "anna bo carl cecilia fia filip hanna"),
        ({"documentType": "PAYSLIP"}, "hanna"),
        ({"costCenterRef": "cc-420", "legalEntityRef": "entity-se"}, "bo carl cecilia"),
        ({"amount": "10000", "currency": "SEK"}, "anna bo cecilia"),
        ({"amount": "-10000.01", "currency": "SEK"}, "bo cecilia"),
        ({"amount": "1000", "currency": "SEK", "legalEntityRef": "entity-de"}, "bo cecilia dirk"),
        ({"amount": "5000", "currency": "EUR"}, "bo cecilia"),
        ({"amount": "5000.01", "currency": "EUR"}, "cecilia"),
        ({"amount": "1", "currency": "SEK", "costCenterRef": "cc-410", "documentType": "RECEIPT"}, "anna cecilia dirk"),
        ({"amount": "100000.01", "currency": "SEK"}, ""),
    ],
)
def test_who_could_approve_what(unchanging, filters, expected):
    assert refs(unchanging, "/approvers", on="2031-03-10", limit=3, **filters) == expected.split()


def test_an_approver_is_shown_with_all_that_a_selector_could_find_them_by(unchanging):
    answer = ok(unchanging.audrey.get("/approvers", on="2031-03-10", amount="2000", currency="EUR", limit=1))

    (bo,) = answer["items"]
    assert (bo["roles"], bo["groups"], bo["ownedCostCenters"]) == (["reviewer"], ["budget-owners"], ["cc-400"])
    assert (bo["reports"], [each["ref"] for each in bo["authority"]]) == (["anna", "carl"], ["bo-ops"])
    assert [(each["to"], each["rate"], each["date"]) for each in answer["conversions"]] == [
        ("SEK", "10.00", "2031-03-07")
    ]


def test_a_limit_without_a_rate_does_not_cover_and_the_answer_says_so(unchanging):
    answer = ok(unchanging.admin.get("/approvers", on="2031-03-15", amount="1", currency="EUR"))

    assert [each["ref"] for each in answer["items"]] == ["cecilia", "dirk"]
    assert answer["missingRates"] == [{"from": "EUR", "to": "SEK"}]


def test_a_day_ends_in_the_entitys_time_zone_or_the_given_one(unchanging):
    def end(**params):
        return ok(unchanging.admin.get("/approvers", on="2031-07-01", **params))["asOf"]

    assert end() == "2031-07-01T23:59:59.999Z"
    assert end(legalEntityRef="entity-se") == "2031-07-01T21:59:59.999Z"
    assert end(timeZone="America/New_York") == "2031-07-02T03:59:59.999Z"


def test_a_question_that_cannot_be_answered_is_refused(unchanging):
    asked = unchanging.admin.get(
        "/approvers", on="2031-03-10", asOf="2031-03-10T00:00:00Z", amount="1", documentType="X"
    )

    assert faults(asked) == {
        ("/on", "conflicting"),
        ("/currency", "required"),
        ("/documentType", "unknown-document-type"),
    }
    assert faults(unchanging.admin.get("/approvers", costCenterRef="x")) == {("/costCenterRef", "unknown-reference")}


def test_the_answer_is_who_a_submission_would_ask(deployment, clock):
    company = staffed(deployment)
    company.publishes(template(step("only", role("reviewer"), requireAuthority=True)))
    clock.freeze("2031-03-10T09:00:00Z")
    case = {"legalEntityRef": "entity-se", "costCenterRef": "cc-410"}

    for amount in ("1000.00", "1000.01", "5000.01"):
        asked = company.erp.submits(invoice_of(f"{amount} EUR", **case)).plan["only"]
        question = case | {"documentType": "SUPPLIER_INVOICE", "amount": amount, "currency": "EUR"}
        assert refs(company, "/approvers", **question) == asked


def test_a_past_day_gives_the_same_answer_after_later_changes(deployment, clock):
    company = staffed(deployment)
    company.syncs(members=[person("dora", roles=["reviewer"])], authority=[grant("dora", "dora", "9000 EUR")])
    questions = [{}, {"legalEntityRef": "entity-se", "costCenterRef": "cc-410", "amount": "5000", "currency": "EUR"}]

    def answers(day):
        return [ok(company.admin.get("/approvers", on=day, **question)) for question in questions]

    clock.freeze("2031-03-11T00:00:00Z")
    before = answers("2031-03-10")
    company.syncs(
        members=[{"ref": "cecilia", "status": "ENDED"}, {"ref": "olle", "roles": ["reviewer"]}],
        authority=[grant("anna-it", "anna", "900000 SEK")],
        costCenters=[{"ref": "cc-410", "parentRef": None}],
        legalEntities=[{"ref": "entity-se", "timeZone": "America/Los_Angeles"}],
        exchangeRates=[rate("2031-03-07", "EUR", "SEK", "12.00"), rate("2031-03-10", "EUR", "SEK", "13.00")],
        settings={"maximumRateAgeDays": 2},
    )
    deployment.sql("update principals set disabled_at = %s where subject = 'dora'", clock())

    assert answers("2031-03-10") == before
    assert [[each["ref"] for each in answer["items"]] for answer in (before[1], answers("2031-03-12")[1])] == [
        ["bo", "cecilia", "dora"],
        ["anna", "olle"],
    ]
