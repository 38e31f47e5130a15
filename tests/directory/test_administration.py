"""What an administrator may not do."""

import pytest

from tests.directory.asking import entry, faults, grant, tries_to_sync
from tests.support.company import ok, refusal

LATER = "2040-01-01T00:00:00Z"


@pytest.fixture
def two_admins(company):
    company.hires("ada", roles=["tenant-admin"])
    return company


def test_the_last_administrator_cannot_be_removed_in_any_way(company):
    company.hires("temp", roles=[{"roleKey": "tenant-admin", "validUntil": LATER}])
    ways = [
        {"roles": []},
        {"status": "ENDED"},
        {"status": "SUSPENDED"},
        {"validUntil": LATER},
        {"validFrom": LATER},
        {"roles": [{"roleKey": "tenant-admin", "validUntil": LATER}]},
    ]

    assert [refusal(company.admin.put("/members/admin", way)) for way in ways] == [(409, "last-admin")] * len(ways)
    assert refusal(company.admin.put("/roles/tenant-admin/members", {"items": []})) == (409, "last-admin")


def test_the_last_administrator_can_hand_over_in_one_sync(company):
    company.syncs(members=[{"ref": "admin", "status": "ENDED"}, {"ref": "olle", "roles": ["tenant-admin"]}])

    ok(tries_to_sync(company.olle))


def test_nobody_gives_themselves_authority_a_clearance_or_override(two_admins):
    two_admins.syncs(authority=[grant("annas", "anna", "5 SEK")])
    attempts = [
        {"authority": [grant("mine", "admin", "5 SEK")]},
        {"authority": [{"ref": "annas", "memberRef": "admin"}]},
        {"members": [{"ref": "admin", "clearances": ["PAYROLL"]}]},
        {"members": [{"ref": "admin", "roles": ["tenant-admin", "override-operator"]}]},
        {"members": [{"ref": "ada", "roles": []}], "authority": [grant("mine", "admin", "5 SEK")]},
    ]

    for attempt in attempts:
        assert refusal(tries_to_sync(two_admins.admin, **attempt)) == (403, "self-grant")
    for attempt in attempts[:4]:
        ok(tries_to_sync(two_admins.ada, **attempt))
    assert len(two_admins.rows("audit_events", "action = 'ACCESS_DENIED'")) == len(attempts)


def test_ones_own_grant_can_be_narrowed_and_never_widened(two_admins):
    mine = grant("mine", "admin", "500 SEK", costCenterRef="cc-410", legalEntityRef="entity-se", validUntil=LATER)
    ok(tries_to_sync(two_admins.ada, authority=[mine]))
    wider = [
        grant("mine", "admin", "500.01 SEK"),
        grant("mine", "admin", "500 EUR"),
        {"costCenterRef": "cc-400"},
        {"legalEntityRef": None},
        {"validUntil": None},
    ]

    for change in wider:
        assert refusal(two_admins.admin.put("/authority/mine", change)) == (403, "self-grant")
    assert refusal(two_admins.admin.put("/cost-centers/cc-420", {"parentRef": "cc-410"})) == (403, "self-grant")
    ok(two_admins.admin.put("/authority/mine", grant("mine", "admin", "400 SEK", documentType="RECEIPT")))
    ok(two_admins.admin.put("/authority/mine", {"status": "ENDED"}))
    assert refusal(two_admins.admin.put("/authority/mine", {"status": "ACTIVE"})) == (403, "self-grant")


def test_override_operator_lapses_and_a_nightly_sync_does_not_renew_it(company, clock):
    clock.freeze("2031-01-01T00:00:00Z")
    company.changes("olle", roles=["override-operator"])
    lapsing = entry(company, "/members", "olle")["roles"]
    assert [role["validUntil"] for role in lapsing] == ["2031-04-01T00:00:00.000Z"]

    for days, held in ((89, ["override-operator"]), (1, []), (1, [])):
        clock.advance(days=days)
        assert company.changes("olle", roles=["override-operator", *lapsing])["changes"] == []
        assert ok(company.olle.get("/me"))["roles"] == held

    company.changes("olle", roles=[{"roleKey": "override-operator", "validUntil": "2031-05-01T00:00:00Z"}])
    assert ok(company.olle.get("/me"))["roles"] == ["override-operator"]


def test_the_tenant_sets_how_long_override_operator_lasts(company, clock):
    clock.freeze("2031-01-01T00:00:00Z")

    company.syncs(settings={"overrideRoleDays": 2}, members=[{"ref": "olle", "roles": ["override-operator"]}])

    assert entry(company, "/members", "olle")["roles"][0]["validUntil"] == "2031-01-03T00:00:00.000Z"


def test_nobody_holds_two_incompatible_roles_at_one_time(company):
    company.syncs(settings={"incompatibleRoles": [["auditor", "reviewer", "policy-editor"]]})

    both = tries_to_sync(company.admin, members=[{"ref": "audrey", "roles": ["auditor", "reviewer"]}])

    assert faults(both) == {("/members/0/roles", "incompatible-roles")}
    company.changes(
        "audrey", roles=[{"roleKey": "auditor", "validUntil": LATER}, {"roleKey": "reviewer", "validFrom": LATER}]
    )
    company.changes("audrey", roles=[{"roleKey": "auditor", "validUntil": "2020-01-01T00:00:00Z"}, "reviewer"])


def test_roles_cannot_be_declared_incompatible_while_someone_holds_both(company):
    response = company.admin.put("/settings", {"incompatibleRoles": [["reviewer", "submitter"]]})

    assert faults(response) == {("/incompatibleRoles", "incompatible-roles")}
    assert "'anna'" in response.text
