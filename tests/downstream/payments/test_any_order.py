"""No order of amendments, holds, voids, proposals, acknowledgements and releases releases more than was approved.

The model is told only what was asked, and predicts whether each command succeeds. It shares the seed and the number
of stories with tests/model.
"""

import os
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import paying
from tests.support.company import Document, ok
from tests.support.lifecycle import on_document
from tests.support.policies import invoice_of, payslip_of

STORIES = int(os.environ.get("ATTESTARY_TEST_MODEL_STORIES", "4"))
SEED = int(os.environ.get("ATTESTARY_TEST_MODEL_SEED", "1"))
STEPS = 60
ORE = Decimal("0.01")
ACCOUNTS = (paying.IBAN, paying.OTHER_ACCOUNT)


@dataclass(eq=False)
class Bill:
    """An invoice or a payslip, with an amount and an account. Or a proposal, with lines."""

    document: Document
    amount: Decimal = Decimal()
    account: str = ""
    lines: list = field(default_factory=list)
    approval: dict | None = None
    held: bool = False
    paid: bool = False

    @property
    def payable(self):
        return bool(self.approval) and not self.held and not self.paid


@dataclass(eq=False)
class Line:
    bill: Bill
    amount: Decimal
    account: str


class Payments(RuleBasedStateMachine):
    """Choices come from one drawn `Random`, because what is worth trying depends on the state."""

    def __init__(self, acme, tally, restricted):
        super().__init__()
        self.acme, self.tally, self.restricted = acme, tally, restricted
        self.bills, self.proposals, self.story = [], [], []
        # By release id: the amount, and all that it counts against.
        self.standing = {}

    @initialize(dice=st.randoms(use_true_random=True))
    def start(self, dice):
        self.dice = dice
        # Hypothesis starts every run with the same simplest seed.
        dice.seed(f"{dice.random()} {SEED} {self.restricted}")
        self.add_bill()

    @rule()
    def move(self):
        weights = {self.release: 4, self.release_line: 5, self.release_all: 2, self.void: 4, self.propose: 2}
        # Soon lifted and soon approved again, or most commands would be refused for the one dull reason.
        held = any(each.held for each in self.bills + self.proposals)
        waiting = [each for each in self.bills if not each.approval]
        weights |= {self.amend: 2, self.hold: 10 if held else 1, self.acknowledge: 2}
        weights |= {lambda: self.approve_again(waiting[0]): 12 if waiting else 0}
        self.dice.choices(list(weights), list(weights.values()))[0]()

    # What a refusal had wrongly left behind would show after the next success.
    @precondition(lambda self: not (self.story and self.story[-1].endswith(("409", "422"))))
    @invariant()
    def what_is_released_is_what_is_approved(self):
        for bill in self.in_play():
            listed = ok(self.acme.payer.get(f"{bill.document.path}/releases", limit=200))["items"]
            standing = [each for each in listed if each["state"] == "RELEASED"]
            approved = bill.amount if bill.approval else 0
            assert sum(Decimal(each["amount"]["value"]) for each in standing) == self.used(bill) <= approved, self.story
            assert {each["payeeAccount"] for each in standing} <= {bill.account}, self.story

    def expect(self, name, succeeds, answer, *details):
        self.story.append(" ".join(map(str, (name, *details, answer.status_code))))
        assert answer.status_code in ((200, 201) if succeeds else (409, 422)), (answer.text, self.story)
        assert "constraint-violated" not in answer.text, self.story
        self.tally[name, succeeds] += 1
        return succeeds

    def used(self, pot):
        return sum(amount for amount, pots in self.standing.values() if pot in pots)

    def fits(self, pot, amount, account):
        return account == pot.account and self.used(pot) + amount <= pot.amount

    def tempting(self, pot):
        """Around the edge of what is left, and mostly to the right account."""
        left = pot.amount - self.used(pot)
        amount = self.dice.choice([left, left + ORE, (left / 2).quantize(ORE), pot.amount])
        return max(amount, ORE), self.dice.choice([pot.account] * 6 + list(ACCOUNTS))

    def add_bill(self):
        kind = payslip_of if self.restricted else invoice_of
        document = self.acme.payer.submits(kind("1000.00 SEK", payeeAccounts=[paying.IBAN]))
        self.bills.append(self.approved(Bill(document, Decimal("1000.00"), paying.IBAN)))

    def approved(self, bill):
        bill.approval = paying.approval_of(paying.approve(self.acme, bill.document))
        return bill

    def in_play(self):
        named = (line.bill for proposal in self.proposals[-2:] for line in proposal.lines)
        return list(dict.fromkeys([*self.bills[-2:], *named]))

    def any_bill(self):
        return self.dice.choice(self.bills[-2:] + self.bills[-1:])

    def any_document(self):
        return self.dice.choice(self.bills[-2:] + self.proposals[-1:])

    def release(self):
        bill = self.any_bill()
        amount, account = self.tempting(bill)
        answer = paying.releases(self.acme.payer, bill.document, f"{amount} SEK", account)
        if self.expect("release", bill.payable and self.fits(bill, amount, account), answer, amount, account):
            self.standing[answer.json()["releaseId"]] = (amount, [bill])

    def release_line(self):
        if not self.proposals:
            return self.propose()
        proposal = self.dice.choice(self.proposals[-2:] + self.proposals[-1:])
        number, line = self.dice.choice(list(enumerate(proposal.lines, 1)))
        amount, account = self.tempting(line)
        answer = paying.releases(self.acme.payer, proposal.document, f"{amount} SEK", account, lineNo=number)
        fits = self.fits(line, amount, account) and self.fits(line.bill, amount, account)
        if self.expect("release_line", proposal.payable and line.bill.payable and fits, answer, amount, account):
            self.standing[answer.json()["releaseId"]] = (amount, [proposal, line, line.bill])
        return None

    def release_all(self):
        if not self.proposals:
            return self.propose()
        proposal = self.proposals[-1]
        answer, wanted = paying.releases_all(self.acme.payer, proposal.document), Counter()
        for line in proposal.lines:
            wanted[line.bill] += line.amount
        fits = all(
            line.bill.payable and not self.used(line) and self.fits(line.bill, wanted[line.bill], line.account)
            for line in proposal.lines
        )
        if self.expect("release_all", proposal.payable and fits, answer):
            for line, made in zip(proposal.lines, answer.json()["items"], strict=True):
                self.standing[made["releaseId"]] = (line.amount, [proposal, line, line.bill])
        return None

    def void(self):
        if self.standing:
            release_id = self.dice.choice(list(self.standing)[-4:])
            paid = any(pot.paid for pot in self.standing[release_id][1] if isinstance(pot, Bill))
            if self.expect("void", not paid, paying.voids(self.acme.payer, {"releaseId": release_id})):
                del self.standing[release_id]

    def propose(self):
        """Whether other proposals leave room for it is not predicted. Its releases are, whatever came of that."""
        bills = [self.any_bill() for _ in range(self.dice.randint(1, 2))]
        lines = [Line(bill, bill.amount / self.dice.choice([1, 2, 4, 4]), bill.account) for bill in bills]
        written = (paying.line(each.bill.document, str(each.amount), payeeAccount=each.account) for each in lines)
        answer = self.acme.payer.tries_to_submit(paying.proposal_of(*written, isPayroll=self.restricted or None))
        possible = all(each.bill.payable and self.fits(each.bill, each.amount, each.account) for each in lines)
        if self.expect("propose", possible and answer.is_success, answer, *(each.amount for each in lines)):
            document = Document(self.acme.payer, answer.json()["documentId"])
            self.proposals.append(self.approved(Bill(document, lines=lines)))
        elif self.used(self.bills[-1]) or possible:
            self.add_bill()

    def amend(self):
        bill = self.any_document()
        if bill.approval:
            answer = on_document(self.acme.payer, bill.document, "amend")
            if self.expect("amend", not bill.paid and not self.used(bill), answer):
                bill.approval = None

    def approve_again(self, bill):
        bill.amount, bill.account = Decimal(self.dice.choice(["600.00", "1400.00"])), self.dice.choice(ACCOUNTS)
        bill.document.resubmit(grossAmount=str(bill.amount), payeeAccounts=[bill.account])
        self.story.append(f"approve again {bill.amount} {bill.account}")
        self.approved(bill)

    def hold(self):
        bill = next((each for each in self.bills + self.proposals if each.held), self.any_document())
        ok(on_document(self.acme.warden, bill.document, "lift-hold" if bill.held else "hold"))
        bill.held = not bill.held
        self.story.append(f"held {bill.held}")

    def acknowledge(self):
        bill = self.any_document()
        paid = "ARCHIVED" if self.restricted else "PAID"
        if bill.approval:
            state = self.dice.choice(["FAILED", paid])
            ok(paying.acknowledges(self.acme.payer, bill.document, state, bill.approval), 201)
            self.story.append(f"acknowledge {state}")
            bill.paid |= state == paid
            if bill.paid and bill is self.bills[-1]:
                self.add_bill()


@pytest.mark.timeout(120 * STORIES)
def test_no_order_of_commands_releases_more_than_was_approved(acme):
    acme.hires("warden", roles=["workflow-admin"], clearances=["PAYROLL"])
    tally = Counter()
    chosen = settings(
        max_examples=max(1, STORIES // 2),
        stateful_step_count=STEPS,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    # The database adds up no restricted amounts, so there the rules stand alone.
    for restricted in (False, True):
        machine = seed(SEED + restricted)(lambda restricted=restricted: Payments(acme, tally, restricted))
        run_state_machine_as_test(machine, settings=chosen, _min_steps=STEPS)

    print(sorted(tally.items()))  # noqa: T201
    commands = ("release", "release_line", "release_all", "void", "propose", "amend")
    assert {(name, succeeds) for name in commands for succeeds in (True, False)} - set(tally) == set(), "never seen"
