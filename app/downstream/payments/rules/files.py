"""Holding the payments of a file that is about to go to the bank against the lines of its approved proposal."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from decimal import Decimal

from app.downstream.payments import errors
from app.downstream.payments.model import Payment, Request
from app.downstream.payments.rules.releases import as_approved
from app.kernel.refusal import FieldError
from app.policy.model.content import Content, account_key


def requests_for(
    content: Content, released: Mapping[int | None, Decimal], payments: Sequence[Payment]
) -> list[Request]:
    """In the file's order. Each payment takes a line of its own: one just like it, or else one to the same account.

    Payers reorder payments, so position says nothing. `released` is by line. Whether an amount fits is judged later.
    """
    free = {
        each.line_no: each.payment.model_copy(update={"amount": each.payment.amount - released.get(each.line_no, 0)})
        for each in as_approved(content, "")
    }
    matched: dict[int, Request] = {}

    def match(key: Callable[[Payment], Hashable]) -> None:
        # Largest to largest, so that part payments fit their lines if they can at all.
        lines: dict[Hashable, deque[int | None]] = defaultdict(deque)
        for number, line in sorted(free.items(), key=lambda pair: -pair[1].amount):
            lines[key(line)].append(number)
        for index, payment in sorted(enumerate(payments), key=lambda pair: -pair[1].amount):
            if index not in matched and (fitting := lines[key(payment)]):
                matched[index] = Request(payment, fitting.popleft())
                del free[matched[index].line_no]

    match(lambda each: (account_key(each.payee_account), each.currency, each.amount))
    match(lambda each: (account_key(each.payee_account), each.currency))
    match(lambda each: account_key(each.payee_account))
    if strays := [index for index in range(len(payments)) if index not in matched]:
        message = "The proposal has no line to this account, or none that another payment has not taken."
        raise errors.PayeeMismatch(
            f"Nothing was released. {len(strays)} of the file's payments match no approved line.",
            errors=[FieldError(f"/payments/{index}", errors.PayeeMismatch.code, message) for index in strays],
        )
    return [matched[index] for index in range(len(payments))]
