"""Bad input gets a problem that names its place, and stores nothing."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.policy.model.content import CONTENT_FIELDS
from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of
from tests.support.stored import nothing_stored

MIB = 2**20


def posting(person, raw, path="/documents", **headers):
    return person.post(path, content=raw, headers={"Content-Type": "application/json"} | headers)


def with_attribute(raw):
    return json.dumps(invoice_of("1.00 SEK", attributes={"a": "HERE"})).replace('"HERE"', raw).encode()


MALFORMED = {
    "cut short": b'{"documentType": ',
    "trailing text": b"{} {}",
    "latin-1": b'{"documentType": "r\xe4ka"}',
    "utf-16": "{}".encode("utf-16"),
    "repeated field": b'{"submit": false, "submit": true}',
    "repeated inner field": with_attribute('{"b": 1, "\\u0062": 2}'),
    "NaN": with_attribute("NaN"),
    "infinity": with_attribute("-Infinity"),
    "raw NUL": with_attribute('"\0"'),
    "ten thousand digits": with_attribute("9" * 10_000),
    "endless nesting": b"[" * 200_000,
}


@pytest.mark.parametrize("raw", MALFORMED.values(), ids=MALFORMED)
def test_a_body_that_is_not_plain_json_is_malformed(shared, raw):
    with nothing_stored(shared):
        assert refusal(posting(shared.erp, raw)) == (400, "malformed-body")


@pytest.mark.parametrize(
    "raw",
    ['"a\\u0000"', '"\\ud800"', '"\\udc00\\ud800"', '{"\\u0000": 1}', '{"\\ud800": 1}', "1e999", str(2**53), "-1e300"],
)
def test_a_value_that_cannot_be_kept_exactly_is_named(shared, raw):
    with nothing_stored(shared):
        assert pointers(posting(shared.erp, with_attribute(raw))) == {"/content/attributes/a"}


@pytest.mark.parametrize("raw", [b"null", b"[]", b"1e999", b'"\\ud800"', b"true"])
def test_a_body_must_be_an_object(shared, raw):
    assert pointers(posting(shared.erp, raw)) == {""}


def test_only_json_in_utf_8_is_taken(shared):
    for headers in (
        {"Content-Type": None},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Content-Type": "application/json; charset=latin-1"},
        {"Content-Encoding": "gzip"},
    ):
        assert refusal(posting(shared.erp, with_attribute("1"), **headers)) == (415, "unsupported-media-type")
    ok(posting(shared.erp, with_attribute("1"), **{"Content-Type": "Application/JSON; charset=UTF-8"}), 201)


def test_all_faults_of_the_content_come_at_once(shared):
    body = invoice_of(
        "12,50 kr",
        supplierRef=None,
        costCenterRef="cc-41",
        dueDate="2027-02-30",
        colour="red",
        lines=[{"amount": "1.00"}, {"amount": 2, "costCenterRef": "none"}],
    )

    with nothing_stored(shared):
        response = shared.erp.post("/documents", body | {"ownerRef": "nobody"})

    inside = "grossAmount currency supplierRef costCenterRef dueDate colour lines/1/amount lines/1/costCenterRef"
    assert pointers(response) == {"/ownerRef", *(f"/content/{name}" for name in inside.split())}
    assert all(set(error) == {"pointer", "code", "message"} for error in response.json()["errors"])


def test_a_fault_beside_the_content_does_not_hide_those_in_it(shared):
    body = invoice_of("12,50 SEK", dueDate="soon") | {"submit": "yes", "requestedTemplateKey": "lenient"}

    assert pointers(shared.erp.post("/documents", body)) == {
        "/submit",
        "/requestedTemplateKey",
        "/content/grossAmount",
        "/content/dueDate",
    }


def test_a_character_that_cannot_be_kept_does_not_hide_other_faults(shared):
    body = invoice_of("12,50 SEK", supplierName="a\ud800", displayRef="b\0") | {"c\ud800": 1, "submit": "yes"}

    response = posting(shared.erp, json.dumps(body))

    assert pointers(response) == {"", "/submit", "/content/grossAmount", "/content/supplierName", "/content/displayRef"}
    assert len(response.json()["errors"]) == 5


def test_a_list_of_faulty_entries_is_not_also_called_too_short(shared):
    settings = {"incompatibleRoles": [["a b", "c d"], ["lonely"]]}

    assert pointers(shared.admin.post("/directory/sync", {"settings": settings})) == {
        f"/settings/incompatibleRoles/{place}" for place in ("0/0", "0/1", "1")
    }


def test_fields_are_known_by_their_camel_case_names_alone(shared):
    body = invoice_of("1.00 SEK", due_date="2027-01-29")

    assert pointers(shared.erp.post("/documents", body)) == {"/content/due_date"}
    assert "/external_ref" in pointers(shared.erp.post("/documents", invoice_of("1.00 SEK") | {"external_ref": "x"}))


@pytest.mark.parametrize("amount", [1.5, 100, "1e3", "NaN", "1.00001", "", " 1", "+1", "1.", "١٢", "9" * 16, True])
def test_an_amount_is_a_plain_decimal_string(shared, amount):
    body = invoice_of("1.00 SEK", payableAmount=amount)

    assert pointers(shared.erp.post("/documents", body)) == {"/content/payableAmount"}


@pytest.mark.parametrize(
    "instant", ["3099-12-31T23:00:00-05:00", "1800-01-01T00:00:00+01:00", "0001-01-01T00:00:00+23:00"]
)
def test_an_instant_is_held_to_its_range_in_utc(shared, instant):
    body = {"delegateMembershipId": shared.bo.id, "validFrom": instant, "validUntil": instant, "reason": "Away."}

    assert pointers(shared.cecilia.post("/delegations", body)) == {"/validFrom", "/validUntil"}


def test_an_unknown_or_repeated_filter_is_refused(shared):
    assert pointers(shared.anna.get("/inbox", state="urgent", limit=0, sort="due")) == {"/state", "/limit", "/sort"}
    assert pointers(shared.anna.get("/inbox?state=all&state=blocked")) == {"/state"}


def test_json_may_be_nested_64_levels_and_no_more(shared):
    def nested(levels):
        return with_attribute("[" * (levels - 3) + "]" * (levels - 3))

    created = ok(posting(shared.erp, nested(64)), 201)

    assert ok(shared.erp.get(f"/documents/{created['documentId']}"))["content"] == created["content"]
    assert refusal(posting(shared.erp, nested(65))) == (400, "malformed-body")


def test_a_document_may_have_ten_thousand_lines_and_no_more(shared):
    lines = [{"amount": "999999999999999.9999"}] * 10_000

    assert shared.erp.submits(invoice_of("1.00 SEK", lines=lines)).waiting_for == ["anna"]
    assert pointers(shared.erp.post("/documents", invoice_of("1.00 SEK", lines=[*lines, lines[0]]))) == {
        "/content/lines"
    }


def test_a_comment_may_have_ten_thousand_characters_and_no_more(shared, invoice, task):
    assert pointers(shared.anna.tries_to_approve(task, comment="🧾" * 10_001)) == {"/comment"}
    ok(shared.anna.tries_to_approve(task, comment="🧾" * 10_000))
    assert "🧾" * 10_000 in [event["facts"].get("comment") for event in invoice.history]


def test_a_page_may_have_two_hundred_items_and_no_more(shared):
    ok(shared.carl.get("/inbox", limit=200))
    assert pointers(shared.carl.get("/inbox", limit=201)) == {"/limit"}


def test_a_token_over_16_kib_is_refused(shared):
    assert refusal(shared.anna.request("GET", "/me", headers={"Authorization": "Bearer " + "a" * 16_385}))[0] == 401


@pytest.mark.parametrize(
    ("who", "path", "mebibytes", "status"),
    [
        ("erp", "/documents", 10, 422),
        ("admin", "/directory/sync", 32, 200),
        ("erp", "/documents/import?legalEntityRef=entity-se", 50, 422),
    ],
)
def test_a_body_may_reach_its_limit_and_not_pass_it(shared, who, path, mebibytes, status):
    person, full = getattr(shared, who), b"{}".ljust(mebibytes * MIB)

    assert posting(person, full, path).status_code == status
    assert refusal(posting(person, full + b" ", path)) == (413, "body-too-large")


def test_a_body_of_unstated_length_is_held_to_the_limit_too(shared):
    assert refusal(posting(shared.erp, (b" " * MIB for _ in range(11)))) == (413, "body-too-large")


def test_the_longest_refs_in_the_widest_characters_can_be_stored(shared):
    wide = "".join(chr(0x1F300 + number * 7919 % 700) for number in range(200))
    body = invoice_of("1.00 SEK", displayRef=wide, supplierRef=wide) | {
        "externalSystem": wide,
        "externalRef": wide[::-1],
    }

    assert shared.erp.submits(body).read()["externalSystem"] == wide


ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(exclude_categories=()))
    | st.sampled_from(["0", "-0", "999999999999999.9999", "1900-01-01", "2999-12-31", "EUR", "E-sam", "cc-490"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["amount", "currency", "costCenterRef", "documentId", ""]), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(changes=st.dictionaries(st.sampled_from(CONTENT_FIELDS), ANYTHING, min_size=1, max_size=2))
def test_no_content_causes_a_server_error(shared, changes):
    body = invoice_of("18750.00 SEK") | {"submit": True}
    body["content"] |= changes

    response = posting(shared.erp, json.dumps(body))

    assert response.status_code in (201, 409, 422), response.text
    assert "constraint-violated" not in response.text
