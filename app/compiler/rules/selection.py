"""Choosing the template."""

from dataclasses import dataclass
from datetime import datetime

from app.compiler.errors import NoExchangeRate, NoMatchingRule, RuleTie
from app.compiler.model import RuleResult, Selection
from app.directory.model.rates import NoRate
from app.kernel.canonical import labelled
from app.policy.model.facts import Facts
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.conditions import Verdict, evaluate
from app.policy.rules.facts import with_lookups

_DORMANT = Verdict(False, ("the rule is not in effect at this time",))


@dataclass(frozen=True, slots=True)
class Trial:
    version: TemplateVersion
    rule_key: str
    priority: int
    verdict: Verdict

    def result(self) -> RuleResult:
        return RuleResult(
            template_key=self.version.template_key,
            version_no=self.version.version_no,
            rule_key=self.rule_key,
            priority=self.priority,
            matched=bool(self.verdict.holds),
            explanation=self.verdict.reasons,
        )


def try_rules(policy: Policy, facts: Facts, now: datetime) -> list[Trial]:
    """Every rule against the document, highest priority first. Within a template, written order breaks a tie."""
    trials = []
    for version in policy.candidates(facts.values["documentType"], facts.values["legalEntityRef"]):
        own_facts = with_lookups(facts, version.definition.lookups)
        for key, rule in version.definition.keyed_rules.items():
            verdict = evaluate(rule, own_facts, missing_fails=True) if rule.in_effect(now) else _DORMANT
            trials.append(Trial(version, key, rule.priority, verdict))
    return sorted(trials, key=lambda trial: -trial.priority)


def _winner(trials: list[Trial]) -> Trial | None:
    standing = [trial for trial in trials if trial.verdict.holds is not False]
    best = [trial for trial in standing if trial.priority == standing[0].priority]
    for trial in best:
        # It might have won or tied, so going on without it would be a guess.
        if trial.verdict.no_rate:
            raise no_exchange_rate(trial.verdict.no_rate)
    keys = sorted({trial.version.template_key for trial in best})
    if len(keys) > 1:
        raise RuleTie(
            f"The templates {', '.join(keys[:-1])} and {keys[-1]} match with the same priority, {best[0].priority}. "
            "Have one of the priorities changed.",
            templateKeys=keys,
        )
    return best[0] if best else None


def _fallback(policy: Policy, candidates: list[TemplateVersion], document_type: str, entity: str) -> TemplateVersion:
    for version in candidates:
        if version.template_key == policy.fallbacks.get(document_type):
            return version
    if not candidates:
        raise NoMatchingRule(f"No template is published for {document_type} in {entity}. Have one published.")
    raise NoMatchingRule


def select(policy: Policy, facts: Facts, now: datetime) -> tuple[TemplateVersion, Selection]:
    document_type, entity = facts.values["documentType"], facts.values["legalEntityRef"]
    candidates = policy.candidates(document_type, entity)
    if winner := _winner(try_rules(policy, facts, now)):
        version, rule_key, reasons = winner.version, winner.rule_key, winner.verdict.reasons
    else:
        version, rule_key = _fallback(policy, candidates, document_type, entity), None
        reasons = (f"no rule matched, and this is the fallback for {document_type}",)
    return version, Selection(
        selection_mode="MATCHED_RULE" if rule_key else "FALLBACK_TEMPLATE",
        template_id=version.template_id,
        template_key=version.template_key,
        template_version=version.version_no,
        template_version_id=version.id,
        config_sha256=labelled(version.config_sha256),
        labels=version.definition.labels,
        rule_key=rule_key,
        rule_version_id=version.rule_id(rule_key) if rule_key else None,
        explanation=reasons or ("the rule has no conditions",),
        considered_version_ids=tuple(candidate.id for candidate in candidates),
    )


def no_exchange_rate(cause: NoRate) -> NoExchangeRate:
    return NoExchangeRate(
        f"There is no recent rate from {cause.source} to {cause.target}. Add one to the directory and submit again.",
        fromCurrency=cause.source,
        toCurrency=cause.target,
    )
