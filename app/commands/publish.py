"""Drafting, publishing and retiring a template, with what analysis finds in it."""

from collections.abc import Iterator
from functools import partial

from app.analysis.errors import TemplateTestFailed
from app.analysis.model import Finding
from app.analysis.rules.consequences import consequences
from app.analysis.rules.examples import run_examples
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor
from app.kernel.etag import Tag
from app.kernel.refusal import FieldError
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.service import current as policies
from app.policy.service import publication
from app.policy.service.publication import Publication


def findings_of_draft(tx: Tx, version: TemplateVersion) -> list[Finding]:
    """As if it were live everywhere. A failing test case is a finding here, so that work in progress can be saved."""
    policy = policies.policy(tx).with_versions([version])
    failures = [
        Finding(code=failure.code, severity="error", message=failure.message, template_key=version.template_key)
        for failure in _failing_tests(tx, policy, version)
    ]
    return [*failures, *_findings(tx, policy, version)]


def publish(tx: Tx, actor: Actor, ready: Publication) -> tuple[TemplateVersion, list[Finding]]:
    """Findings never stop a publication. A failing test case does."""
    if failures := list(_failing_tests(tx, ready.policy, ready.version)):
        raise TemplateTestFailed(errors=failures)
    # Before going live, which holds back every decision in the tenant until the commit.
    findings = _findings(tx, ready.policy, ready.version)
    return publication.go_live(tx, actor, ready), findings


def retire(
    tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag, reason: str
) -> tuple[TemplateVersion, list[Finding]]:
    findings = findings_of_retirement(tx, actor, version, tag)
    return publication.retire(tx, actor, version, reason), findings


def findings_of_retirement(tx: Tx, actor: Actor, version: TemplateVersion, tag: Tag) -> list[Finding]:
    """What becomes of the documents that the version has been routing. It is refused when retiring would be."""
    remaining = publication.prepare_retirement(tx, actor, version, tag)
    return _findings(tx, remaining, version) if version.status == "PUBLISHED" else []


def _findings(tx: Tx, policy: Policy, version: TemplateVersion) -> list[Finding]:
    rates_on = partial(directory.rates_on, tx)
    return consequences(policies.policy(tx), policy, version.template_key, directory.roster(tx), rates_on, tx.now)


def _failing_tests(tx: Tx, policy: Policy, version: TemplateVersion) -> Iterator[FieldError]:
    results = run_examples(policy, version, directory.roster(tx), partial(directory.rates_on, tx), tx.now)
    for index, result in enumerate(results):
        if not result.passed:
            message = f"The test case {result.name!r} fails. {' '.join(result.differences)}"
            yield FieldError(f"/definition/tests/{index}", TemplateTestFailed.code, message)
