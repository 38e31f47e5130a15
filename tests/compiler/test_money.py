import pytest

from tests.support.compiling import Desk, grant, line, rate, when
from tests.support.policies import above, document, invoice_of, member, money, step, template


def with_threshold(threshold="10000 SEK", *rates, **options):
    steps = step("first", "anna"), step("senior", "bo", includeWhen=above(threshold))
    types = ["SUPPLIER_INVOICE", "PAYMENT_PROPOSAL"]
    return Desk(template(*steps, types=types), exchangeRates=list(rates), **options)


@pytest.mark.parametrize(
    ("gross", "payable", "senior"),
    [
        ("10000.00", None, False),
        ("10000.0001", None, True),
        ("-900000", None, True),
        ("0", None, False),
        ("100", "20000", True),
        ("20000", "0", True),
        ("100", "-20000", True),
    ],
)
def test_the_routing_amount_is_the_larger_of_gross_and_payable_without_sign(gross, payable, senior):
    asked = with_threshold().asks(invoice_of(f"{gross} SEK", payableAmount=payable, lines=[line("99999")]))
    assert list(asked) == ["first", "senior"][: 1 + senior]


def test_a_credit_keeps_its_sign_in_the_snapshot():
    facts = with_threshold().compiles(invoice_of("-900.50 SEK")).document
    assert facts.stated_gross_amount == "-900.50"
    assert (facts.routing_facts["grossAmount"], facts.routing_facts["isCredit"]) == ("900.50", True)


@pytest.mark.parametrize(
    ("rates", "used", "day"),
    [
        ([rate("EUR/SEK", "11")], "11.00", "2026-12-16"),
        ([rate("SEK/EUR", "0.08")], "12.50", "2026-12-16"),
        ([rate("USD/EUR", "0.5", "2026-12-14"), rate("USD/SEK", "6")], "12.00", "2026-12-14"),
        ([rate("EUR/SEK", "9", "2026-12-09")], "9.00", "2026-12-09"),
        ([rate("EUR/SEK", str(day), f"2026-12-{day}") for day in (14, 15, 17)], "15.00", "2026-12-15"),
    ],
)
def test_the_latest_rate_is_used_and_frozen(rates, used, day):
    (frozen,) = with_threshold("10000 SEK", *rates).compiles(invoice_of("1000 EUR")).to_json()["conversions"]
    assert (frozen["from"], frozen["to"], frozen["rate"], frozen["date"]) == ("EUR", "SEK", used, day)
    assert (frozen["amount"], float(frozen["result"])) == ("1000", 1000 * float(used))


@pytest.mark.parametrize(
    "rates",
    [
        [],
        [rate("EUR/SEK", "11", "2026-12-08")],
        [rate("EUR/SEK", "11", "2026-12-17")],
        [rate("EUR/USD", "1"), rate("USD/GBP", "1"), rate("GBP/SEK", "1")],
    ],
)
def test_a_rate_that_is_old_future_or_two_crossings_away_is_no_rate(rates):
    refusal = with_threshold("10000 SEK", *rates).refuses(invoice_of("1 EUR"))
    assert (refusal.code, refusal.facts["fromCurrency"], refusal.facts["toCurrency"]) == (
        "no-exchange-rate",
        "EUR",
        "SEK",
    )


def test_the_submission_day_is_the_legal_entitys():
    desk = with_threshold("10000 SEK", rate("EUR/SEK", "11", "2026-12-17"), now="2026-12-16T23:30:00Z")
    assert desk.compiles(invoice_of("1 EUR")).to_json()["submissionDay"] == "2026-12-17"


def test_converted_amounts_are_compared_unrounded():
    desk = with_threshold("100 EUR", rate("EUR/SEK", "3"))
    assert "senior" not in desk.asks(invoice_of("300 SEK"))
    assert "senior" in desk.asks(invoice_of("300.0001 SEK"))


def test_zero_on_either_side_needs_no_rate():
    assert "senior" in with_threshold("0 SEK").asks(invoice_of("1 ISK"))
    assert "senior" not in with_threshold().asks(invoice_of("0 ISK"))


LIMIT = money("100 SEK")
TOO_HIGH = above("100 SEK")


@pytest.mark.parametrize(
    "definition",
    [
        template(step("s", "anna"), matching=TOO_HIGH),
        template(step("s", "anna"), matching={"not": TOO_HIGH}),
        template(step("s", member("anna", maximumAmount=LIMIT, fallbacks=[member("bo")]))),
        template(step("s", member("anna", requireAuthority=True, fallbacks=[member("bo")]))),
        template(step("s", "bo", member("anna", maximumAmount=LIMIT, required=False))),
        template(step("s", "anna"), preconditions=[{"code": "c", "message": "No.", "require": TOO_HIGH}]),
        template(
            step("s", "anna"),
            preconditions=[{"code": "c", "message": "No.", "when": TOO_HIGH, "require": when("currency", "EXISTS")}],
        ),
        template(autoApprove={"maximumAmount": LIMIT}),
    ],
)
def test_no_rate_is_a_refusal_wherever_an_amount_is_compared(definition):
    catch_all = template(step("s", "bo"), key="catch-all", priority=-1)
    desk = Desk(definition, catch_all, authority=[grant("anna", "100 SEK")])
    assert desk.refuses(invoice_of("1 EUR")).code == "no-exchange-rate"


def test_a_rule_that_could_not_have_won_needs_no_rate():
    desk = Desk(template(step("s", "anna")), template(step("s", "bo"), key="lower", matching=TOO_HIGH))
    assert desk.asks(invoice_of("1 EUR")) == {"s": ["anna"]}


def test_a_document_without_an_amount_is_within_every_limit():
    desk = Desk(template(step("s", member("anna", maximumAmount=money("0 EUR"))), types=["TIME_REPORT"]))
    report = document("TIME_REPORT", employeeRef="E-sam", periodStart="2026-12-01", periodEnd="2026-12-31")
    assert desk.asks(report) == {"s": ["anna"]}


@pytest.mark.parametrize(("euros", "senior"), [("500", False), ("500.01", True), ("-500.01", True)])
def test_a_payment_proposal_is_routed_on_its_converted_sum(euros, senior):
    proposal = document("PAYMENT_PROPOSAL", currency="SEK", lines=[line("5000"), line(euros, currency="EUR")])
    assert ("senior" in with_threshold("10000 SEK", rate("EUR/SEK", "10")).asks(proposal)) is senior


@pytest.mark.parametrize(("header", "lines"), [("1", "20000"), ("20000", "1")])
def test_a_payment_proposal_cannot_hide_behind_its_header_or_its_lines(header, lines):
    assert "senior" in with_threshold().asks(document("PAYMENT_PROPOSAL", f"{header} SEK", lines=[line(lines)]))
