import re
from collections import Counter
from pathlib import Path

from app.api.catalogue import problem_catalogue, refusals

PUBLISHED = Path(__file__).parents[2] / "docs/integration/problems.md"
# Outside programs are written against these.
PROMISED = {
    409: {"idempotency-key-reused", "finally-rejected"},
    412: {"stale-version"},
    422: {"no-matching-rule", "rule-tie", "no-eligible-approver", "no-exchange-rate"},
}


def test_the_catalogue_lists_todays_refusals():
    assert PUBLISHED.read_text(encoding="utf-8") == problem_catalogue(), "Run `attestary openapi`."


def test_each_code_means_one_thing():
    assert [code for code, count in Counter(each.code for each in refusals()).items() if count > 1] == []


def test_each_refusal_has_a_kebab_case_code_an_error_status_and_a_sentence():
    for each in refusals():
        assert re.fullmatch("[a-z]+(-[a-z0-9]+)*", each.code), each
        assert 400 <= each.status < 600, each
        assert re.fullmatch(r"\S.{10,}\.", each.message), each


def test_promised_codes_keep_their_status():
    for status, codes in PROMISED.items():
        assert codes <= {each.code for each in refusals() if each.status == status}
