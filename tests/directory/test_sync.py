import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.directory.asking import entry, faults, grant, person, rate, refs, tries_to_sync
from tests.support.company import DIRECTORY, ok, refusal
from tests.support.sealed import in_clear


def audited(company):
    rows = company.deployment.sql(
        """select e.action, e.actor_membership_id, c.* from audit_events e
           join contents c on (c.tenant_id, c.id) = (e.tenant_id, e.id)
           where e.tenant_id = %s and e.subject_type = 'CONFIGURATION' order by e.chain_no""",
        company.id,
    )
    rows = in_clear(company.deployment, "contents", rows)
    return [(row.action, str(row.actor_membership_id), json.loads(row.body)["facts"]) for row in rows]


def stored(company):
    tables = ("memberships", "cost_centers", "exchange_rates", "directory_revisions")
    return [sorted(map(repr, company.rows(table))) for table in tables], audited(company)


def test_a_sync_creates_and_updates_by_ref(company):
    anna = company.anna.id

    result = company.syncs(members=[person("nina"), {"ref": "anna", "displayName": "Anna Berg"}, {"ref": "bo"}])

    assert (result["created"], result["updated"], result["unchanged"]) == (1, 1, 1)
    assert result["changes"][1] == {
        "section": "members",
        "ref": "anna",
        "action": "UPDATED",
        "fields": ["displayName"],
        "before": {"displayName": "Anna"},
        "after": {"displayName": "Anna Berg"},
    }
    assert entry(company, "/members", "anna")["membershipId"] == anna
    assert ok(company.nina.get("/me"))["roles"] == []


def test_fields_left_out_keep_their_values_lists_replace_and_null_clears(company):
    before = entry(company, "/members", "anna")

    company.changes("anna", roles=["auditor"], managerRef=None)

    assert entry(company, "/members", "anna") == before | {"roles": ["auditor"], "managerRef": None}


def test_entries_may_refer_to_others_further_down(company):
    company.syncs(
        authority=[grant("g", "nina", "1 SEK", costCenterRef="low", legalEntityRef="entity-no")],
        costCenters=[{"ref": "low", "parentRef": "top", "ownerRef": "nina"}, {"ref": "top"}],
        members=[person("nina", managerRef="nils"), person("nils")],
        legalEntities=[{"ref": "entity-no", "currency": "NOK", "calendarRef": "oslo"}],
        calendars=[{"ref": "oslo", "holidays": "NO"}],
    )

    assert entry(company, "/authority", "g")["costCenterRef"] == "low"


def test_every_fault_is_named_at_once_and_nothing_is_stored(company):
    before = stored(company)

    response = tries_to_sync(
        company.admin,
        legalEntities=[{"ref": "x", "currency": "sek", "timeZone": "Europe/Stokholm", "holidays": "XX"}],
        members=[
            person("fine"),
            {"ref": "nameless", "subject": "nameless", "shoeSize": 44, "managerRef": "nobody"},
            person("lost", managerRef="ana", roles=["reviewer", {"roleKey": "auditor", "legalEntityRef": "none"}]),
            person("fine"),
            person("twin", subject="anna", employeeRef="E-bo"),
            person("stranger", issuer="https://elsewhere.example"),
            person("follower", managerRef="nameless"),
        ],
        costCenters=[{"ref": "cc-1", "ownerRef": "nobody"}, {"name": "No ref"}],
        authority=[
            grant("negative", "anna", "-1 SEK"),
            grant("backward", "anna", "1 SEK", validFrom="2027-02-01T00:00:00Z", validUntil="2027-01-01T00:00:00Z"),
        ],
        exchangeRates=[rate("2026-12-23", "EUR", "SEK", "11"), rate("2026-12-23", "EUR", "SEK", "12")],
        settings={"maximumRateAgeDays": "7"},
    )

    assert faults(response) == {
        ("/legalEntities/0/currency", "invalid-currency"),
        ("/legalEntities/0/timeZone", "unknown-time-zone"),
        ("/legalEntities/0/holidays", "unknown-holidays"),
        ("/members/1/displayName", "required"),
        ("/members/1/shoeSize", "unknown-field"),
        ("/members/1/managerRef", "unknown-reference"),
        ("/members/2/managerRef", "unknown-reference"),
        ("/members/2/roles/1/legalEntityRef", "unknown-reference"),
        ("/members/3/ref", "duplicate"),
        ("/members/4/subject", "duplicate"),
        ("/members/4/employeeRef", "duplicate"),
        ("/members/5/issuer", "unknown-issuer"),
        ("/costCenters/0/ownerRef", "unknown-reference"),
        ("/costCenters/1/ref", "required"),
        ("/authority/0/maximumAmount/value", "negative-amount"),
        ("/authority/1/validUntil", "empty-window"),
        ("/exchangeRates/1/rate", "duplicate"),
        ("/settings/maximumRateAgeDays", "wrong-type"),
    }
    assert "Did you mean 'anna'?" in response.text
    assert stored(company) == before


