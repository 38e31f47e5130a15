"""What the records pages have in common."""

from dataclasses import dataclass

from app.db.tx import Tx
from app.kernel.actor import Role
from app.policy.service import current as policies
from app.records.retention.model import DocumentOutcome, Obstacle
from app.records.retention.service.access import READERS
from app.web.language import N_, _, ngettext
from app.web.page import Page
from app.web.routing import Pages
from app.web.words import entity_choices, type_choices

pages = Pages(roles=READERS, keeps_records=True)
pages.nav(N_("Retention"), "/records", group="records", order=80)

PAGE_SIZE = 50
_OUTCOMES = {
    DocumentOutcome.APPROVED: N_("Approved"),
    DocumentOutcome.REJECTED: N_("Rejected"),
    DocumentOutcome.CANCELLED: N_("Cancelled"),
    DocumentOutcome.WITHDRAWN: N_("Withdrawn"),
    DocumentOutcome.DRAFT: N_("Never submitted"),
    DocumentOutcome.DELETED: N_("Deleted draft"),
}
_OBSTACLES = {
    Obstacle.LEGAL_HOLD: N_("Under a legal hold"),
    Obstacle.LIVE_RUN: N_("Still being approved"),
    Obstacle.PAYMENT_HOLD: N_("Its payment is on hold"),
    Obstacle.OPEN_CASE: N_("Has an open review, dispute or failure"),
    Obstacle.UNPAID_LINES: N_("Refers to unpaid documents"),
    Obstacle.UNDELIVERED_EVENTS: N_("Has undelivered events"),
    Obstacle.NO_LONGER_DUE: N_("No longer due"),
    Obstacle.AUTHORITY_LOST: N_("The requester lost the right to erase it"),
    Obstacle.STOPPED: N_("The erasure was stopped first"),
}


@dataclass(frozen=True, slots=True)
class Words:
    """Names by key, in the reader's language."""

    types: dict[str, str]
    entities: dict[str, str]
    outcomes: dict[str, str]
    obstacles: dict[str, str]
    manages: bool

    @staticmethod
    def period(keep_for: str) -> str:
        count, unit = int(keep_for[1:-1]), keep_for[-1]
        if unit == "Y":
            return ngettext("{n} year", "{n} years", count).format(n=count)
        if unit == "M":
            return ngettext("{n} month", "{n} months", count).format(n=count)
        return ngettext("{n} day", "{n} days", count).format(n=count)


def words(page: Page, tx: Tx) -> Words:
    return Words(
        dict(type_choices(policies.policy(tx).types)),
        dict(entity_choices(page.roster)),
        {key.value: _(text) for key, text in _OUTCOMES.items()},
        {key.value: _(text) for key, text in _OBSTACLES.items()},
        page.actor.holds_anywhere(Role.RECORDS_MANAGER),
    )
