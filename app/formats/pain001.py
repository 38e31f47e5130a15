"""ISO 20022 pain.001: a customer's order to its bank to make credit transfers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from app.formats.errors import InvalidPaymentFile
from app.formats.fields import MAX_INTEGER_DIGITS, Fields, parse_day
from app.formats.invoice_rules import CURRENCY_CODE
from app.formats.model import MAX_PAYMENTS, InvoiceWarning, Payment, PaymentFile
from app.formats.xml import Element, name_of

VERSIONS = range(3, 13)
# Salary, payroll, bonus, pension, and a sum of salaries and pensions, in ISO 20022's lists of purposes.
PAYROLL_PURPOSES = frozenset({"SALA", "PAYR", "BONU", "PENS", "SPSP"})

# Swiss, Austrian and German banks use namespaces of their own, for subsets of the message that they name.
_MESSAGE_NAME = re.compile(r"pain[.:]001[.:](00[1-3])[.:]([0-9]{2})(?![0-9])")
_PAYROLL_WORDS = re.compile("salary|salaries|payroll", re.IGNORECASE)
_INITIATION = "CstmrCdtTrfInitn"
_PAYMENT = "CdtTrfTxInf"
_INSTRUCTED = "Amt/InstdAmt"
_EQUIVALENT = "Amt/EqvtAmt/Amt"


@dataclass(frozen=True, slots=True)
class _Total:
    """The header or a batch, either of which may state the count and the sum of its payments."""

    fields: Fields
    at: str
    name: str
    payments: list[Payment | None]


def message_name(namespace: str) -> str | None:
    match = _MESSAGE_NAME.search(namespace)
    return match and f"pain.001.{match[1]}.{match[2]}"


def read_pain001(root: Element, syntax: str) -> PaymentFile:
    namespace, local = name_of(root)
    is_salary = _is_salary(root)
    document = Fields(root, {"": namespace}, discreet=is_salary)
    top = "" if local == _INITIATION else _INITIATION + "/"
    # Whatever its place and namespace: a payment that is not read here could still be made by the bank.
    count = sum(1 for _ in root.iter("{*}" + _PAYMENT))
    if count > MAX_PAYMENTS:
        message = f"There are {count:,} payments. Split the file at {MAX_PAYMENTS:,}."
        document.refuse(f"{top}PmtInf/{_PAYMENT}", "too-many-payments", message)
        raise document.refusal(InvalidPaymentFile)

    message_id = document.text(top + "GrpHdr/MsgId", required=True)
    created_on = document.day(top + "GrpHdr/CreDtTm", parse=_day_of)
    batches = [
        _Total(batch, "", f"batch {number}", [_payment(each) for each in batch.each(_PAYMENT)])
        for number, batch in enumerate(document.each(top + "PmtInf"), 1)
    ]
    execution_dates = [day for batch in batches for day in _execution_dates(batch.fields)]
    whole = _Total(document, top + "GrpHdr/", "the file", [each for batch in batches for each in batch.payments])
    if len(whole.payments) < count:
        message = f"A {_PAYMENT} is outside PmtInf or in another namespace. Export the file again."
        document.refuse(top + "PmtInf", "misplaced", message)
    elif not count:
        document.refuse(f"{top}PmtInf/{_PAYMENT}", "required", "The file holds no payments. Export it with some.")
    for each in (whole, *batches):
        _check_count(each, required=each is whole)
    payments = tuple(filter(None, whole.payments))
    sums = _sums(document, top, payments)
    if document.errors or not message_id:
        raise document.refusal(InvalidPaymentFile)

    return PaymentFile(
        syntax=syntax,
        message_id=message_id,
        created_on=created_on,
        execution_date=min(execution_dates, default=None),
        initiator_name=document.first(top + "GrpHdr/InitgPty/Nm", top + "PmtInf/Dbtr/Nm"),
        is_salary=is_salary,
        payments=payments,
        sums=sums,
        warnings=(
            *_control_sum_warnings([whole], is_salary),
            *_control_sum_warnings(batches, is_salary),
            *_equivalent_warnings(document.count(f"{top}PmtInf/{_PAYMENT}/{_EQUIVALENT}")),
        ),
    )


def _is_salary(root: Element) -> bool:
    # Looks everywhere, so that the faults of a misshapen salary file are told discreetly too.
    codes = (code for each in root.iter("{*}CtgyPurp", "{*}Purp") for code in (each if len(each) else [each]))
    purposes = {(code.text or "").strip()[:100] for code in codes}
    return any(purpose.upper() in PAYROLL_PURPOSES or _PAYROLL_WORDS.search(purpose) for purpose in purposes)


def _day_of(text: str) -> date:
    return parse_day(text.partition("T")[0])


def _execution_dates(batch: Fields) -> list[date]:
    # From version 08 the value is one level down, in Dt or DtTm. The element's text is the same either way.
    return batch.days("ReqdExctnDt", _day_of)


def _payment(transfer: Fields) -> Payment | None:
    path = _INSTRUCTED
    if transfer.first(_EQUIVALENT):
        path = _EQUIVALENT
        if transfer.first(_INSTRUCTED):
            transfer.fault(_EQUIVALENT, "repeated", "The payment has an InstdAmt too. Keep one.")
    amount = transfer.amount(path, required=True)
    accounts = [
        account
        for form in ("CdtrAcct/Id/IBAN", "CdtrAcct/Id/Othr/Id", "CdtrAcct/Prxy/Id")
        if (account := transfer.text(form))
    ]
    name = transfer.text("Cdtr/Nm")
    if amount is None:
        return None
    if amount < 0:
        transfer.fault(path, "invalid-amount", "A payment cannot be negative.")
    currency = transfer.attribute(path, "Ccy") or ""
    if not CURRENCY_CODE.fullmatch(currency):
        transfer.fault(path, "invalid-currency", "Give its Ccy as a three-letter ISO 4217 code, such as EUR.")
    end_to_end_id = transfer.first("PmtId/EndToEndId")
    texts = transfer.texts("RmtInf/Ustrd") + transfer.texts("RmtInf/Strd/AddtlRmtInf")
    refs = transfer.texts("RmtInf/Strd/RfrdDocInf/Nb") + transfer.texts("RmtInf/Strd/CdtrRefInf/Ref")
    return Payment(
        amount=amount,
        currency=currency.upper(),
        payee_account=accounts[0] if accounts else None,
        payee_name=name,
        # The element is mandatory, so SEPA has this written where there is no id.
        end_to_end_id=None if end_to_end_id == "NOTPROVIDED" else end_to_end_id,
        remittance_text=" ".join(texts) or None,
        remittance_refs=tuple(dict.fromkeys(refs)),
    )


def _check_count(total: _Total, *, required: bool) -> None:
    path, count = total.at + "NbOfTxs", len(total.payments)
    stated = total.fields.text(path, required=required)
    if stated is not None and stated.lstrip("0") != str(count).lstrip("0"):
        fix = f"The number of payments in {total.name} is {count:,}, so some were lost or added. Export the file again."
        total.fields.fault(path, "wrong-transaction-count", fix)


def _sums(document: Fields, top: str, payments: tuple[Payment, ...]) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = {}
    for payment in payments:
        sums[payment.currency] = sums.get(payment.currency, 0) + payment.amount
    if any(amount >= 10**MAX_INTEGER_DIGITS for amount in sums.values()):
        message = f"The payments add up to more than {MAX_INTEGER_DIGITS} digits. Split the file."
        document.refuse(top + "PmtInf", "invalid-amount", message)
    return sums


def _control_sum_warnings(totals: list[_Total], is_salary: bool) -> Iterator[InvoiceWarning]:
    """The first that is wrong. A control sum adds all currencies together."""
    for total in totals:
        if not total.fields.first(total.at + "CtrlSum"):
            continue
        stated = total.fields.amount(total.at + "CtrlSum")
        computed = sum(payment.amount for payment in total.payments if payment)
        if stated != computed:
            said = f"is {stated}, but its payments come to {computed}"
            if is_salary or stated is None:
                said = "is not what its payments come to"
            yield InvoiceWarning("control-sum-mismatch", f"The control sum of {total.name} {said}.")
            return


def _equivalent_warnings(count: int) -> Iterator[InvoiceWarning]:
    if count:
        yield InvoiceWarning(
            "equivalent-amount",
            f"For {count:,} of the payments the amount is what is debited. The bank converts it for the payee.",
        )
