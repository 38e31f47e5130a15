"""Who is a member, with which roles, and for how long."""

import subprocess
import sys

import pytest

from tests.directory.asking import entry, faults, grant, refs, tries_to_sync
from tests.support.company import Company, ok, refusal
from tests.support.policies import invoice_of, role, step, template

MAY = {"validFrom": "2031-05-01T00:00:00Z", "validUntil": "2031-06-01T00:00:00Z"}
EDGES = ("2031-04-30T23:59:59.999Z", "2031-05-01T00:00:00Z", "2031-05-31T23:59:59.999Z", "2031-06-01T00:00:00Z")


def at_the_edges(clock, ask):
    return [(clock.freeze(instant), ask())[1] for instant in EDGES]


def roles(person):
    return ok(person.get("/me"))["roles"]


def test_me_is_the_callers_own_membership(company):
    me = ok(company.bo.with_token("read").get("/me"))

    assert me["membershipId"] == company.bo.id
    assert (me["ref"], me["roles"], me["groups"]) == ("bo", ["reviewer"], ["budget-owners"])
    assert (me["tenantId"], me["scopes"]) == (company.id, ["attestation.read"])
    assert refusal(company.stranger.get("/me")) == (404, "not-found")


def test_a_membership_holds_from_its_start_until_just_before_its_end(company, clock):
    company.changes("anna", **MAY)

    assert at_the_edges(clock, lambda: company.anna.get("/me").status_code) == [404, 200, 200, 404]


def test_a_role_holds_within_its_window(company, clock):
    company.changes("olle", roles=[{"roleKey": "auditor", **MAY}])

    assert at_the_edges(clock, lambda: company.olle.get("/members").status_code) == [403, 200, 200, 403]


def test_a_grant_gives_authority_within_its_window(company, clock):
    company.publishes(template(step("only", role("finance-approver"), requireAuthority=True)))
    company.syncs(authority=[grant("g", "fia", "100 SEK", **MAY)])

    statuses = at_the_edges(clock, lambda: company.erp.tries_to_submit(invoice_of("100.00 SEK")).status_code)

    assert statuses == [422, 201, 201, 422]


def test_a_role_limited_to_a_legal_entity_counts_only_there(company):
    company.publishes(template(step("only", role("finance-approver"))))
    company.changes("fia", roles=["finance-approver", {"roleKey": "reviewer", "legalEntityRef": "entity-de"}])

    assert company.erp.submits(invoice_of("1.00 SEK")).plan == {"only": ["filip"]}
    assert company.erp.submits(invoice_of("1.00 EUR", legalEntityRef="entity-de")).plan == {"only": ["fia", "filip"]}


def test_a_role_over_the_whole_tenant_cannot_be_limited(company):
    limited = {"ref": "olle", "roles": [{"roleKey": "tenant-admin", "legalEntityRef": "entity-de"}]}

    assert faults(tries_to_sync(company.admin, members=[limited])) == {
        ("/members/0/roles/0/legalEntityRef", "tenant-wide-role")
    }


def test_a_suspended_member_is_shut_out_and_comes_back_with_their_roles(company):
    company.changes("bo", status="SUSPENDED")
    assert refusal(company.bo.get("/me")) == (404, "not-found")

    company.changes("bo", status="ACTIVE")
    assert roles(company.bo) == ["reviewer"]


@pytest.mark.parametrize(
    ("leaving", "returning"),
    [
        ({"status": "ENDED"}, {"status": "ACTIVE"}),
        ({"validUntil": "2020-01-01T00:00:00Z"}, {"validFrom": "2021-01-01T00:00:00Z", "validUntil": None}),
    ],
)
def test_a_rejoiner_is_the_same_member_and_starts_with_nothing(company, leaving, returning):
    company.syncs(members=[{"ref": "bo", "clearances": ["PAYROLL"]}], authority=[grant("g", "bo", "9 SEK")])
    membership = company.bo.id

    company.changes("bo", **leaving)
    company.changes("bo", **returning)

    me = ok(company.bo.get("/me"))
    assert (me["membershipId"], me["roles"], me["groups"], me["clearances"]) == (membership, [], [], [])
    assert entry(company, "/authority", "g")["status"] == "ENDED"


def test_a_membership_that_is_prolonged_late_keeps_its_roles(company):
    company.changes("bo", validUntil="2020-01-01T00:00:00Z")
    company.changes("bo", validUntil="2040-01-01T00:00:00Z")

    assert roles(company.bo) == ["reviewer"]


def test_a_leavers_grant_ends_even_if_the_same_sync_still_lists_it(company):
    listed = {"authority": [grant("g", "bo", "9 SEK")]}
    company.syncs(**listed)

    result = company.syncs(members=[{"ref": "bo", "status": "ENDED"}], **listed)

    assert (result["updated"], result["unchanged"]) == (2, 0)
    assert refs(company, "/authority", status="ACTIVE") == []


def test_a_disabled_principal_is_refused_in_every_tenant(deployment):
    tenants = [Company(deployment), Company(deployment)]
    for tenant in tenants:
        ok(tenant.hires("disa")[0].get("/me"))

    deployment.sql("update principals set disabled_at = now() where subject = 'disa'")

    for tenant in tenants:
        assert refusal(tenant.disa.get("/me")) == (404, "not-found")
        assert refs(tenant, "/members", active="false") == ["disa"]
        assert refs(tenant, "/colleagues", q="disa") == []


def test_names_belong_to_the_membership(deployment):
    one, other = Company(deployment), Company(deployment)

    one.changes("anna", displayName="Anna Berg", email="anna@one.example")

    me = ok(other.anna.get("/me"))
    assert (me["displayName"], me["email"]) == ("Anna", None)


SECOND_PROCESS = """
import sys
from app.commands.gateway import Caller, Gateway
from app.db.database import BACKGROUND, Database
from app.dev.issuer import DEV_ISSUER
from app.kernel.actor import Identity

db = Database(sys.stdin.readline().strip())
gateway, caller = Gateway(db), Caller(Identity(DEV_ISSUER, "anna", frozenset()), BACKGROUND, sys.argv[1], "me")
for _ in sys.stdin:
    print(*gateway.read(caller, lambda tx, actor: sorted(role for role, _ in actor.roles)), flush=True)
db.close()
"""


@pytest.mark.slow
def test_another_process_sees_a_change_at_once(company):
    """A real process, because two servers in this one would share its copy of the directory."""
    command = [sys.executable, "-c", SECOND_PROCESS, company.slug]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:

        def roles_there():
            print(file=other.stdin, flush=True)
            return other.stdout.readline().split()

        print(company.deployment.url("app"), file=other.stdin)
        assert roles_there() == ["reviewer", "submitter"]
        company.changes("anna", roles=["auditor"])
        assert roles_there() == ["auditor"]
