"""What a change to one template does: to its own documents, and to those it hands over to others or to nobody."""

from collections.abc import Iterable
from datetime import datetime

from app.analysis.model import Finding
from app.analysis.rules.findings import analyse
from app.analysis.rules.simulate import play
from app.compiler.errors import RuleTie
from app.compiler.rules.plan import RatesOn
from app.directory.model.roster import Roster
from app.policy.model.policy import Policy, TemplateVersion


def consequences(
    before: Policy, after: Policy, key: str, roster: Roster, rates_on: RatesOn, now: datetime
) -> list[Finding]:
    old = list(before.live.get(key, {}).values())
    types = {name for version in old for name in version.definition.document_types}
    heirs = {version.template_key for version in after.versions if _could_inherit(version, old, types, after)}

    def is_new(finding: Finding) -> bool:
        earlier = finding.example and play(before, roster, rates_on, now, finding.example)
        return bool(earlier and (earlier.refusal is None or earlier.refusal.code != finding.code))

    def had_a_template(finding: Finding) -> bool:
        return finding.example is not None and finding.example.document_type in types

    found = []
    for finding in analyse(after, roster, rates_on, now, only={key, *heirs}, also_types=types):
        if finding.template_key is None and finding.severity == "info" and had_a_template(finding):
            # A type without a template is nothing to worry about, unless it had one until now.
            found.append(finding.model_copy(update={"severity": "warning"}))
        elif (
            finding.template_key in (None, key)
            or finding.code == RuleTie.code
            or (finding.severity == "error" and is_new(finding))
        ):
            found.append(finding)
    return found


def _could_inherit(other: TemplateVersion, old: Iterable[TemplateVersion], types: set[str], policy: Policy) -> bool:
    """Only a template that the old version came before can get documents that it used to take."""
    top = max((rule.priority for version in old for rule in version.definition.keyed_rules.values()), default=None)
    if top is None or types.isdisjoint(other.definition.document_types):
        return False
    behind = any(rule.priority <= top for rule in other.definition.keyed_rules.values())
    return behind or other.template_key in policy.fallbacks.values()
