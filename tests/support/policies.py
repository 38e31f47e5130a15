"""Templates and documents in few words."""

import itertools

_numbers = itertools.count(1001)


def money(amount):
    value, currency = amount.split()
    return {"value": value, "currency": currency}


def above(amount, field="grossAmount"):
    return {"field": field, "operator": "GT", **money(amount)}


def member(ref, **more):
    return {"selector": "MEMBERSHIP", "memberRef": ref, **more}


def role(key, **more):
    return {"selector": "ROLE", "roleKey": key, **more}


def group(ref, **more):
    return {"selector": "GROUP", "groupRef": ref, **more}


def owner(**more):
    return {"selector": "COST_CENTER_OWNER", **more}


def step(key, *assignees, mode="ANY_OF", **more):
    """An assignee is a selector, or a member's ref."""
    selectors = [member(each) if isinstance(each, str) else each for each in assignees]
    return {"key": key, "purpose": "REVIEW", "mode": mode, "assignees": selectors, **more}


def template(*steps, key="policy", types=("SUPPLIER_INVOICE",), priority=100, **more):
    """Matches every document of its types, unless it is given `matching` or `rules`."""
    matching = {} if "rules" in more else {"matching": {"priority": priority}}
    definition = {"schemaVersion": "workflow-template/1", "templateKey": key, "documentTypes": list(types)}
    return definition | matching | {"steps": list(steps)} | more


def standard_template():
    """The cost centre's owner; above 10,000 SEK all budget owners; then any finance approver, up to 50,000 SEK."""
    return template(
        step("substance", owner(), mode="SEQUENTIAL_ONE", deadline={"basis": "ACTIVATED_AT", "after": "P2D"}),
        step(
            "budget",
            group("budget-owners"),
            mode="ALL_OF",
            includeWhen=above("10000.00 SEK"),
            deadline={"basis": "DOCUMENT_DUE_DATE", "before": "P3D"},
            separation={"denyPriorCoder": True},
        ),
        step(
            "finance-final",
            role("finance-approver", maximumAmount=money("50000.00 SEK")),
            deadline={"basis": "DOCUMENT_DUE_DATE", "before": "P1D"},
        ),
        key="supplier-invoice-standard",
        matching={"priority": 200, "all": [{"field": "legalEntityRef", "operator": "EQ", "value": "entity-se"}]},
    )


def document(document_type, amount=None, **content):
    """A body for POST /documents. A field given as None is left out."""
    priced = {"grossAmount": amount.split()[0], "currency": amount.split()[1]} if amount else {}
    content = {"legalEntityRef": "entity-se", **priced, **content}
    return {
        "documentType": document_type,
        "externalSystem": "erp",
        "externalRef": f"se/{next(_numbers)}",
        "content": {name: value for name, value in content.items() if value is not None},
    }


def invoice_of(amount, **content):
    usual = {"displayRef": f"F-{next(_numbers)}", "supplierRef": "nordkabel", "costCenterRef": "cc-410"}
    return document("SUPPLIER_INVOICE", amount, **usual | content)


def claim_of(amount, employee="sam", **content):
    return document("EXPENSE_CLAIM", amount, **{"employeeRef": f"E-{employee}", "costCenterRef": "cc-410"} | content)


def payslip_of(amount, employee="sam", **content):
    period = {"periodStart": "2026-12-01", "periodEnd": "2026-12-31"}
    return document("PAYSLIP", amount, **{"employeeRef": f"E-{employee}"} | period | content)
