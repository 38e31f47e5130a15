"""The policies that the machine publishes, as the model reads them and as the service does."""

from dataclasses import dataclass

INVOICE, PAYSLIP = "SUPPLIER_INVOICE", "PAYSLIP"
HOUR = 3600


@dataclass(frozen=True)
class Selector:
    kind: str
    name: str | None = None
    limit: int | None = None
    required: bool = True


@dataclass(frozen=True)
class Escalation:
    hours: int
    action: str
    to: str | None = None


@dataclass(frozen=True)
class StepRule:
    key: str
    mode: str
    selectors: tuple
    quorum: int | None = None
    above: int | None = None
    no_coder: bool = False
    no_prior_approver: bool = False
    needs_authority: bool = False
    correctable: tuple = ()
    escalations: tuple = ()


@dataclass(frozen=True)
class Policy:
    kind: str
    steps: tuple
    bulk_cap: int | None = None
    automatic_cap: int | None = None


OWNER = Selector("COST_CENTER_OWNER")
FINANCE = Selector("ROLE", "finance", limit=50_000)
BUDGET = Selector("ROLE", "budget")
CODING = ("costCenterRef", "grossAmount", "lines.description")

INVOICE_POLICIES = (
    Policy(
        INVOICE,
        (
            StepRule(
                "substance",
                "SEQUENTIAL_ONE",
                (OWNER,),
                correctable=("costCenterRef", "lines.description"),
                escalations=(Escalation(4, "ADD_APPROVER", "cecilia"), Escalation(24, "REASSIGN", "bo")),
            ),
            StepRule("budget", "ALL_OF", (BUDGET,), above=10_000, no_coder=True, correctable=CODING),
            StepRule("finance", "ANY_OF", (FINANCE,), no_coder=True, correctable=CODING),
        ),
        bulk_cap=1000,
    ),
    Policy(
        INVOICE,
        (
            StepRule(
                "substance",
                "ANY_OF",
                (OWNER, BUDGET, Selector("MEMBERSHIP", "fia", required=False)),
                correctable=CODING,
                escalations=(Escalation(1, "REMIND"), Escalation(4, "APPROVE")),
            ),
            StepRule(
                "board",
                "QUORUM",
                (BUDGET, Selector("ROLE", "finance")),
                quorum=2,
                no_prior_approver=True,
                escalations=(Escalation(24, "RETURN_TO_OWNER"),),
            ),
        ),
        bulk_cap=20_000,
        automatic_cap=1000,
    ),
    Policy(
        INVOICE,
        (
            StepRule(
                "budget",
                "ALL_OF",
                (BUDGET, Selector("MEMBERSHIP", "carl", required=False)),
                correctable=CODING,
                escalations=(Escalation(4, "REASSIGN", "anna"),),
            ),
            StepRule("finance", "ANY_OF", (FINANCE,), above=1000, needs_authority=True, no_prior_approver=True),
        ),
        bulk_cap=1000,
    ),
)
PAYROLL_POLICY = Policy(PAYSLIP, (StepRule("payroll", "ANY_OF", (Selector("ROLE", "payroll"),)),), bulk_cap=20_000)


def sek(amount):
    return {"value": f"{amount}.00", "currency": "SEK"}


def given(**fields):
    return {name: value for name, value in fields.items() if value}


def definition(policy):
    return {
        "schemaVersion": "workflow-template/1",
        "templateKey": policy.kind.lower().replace("_", "-"),
        "documentTypes": [policy.kind],
        "matching": {"priority": 100},
        "steps": [_step(rule) for rule in policy.steps],
    } | given(
        bulk=policy.bulk_cap and {"maximumAmount": sek(policy.bulk_cap)},
        autoApprove=policy.automatic_cap and {"maximumAmount": sek(policy.automatic_cap)},
        employeeAcknowledgement=policy.kind == PAYSLIP,
    )


def _step(rule):
    return given(
        key=rule.key,
        purpose="REVIEW",
        mode=rule.mode,
        quorum=rule.quorum,
        assignees=[_selector(each) for each in rule.selectors],
        includeWhen=rule.above and {"field": "grossAmount", "operator": "GT", **sek(rule.above)},
        separation=given(denyPriorCoder=rule.no_coder, denyPriorApprover=rule.no_prior_approver),
        requireAuthority=rule.needs_authority,
        correctableFields=list(rule.correctable),
        escalation=[
            given(
                after=f"PT{each.hours}H", action=each.action, to=each.to and _selector(Selector("MEMBERSHIP", each.to))
            )
            for each in rule.escalations
        ],
    )


def _selector(selector):
    return {"selector": selector.kind, "required": selector.required} | given(
        roleKey=selector.kind == "ROLE" and selector.name,
        memberRef=selector.kind == "MEMBERSHIP" and selector.name,
        maximumAmount=selector.limit and sek(selector.limit),
    )
