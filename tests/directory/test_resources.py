from datetime import date
from urllib.parse import quote
from uuid import UUID

import pytest

from app.directory.service import current
from tests.directory.asking import entry, faults, grant, listed, person, refs
from tests.support.company import Company, ok, refusal

BODIES = {
    "/legal-entities": {"currency": "NOK", "timeZone": "Europe/Oslo", "holidays": "NO"},
    "/members": {
        "subject": "nina",
        "displayName": "Nina",
        "roles": ["override-operator", {"roleKey": "reviewer", "legalEntityRef": "entity-se"}],
        "validFrom": "2026-01-01T00:00:00+01:00",
    },
    "/cost-centers": {"name": "R&D", "ownerRef": "anna"},
    "/authority": {"memberRef": "anna", "maximumAmount": {"value": "5.00", "currency": "SEK"}},
    "/calendars": {"weekend": ["FRIDAY"], "closedDates": ["2027-01-04"]},
}


@pytest.fixture(scope="module")
def readers(shared_deployment):
    company = Company(shared_deployment)
    company.syncs(
        members=[
            person("asa", displayName="Åsa Öst", managerRef="sam", email="hidden@acme.example"),
            person("gone", status="ENDED", managerRef="bo"),
            person("later", validFrom="2900-01-01T00:00:00Z"),
        ],
        costCenters=[{"ref": "cc-490", "status": "ENDED"}],
        authority=[grant("a", "anna", "5 SEK", costCenterRef="cc-410"), grant("b", "bo", "5 SEK")],
    )
    return company


@pytest.mark.parametrize("path", BODIES)
def test_an_entry_is_put_read_and_sent_back_whatever_its_ref(company, path):
    for number, ref in enumerate(["se/r&d 1", "a//members/", "50%2F?#å", "import"]):
        address = f"{path}/{quote(ref, safe='')}"
        body = BODIES[path] | ({"subject": f"nina{number}"} if path == "/members" else {})

        created = ok(company.admin.put(address, body))

        assert created["ref"] == ref
        assert created == entry(company, path, ref)
        assert created in listed(company, path, limit=7)
        assert ok(company.admin.put(address, created)) == created
        assert len(company.rows("directory_revisions", "ref = %s", ref)) == 1
    assert ok(company.admin.get(f"{path}/se/r&d 1"))["ref"] == "se/r&d 1"
    assert refusal(company.admin.get(f"{path}/nothing")) == (404, "not-found")
    assert refusal(company.admin.request("DELETE", f"{path}/se")) == (405, "method-not-allowed")


def test_errors_point_into_the_body_that_was_sent(readers):
    put = readers.admin.put

    assert faults(put("/members/anna", {"ref": "bo", "email": "x", "roles": ["a b"]})) == {
        ("/ref", "immutable"),
        ("/email", "invalid-email"),
        ("/roles/0", "invalid-key"),
    }
    assert faults(put("/members/anna", {"ref": "bo", "displayName": "Bo"})) == {("/ref", "immutable")}
    assert faults(put("/members/bo", {"managerRef": "sam"})) == {("/managerRef", "manager-cycle")}
    assert faults(put("/authority/a", {"maximumAmount": {"value": "1"}})) == {("/maximumAmount/currency", "required")}
    assert faults(put("/calendars/x%20", {})) == {("/ref", "padded")}
    assert faults(put("/cost-centers/x", [])) == {("", "wrong-type")}
    assert faults(put("/settings", {"colour": "red"})) == {("/colour", "unknown-field")}
    assert entry(readers, "/members", "anna")["displayName"] == "Anna"


def test_a_put_can_be_previewed(readers):
    assert ok(readers.admin.put("/cost-centers/new?dryRun=true", {"name": "New"}))["name"] == "New"
    assert readers.admin.get("/cost-centers/new").status_code == 404


@pytest.mark.parametrize(
    ("path", "params", "expected"),
    [
        ("/members", {"role": "finance-approver"}, "fia filip"),
        ("/members", {"group": "budget-owners"}, "bo"),
        ("/members", {"clearance": "PAYROLL", "role": "reviewer"}, "hanna"),
        ("/members", {"kind": "SERVICE"}, "erp"),
        ("/members", {"status": "ENDED"}, "gone"),
        ("/members", {"active": "false"}, "gone later"),
        ("/members", {"managerRef": "bo", "active": "true"}, "anna carl"),
        ("/members", {"reportsTo": "anna"}, "asa sam"),
        ("/members", {"q": "ost ÅSA"}, "asa"),
        ("/cost-centers", {"parentRef": "cc-400", "status": "ACTIVE"}, "cc-410 cc-420"),
        ("/cost-centers", {"ownerRef": "carl"}, "cc-420"),
        ("/authority", {"memberRef": "bo"}, "b"),
        ("/authority", {"costCenterRef": "cc-410"}, "a"),
        ("/legal-entities", {"q": "gmbh"}, "entity-de"),
    ],
)
def test_lists_are_filtered_and_paged(readers, path, params, expected):
    assert refs(readers, path, limit=1, **params) == expected.split()


def test_a_misspelt_filter_is_refused_and_not_answered_with_nobody(readers):
    assert faults(readers.admin.get("/members", managerRef="ana")) == {("/managerRef", "unknown-reference")}
    assert faults(readers.admin.get("/members", status="active")) == {("/status", "literal-error")}
    assert faults(readers.admin.get("/authority", colour="red")) == {("/colour", "unknown-field")}


