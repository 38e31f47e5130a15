"""The product's codes and references in the reader's words. Templates know this module as `words`."""

import re
from collections.abc import Mapping

from app.authz.model import Basis
from app.compiler.model import PlannedStep
from app.directory.model.roster import Roster
from app.policy.model.document_type import DocumentType
from app.web import language
from app.web.language import N_, _

# Each with its tone and symbol.
STATES = {
    "DRAFT": (N_("Draft"), "neutral", "file"),
    "IN_REVIEW": (N_("In review"), "info", "clock"),
    "PAUSED": (N_("Paused for a question"), "warn", "question"),
    "REJECTED": (N_("Rejected"), "bad", "cross"),
    "APPROVED": (N_("Approved"), "good", "check"),
    "CANCELLED": (N_("Cancelled"), "neutral", "dash"),
}
# Each with what to do about it.
FLAGS = {
    "POSSIBLE_DUPLICATE": (N_("Possible duplicate"), N_("Another document has the same number.")),
    "NEW_PAYEE_ACCOUNT": (
        N_("New bank account"),
        N_("This supplier has not been paid to this account before. Confirm it with a contact you already know."),
    ),
    "SPLIT_PURCHASE": (
        N_("Possibly split"),
        N_("Together with the supplier's other recent documents, this passes a limit that each stays under."),
    ),
    "ORDER_MISMATCH": (N_("Differs from the order"), N_("The source system says that it does not match its order.")),
}
FIELDS = {
    "legalEntityRef": N_("Legal entity"),
    "displayRef": N_("Number"),
    "supplierRef": N_("Supplier number"),
    "supplierName": N_("Supplier"),
    "employeeRef": N_("Employee"),
    "costCenterRef": N_("Cost centre"),
    "projectRef": N_("Project"),
    "grossAmount": N_("Gross amount"),
    "payableAmount": N_("To pay"),
    "taxAmount": N_("Tax"),
    "currency": N_("Currency"),
    "isCredit": N_("Credit note"),
    "issueDate": N_("Issued"),
    "dueDate": N_("Due date"),
    "periodStart": N_("Period from"),
    "periodEnd": N_("Period to"),
    "payrollDate": N_("Pay day"),
    "payeeAccounts": N_("Bank accounts"),
    "orderRef": N_("Order"),
    "orderMismatch": N_("Differs from the order"),
    "creditedInvoiceRefs": N_("Credits invoices"),
    "isPayroll": N_("Salaries"),
    "attributes": N_("Further details"),
    "amount": N_("Amount"),
    "description": N_("Description"),
    "accountRef": N_("Account"),
    "taxCodeRef": N_("Tax code"),
    "expenseCategoryRef": N_("Category"),
    "payeeAccount": N_("Bank account"),
    "documentId": N_("Document"),
}


def labelled(labels: Mapping[str, str] | None, otherwise: str) -> str:
    """A tenant's own label. `sv-FI` will do for `sv`."""
    wanted = language.current.get()
    near = (text for tag, text in sorted((labels or {}).items()) if tag.partition("-")[0] == wanted)
    return next(near, otherwise)


def spelled(key: str) -> str:
    """A key that nobody has given a label, such as `finance-final` or `tripPurpose`."""
    return re.sub(r"[-_]+|(?<=[a-z])(?=[A-Z])", " ", key).strip().capitalize() or key


def field(name: str) -> str:
    return _(FIELDS[name]) if name in FIELDS else spelled(name)


def flag(code: str) -> str:
    return _(FLAGS[code][0]) if code in FLAGS else spelled(code)


def type_name(types: Mapping[str, DocumentType], key: str) -> str:
    kind = types.get(key)
    return labelled(kind.definition.labels, kind.definition.display_name) if kind else spelled(key)


def type_choices(types: Mapping[str, DocumentType]) -> list[tuple[str, str]]:
    return sorted(((key, type_name(types, key)) for key in types), key=lambda choice: choice[1])


def step_name(step: PlannedStep) -> str:
    return labelled(step.labels, (step.labels or {}).get("en") or spelled(step.key))


def cost_center(roster: Roster, ref: str) -> str:
    found = roster.cost_centers.get(ref)
    return f"{found.name} ({ref})" if found and found.name else ref


def entity(roster: Roster, ref: str) -> str:
    found = roster.entities.get(ref)
    return found.name if found and found.name else ref


def entity_choices(roster: Roster) -> list[tuple[str, str]]:
    return sorted(((ref, entity(roster, ref)) for ref in roster.entities), key=lambda choice: choice[1])


def state_choices() -> list[tuple[str, str]]:
    return [(code, _(text)) for code, (text, *_looks) in STATES.items()]


def employee(roster: Roster, ref: str) -> str:
    found = roster.by_employee_ref.get(ref)
    return found.display_name if found else ref


def why_me(basis: Basis, roster: Roster) -> str:
    if basis.reassigned:
        return _("It was handed over to you")
    reason = {
        "ADDED": _("You were added as an approver"),
        "ROLE": _("You hold the role {role}"),
        "GROUP": _("You are in the group {group}"),
        "MANAGER": _("You are the manager of {person}"),
        "MANAGER_CHAIN": _("You are a manager above {person}"),
        "COST_CENTER_OWNER": _("You own {center}"),
        "PARENT_COST_CENTER_OWNER": _("You own a cost centre above {center}"),
    }.get(basis.selector, _("The policy names you"))
    reason = reason.format(
        role=basis.role_key,
        group=basis.group_ref,
        person=basis.manager_of and roster.by_id[basis.manager_of].display_name,
        center=basis.cost_center_ref and cost_center(roster, basis.cost_center_ref),
    )
    return _("{reason}, and the usual approver cannot take it").format(reason=reason) if basis.fallback_for else reason
