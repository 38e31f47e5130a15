import json
import random

import pytest

from app.compiler.errors import CannotRoute
from app.compiler.model import Snapshot
from app.compiler.rules.plan import compile_again
from app.compiler.rules.survey import NotRecorded
from tests.support.compiling import Desk, grant, line, rate, when
from tests.support.policies import above, group, invoice_of, member, money, owner, role, step, template

FINDERS = [
    member("carl"),
    role("finance-approver"),
    role("reviewer", requireAuthority=True),
    group("budget-owners", maximumAmount=money("500 EUR")),
    owner(),
    *({"selector": name} for name in ("MANAGER", "MANAGER_CHAIN", "PARENT_COST_CENTER_OWNER")),
    {"selector": "LOOKUP", "lookup": "buyer"},
]
LOOKUPS = {"buyer": {"by": ["costCenterRef"], "rows": [{"match": ["cc-410"], "assignee": owner(), "value": "it"}]}}
CONDITIONS = [None, None, above("100 EUR"), when("employeeGroups", "NE", "budget-owners")]
DIRECTORY = {
    "authority": [grant("anna", "1000 SEK"), grant("bo", "900 EUR", costCenterRef="cc-400")],
    "exchangeRates": [rate("EUR/SEK", "11.07"), rate("EUR/USD", "1.13", "2026-12-14")],
}


def invented(chance):
    def some_step(key):
        selectors = [
            chance.choice(FINDERS) | {"fallbacks": chance.sample(FINDERS, 2), "required": index == 0}
            for index in range(chance.randint(1, 2))
        ]
        return step(
            key,
            *selectors,
            mode=chance.choice(["ANY_OF", "ALL_OF", "SEQUENTIAL_ONE"]),
            includeWhen=chance.choice(CONDITIONS),
            separation={"denyPriorApprover": chance.random() < 0.3, "denyPriorCoder": chance.random() < 0.3},
            deadline={"basis": "ACTIVATED_AT", "after": "P9D", "workingDays": True},
        )

    main = template(*map(some_step, "abc"), lookups=LOOKUPS, matching=above("20 EUR"))
    spare = template(some_step("d"), key="spare", lookups=LOOKUPS, rules=[])
    body = invoice_of(
        f"{chance.choice(['10', '900.50', '-4000'])} {chance.choice(['SEK', 'EUR', 'USD'])}",
        employeeRef=chance.choice(["E-sam", "E-carl"]),
        lines=[line("5", center) for center in chance.sample(["cc-410", "cc-420", "cc-490"], chance.randint(0, 2))],
    )
    return Desk(main, spare, fallbacks={"SUPPLIER_INVOICE": "spare"}, **DIRECTORY), body


def test_every_stored_snapshot_compiles_again_to_the_same_bytes_without_a_directory():
    chance, modes = random.Random(7), []
    for _ in range(200):
        desk, body = invented(chance)
        people = {"by": chance.choice(["erp", "anna"]), "coders": ["fia"]}
        try:
            sealed = desk.compiles(body, **people).sealed()
        except CannotRoute:
            continue
        stored, submission = Snapshot.model_validate_json(sealed), desk.submission(body)
        assert desk.compiles(body, **people).sealed() == sealed
        assert compile_again(stored, desk.policy.versions, submission.kind, submission.content).sealed() == sealed
        for planned in stored.steps:
            assert any(task.required for task in planned.tasks)
            assert not {task.membership_id for task in planned.tasks} & set(stored.parties.interested)
        modes.append(stored.selection.selection_mode)
    assert min(modes.count("MATCHED_RULE"), modes.count("FALLBACK_TEMPLATE")) > 20


def test_compiling_again_exposes_an_edited_snapshot():
    desk, body = Desk(template(step("s", role("finance-approver"), mode="ALL_OF"))), invoice_of("1 SEK")
    submission, sealed = desk.submission(body), desk.compiles(body).sealed()
    edited = json.loads(sealed)

    def again():
        return compile_again(Snapshot.model_validate(edited), desk.policy.versions, submission.kind, submission.content)

    del edited["steps"][0]["tasks"][1]
    assert again().sealed() == sealed != Snapshot.model_validate(edited).sealed()
    edited["inputs"]["roles"] = {}
    with pytest.raises(NotRecorded):
        again()