def test_a_member_has_a_line_of_managers_and_reports(readers):
    line = entry(readers, "/reporting-lines", "bo")

    assert [[each["ref"] for each in line[side]] for side in ("managers", "reports")] == [["cecilia"], ["anna", "carl"]]
    assert [each["ref"] for each in entry(readers, "/reporting-lines", "sam")["managers"]] == ["anna", "bo", "cecilia"]


def test_only_those_who_run_or_audit_the_tenant_read_its_directory(readers):
    paths = [*BODIES, "/members/anna", "/reporting-lines/anna", "/settings", "/exchange-rates", "/approvers"]
    paths += ["/roles", "/roles/reviewer/members", "/groups", "/groups/x/members", "/directory/revisions"]
    paths += ["/exchange-rates/applicable?from=SEK&to=SEK"]

    assert {path: readers.audrey.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
    assert {path: readers.anna.get(path).status_code for path in paths} == dict.fromkeys(paths, 403)


def test_only_an_administrator_changes_it(readers):
    unknown = {"items": [{"ref": "nobody"}]}
    bodies = {f"{path}/x": {"ref": "y"} for path in BODIES}
    bodies |= {"/settings": {}, "/roles/x/members": unknown, "/groups/x/members": unknown}

    assert {refusal(readers.wanda.put(path, body)) for path, body in bodies.items()} == {(403, "missing-role")}


def test_any_member_finds_active_people_and_learns_only_their_names(readers):
    def found(**params):
        return ok(readers.olle.with_token("read").get("/colleagues", **params))["items"]

    assert found(q="ost") == [{"membershipId": readers.asa.id, "ref": "asa", "displayName": "Åsa Öst"}]
    assert found(q="hidden") == []
    assert {each["ref"] for each in found(q="")} == readers.membership_ids().keys() - {"erp", "gone", "later"}


def test_the_holders_of_a_role_are_replaced_and_their_other_roles_stay(company):
    path = "/roles/finance-approver/members"
    wanted = [{"ref": "fia"}, *({"ref": "bo", "legalEntityRef": entity} for entity in ("entity-de", "entity-se"))]

    result = ok(company.admin.put(path, {"items": wanted}))

    assert sorted(change["ref"] for change in result["changes"]) == ["bo", "filip"]
    holders = [(each["ref"], each["legalEntityRef"], each["active"]) for each in listed(company, path, limit=1)]
    assert holders == [("bo", "entity-de", True), ("bo", "entity-se", True), ("fia", None, True)]
    assert entry(company, "/members", "filip")["roles"] == ["reviewer"]
    assert ok(company.admin.put(path, ok(company.admin.get(path))))["changes"] == []
    roles = {each["roleKey"]: (each["builtIn"], each["memberCount"]) for each in listed(company, "/roles")}
    assert (roles["finance-approver"], roles["records-manager"]) == ((False, 2), (True, 0))


def test_faults_among_holders_point_at_their_items(readers):
    def put(*items):
        return readers.admin.put("/roles/auditor/members", {"items": list(items)})

    assert faults(put({"ref": "bo"}, {"ref": "ana"}, {"ref": "gone"})) == {
        ("/items/1/ref", "unknown-reference"),
        ("/items/2/ref", "member-ended"),
    }
    assert faults(put({"ref": "bo"}, {"ref": "anna"}, {"ref": "bo", "legalEntityRef": "entity-fi"})) == {
        ("/items/2/legalEntityRef", "unknown-reference")
    }


def test_one_page_of_several_cannot_be_sent_back(readers):
    page = ok(readers.admin.get("/roles/reviewer/members", limit=2))

    assert {place for place, _ in faults(readers.admin.put("/roles/reviewer/members", page))} == {"/nextCursor"}


def test_a_group_exists_while_it_has_members(company):
    path = "/groups/board/se 1/members"

    ok(company.admin.put(path, {"items": [{"ref": "bo"}, {"ref": "anna"}]}))
    assert refs(company, path) == ["anna", "bo"]
    assert listed(company, "/groups") == [
        {"ref": "board/se 1", "memberCount": 2},
        {"ref": "budget-owners", "memberCount": 1},
    ]
    assert ok(company.admin.put(path, ok(company.admin.get(path))))["changes"] == []

    ok(company.admin.put(path, {"items": []}))
    assert refs(company, "/groups") == ["budget-owners"]


def test_settings_that_are_left_out_keep_their_values(company):
    defaults = ok(company.admin.get("/settings"))

    ok(company.admin.put("/settings", {"caseNumbers": True}))
    changed = ok(company.admin.put("/settings", {"maximumRateAgeDays": 3}))

    assert changed == ok(company.admin.get("/settings")) == defaults | {"caseNumbers": True, "maximumRateAgeDays": 3}


def test_a_calendar_adds_to_its_entitys_holidays(company):
    def working_days():
        with company.deployment.database() as db:
            days = db.run(UUID(company.id), lambda tx: current.roster(tx).working_days("entity-se"))
        return [day for day in range(21, 28) if date(2027, 6, day) in days]

    # Friday the 25th is Midsummer Eve.
    assert working_days() == [21, 22, 23, 24]

    ok(company.admin.put("/calendars/plant", {"closedDates": ["2027-06-21"], "openDates": ["2027-06-26"]}))
    ok(company.admin.put("/legal-entities/entity-se", {"calendarRef": "plant"}))
    assert working_days() == [22, 23, 24, 26]

    ok(company.admin.put("/calendars/plant", {"holidays": "DE", "weekend": ["TUESDAY"]}))
    assert working_days() == [23, 24, 25, 26, 27]