def test_no_odd_value_in_any_field_breaks_the_sync_or_the_directory(company):
    whole = {
        "members": person("odd", kind="HUMAN", email="a@b", roles=[], groups=[], validUntil=None, managerRef=None),
        "legalEntities": {"ref": "odd", "name": "Odd", "currency": "SEK", "timeZone": "UTC", "holidays": "SE"},
        "calendars": {"ref": "odd", "weekend": [], "closedDates": [], "holidays": "SE"},
        "authority": grant("odd", "anna", "1 SEK", documentType=None),
    }
    odd = [None, True, 1.5, " ", "A-", "SE-", "__", [None], [[]], [{}], {"value": []}, "x" * 600]
    for section, sound in whole.items():
        entries = [sound | {"ref": f"{name}{i}", name: value} for name in sound for i, value in enumerate(odd)]
        assert refusal(tries_to_sync(company.admin, **{section: entries})) == (422, "validation-failed")


@pytest.mark.parametrize(
    "fields",
    [
        {"validUntil": "3099-12-31T23:00:00-05:00"},
        {"validFrom": "1800-01-01T00:00:00+05:00"},
        {"roles": [{"roleKey": "override-operator", "validFrom": "3099-12-01T00:00:00Z"}]},
    ],
)
def test_an_instant_that_could_not_be_read_back_is_refused(company, fields):
    response = tries_to_sync(company.admin, members=[{"ref": "anna", **fields}])

    assert {code for _, code in faults(response)} == {"invalid-instant"}
    ok(company.anna.get("/me"))


def test_a_dry_run_needs_no_key_stores_nothing_and_foretells_the_sync(company):
    body = {"members": [person("nina")], "exchangeRates": [rate("2026-12-23", "EUR", "SEK", "11.00")]}
    before = stored(company)

    preview = ok(company.admin.post("/directory/sync?dryRun=true", body, headers={"Idempotency-Key": None}))

    assert stored(company) == before
    keyless = company.admin.post("/directory/sync", body, headers={"Idempotency-Key": None})
    assert refusal(keyless) == (400, "idempotency-key-required")
    assert preview == company.syncs(**body) | {"dryRun": True}
    assert preview["created"] == 2


def test_who_a_member_is_never_changes(company):
    another = {"subject": "someone", "issuer": "urn:other", "kind": "SERVICE", "membershipId": company.bo.id}

    response = tries_to_sync(company.admin, members=[{"ref": "anna", **another}])

    assert faults(response) == {(f"/members/0/{name}", "immutable") for name in another}


def test_a_repeat_changes_nothing_whatever_the_order_of_its_lists(company):
    windows = [{"roleKey": "auditor", "validUntil": f"{year}-01-01T00:00:00Z"} for year in range(2040, 2046)]
    roles = ["override-operator", "reviewer", *windows]
    more = {"authority": [grant("g", "anna", "5.00 SEK")], "exchangeRates": [rate("2026-12-23", "EUR", "SEK", "11.0")]}
    company.syncs(members=[person("nina", roles=roles, groups=["a", "b"])], **more)
    before = stored(company)

    again = company.syncs(**DIRECTORY)
    reordered = company.syncs(members=[person("nina", roles=roles[::-1], groups=["b", "a", "b"])], **more)

    assert (again["changes"], reordered["changes"], reordered["unchanged"]) == ([], [], 3)
    assert stored(company) == before


