"""Generated from the route table, so that a new route is covered without anyone remembering it."""

import uuid
from datetime import UTC, datetime
from functools import cache, partial

import pytest

from app.api.admission import AdmittingRoute
from app.dev.issuer import DevIssuer
from app.kernel.actor import Role
from tests.support.company import ok, pointers, refusal
from tests.support.resources import RESOURCES, Resources, unknown_like, unused_name
from tests.support.route_table import ALL_SCOPES, APP, OPERATIONS, answer_of
from tests.support.stored import acme_with_payroll, nothing_stored

PUBLIC = {"/openapi.json", "/docs", "/docs/static", "/docs/oauth2-redirect", "/health/live", "/health/ready"}
# These take a link in place of a token.
PUBLIC |= {"/files/{token}", "/files/{token}/pages/{page}"}
IN_TENANT = [each for each in OPERATIONS if each.in_tenant]
MALFORMED = (
    "{} was not well-formed. Add what its schema does not say to BEYOND_THE_SCHEMA in tests/support/route_table.py."
)


def for_each(operations):
    return pytest.mark.parametrize("operation", list(operations), ids=str)


def tenant(deployment):
    """Omni holds every role in each such tenant, so only isolation can stand between Omni and a resource."""
    company = acme_with_payroll(deployment)
    company.hires("omni", roles=[role.value for role in Role], clearances=["PAYROLL"])
    company.hires("leaver", roles=[role.value for role in Role])
    company.changes("leaver", status="SUSPENDED")
    return company


@pytest.fixture(scope="module")
def ours(shared_deployment):
    return tenant(shared_deployment)


@pytest.fixture(scope="module")
def theirs(shared_deployment):
    return tenant(shared_deployment)


@pytest.fixture(scope="module")
def untouched(ours):
    """For requests that are all refused."""
    return Resources(ours)


@pytest.fixture
def send(operation, ours, untouched):
    # Tokens of this test's own, since a step-up has to be recent.
    mint = cache(ours.deployment.issuer.mint)

    def send(subject="omni", scopes=ALL_SCOPES, slug=ours.slug, ids=None, **options):
        token = subject and mint(subject, scopes, "mfa")
        return operation.send(ours.http, slug, ids or operation.ids_in(untouched), token, **options)

    return send


def test_every_route_is_admitted_or_known_to_be_public():
    for route in APP.routes:
        if route.path.startswith("/v1"):
            assert isinstance(route, AdmittingRoute), f"Declare {route.path} with app.api.routing.Routes."
        else:
            assert route.path in PUBLIC, f"{route.path} needs no token. Move it under /v1, or add it to PUBLIC here."


@for_each(OPERATIONS)
def test_a_route_declares_terms_that_fit_its_method(operation):
    assert operation.scopes
    assert operation.terms.mutates == (operation.method != "GET") or operation.method == "POST"
    assert operation.in_tenant or operation.scopes == ("platform",)


@for_each(OPERATIONS)
def test_without_a_valid_token_the_answer_is_401(operation, send):
    forged = DevIssuer(None, partial(datetime.now, UTC)).mint("omni", ALL_SCOPES)

    for authorization in (None, "Bearer", "Bearer not-a-token", "Basic b21uaTo=", f"Bearer {forged}"):
        answer = send(None, headers={"Authorization": authorization})

        assert refusal(answer)[0] == 401
        assert answer.headers["www-authenticate"].startswith("Bearer")


@for_each(OPERATIONS)
def test_no_other_scope_opens_a_route(operation, send):
    others = tuple(scope for scope in ALL_SCOPES if scope not in operation.scopes)

    for scopes in (*((scope,) for scope in others), others):
        assert refusal(send(scopes=scopes)) == (403, "missing-scope"), scopes


@for_each(IN_TENANT)
def test_to_anyone_but_an_active_member_the_tenant_does_not_exist(operation, send):
    no_tenant = send(slug="no-such-tenant")

    assert no_tenant.status_code != 422, MALFORMED.format(operation) + no_tenant.text
    assert refusal(no_tenant) == (404, "not-found")
    assert answer_of(send("stranger")) == answer_of(send("leaver")) == answer_of(no_tenant)


@for_each(each for each in IN_TENANT if not {"read", "submit", "decide"} & set(each.scopes))
def test_a_privileged_scope_opens_nothing_without_a_role(operation, send):
    assert refusal(send("olle"))[0] in (403, 404)


