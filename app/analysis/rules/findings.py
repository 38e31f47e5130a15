"""Analysis of a policy against today's people."""

from collections.abc import Collection
from datetime import datetime

from app.analysis.model import Finding
from app.compiler.rules.plan import RatesOn
from app.directory.model.roster import Roster
from app.policy.model.policy import Policy


def analyse(
    policy: Policy, roster: Roster, rates_on: RatesOn, now: datetime, *, only: Collection[str] | None = None
) -> list[Finding]:
    """The gravest first. `only` keeps to what concerns the templates with these keys."""
    covered = {key for version in policy.versions for key in version.definition.document_types}
    return [
        Finding(code="no-matching-rule", severity="info", message=f"No template covers {key}.")
        for key in sorted(policy.types.keys() - covered)
        if only is None
    ]
