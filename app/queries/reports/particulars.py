"""What every report says of a document: its references, its party and its amounts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from app.db import contents
from app.db.sql import Sql
from app.db.tx import Row, Tx
from app.intake.service import access
from app.kernel.canonical import Json
from app.kernel.money import Total
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.queries.reports.source import EXTERNAL_REF

# A row also has the `version_id` to take the content from, which is null for a document that has only its draft.
COLUMNS = f"""
    d.id as document_id, d.document_type, d.legal_entity_ref, d.external_system, {EXTERNAL_REF}, d.case_number,
    d.clearance
"""
_OF_THE_ROW = ("document_id", "document_type", "legal_entity_ref", "external_system", "external_ref", "case_number")
_OF_THE_CONTENT = {
    "display_ref": "displayRef",
    "supplier_ref": "supplierRef",
    "supplier_name": "supplierName",
    "employee_ref": "employeeRef",
    "issue_date": "issueDate",
    "due_date": "dueDate",
}
_FIRST_VERSIONS = Sql(
    """
    select document_id, id from document_versions
     where tenant_id = :tenant and document_id = any (cast(:ids as uuid[])) and version_no = 1
    """
)


def with_particulars(tx: Tx, rows: Sequence[Row]) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each row with its fields of `ReportRow`."""
    unsealed = [row.document_id for row in rows if row.document_id and not row.version_id]
    drafts = access.drafts_of(tx, unsealed) if unsealed else {}
    # An export reads in a later transaction than it chose its rows in, and a draft may have been sealed in between.
    gone = [each for each in unsealed if each not in drafts]
    since = {row.document_id: row.id for row in tx.rows(_FIRST_VERSIONS, ids=gone)} if gone else {}
    sealed = contents.ask(tx, {*since.values(), *(row.version_id for row in rows if row.version_id)}).get()
    for row in rows:
        if row.document_id is None:
            yield row, {}
            continue
        if not row.version_id and row.document_id in drafts:
            content: Json | None = drafts[row.document_id].content.to_json()
        else:
            version_id = row.version_id or since.get(row.document_id)
            content = sealed[version_id]["content"] if version_id in sealed else None
        fields = {name: getattr(row, name) for name in _OF_THE_ROW} | {"erased": content is None}
        if content is not None:
            fields |= {name: content.get(key) for name, key in _OF_THE_CONTENT.items()}
            fields["amounts"] = _amounts(row.document_type, content)
        yield row, fields


def _amounts(document_type: str, content: Json) -> list[Total]:
    currency, sums = content.get("currency"), defaultdict[str, Decimal](Decimal)
    # A proposal's own total, where its file has one, may add currencies together.
    if document_type == PAYMENT_PROPOSAL:
        for line in content.get("lines") or ():
            if paid_in := line.get("currency") or currency:
                sums[paid_in] += Decimal(line["amount"])
    stated = content.get("grossAmount") or content.get("payableAmount")
    if not sums and stated and currency:
        # A credit note states a positive amount, and would otherwise add to what it takes back.
        sums[currency] += -abs(Decimal(stated)) if content.get("isCredit") else Decimal(stated)
    return [Total(value=value, currency=each) for each, value in sorted(sums.items())]
