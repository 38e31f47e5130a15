"""How long analysis takes for 50 templates over 5,000 members, 400 cost centres and their authority matrix."""

import argparse
import random
import time
from collections import Counter
from datetime import UTC, date, datetime
from uuid import UUID

from app.analysis.rules.findings import analyse
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster, Tenant
from app.directory.service.sync import plan_offline
from app.kernel.canonical import Json, canonical, sha256
from app.kernel.ids import new_id
from app.policy.model.document_type import BUILT_IN
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.template_faults import read_template

TARGET_SECONDS = 10
NOW = datetime(2026, 12, 16, 10, tzinfo=UTC)
ENTITIES = {"se": "SEK", "de": "EUR", "no": "NOK", "dk": "DKK", "uk": "GBP"}
RATES = {"SEK": "11.05", "NOK": "11.70", "DKK": "7.46", "GBP": "0.85", "USD": "1.08", "CHF": "0.94", "PLN": "4.30"}
TEAM = 8
_NOBODY = UUID(int=0)


def money(value: int, currency: str = "SEK") -> Json:
    return {"value": f"{value}.00", "currency": currency}


def directory(members: int, centers: int, chance: random.Random) -> Json:
    """A tree of teams of eight. Managers own the cost centres and hold grants that grow towards the top."""
    managers = range((members - 2) // TEAM + 1)
    people = [
        {
            "ref": f"m{n}",
            "subject": f"m{n}",
            "displayName": f"Member {n}",
            "employeeRef": f"E-{n}",
            "managerRef": f"m{(n - 1) // TEAM}" if n else None,
            "roles": ["submitter", *(["reviewer"] if n in managers else [])],
            "groups": [chance.choice(["office", "field", "sales"])],
            "clearances": ["PAYROLL"] if n in managers else [],
        }
        for n in range(members)
    ]
    specialists = iter(chance.sample(people[len(managers) :], 80))
    for entity in ENTITIES:
        for role, count in (("finance-approver", 8), ("payroll-approver", 3), ("controller", 3)):
            for person in (next(specialists) for _ in range(count)):
                person["roles"] += ["reviewer", {"roleKey": role, "legalEntityRef": entity}]
                person["clearances"] = ["PAYROLL"]
    for person in specialists:
        person["roles"].append("reviewer")
        person["groups"].append("procurement")
    for person in people[:5]:
        person["groups"].append("board")
    owners = [chance.choice(managers) for _ in range(centers)]
    ceilings = [(0, 50_000_000), (TEAM, 2_000_000), (TEAM**2 + TEAM, 250_000), (members, 50_000)]
    grants = [
        {"ref": f"g{n}", "memberRef": f"m{n}", "maximumAmount": money(next(top for last, top in ceilings if n <= last))}
        for n in managers
    ]
    grants += [
        {
            "ref": f"gc{n}",
            "memberRef": f"m{owner}",
            "costCenterRef": f"cc{n}",
            "maximumAmount": chance.choice([money(100_000), money(500_000), money(20_000, "EUR")]),
        }
        for n, owner in enumerate(owners)
    ]
    return {
        "legalEntities": [{"ref": ref, "name": ref, "currency": currency} for ref, currency in ENTITIES.items()],
        "members": people,
        "costCenters": [
            {
                "ref": f"cc{n}",
                "name": f"Cost centre {n}",
                "ownerRef": None if n % 97 == 96 else f"m{owner}",
                "parentRef": f"cc{(n - 1) // 7}" if n else None,
            }
            for n, owner in enumerate(owners)
        ],
        "authority": grants,
        "exchangeRates": [{"date": "2026-12-15", "from": "EUR", "to": to, "rate": rate} for to, rate in RATES.items()],
    }


def _step(key: str, mode: str, selector: Json, *fallbacks: Json, **more: object) -> Json:
    return {
        "key": key,
        "purpose": "REVIEW",
        "mode": mode,
        "assignees": [selector | {"fallbacks": list(fallbacks)}],
        **more,
    }


def _test(field: str, operator: str, value: object) -> Json:
    return {"field": field, "operator": operator, **(value if isinstance(value, dict) else {"value": value})}


def _role(key: str, **more: object) -> Json:
    return {"selector": "ROLE", "roleKey": key, **more}


def templates_for(entity: str, currency: str) -> list[Json]:
    """Ten for each legal entity, with thresholds in its own currency."""

    def above(value: int) -> Json:
        return _test("grossAmount", "GT", money(value // (10 if currency in ("EUR", "GBP") else 1), currency))

    def template(key: str, kind: str, priority: int, tests: list[Json], *steps: Json, **more: object) -> Json:
        matching = {"priority": priority, "all": [_test("legalEntityRef", "EQ", entity), *tests]}
        header = {"schemaVersion": "workflow-template/1", "templateKey": f"{key}-{entity}", "documentTypes": [kind]}
        return header | {"matching": matching, "steps": list(steps), **more}

    fresh = {"denyPriorApprover": True}
    parent, board = {"selector": "PARENT_COST_CENTER_OWNER"}, {"selector": "GROUP", "groupRef": "board"}
    owner = _step("owner", "SEQUENTIAL_ONE", {"selector": "COST_CENTER_OWNER"}, parent)
    budget = _step("budget", "ALL_OF", {"selector": "COST_CENTER_OWNER"}, parent, requireAuthority=True)
    manager = _step("manager", "ANY_OF", {"selector": "MANAGER"}, _role("controller"))
    chain = _step("chain", "ALL_OF", {"selector": "MANAGER_CHAIN"}, board, includeWhen=above(25_000))
    finance = _step("finance", "ANY_OF", _role("finance-approver", maximumAmount=money(5_000_000)), separation=fresh)
    directors = _step("board", "QUORUM", board, quorum=2, includeWhen=above(1_000_000), separation=fresh)
    payroll = _step("payroll", "ANY_OF", _role("payroll-approver"), separation={"denyPriorCoder": True})
    buyer = _step(
        "buyer", "ANY_OF", {"selector": "LOOKUP", "lookup": "buyers"}, {"selector": "GROUP", "groupRef": "procurement"}
    )
    control = _step("control", "ANY_OF", _role("controller"), separation=fresh)
    rows = [
        {"match": [f"project-{n}"], "assignee": {"selector": "MEMBERSHIP", "memberRef": f"m{9 + n}"}} for n in range(40)
    ]
    capital = {"anyLine": _test("accountRef", "IN", ["1210", "1220", "1250"])}
    entertainment = {"anyLine": _test("expenseCategoryRef", "EQ", "entertainment")}
    suppliers = _test("supplierRef", "IN", [f"supplier-{n}" for n in range(50)])
    invoice, claim = "SUPPLIER_INVOICE", "EXPENSE_CLAIM"
    return [
        template("invoice", invoice, 100, [], owner, finance, directors),
        template("capital", invoice, 300, [capital], budget, control, finance, directors),
        template("contract", invoice, 200, [suppliers], budget, finance | {"includeWhen": above(100_000)}),
        template(
            "project",
            invoice,
            250,
            [_test("projectRef", "EXISTS", True)],
            buyer,
            owner | {"includeWhen": above(10_000)},
            finance,
            lookups={"buyers": {"by": ["projectRef"], "rows": rows}},
        ),
        template("claim", claim, 100, [], manager, chain, finance),
        template("entertainment", claim, 200, [entertainment], manager, owner, control),
        template(
            "receipt",
            "RECEIPT",
            100,
            [],
            manager | {"includeWhen": above(500)},
            autoApprove={"maximumAmount": money(1000)},
        ),
        template("payslip", "PAYSLIP", 100, [], payroll, control | {"includeWhen": above(150_000)}),
        template(
            "time", "TIME_REPORT", 100, [], manager, payroll | {"includeWhen": _test("employeeGroups", "EQ", "field")}
        ),
        template("payment", "PAYMENT_PROPOSAL", 100, [], finance, control, directors),
    ]


def _version(definition: Json) -> TemplateVersion:
    key, digest = read_template(definition, BUILT_IN).template_key, sha256(canonical(definition))
    return TemplateVersion(new_id(), new_id(), key, 1, "PUBLISHED", definition, digest, "-", _NOBODY, NOW, _NOBODY, NOW)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=5000)
    parser.add_argument("--cost-centers", type=int, default=400)
    options, _ = parser.parse_known_args()
    if options.members < 500 or options.cost_centers < 1:
        parser.error("The company needs at least 500 members and one cost centre.")
    tenant = Roster(Tenant(_NOBODY, "bench", "Bench", "https://issuer.example", "ACTIVE", _NOBODY))
    plan = plan_offline(tenant, directory(options.members, options.cost_centers, random.Random(1)), NOW)
    roster, rates = plan.roster, [change.after for change in plan.rates]
    policy = Policy().with_versions(_version(each) for pair in ENTITIES.items() for each in templates_for(*pair))

    def rates_on(day: date) -> RateTable:
        return RateTable(rates, day, roster.settings.maximum_rate_age_days)

    def measure(what: str, only: list[str] | None) -> tuple[float, Counter[str]]:
        wall, cpu = time.perf_counter(), time.process_time()
        findings = analyse(policy, roster, rates_on, NOW, only=only)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        codes = Counter(finding.code for finding in findings)
        print(f"{what}: {wall:.2f} s, of which {cpu:.2f} s CPU. Findings: {dict(sorted(codes.items()))}")
        return wall, codes

    print(f"{len(roster.members)} members, {len(roster.cost_centers)} cost centres, {len(roster.grants)} grants")
    seconds, codes = measure(f"All {len(policy.versions)} templates", None)
    measure("One template, as on publication", ["capital-se"])
    met = seconds < TARGET_SECONDS and "analysis-incomplete" not in codes
    print(f"The target, a complete analysis in under {TARGET_SECONDS} s, is {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
