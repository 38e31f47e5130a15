import secrets
import uuid
from functools import partial

import pytest

from app.dev.issuer import DEV_ISSUER
from tests.support.company import ok, pointers, refusal
from tests.support.races import race, table_lock


@pytest.fixture
def body():
    admin = {"ref": "ada", "subject": "ada-17", "displayName": "Ada"}
    return {"slug": f"new-{secrets.token_hex(4)}", "displayName": "New AB", "admin": admin}


@pytest.fixture
def create(deployment):
    def create(body, key=None):
        token = deployment.token("platform", ("platform",))
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key or str(uuid.uuid4())}
        return deployment.http.post("/v1/tenants", json=body, headers=headers)

    return create


def me(deployment, slug, subject):
    token = deployment.token(subject, ("read", "platform"))
    return deployment.http.get(f"/v1/tenants/{slug}/me", headers={"Authorization": f"Bearer {token}"})


def test_a_new_tenant_has_its_admin_and_nobody_else(deployment, create, body):
    assert me(deployment, body["slug"], "ada-17").status_code == 404

    tenant = ok(create(body), 201)

    ada = ok(me(deployment, body["slug"], "ada-17"))
    assert (tenant["slug"], tenant["issuer"]) == (body["slug"], DEV_ISSUER)
    assert (ada["membershipId"], ada["roles"]) == (tenant["adminMembershipId"], ["tenant-admin"])
    assert me(deployment, body["slug"], "platform").status_code == 404


def test_creating_a_tenant_can_be_repeated_with_its_key_and_not_without(create, body):
    key = body["slug"]
    first = create(body, key)

    again = create(body, key)

    assert (ok(again, 201), again.headers["idempotent-replayed"]) == (first.json(), "true")
    assert refusal(create(body | {"displayName": "Other"}, key)) == (409, "idempotency-key-reused")
    assert refusal(create(body)) == (409, "slug-taken")


def test_two_creations_of_one_slug_make_one_tenant(deployment, create, body):
    answers = race(deployment, table_lock("tenants"), *[partial(create, body)] * 2)

    assert sorted(answer.status_code for answer in answers) == [201, 409]


@pytest.mark.parametrize("slug", ["", "Acme", "-acme", "acme-", "a/b", "a" * 64, "räka", "acme\n"])
def test_a_slug_must_fit_in_an_address(create, body, slug):
    assert pointers(create(body | {"slug": slug})) == {"/slug"}


def test_a_refused_tenant_leaves_nothing_behind(deployment, create, body):
    assert pointers(create(body | {"issuer": "https://unknown.example"})) == {"/issuer"}
    assert pointers(create(body | {"displayName": " ", "admin": {"ref": "ada"}})) == {
        "/displayName",
        "/admin/subject",
        "/admin/displayName",
    }
    assert deployment.sql("select id from tenants where slug = %s", body["slug"]) == []
