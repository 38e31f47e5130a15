"""Where CII and its forerunner ZUGFeRD 1 keep the same facts."""

from collections.abc import Mapping
from dataclasses import dataclass

_UNECE = "urn:un:unece:uncefact:data:standard:"


@dataclass(frozen=True, slots=True)
class Layout:
    syntax: str
    namespaces: Mapping[str, str]
    header: str
    agreement: str
    settlement: str
    totals: str
    reference_id: str
    lines: str
    line_amount: str

    @property
    def binary_object(self) -> str:
        return f"{{{self.namespaces['ram']}}}AttachmentBinaryObject"


# D16B and D22B share these namespaces.
CII = Layout(
    syntax="cii",
    namespaces={
        "rsm": _UNECE + "CrossIndustryInvoice:100",
        "ram": _UNECE + "ReusableAggregateBusinessInformationEntity:100",
        "udt": _UNECE + "UnqualifiedDataType:100",
    },
    header="rsm:ExchangedDocument/",
    agreement="rsm:SupplyChainTradeTransaction/ram:ApplicableHeaderTradeAgreement/",
    settlement="rsm:SupplyChainTradeTransaction/ram:ApplicableHeaderTradeSettlement/",
    totals="ram:SpecifiedTradeSettlementHeaderMonetarySummation/",
    reference_id="ram:IssuerAssignedID",
    lines="rsm:SupplyChainTradeTransaction/ram:IncludedSupplyChainTradeLineItem",
    line_amount="ram:SpecifiedLineTradeSettlement/ram:SpecifiedTradeSettlementLineMonetarySummation/ram:LineTotalAmount",
)
ZUGFERD_1 = Layout(
    syntax="zugferd1",
    namespaces={
        "rsm": "urn:ferd:CrossIndustryDocument:invoice:1p0",
        "ram": _UNECE + "ReusableAggregateBusinessInformationEntity:12",
        "udt": _UNECE + "UnqualifiedDataType:15",
    },
    header="rsm:HeaderExchangedDocument/",
    agreement="rsm:SpecifiedSupplyChainTradeTransaction/ram:ApplicableSupplyChainTradeAgreement/",
    settlement="rsm:SpecifiedSupplyChainTradeTransaction/ram:ApplicableSupplyChainTradeSettlement/",
    totals="ram:SpecifiedTradeSettlementMonetarySummation/",
    reference_id="ram:ID",
    lines="rsm:SpecifiedSupplyChainTradeTransaction/ram:IncludedSupplyChainTradeLineItem",
    line_amount="ram:SpecifiedSupplyChainTradeSettlement/ram:SpecifiedTradeSettlementMonetarySummation/ram:LineTotalAmount",
)