@for_each(each for each in IN_TENANT if each.resource_names and not each.takes_unknown_names)
def test_another_tenants_id_is_answered_like_an_unknown_one(operation, send, theirs, untouched):
    resources = Resources(theirs)
    own, foreign = operation.ids_in(untouched), operation.ids_in(resources)
    send = partial(send, fields={name: RESOURCES[name](resources) for name in operation.ids_in_body})

    with nothing_stored(theirs):
        for swapped in (*({name: value} for name, value in foreign.items()), foreign):
            unknown = send(ids=own | {name: unknown_like(value) for name, value in swapped.items()})
            assert refusal(unknown) == (404, "not-found")
            assert answer_of(send(ids=own | swapped)) == answer_of(unknown)

    # The very same request finds its resource at home, so those 404s came from isolation and nothing else.
    at_home = send(slug=theirs.slug, ids=foreign)
    assert at_home.status_code in (200, 201, 202, 204, 403, 409, 412, 422), at_home.text


@for_each(each for each in IN_TENANT if each.ids_in_body)
def test_another_tenants_id_in_a_body_is_answered_like_an_unknown_one(operation, send, theirs):
    foreign = {name: RESOURCES[name](Resources(theirs)) for name in operation.ids_in_body}

    with nothing_stored(theirs):
        here, unknown = send(fields=foreign), send(fields={name: unknown_like(each) for name, each in foreign.items()})

    assert refusal(here) == refusal(unknown)


@for_each(each for each in IN_TENANT if each.takes_unknown_names)
def test_another_tenants_name_is_as_new_here_as_an_unknown_one(operation, send, theirs):
    foreign = operation.ids_in(Resources(theirs))

    with nothing_stored(theirs):
        here, unknown = send(ids=foreign), send(ids={name: unused_name() for name in foreign})

    assert here.status_code == unknown.status_code
    if operation.method == "GET":
        assert here.json() == unknown.json() != ok(send(slug=theirs.slug, ids=foreign))


@for_each(each for each in OPERATIONS if each.terms.mutates)
def test_a_mutation_needs_an_idempotency_key(operation, send):
    for_real = {"dryRun": "false"} if "dryRun" in operation.query else None

    assert refusal(send(headers={"Idempotency-Key": None}, params=for_real)) == (400, "idempotency-key-required")


@for_each(each for each in OPERATIONS if each.terms.if_match)
def test_a_guarded_command_needs_a_real_tag(operation, send):
    for tag in (None, "*"):
        assert refusal(send(headers={"If-Match": tag})) == (428, "precondition-required")


@for_each(OPERATIONS)
def test_an_unknown_name_is_refused(operation, send):
    assert "/colour" in pointers(send(params={"colour": "red"}))
    if operation.method != "GET" and not operation.terms.takes_file:
        assert "/colour" in pointers(send(fields={"colour": "red"}))


@for_each(each for each in OPERATIONS if each.terms.mutates and "dryRun" not in each.query)
def test_a_route_without_a_dry_run_refuses_to_be_asked_for_one(operation, send):
    assert "/dryRun" in pointers(send(params={"dryRun": "true"}))


@for_each(each for each in IN_TENANT if each.path_names)
def test_an_id_that_is_no_id_names_nothing(operation, send, untouched):
    for name in operation.path_names:
        for nonsense in ("%00", "%ED%A0%80", "9" * 40, "-1", "'%20or%20true--", "x" * 3000, uuid.UUID(int=0)):
            answer = send(ids=operation.ids_in(untouched) | {name: nonsense})
            assert answer.status_code in ((200, 404, 422) if operation.takes_unknown_names else (404,)), nonsense
            assert "constraint-violated" not in answer.text, nonsense


@for_each(each for each in IN_TENANT if each.query)
def test_no_query_value_causes_a_server_error(operation, send):
    for name in operation.query:
        assert f"/{name}" in pointers(send(params={name: "a\x00b"}))
        for nonsense in ("", "-1", "9" * 40, "1e400", "NaN", "0001-01-01", "9999-12-31T23:59:59-23:00", unused_name()):
            answer = send(params={name: nonsense})
            assert answer.status_code < 500, (name, nonsense)
            assert "constraint-violated" not in answer.text, (name, nonsense)
