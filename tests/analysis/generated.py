"""Small companies, policies in the whole language, and documents, all drawn from few values so that they collide."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

from app.analysis.model import Scenario
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster, Tenant
from app.directory.service.sync import plan_offline
from app.kernel.canonical import canonical, sha256
from app.kernel.ids import derived_id
from app.policy.model.document_type import BUILT_IN, DocumentType, TypeDefinition
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.template_faults import read_template

NOW = datetime.fromisoformat("2026-12-16T10:00:00Z")
LATER = ("2027-01-01T00:00:00Z", "2027-03-01T00:00:00Z")
_ID = UUID(int=1)
ENTITIES, CURRENCIES = ("se", "de"), ("SEK", "EUR", "USD")
PEOPLE, CENTERS = [f"p{n}" for n in range(7)], [f"c{n}" for n in range(4)]
ROLES, GROUPS, WORDS = ("finance", "buyer"), ("board", "staff"), ("a", "b", "c")
SUMS, DAYS = ("100.00", "1000.00", "1100.00"), ("2027-01-09", "2027-01-10", "2027-01-11")
FLAGS = ("POSSIBLE_DUPLICATE", "NEW_PAYEE_ACCOUNT")
_PURCHASE = {
    "displayName": "Purchase",
    "attributesSchema": {
        "type": "object",
        "required": ["reason"],
        "properties": {
            "reason": {"type": "string", "minLength": 10},
            "category": {"type": "string", "enum": list(WORDS)},
            "months": {"type": "integer", "minimum": 1, "maximum": 24},
            "urgent": {"type": "boolean"},
            "neededBy": {"type": "string", "format": "date"},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
        "dependentRequired": {"urgent": ["neededBy"]},
    },
    "routingFacts": ["category", "months", "urgent", "neededBy", "tags"],
}
TYPES = {
    key: BUILT_IN[key] for key in ("SUPPLIER_INVOICE", "EXPENSE_CLAIM", "PAYSLIP", "PAYMENT_PROPOSAL", "TIME_REPORT")
}
TYPES["PURCHASE"] = DocumentType("PURCHASE", 1, TypeDefinition.model_validate(_PURCHASE))

_TEXTS = {"legalEntityRef": ENTITIES, "costCenterRef": CENTERS, "supplierRef": WORDS, "projectRef": WORDS}
_TEXTS |= {"currency": CURRENCIES, "employeeRef": [f"E-{ref}" for ref in PEOPLE], "documentType": list(TYPES)}
_SETS = {"costCenterRefs": CENTERS, "employeeGroups": GROUPS, "payeeAccounts": WORDS, "flags": FLAGS}
_OF_LINE = {"accountRef": WORDS, "costCenterRef": CENTERS, "projectRef": WORDS, "currency": CURRENCIES}
_EQUALITY, _ORDER = ("EQ", "NE", "IN", "NOT_IN"), ("GT", "GTE", "LT", "LTE")


@dataclass(frozen=True)
class Company:
    policy: Policy
    roster: Roster
    rates: list
    kinds: list

    def rates_on(self, day: date):
        return RateTable(self.rates, day, 7)

    @property
    def world(self):
        """The first arguments of `analyse` and `simulate`."""
        return self.policy, self.roster, self.rates_on, NOW


def version_of(definition, types, number=1):
    key = read_template(definition, types).template_key
    ids = (derived_id(_ID, f"{key}/{number}"), derived_id(_ID, key))
    return TemplateVersion(
        *ids, key, number, "PUBLISHED", definition, sha256(canonical(definition)), "-", _ID, NOW, _ID, NOW
    )


def roster_of(directory):
    empty = Roster(Tenant(_ID, "acme", "Acme", "https://issuer.example", "ACTIVE", _ID))
    admin = {"ref": "admin", "subject": "admin", "displayName": "Admin", "kind": "HUMAN", "roles": ["tenant-admin"]}
    plan = plan_offline(empty, directory | {"members": [admin, *directory["members"]]}, NOW)
    return plan.roster, [change.after for change in plan.rates]


class Inventor:
    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.kinds = random.sample(list(TYPES), self.pick([1, 1, 2]))

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, **fields):
        """The fields, which are given as functions, or none of them."""
        return {name: make() for name, make in fields.items()} if self.chance(share) else {}

    def some(self, values, most=2):
        return self.random.sample(list(values), self.random.randint(1, min(most, len(values))))

    def limit(self):
        return {"value": self.pick(SUMS), "currency": self.pick(CURRENCIES[:2])}

    def company(self, *, rated=True):
        roster, rates = roster_of(self._directory())
        versions = [version_of(self._template(f"t{n}"), TYPES) for n in range(self.pick([1, 2, 2, 3]))]
        policy = Policy(TYPES).with_versions(versions)
        fallbacks = {k: "t0" for k in versions[0].definition.document_types if self.chance(0.3)}
        if len(versions) > 1 and self.chance(0.3):
            policy = policy.with_versions([version_of(self._template("t1"), TYPES, 2)], [self.pick(ENTITIES)])
        return Company(Policy(TYPES, policy.live, fallbacks), roster, rates if rated else rates[:1], self.kinds)

    def _directory(self):
        # The direct rate from USD disagrees with the crossed one, so thresholds change order with the currency.
        rates = [("EUR", "SEK", "11"), ("USD", "SEK", "10"), ("EUR", "USD", self.pick(["1.05", "1.1", "1.2"]))]
        lax = self.chance(0.5)
        return {
            "legalEntities": [
                {"ref": ref, "name": ref, "currency": c} for ref, c in zip(ENTITIES, CURRENCIES, strict=False)
            ],
            "members": [self._member(n, 0 if lax else 0.12) for n in range(len(PEOPLE))],
            "costCenters": [
                {"ref": ref, "name": ref}
                | self.maybe(1 if lax else 0.85, ownerRef=lambda: self.pick(PEOPLE))
                | self.maybe(0.7 * bool(n), parentRef=lambda n=n: self.pick(CENTERS[:n]))
                for n, ref in enumerate(CENTERS)
            ],
            "authority": [self._grant(n) for n in range(self.random.randint(2, 10))],
            "exchangeRates": [{"date": "2026-12-15", "from": a, "to": b, "rate": rate} for a, b, rate in rates],
        }

    def _member(self, number, odd):
        ref = PEOPLE[number]
        keys = [*["reviewer"] * (not self.chance(odd)), *(role for role in ROLES if self.chance(0.45))]
        roles = [
            {"roleKey": key}
            | self.maybe(odd, legalEntityRef=lambda: self.pick(ENTITIES))
            | self.maybe(odd / 2, validUntil=lambda: LATER[0])
            for key in keys
        ]
        return (
            {"ref": ref, "subject": ref, "displayName": ref, "employeeRef": f"E-{ref}", "roles": roles}
            | {"groups": [group for group in GROUPS if self.chance(0.45)]}
            | self.maybe(1 - 2 * odd, clearances=lambda: ["PAYROLL"])
            | self.maybe((1 - odd) * bool(number), managerRef=lambda: self.pick(PEOPLE[:number]))
            | self.maybe(odd / 2, status=lambda: "SUSPENDED")
        )

    def _grant(self, number):
        return (
            {"ref": f"g{number}", "memberRef": self.pick(PEOPLE), "maximumAmount": self.limit()}
            | self.maybe(0.3, costCenterRef=lambda: self.pick(CENTERS))
            | self.maybe(0.2, legalEntityRef=lambda: self.pick(ENTITIES))
            | self.maybe(0.1, documentType=lambda: self.pick(list(BUILT_IN)))
            | self.maybe(0.1, validUntil=lambda: LATER[0])
        )

    def _template(self, key):
        self._types = self.some(self.kinds)
        self._looks_up = False
        lookups = self.maybe(0.3, table=self._lookup)
        self._looks_up = bool(lookups)
        automatic = 0.3 * {"PAYSLIP", "PAYMENT_PROPOSAL"}.isdisjoint(self._types)
        strict = self.pick([0, 0.3, 0.8])
        return (
            {"schemaVersion": "workflow-template/1", "templateKey": key, "documentTypes": self._types}
            | {"rules": [self._rule(n) for n in range(self.pick([1, 1, 2]))], "lookups": lookups}
            | {"steps": [self._step(n, strict) for n in range(self.random.randint(1, 4))]}
            | self.maybe(0.2, preconditions=lambda: [self._precondition()])
            | self.maybe(automatic, autoApprove=lambda: {"maximumAmount": self.limit()})
            | self.maybe(0.3 * bool(lookups), outcomeAttributes=lambda: {"ledger": {"lookup": "table"}})
            | self.maybe(0.1, skipRepeatedApprover=lambda: True, requireAttachment=lambda: True)
        )

    def _lookup(self):
        by = self.some(["costCenterRef", "supplierRef", "legalEntityRef", "employeeRef"])

        def result():
            return {"assignee": self._finder(), "value": self.pick(WORDS)}

        rows = [{"match": [self.pick([*_TEXTS[f], None]) for f in by]} | result() for _ in range(self.pick([1, 3]))]
        return {"by": by, "rows": rows} | self.maybe(0.5, default=result)

    def _rule(self, number):
        window = self.pick([{}] * 6 + [{"effectiveFrom": self.pick(LATER)}, {"effectiveUntil": self.pick(LATER)}])
        condition = self._condition() if self.chance(0.7) else {}
        return {"key": f"r{number}", "priority": self.pick([1, 2, 3])} | window | condition

    def _precondition(self):
        return {"code": "own-code", "message": "No.", "require": self._condition()} | self.maybe(
            0.5, when=self._condition
        )

    def _step(self, number, strict):
        mode = self.pick(["ANY_OF", "ANY_OF", "ANY_OF", "ALL_OF", "SEQUENTIAL_ONE", "QUORUM"])
        selectors = [self._selector() for _ in range(self.pick([1, 1, 1, 2]))]
        selectors += [self._selector() | {"required": False}] * self.chance(0.1)
        separation = {
            "denySubmitter": self.chance(0.7),
            "denyPriorCoder": self.chance(0.3),
            "denyPriorApprover": self.chance(strict),
        }
        return (
            {"key": f"s{number}", "purpose": "REVIEW", "mode": mode, "assignees": selectors, "separation": separation}
            | self.maybe(mode == "QUORUM", quorum=lambda: self.pick([1, 2, 2, 3]))
            | self.maybe(0.4, includeWhen=self._condition)
            | self.maybe(0.1, requireAuthority=lambda: True)
            | self.maybe(0.1, preconditions=lambda: [self._precondition()])
            | self.maybe(0.2, deadline=lambda: {"basis": "DOCUMENT_DUE_DATE", "before": "P2D", "workingDays": True})
        )

    def _selector(self):
        return self._finder() | self.maybe(0.45, fallbacks=lambda: [self._finder() for _ in range(self.pick([1, 2]))])

    def _finder(self):
        standing = [
            {"selector": "ROLE", "roleKey": self.pick(ROLES)},
            {"selector": "GROUP", "groupRef": self.pick(GROUPS)},
        ]
        kinds = ["MANAGER", "MANAGER_CHAIN", "COST_CENTER_OWNER", "COST_CENTER_OWNER", "PARENT_COST_CENTER_OWNER"]
        finders = [*standing * 3, {"selector": "MEMBERSHIP", "memberRef": self.pick(PEOPLE)}]
        finders += [{"selector": kind} for kind in kinds] + [
            {"selector": "LOOKUP", "lookup": "table"}
        ] * 4 * self._looks_up
        return (
            self.pick(finders)
            | self.maybe(0.15, maximumAmount=self.limit)
            | self.maybe(0.1, requireAuthority=lambda: True)
        )

    def _condition(self, depth=2, in_line=False):
        def inner():
            return self._condition(depth - 1, in_line)

        shape = self.pick(["test"] * 6 + ["all", "any", "not", *([] if in_line else ["anyLine", "allLines"])])
        if not depth or shape == "test":
            return self._line_test() if in_line else self._test()
        if shape in ("anyLine", "allLines"):
            return {shape: self._condition(depth - 1, in_line=True)}
        return {shape: inner() if shape == "not" else [inner(), inner()]}

    def _test(self):
        texts = _TEXTS | _SETS | ({"lookups.table": WORDS} if self._looks_up else {})
        tests = [self._of_amount(self.pick(["grossAmount"] * 4 + ["payableAmount", "taxAmount"]))] * 5
        tests += [self._compare(field, texts[field], _EQUALITY) for field in self.random.sample(list(texts), 6)]
        tests += [
            self._compare(self.pick(["dueDate", "periodStart", "periodEnd"]), DAYS, _EQUALITY + _ORDER),
            self._compare("isCredit", (True, False), ("EQ", "NE")),
            {"field": "lines", "operator": "EXISTS", "value": self.chance(0.5)},
        ]
        if "PURCHASE" in self._types:
            tests += 2 * [
                self._compare("attributes.category", WORDS, _EQUALITY),
                self._compare("attributes.months", (1, 6, 6.5, 24), _EQUALITY + _ORDER),
                self._compare("attributes.urgent", (True, False), ("EQ", "NE")),
                self._compare("attributes.neededBy", DAYS, _ORDER),
                self._compare("attributes.tags", WORDS, _EQUALITY),
            ]
        return self.pick(tests)

    def _line_test(self):
        field = self.pick([*_OF_LINE, "amount"])
        return self._of_amount(field) if field == "amount" else self._compare(field, _OF_LINE[field], _EQUALITY)

    def _of_amount(self, field):
        test = self._compare(field, (*SUMS, "0"), _ORDER * 3 + _EQUALITY)
        return test if test["operator"] == "EXISTS" else test | {"currency": self.pick(CURRENCIES[:2])}

    def _compare(self, field, values, operators):
        if self.chance(0.12):
            return {"field": field, "operator": "EXISTS", "value": self.chance(0.6)}
        operator = self.pick(operators)
        value = self.some(values) if operator in ("IN", "NOT_IN") else self.pick(values)
        return {"field": field, "operator": operator, "value": value}

    def scenario(self, company):
        kind = self.pick(company.kinds)
        required, given = TYPES[kind].definition.required_fields, self.pick([1, 1, 0.8, 0.4])
        start, end = sorted(self.pick(DAYS) for _ in range(2))
        optional = {
            "displayRef": "F-1",
            "supplierRef": self.pick([*WORDS, "z"]),
            "projectRef": self.pick([*WORDS, "z"]),
            "employeeRef": self.pick(_TEXTS["employeeRef"]),
            "costCenterRef": self.pick(CENTERS),
            "grossAmount": self._amount(),
            "payableAmount": self.pick(["0", self._amount()]),
            "taxAmount": self._amount(),
            "isCredit": self.chance(0.3),
            "dueDate": self.pick(DAYS),
            "periodStart": start,
            "periodEnd": end,
            "payeeAccounts": self.some([*WORDS, "z"]),
        }
        content = {name: value for name, value in optional.items() if name in required or self.chance(given)}
        content |= {"legalEntityRef": self.pick(ENTITIES), "currency": self.pick(CURRENCIES)}
        content |= self.maybe(0.6, lines=lambda: [self._line(kind, given) for _ in range(self.pick([1, 2, 3]))])
        content |= self.maybe(kind == "PURCHASE", attributes=lambda: self._attributes(given))
        if kind == "PAYMENT_PROPOSAL":
            content.setdefault("grossAmount", "0")
        active = [ref for ref, member in company.roster.members.items() if member.status == "ACTIVE"]
        own = content.get("employeeRef", "").removeprefix("E-")
        return Scenario(
            document_type=kind,
            content=content,
            submitter_ref=own if own in active and self.chance(0.5) else self.pick(active),
            # Only at the times that rules name: analysis does not follow the directory into the future by itself.
            at=self.pick([None, None, None, *self._later(company, kind)]),
            flags=self.some(FLAGS) if self.chance(0.2) else None,
        )

    def _later(self, company, kind):
        live = (version.definition for version in company.policy.versions if kind in version.definition.document_types)
        return [at for each in live for rule in each.rules for at in (rule.effective_from, rule.effective_until) if at]

    def _amount(self):
        near = Decimal(self.pick(SUMS)) * Decimal(self.pick(["1", "1", "11", "10", "1.1", "0.1", "0.095", "0.01"]))
        return f"{self.pick([1] * 5 + [-1]) * (near + Decimal(self.pick(['0', '0', '0.0001', '-0.01', '5']))):.4f}"

    def _line(self, kind, given):
        texts = {
            "accountRef": self.pick([*WORDS, "z"]),
            "projectRef": self.pick(WORDS),
            "costCenterRef": self.pick(CENTERS),
        }
        line = {name: value for name, value in texts.items() if self.chance(given)}
        foreign = 0.2 * (kind != "PAYMENT_PROPOSAL")
        return (
            line
            | {"amount": self.pick([self._amount(), "0", "1"])}
            | self.maybe(foreign, currency=lambda: self.pick(CURRENCIES))
        )

    def _attributes(self, given):
        optional = {
            "category": self.pick(WORDS),
            "months": self.pick([1, 5, 6, 7, 24]),
            "tags": self.some([*WORDS, "z"], 3)[1:],
        }
        attributes = {name: value for name, value in optional.items() if self.chance(given)}
        attributes |= self.maybe(given, neededBy=lambda: self.pick(DAYS))
        attributes |= self.maybe(given * ("neededBy" in attributes), urgent=lambda: self.chance(0.5))
        return attributes | {"reason": "It is needed."}
