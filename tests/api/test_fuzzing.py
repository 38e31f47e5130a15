"""schemathesis over every route: no request causes a 500, and every answer fits the description.

No worker runs here, so nothing is ever sent to an address that a generated request names.
"""

import os
import uuid
from collections import defaultdict

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis import GenerationMode

from app.kernel.actor import Role
from tests.support.deployment import deployed
from tests.support.resources import QUALIFIERS, Resources
from tests.support.route_table import ALL_SCOPES, APP, OPERATIONS
from tests.support.stored import acme_with_payroll

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("ATTESTARY_TEST_FUZZ_EXAMPLES", "2"))
SEED = int(os.environ.get("ATTESTARY_TEST_FUZZ_SEED", "1"))

schemathesis.checks.load_all_checks()
CHECKS = schemathesis.checks.CHECKS.get_by_names(
    ["not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance"]
)


@pytest.fixture(scope="module")
def api():
    return schemathesis.openapi.from_dict(APP.openapi())


@pytest.fixture(scope="module")
def company(postgres_url):
    with deployed(postgres_url) as deployment:
        company = acme_with_payroll(deployment)
        company.hires("omni", roles=[role.value for role in Role], clearances=["PAYROLL"])
        yield company


@pytest.fixture(scope="module")
def resources(company):
    """By what a route is about, so that a cancelled run does not stop a question from being asked in it.

    All are made first, before generated requests have used up what a tenant may have.
    """
    made = defaultdict(lambda: Resources(company))
    return {str(each): each.ids_in(made[tuple(each.resource_names)]) for each in OPERATIONS}


@pytest.mark.parametrize("operation", OPERATIONS, ids=str)
def test_a_generated_request_gets_a_described_answer(api, company, resources, operation):
    terms = operation.terms
    # Real ids, or nearly every request would end at 404.
    ids = QUALIFIERS | {"slug": company.slug} | resources[str(operation)]
    path = {name: ids[name] for name in operation.route.param_convertors}
    token = company.deployment.issuer.mint("omni", ALL_SCOPES, "mfa")
    strategy = api[operation.route.path_format][operation.method].as_strategy
    takes_input = operation.query or operation.body_schema
    modes = list(GenerationMode) if takes_input else [GenerationMode.POSITIVE]

    def send(case, tag):
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(uuid.uuid4())}
        case.path_parameters, case.headers = path, headers | ({"If-Match": tag} if tag else {})
        answer = case.call(base_url=str(company.http.base_url), proxies={"http": ""}, allow_redirects=False)
        case.validate_response(answer, checks=CHECKS)
        # Or the request stopped before the route, and tried nothing.
        assert answer.status_code != 401, answer.text
        return answer

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES * len(modes) if takes_input else 1,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.one_of([strategy(generation_mode=mode) for mode in modes]))
    def probe(case):
        answer = send(case, terms.if_match and f'"{terms.if_match[0]}:0"')
        if answer.status_code == 412:
            send(case, answer.headers["etag"][0])

    probe()
