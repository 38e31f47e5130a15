"""Reading a document's content against its type and the directory, with every fault at once."""

from collections.abc import Iterator, Mapping
from typing import Any

from app.directory.model.roster import Roster
from app.kernel.model import suggestion, try_parse
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.content import Content
from app.policy.model.document_type import PAYMENT_PROPOSAL, DocumentType
from app.policy.model.policy import Policy
from app.policy.rules.attributes import attribute_faults

_AMOUNTS = ("grossAmount", "payableAmount", "taxAmount")


def type_named(policy: Policy, key: str, at: str = "/documentType") -> DocumentType:
    if key not in policy.types:
        message = f"There is no document type {key!r}. Use one of {', '.join(sorted(policy.types))}."
        raise Invalid(errors=[FieldError(at, "unknown-document-type", message)])
    return policy.types[key]


def read_content(raw: object, kind: DocumentType, roster: Roster, at: str = "/content") -> Content:
    content, errors = try_parse(Content, raw, at)
    if isinstance(raw, dict):
        # These look at the request itself, so that a field of the wrong form hides none of them.
        reported = {error.pointer for error in errors}
        given = {name: value for name, value in raw.items() if value is not None}
        found = (error.under(at) for error in (*_type_faults(given, kind), *_directory_faults(given, roster)))
        errors += [error for error in found if error.pointer not in reported]
    if content and content.period_start and content.period_end and content.period_end < content.period_start:
        errors.append(FieldError(f"{at}/periodEnd", "empty-period", "The period cannot end before it starts."))
    if content is None or errors:
        raise Invalid(errors=errors)
    return content


def _lines(given: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    lines = given.get("lines")
    for index, line in enumerate(lines if isinstance(lines, list) else ()):
        if isinstance(line, dict):
            yield f"/lines/{index}", line


def _type_faults(given: Mapping[str, Any], kind: DocumentType) -> Iterator[FieldError]:
    for name in kind.definition.required_fields:
        if given.get(name) in (None, []):
            yield FieldError(f"/{name}", "required", f"A document of type {kind.key} needs {name}.")
    if kind.key == PAYMENT_PROPOSAL and not (given.get("lines") or "grossAmount" in given):
        yield FieldError("/lines", "required", "A payment proposal needs its lines, or a grossAmount.")
    if given.get("isPayroll") is True and kind.key != PAYMENT_PROPOSAL:
        yield FieldError("/isPayroll", "unexpected-field", "Only a payment proposal takes isPayroll.")
    priced = any(name in given for name in _AMOUNTS) or any(not line.get("currency") for _, line in _lines(given))
    if priced and "currency" not in given:
        yield FieldError("/currency", "required", 'An amount needs its currency, such as "SEK".')
    for at, line in _lines(given) if kind.key != PAYMENT_PROPOSAL else ():
        for name in ("payeeAccount", "documentId"):
            if line.get(name) is not None:
                yield FieldError(f"{at}/{name}", "unexpected-field", f"Only a payment proposal's lines take {name}.")
    if isinstance(attributes := given.get("attributes", {}), dict):
        yield from attribute_faults(kind.definition.attributes_schema, attributes, "/attributes")


def _directory_faults(given: Mapping[str, Any], roster: Roster) -> Iterator[FieldError]:
    yield from _reference(given.get("legalEntityRef"), "/legalEntityRef", "legal entity", roster.entities)
    centers = {"": given} | dict(_lines(given))
    for count, (at, part) in enumerate(centers.items()):
        ref = part.get("costCenterRef")
        yield from _reference(ref, f"{at}/costCenterRef", "cost centre", roster.cost_centers, suggest=count < 20)
    if isinstance(ref := given.get("employeeRef"), str) and ref not in roster.by_employee_ref:
        yield FieldError("/employeeRef", "unknown-reference", f"No member has the employeeRef {ref[:200]!r}.")


def _reference(
    ref: object, at: str, noun: str, known: Mapping[str, Any], *, suggest: bool = True
) -> Iterator[FieldError]:
    if isinstance(ref, str) and ref not in known:
        hint = suggestion(ref, known) if suggest else ""
        yield FieldError(at, "unknown-reference", f"There is no {noun} {ref[:200]!r}.{hint}")
    elif isinstance(ref, str) and known[ref].status != "ACTIVE":
        yield FieldError(at, "ended-reference", f"The {noun} {ref!r} is closed. Use another.")
