from datetime import date
from decimal import Decimal

import pytest

from app.formats.documents import read_document
from app.formats.errors import InvalidPaymentFile
from app.formats.model import Payment
from app.kernel.refusal import Refusal
from tests.support.payments import IBAN, pain001, payment


def read(data):
    return read_document(data).document


def edited(old, new, *payments, **file):
    text = pain001(*payments, **file).decode()
    assert old in text
    return text.replace(old, new).encode()


def faults(data):
    with pytest.raises(InvalidPaymentFile) as caught:
        read(data)
    return [error.code for error in caught.value.errors]


@pytest.mark.parametrize("version", [f"{number:02}" for number in range(3, 13)])
def test_a_file_gives_its_header_payments_and_sums(version):
    batches = {
        "2026-12-30": [payment("100.50", text="Cables & clips", refs=["F-1", "F-2"]), payment("7", "EUR")],
        "2026-12-28": [payment("200", account="50501055", name="Såg AB", end_to_end_id="NOTPROVIDED")],
    }

    file = read(pain001(batches=batches, version=version))

    assert (file.syntax, file.message_id) == (f"pain.001.001.{version}", "PAY-2026-12")
    assert (file.created_on, file.execution_date) == (date(2026, 12, 22), date(2026, 12, 28))
    assert (file.initiator_name, file.is_salary, file.warnings) == ("Acme Sverige AB", False, ())
    assert file.sums == {"SEK": Decimal("300.50"), "EUR": 7}
    assert file.payments == (
        Payment(Decimal("100.50"), "SEK", IBAN, "Nordkabel AB", "E2E-1", "Cables & clips", ("F-1", "F-2")),
        Payment(Decimal(7), "EUR", IBAN, "Nordkabel AB", "E2E-1", None, ()),
        Payment(Decimal(200), "SEK", "50501055", "Såg AB", None, None, ()),
    )


@pytest.mark.parametrize(
    "namespace",
    [
        "http://www.six-interbank-clearing.com/de/pain.001.001.03.ch.02.xsd",
        "ISO:pain.001.001.03:APC:STUZZA:payments:004",
        "urn:iso:std:iso:20022:tech:xsd:pain.001.003.03",
        "urn:swift:xsd:$pain.001.002.03",
    ],
)
def test_a_national_namespace_gives_the_same_payments(namespace):
    assert read(pain001(version="03", namespace=namespace)).payments == read(pain001()).payments


def test_the_execution_date_may_have_a_time():
    data = edited("<Dt>2026-12-30</Dt>", "\n <DtTm>2026-12-30T08:00:00Z</DtTm>\n")

    assert read(data).execution_date == date(2026, 12, 30)


def test_an_equivalent_amount_is_what_is_debited():
    file = read(pain001([payment("900", "EUR", transfer_currency="USD")]))

    assert file.sums == {"EUR": 900}
    assert [warning.code for warning in file.warnings] == ["equivalent-amount"]


def test_a_cheque_has_no_account():
    assert read(pain001([payment(account=None)])).payments[0].payee_account is None


@pytest.mark.parametrize(
    ("data", "is_salary"),
    [
        *((pain001(purpose=code), True) for code in ("SALA", "sala", "PAYR", "BONU", "PENS", "SPSP")),
        (pain001(["5", payment(purpose="SALA")]), True),
        (edited("</PmtId>", "</PmtId><PmtTpInf><CtgyPurp><Prtry>Payroll</Prtry></CtgyPurp></PmtTpInf>"), True),
        (pain001([payment(name="SALA", text="Salary software")], purpose="SUPP"), False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_one_payroll_purpose_at_any_level_makes_a_salary_file(data, is_salary):
    assert read(data).is_salary is is_salary


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (pain001(count=2), "wrong-transaction-count"),
        (pain001(count="one"), "wrong-transaction-count"),
        (edited("</PmtMtd>", "</PmtMtd><NbOfTxs>2</NbOfTxs>"), "wrong-transaction-count"),
        (pain001(count=""), "required"),
        (pain001([]), "required"),
        (pain001(message_id=None), "required"),
        (pain001(["-5"]), "invalid-amount"),
        (pain001(["1,50"], control_sum="1.50"), "invalid-amount"),
        (pain001(["9" * 15] * 2), "invalid-amount"),
        (edited(' Ccy="SEK"', ""), "invalid-currency"),
        (pain001(execution_date="30/12/2026"), "invalid-date"),
        (edited("</IBAN></Id></CdtrAcct>", "</IBAN><IBAN>NO93</IBAN></Id></CdtrAcct>"), "repeated"),
        (edited("</InstdAmt>", '</InstdAmt><EqvtAmt><Amt Ccy="SEK">9</Amt></EqvtAmt>'), "repeated"),
        (edited("</PmtInf>", "</PmtInf>" + payment()), "misplaced"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_leaves_a_payment_in_doubt_is_refused(data, code):
    assert faults(data) == [code]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (pain001(control_sum="1.00"), "The control sum of the file is 1.00, but its payments come to 1250.00."),
        (
            edited("</PmtMtd>", "</PmtMtd><CtrlSum>n/a</CtrlSum>"),
            "The control sum of batch 1 is not what its payments come to.",
        ),
        (pain001(control_sum="1.00", purpose="SALA"), "The control sum of the file is not what its payments come to."),
    ],
    ids=["file", "batch", "salary"],
)
def test_a_wrong_control_sum_is_a_warning(data, said):
    assert [(each.code, each.message) for each in read(data).warnings] == [("control-sum-mismatch", said)]


def test_the_control_sum_is_optional():
    assert read(pain001(control_sum="")).warnings == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (">31200.50</Instd", ">31200,50</Instd"),
        ("Lindqvist</Nm>", "Lindqvist</Nm><Nm>Anna Berg</Nm>"),
        ("Anna Lindqvist", "Bo &Anna;"),
        ("Anna Lindqvist", "<Anna>"),
        ("Anna Lindqvist", "Anna \ud800"),
        ("<?xml", "Anna <?xml"),
    ],
    ids=["amount", "two names", "entity", "tag", "encoding", "not xml"],
)
def test_a_refusal_of_a_salary_file_quotes_no_name_or_amount(old, new, encoding):
    text = pain001([payment("31200.50", name="Anna Lindqvist")], purpose="SALA").decode()

    with pytest.raises(Refusal) as caught:
        read(text.replace(old, new).encode(encoding, "surrogatepass"))

    said = f"{caught.value.detail} {caught.value.errors}".replace("\\x00", "").replace(" ", "")
    assert "Anna" not in said
    assert "31200" not in said


def test_ten_thousand_payments_are_the_most():
    assert read(pain001(["1"] * 10_000)).sums == {"SEK": 10_000}
    assert faults(pain001(["1"] * 10_001)) == ["too-many-payments"]
