"""Document types are data. Six are built in; a tenant adds others, or gives a built-in one attributes of its own."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from app.kernel.model import Code, Key, Model, Name, patterned

Language = Annotated[
    str, *patterned(r"[a-z]{2,3}(-[A-Z]{2})?", "invalid-language", "Name the language by its tag, such as sv or en-GB.")
]
Labels = Annotated[dict[Language, Name], Field(max_length=50)]

PAYROLL = "PAYROLL"
PAYMENT_PROPOSAL = "PAYMENT_PROPOSAL"
PAYSLIP = "PAYSLIP"


class TypeDefinition(Model):
    display_name: Name
    labels: Labels | None = None
    required_fields: Annotated[tuple[Key, ...], Field(max_length=50)] = ()
    """Fields of `content` that a document must have, beside `legalEntityRef`."""
    attributes_schema: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "maxProperties": 100})
    """A JSON Schema (2020-12) for `content.attributes`."""
    routing_facts: Annotated[tuple[Key, ...], Field(max_length=100)] = ()
    """Properties of that schema which policy may test, as `attributes.<name>`."""
    sensitivity: Literal["STANDARD", "RESTRICTED"] = "STANDARD"
    clearance: Code | None = None
    """What a reader of a restricted type needs."""
    downstream_states: Annotated[tuple[Code, ...], Field(max_length=20)] = ()
    """The path a document takes in other systems once approved."""


@dataclass(frozen=True, slots=True)
class DocumentType:
    key: str
    # A built-in definition is version 0.
    version_no: int
    definition: TypeDefinition

    @property
    def schema_version(self) -> str:
        return f"{self.key}/{self.version_no}"

    def clearance_for(self, *, is_payroll: object) -> str | None:
        return PAYROLL if is_payroll is True and self.key == PAYMENT_PROPOSAL else self.definition.clearance


def _built_in(key: str, names: str, required: str, path: str, clearance: str | None = None) -> DocumentType:
    english, swedish = names.split("/")
    definition = TypeDefinition(
        display_name=english,
        labels={"en": english, "sv": swedish},
        required_fields=tuple(required.split()),
        sensitivity="RESTRICTED" if clearance else "STANDARD",
        clearance=clearance,
        downstream_states=tuple(path.split()),
    )
    return DocumentType(key, 0, definition)


_PAID = "EXPORT_PENDING EXPORTED POSTED PAYMENT_PENDING PAID ARCHIVED"
BUILT_IN = {
    kind.key: kind
    for kind in (
        _built_in(
            "SUPPLIER_INVOICE", "Supplier invoice/Leverantörsfaktura", "displayRef supplierRef grossAmount", _PAID
        ),
        _built_in("RECEIPT", "Receipt/Kvitto", "employeeRef grossAmount", "EXPORT_PENDING EXPORTED POSTED ARCHIVED"),
        _built_in(
            PAYSLIP,
            "Payslip/Lönespecifikation",
            "employeeRef periodStart periodEnd grossAmount",
            "PAYROLL_FINALIZED ARCHIVED",
            PAYROLL,
        ),
        _built_in(
            "TIME_REPORT",
            "Time report/Tidrapport",
            "employeeRef periodStart periodEnd",
            "EXPORTED PAYROLL_FINALIZED ARCHIVED",
        ),
        _built_in("EXPENSE_CLAIM", "Expense claim/Utläggsrapport", "employeeRef grossAmount", _PAID),
        _built_in(
            PAYMENT_PROPOSAL,
            "Payment proposal/Betalningsförslag",
            "",
            "EXPORT_PENDING EXPORTED PAYMENT_PENDING PAID ARCHIVED",
        ),
    )
}
