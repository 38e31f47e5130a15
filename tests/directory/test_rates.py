from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest

from app.directory.service import current
from tests.directory.asking import faults, listed, rate, upload
from tests.formats.rates import DAILY_CSV, DAILY_XML, HISTORIC_CSV
from tests.support.company import Company, ok, refusal
from tests.support.published import SAMPLES, needs_samples

ECB = SAMPLES / "ecb"
RATES = [
    rate("2027-03-10", "EUR", "SEK", "12.00"),
    rate("2027-03-03", "EUR", "SEK", "10.00"),
    rate("2027-03-03", "EUR", "USD", "1.25"),
    rate("2027-03-03", "GBP", "USD", "1.50"),
]


@pytest.fixture(scope="module")
def rated(shared_deployment):
    return Company(shared_deployment, {"exchangeRates": RATES})


def applicable(company, source, target, day):
    return company.admin.get("/exchange-rates/applicable", **{"from": source, "to": target, "on": day})


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("EUR SEK 2027-03-09", ("10.00", "2027-03-03", 1)),
        ("EUR SEK 2027-03-10", ("12.00", "2027-03-10", 1)),
        ("EUR SEK 2027-03-17", ("12.00", "2027-03-10", 1)),
        ("SEK EUR 2027-03-10", ("0.083333333333", "2027-03-10", 1)),
        ("USD SEK 2027-03-10", ("9.60", "2027-03-03", 2)),
        ("NOK NOK 2027-03-10", ("1.00", "2027-03-10", 0)),
    ],
)
def test_the_latest_rate_applies_inverted_or_crossed_if_need_be(rated, question, expected):
    found = ok(applicable(rated, *question.split()))

    assert (found["rate"], found["date"], len(found["legs"])) == expected


@pytest.mark.parametrize(
    "question", ["EUR SEK 2027-03-02", "EUR SEK 2027-03-18", "USD SEK 2027-03-11", "GBP SEK 2027-03-03"]
)
def test_no_rate_applies_that_is_too_new_too_old_or_two_crossings_away(rated, question):
    assert refusal(applicable(rated, *question.split())) == (422, "no-exchange-rate")


def test_the_tenant_sets_how_old_a_rate_may_be_and_a_correction_replaces_it(company):
    company.syncs(exchangeRates=RATES, settings={"maximumRateAgeDays": 8})

    assert company.syncs(exchangeRates=[rate("2027-03-10", "EUR", "SEK", "12.50")])["updated"] == 1

    assert ok(applicable(company, "EUR", "SEK", "2027-03-18"))["rate"] == "12.50"
    assert [each["rate"] for each in listed(company, "/exchange-rates", to="SEK", limit=1)] == ["12.50", "10.00"]


def test_rates_are_listed_newest_first(rated):
    assert listed(rated, "/exchange-rates", limit=1) == RATES
    assert listed(rated, "/exchange-rates", **{"from": "EUR", "until": "2027-03-03"}) == RATES[1:3]
    assert listed(rated, "/exchange-rates", since="2027-03-04") == RATES[:1]


def test_the_ecbs_layouts_give_the_same_rates(company):
    assert ok(upload(company, "/exchange-rates", DAILY_CSV, dryRun="true"))["created"] == 2
    assert listed(company, "/exchange-rates") == []

    results = [ok(upload(company, "/exchange-rates", file)) for file in (DAILY_CSV, DAILY_XML, HISTORIC_CSV)]

    assert [(each["created"], each["updated"], each["unchanged"]) for each in results] == [
        (2, 0, 0),
        (0, 0, 2),
        (1, 0, 2),
    ]
    assert ok(applicable(company, "USD", "SEK", "2026-12-23"))["rate"] == "8.80"


def test_an_import_takes_only_the_wanted_currencies_and_days(company):
    ok(upload(company, "/exchange-rates", HISTORIC_CSV, currencies="EUR,USD", since="2026-12-22"))

    assert listed(company, "/exchange-rates") == [rate("2026-12-22", "EUR", "USD", "1.2500")]


def test_an_import_that_cannot_give_what_was_asked_says_why(rated):
    def sent(file, **options):
        return upload(rated, "/exchange-rates", file, **options)

    assert faults(sent(DAILY_CSV, currencies="SEK,NOK")) == {("/currencies", "unknown-currency")}
    assert "from 2026-12-21 to 2026-12-22" in sent(HISTORIC_CSV, until="2020-01-01").json()["detail"]
    assert faults(sent(b"Date,USD\n2026-12-22,0\n")) == {("/2/USD", "invalid-rate")}
    assert "ABC on 2026-12-22" in sent(b"Date,ABC\n2026-12-22,1\n").json()["detail"]


def test_rates_do_not_wait_for_decisions_and_so_hold_none_back(company):
    def during_a_decision(tx):
        current.rely_on_configuration(tx)
        tx.flush()
        return ok(pool.submit(upload, company, "/exchange-rates", DAILY_CSV).result(timeout=30))

    with ThreadPoolExecutor(1) as pool, company.deployment.database() as db:
        assert db.run(UUID(company.id), during_a_decision)["created"] == 2


@needs_samples
@pytest.mark.parametrize(
    ("file", "count", "day", "dollars"),
    [
        ("eurofxref.csv", 29, "2026-04-13", "1.1684"),
        ("exchange_rates.xml", 32, "2018-06-11", "1.179"),
        ("exchange_rates_90_day.xml", 1952, "2018-06-11", "1.179"),
        pytest.param("eurofxref-hist.zip", 217555, "1999-01-04", "1.1789", marks=pytest.mark.slow),
    ],
)
def test_the_ecbs_own_files_are_imported_whole(company, file, count, day, dollars):
    assert ok(upload(company, "/exchange-rates", (ECB / file).read_bytes()))["created"] == count

    assert ok(applicable(company, "EUR", "USD", day))["rate"] == dollars
