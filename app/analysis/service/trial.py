"""Simulating and analysing the live policy, or drafts laid over it. Nothing is stored and no document is read."""

from collections.abc import Sequence
from functools import partial

from app.analysis.model import Finding, NamedVersion, Scenario, Simulation
from app.analysis.rules import findings, simulate
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor
from app.kernel.refusal import FieldError, Invalid, NotFound, require_valid
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.template_faults import read_template
from app.policy.service import current as policies
from app.policy.service import drafts


def simulation_of(tx: Tx, actor: Actor, scenario: Scenario, named: Sequence[NamedVersion]) -> Simulation:
    actor.require(*policies.EDITORS)
    policy, rates_on = _policy_with(tx, named), partial(directory.rates_on, tx)
    return simulate.play(policy, directory.roster(tx), rates_on, tx.now, scenario)


def findings_of(tx: Tx, actor: Actor, named: Sequence[NamedVersion]) -> list[Finding]:
    actor.require(*policies.EDITORS)
    return findings.analyse(_policy_with(tx, named), directory.roster(tx), partial(directory.rates_on, tx), tx.now)


def _policy_with(tx: Tx, named: Sequence[NamedVersion]) -> Policy:
    policy, faults = policies.policy(tx), list[FieldError]()
    found: dict[str, TemplateVersion] = {}
    for index, each in enumerate(named):
        at, key = f"/drafts/{index}", each.template_key
        if key in found:
            faults.append(FieldError(at, "duplicate", f"Name one version of {key}, as only one can be live."))
            continue
        try:
            found[key] = drafts.find(tx, key, each.version_no)
            # Its document types may have changed since it was drafted.
            read_template(found[key].source_json, policy.types)
        except NotFound:
            faults.append(FieldError(at, "unknown-reference", f"There is no version {each.version_no} of {key}."))
        except Invalid as invalid:
            faults += [
                FieldError(at, fault.code, f"This version has a fault at {fault.pointer}: {fault.message}")
                for fault in invalid.errors
            ]
    require_valid(faults)
    return policy.with_versions(found.values())