def test_two_members_can_swap_their_employee_refs(company):
    company.syncs(members=[{"ref": "anna", "employeeRef": "E-bo"}, {"ref": "bo", "employeeRef": "E-anna"}])

    assert refs(company, "/members", employeeRef="E-bo") == ["anna"]


def test_nobody_becomes_their_own_manager_and_no_cost_centre_its_own_parent(company):
    response = tries_to_sync(
        company.admin,
        members=[{"ref": "cecilia", "managerRef": "sam"}, {"ref": "olle", "managerRef": "olle"}],
        costCenters=[{"ref": "cc-400", "parentRef": "cc-410"}],
    )

    assert faults(response) == {
        ("/members/0/managerRef", "manager-cycle"),
        ("/members/1/managerRef", "manager-cycle"),
        ("/costCenters/0/parentRef", "cost-center-cycle"),
    }
    company.syncs(members=[{"ref": "cecilia", "managerRef": "bo"}, {"ref": "bo", "managerRef": None}])


def test_two_syncs_at_once_cannot_close_a_cycle_between_them(company):
    start = Barrier(2)

    def reports_to(pair):
        start.wait()
        return tries_to_sync(company.admin, members=[{"ref": pair[0], "managerRef": pair[1]}]).status_code

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(reports_to, [("fia", "filip"), ("filip", "fia")])) == [200, 422]


def test_only_an_administrator_with_the_scope_syncs(company):
    assert refusal(tries_to_sync(company.wanda, members=[])) == (403, "missing-role")
    assert refusal(company.wanda.post("/directory/sync?dryRun=true", {})) == (403, "missing-role")
    assert refusal(tries_to_sync(company.admin.with_token("read"))) == (403, "missing-scope")


def test_each_change_is_audited_with_its_author_and_both_values(company):
    earlier = len(audited(company))

    company.syncs(
        members=[{"ref": "anna", "email": "anna@acme.example"}, {"ref": "bo"}],
        authority=[grant("g", "anna", "5.00 SEK")],
        exchangeRates=[rate("2026-12-23", "EUR", "SEK", "11.00")],
    )
    company.syncs(exchangeRates=[rate("2026-12-23", "EUR", "SEK", "11.50")])

    actions, authors, facts = zip(*audited(company)[earlier:], strict=True)
    assert actions == ("MEMBER_CHANGED", "AUTHORITY_CREATED", "EXCHANGE_RATES_CREATED", "EXCHANGE_RATES_CHANGED")
    assert set(authors) == {company.admin.id}
    assert facts[0]["after"] == facts[0]["before"] | {"email": "anna@acme.example"}
    assert (facts[3]["before"][0]["rate"], facts[3]["after"][0]["rate"]) == ("11.00", "11.50")


def test_what_benefits_its_author_is_marked_in_the_ledger(company):
    earlier = len(audited(company))

    company.syncs(
        members=[
            {"ref": "admin", "roles": ["tenant-admin", "reviewer"], "clearances": ["PAYROLL"]},
            {"ref": "sam", "managerRef": "admin"},
            {"ref": "olle", "roles": ["reviewer"]},
        ],
        costCenters=[{"ref": "cc-490", "ownerRef": "admin"}],
        authority=[grant("mine", "admin", "5 SEK")],
    )

    assert {facts["ref"]: facts.get("benefitsAuthor") for _, _, facts in audited(company)[earlier:]} == {
        "admin": ["reviewer", "clearances"],
        "sam": ["direct-report"],
        "olle": None,
        "cc-490": ["cost-center"],
        "mine": ["authority"],
    }


def test_five_thousand_members_go_in_one_sync(company):
    members = [
        person(f"m{i:04}", roles=["reviewer"], groups=[f"g{i % 50}"], managerRef=f"m{i - 1:04}" if i else None)
        for i in range(5000)
    ]

    assert company.syncs(members=members[::-1])["created"] == 5000

    assert company.syncs(members=members)["unchanged"] == 5000
    assert ok(company.m4999.get("/me"))["managerRef"] == "m4998"
    assert len(entry(company, "/reporting-lines", "m4999")["managers"]) == 4999
    assert refs(company, "/members", group="g7", limit=40) == [f"m{i:04}" for i in range(7, 5000, 50)]
