"""What the administration pages share."""

import re
from collections.abc import Sequence
from typing import Any

from app.db.tx import Tx
from app.execution.model import Run
from app.intake.rules.search import Summary
from app.kernel.actor import Role
from app.web import briefs
from app.web.page import Page

OVERSEERS = (Role.WORKFLOW_ADMIN, Role.AUDITOR)
PAGE = 50


def brief_of_run(tx: Tx, run: Run) -> briefs.Brief:
    """A list of past runs must outlive the erasure of one of them."""
    return briefs.of_run(tx, run) if run.sealed else briefs.of_summary(tx, run.document, Summary())


def page_of(page: Page, everything: Sequence[object]) -> dict[str, Any]:
    """A page of what is in memory anyway."""
    typed = page.query.get("after")
    start = int(typed) if re.fullmatch(r"[0-9]{1,9}", typed) else 0
    end = start + PAGE
    return {"rows": everything[start:end], "count": len(everything), "cursor": end if end < len(everything) else None}
