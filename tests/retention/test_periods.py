from datetime import UTC, datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from app.records.retention import rules
from app.records.retention.model import Policy

STOCKHOLM = ZoneInfo("Europe/Stockholm")


@pytest.mark.parametrize(
    ("changed", "period", "counted_from", "last_moment_kept", "first_moment_due"),
    [
        ("2026-03-10T09:00+01:00", "P7Y", "END_OF_YEAR", "2033-12-31T23:59+01:00", "2034-01-01T00:00+01:00"),
        # In UTC this is still 2026.
        ("2027-01-01T00:30+01:00", "P7Y", "END_OF_YEAR", "2034-12-31T23:59+01:00", "2035-01-01T00:00+01:00"),
        ("2026-03-10T09:00+01:00", "P18M", "END_OF_YEAR", "2028-06-30T23:59+02:00", "2028-07-01T00:00+02:00"),
        ("2026-03-10T09:00+01:00", "P90D", "LAST_CHANGE", "2026-06-08T23:59+02:00", "2026-06-09T00:00+02:00"),
        ("2026-03-10T09:00+01:00", "P0D", "LAST_CHANGE", "2026-03-10T23:59+01:00", "2026-03-11T00:00+01:00"),
        ("2026-01-31T09:00+01:00", "P1M", "LAST_CHANGE", "2026-02-28T23:59+01:00", "2026-03-01T00:00+01:00"),
        ("2028-02-29T09:00+01:00", "P1Y", "LAST_CHANGE", "2029-02-28T23:59+01:00", "2029-03-01T00:00+01:00"),
    ],
)
def test_a_document_is_kept_through_its_last_local_day(
    changed, period, counted_from, last_moment_kept, first_moment_due
):
    cutoffs = [
        rules.cutoff(period, counted_from, datetime.fromisoformat(now), STOCKHOLM)
        for now in (last_moment_kept, first_moment_due)
    ]

    assert [datetime.fromisoformat(changed) < cutoff for cutoff in cutoffs] == [False, True]


def test_the_policy_that_names_the_most_applies_and_of_equals_the_longer():
    now = datetime(2026, 12, 1, tzinfo=UTC)
    scopes = {"P10Y": (None, None), "P7Y": ("se", None), "P1Y": (None, "DRAFT"), "P30D": ("se", "DELETED")}
    policies = [
        Policy(uuid4(), "X", *scope, period, "LAST_CHANGE", "Law", False, uuid4(), now)
        for period, scope in scopes.items()
    ]
    periods = {policy.id: policy.keep_for for policy in policies}

    found = rules.cutoffs(policies, {"se": STOCKHOLM, "de": STOCKHOLM}, now)

    applied = {(each.legal_entity_ref, each.outcome): periods[each.policy_id] for each in found}
    assert {
        entity: [applied[entity, each] for each in ("APPROVED", "DRAFT", "DELETED")] for entity in ("se", "de")
    } == {
        "se": ["P7Y", "P7Y", "P30D"],
        "de": ["P10Y", "P1Y", "P10Y"],
    }
