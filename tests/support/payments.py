"""Small pain.001 files for tests."""

import re
from decimal import Decimal
from xml.sax.saxutils import escape

IBAN = "SE4550000000058398257466"


def payment(
    amount="1250.00",
    currency="SEK",
    account=IBAN,
    name="Nordkabel AB",
    *,
    end_to_end_id="E2E-1",
    text=None,
    refs=(),
    purpose=None,
    transfer_currency=None,
):
    """One transaction. An account that starts with a digit is not an IBAN. `transfer_currency` makes it an EqvtAmt."""
    money = f'<InstdAmt Ccy="{currency}">{amount}</InstdAmt>'
    if transfer_currency:
        money = _xml("EqvtAmt", money.replace("InstdAmt", "Amt"), _xml("CcyOfTrf", transfer_currency))
    return _xml(
        "CdtTrfTxInf",
        _xml("PmtId/EndToEndId", end_to_end_id),
        _xml("Amt", money),
        _xml("Cdtr/Nm", escape(name)),
        account and _xml("CdtrAcct/Id/Othr/Id" if account[0].isdigit() else "CdtrAcct/Id/IBAN", account),
        _xml("Purp/Cd", purpose),
        _xml("RmtInf", _xml("Ustrd", text and escape(text)), *(_xml("Strd/RfrdDocInf/Nb", ref) for ref in refs)),
    )


def pain001(
    payments=None,
    message_id="PAY-2026-12",
    *,
    version="09",
    namespace=None,
    purpose=None,
    execution_date="2026-12-30",
    count=None,
    control_sum=None,
    batches=None,
):
    """A file whose count and control sum are right unless given. `purpose="SALA"` makes it a salary file.

    A payment is an amount or comes from `payment`. `batches` maps execution dates to payments, for several PmtInf.
    """
    batches = batches or {execution_date: ["1250.00"] if payments is None else payments}
    batches = {day: [each if each.startswith("<") else payment(each) for each in some] for day, some in batches.items()}
    everything = [each for some in batches.values() for each in some]
    if control_sum is None:
        control_sum = sum(Decimal(re.search('Ccy="[^"]*">([^<]*)', each)[1]) for each in everything)
    parts = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<Document xmlns="{namespace or f"urn:iso:std:iso:20022:tech:xsd:pain.001.001.{version}"}"><CstmrCdtTrfInitn>',
        _xml(
            "GrpHdr",
            _xml("MsgId", message_id),
            _xml("CreDtTm", "2026-12-22T23:30:00-05:00"),
            _xml("NbOfTxs", len(everything) if count is None else count),
            _xml("CtrlSum", control_sum),
            _xml("InitgPty/Nm", "Acme Sverige AB"),
        ),
    ]
    for number, (day, some) in enumerate(batches.items(), 1):
        parts += [
            f"<PmtInf><PmtInfId>B-{number}</PmtInfId><PmtMtd>TRF</PmtMtd>{_xml('PmtTpInf/CtgyPurp/Cd', purpose)}",
            _xml("ReqdExctnDt/Dt" if version >= "08" else "ReqdExctnDt", day),
            _xml("Dbtr/Nm", "Acme Sverige AB") + _xml("DbtrAcct/Id/IBAN", "SE3550000000054910000003"),
            _xml("DbtrAgt/FinInstnId", _xml("BIC" if version == "03" else "BICFI", "ESSESESS")),
            *some,
            "</PmtInf>",
        ]
    return "\n".join([*parts, "</CstmrCdtTrfInitn></Document>\n"]).encode()


def _xml(path, *children):
    inner = "".join(str(child) for child in children if child is not None)
    for name in reversed(path.split("/")):
        inner = inner and f"<{name}>{inner}</{name}>"
    return inner
