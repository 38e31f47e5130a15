"""Histories that a faulty or dishonest server could write: every hash fits, and re-performance must still refuse."""

import json
import uuid
from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.audit.model import Recorded
from app.audit.rules import hash_of
from app.execution.rules import progress
from app.execution.service import runs
from app.kernel.canonical import canonical, labelled, sha256
from app.records.evidence.model import Told
from app.records.evidence.rules import story
from app.records.evidence.rules.examination import Examination
from app.records.evidence.service import gathering
from tests.support import lifecycle as life
from tests.support.company import ok
from tests.support.evidence import faults_in, key_of, ledger_faults, members_of, pack_of
from tests.support.policies import invoice_of, money


def test_a_run_approved_without_a_required_decision_fails_although_its_hashes_fit(acme, deployment):
    invoice = acme.erp.submits(invoice_of("400.00 SEK"))
    acme.anna.approves(invoice)
    ids = uuid.UUID(invoice.workflow_id), uuid.UUID(invoice.id)

    def approve_regardless(tx):
        run = runs.lock(tx, *ids)
        progress.approve(run, "STANDARD", runs.world(tx))
        runs.save(tx, None, run)

    with deployment.database() as db:
        db.run(uuid.UUID(acme.id), approve_regardless)

    pack = pack_of(invoice)
    cause = (
        "Run 1: the approval in entry 11 (WORKFLOW_APPROVED) does not hold: "
        "step finance-final has 0 of the 1 approvals it needs (none from fia, filip)."
    )
    assert invoice.state == "APPROVED"
    assert faults_in(pack, key_of(acme)) == [f"[run-invalid] {cause}"]
    assert ledger_faults(acme) == [f"[run-invalid] Document {invoice.id}: {cause}"]
    assert b"This record does not hold" in members_of(pack)["index.html"]


class History:
    """A true dossier to be changed at will. `examined` makes every digest and link fit again."""

    def __init__(self, dossier, people):
        self._dossier, self.people, self.supporting = dossier, people, list(dossier.supporting)
        bodies = {owner: json.loads(body) for owner, body in dossier.bodies.items()}
        self.entries = []
        for told in dossier.chain:
            body = json.loads(told.raw)
            entry = SimpleNamespace(covered=dict(told.covered), body=body, facts=body["facts"], told=told)
            entry.grounds = bodies.get(entry.facts.get("decisionId"))
            entry.plan = bodies[told.workflow_id] if told.action == "WORKFLOW_SUBMITTED" else None
            self.entries.append(entry)
        self.plan = self.one("WORKFLOW_SUBMITTED").plan

    def one(self, action, nth=0):
        return [entry for entry in self.entries if entry.covered["action"] == action][nth]

    def drop(self, action, nth=0):
        self.entries.remove(self.one(action, nth))

    def by(self, ref, action, nth=0):
        self.one(action, nth).covered["actorMembershipId"] = self.people[ref]

    def examined(self):
        bodies, chain, plans = dict(self._dossier.bodies), [], {}

        def keep(owner, value):
            bodies[owner] = canonical(value)
            return labelled(sha256(bodies[owner]))

        for number, entry in enumerate(self.entries, 1):
            if entry.plan:
                was = entry.facts["snapshotHash"]
                plans[was] = entry.facts["snapshotHash"] = keep(entry.told.workflow_id, entry.plan)
            if grounds := entry.grounds:
                grounds["snapshotSha256"] = plans.get(grounds["snapshotSha256"], grounds["snapshotSha256"])
                entry.facts["groundsSha256"] = keep(entry.facts["decisionId"], grounds)
            raw = canonical(entry.body)
            previous = chain[-1].recorded.hash.hex() if chain else None
            covered = entry.covered | {"chainNo": number, "previousHash": previous, "factsSha256": sha256(raw).hex()}
            chain.append(Told(Recorded(covered, hash_of(covered), entry.told.recorded.position), raw))
        return Examination(replace(self._dossier, chain=chain, bodies=bodies, supporting=self.supporting))


@pytest.fixture(scope="module")
def truth(firm):
    made = {key: firm.invoice(key) for key in ("plain", "quorum", "skips", "lapses", "small", "moves")}
    made["moved twice"] = firm.invoice("skips")
    for step_no in (0, 1):
        ok(life.reassigns(firm.wanda, made["moved twice"].workflow["tasks"][step_no], firm.carl))
    firm.carl.approves(made["moved twice"])
    made |= {key: firm.invoice("plain") for key in ("lent", "added", "rejected", "overridden", "asked", "again")}
    ok(life.adds(firm.sam, made["added"], firm.cecilia), 201)
    ok(life.adds(firm.sam, made["again"], firm.cecilia), 201)
    assert life.corrects(firm.anna, made["again"], costCenterRef="cc-420").is_success
    ok(life.asks(firm.anna, made["asked"], firm.olle), 201)
    ok(life.on_investigation(firm.anna, made["asked"], "withdraw", reason="No need."))
    approvers = {"plain": "anna fia", "quorum": "anna bo", "skips": "anna bo", "asked": "anna fia"}
    for key, refs in (approvers | dict.fromkeys(("added", "again"), "cecilia anna fia")).items():
        for ref in refs.split():
            getattr(firm, ref).approves(made[key])
    firm.anna.rejects(made["rejected"])
    delegation = ok(life.delegates(firm.anna, firm.carl, documentTypes=["SUPPLIER_INVOICE"]), 201)
    firm.carl.approves(made["lent"])
    ok(life.revokes(firm.anna, delegation), 204)
    ok(firm.admin.put("/settings", {"secondOperatorAbove": money("100.00 SEK")}))
    ok(life.overrides(life.operator(firm), made["overridden"]), 202)
    ok(life.overrides(life.operator(firm, "olga"), made["overridden"]))
    firm.deployment.clock.advance(hours=5)
    life.run_timers(firm.deployment)
    firm.bo.approves(made["moves"])
    firm.deployment.clock.reset()
    ids = [uuid.UUID(document.id) for document in made.values()]
    with firm.deployment.database() as db:
        found = db.run(uuid.UUID(firm.id), lambda tx: gathering.dossiers(tx, ids), snapshot=True)
    by_id, people = {dossier.document_id: dossier for dossier in found}, firm.membership_ids()
    return lambda key: History(by_id[made[key].id], people)


def cover(history):
    return history.one("TASK_APPROVED", 1).grounds["covers"][0]


def drop_the_last_step(history):
    del history.plan["steps"][1]
    history.entries = [entry for entry in history.entries if entry.facts.get("stepKey") != "final"]


def count_anna_twice(history):
    history.by("anna", "TASK_APPROVED", 1)


def decide_after_the_revocation(history):
    revoked = next(each for each in history.supporting if each.action == "DELEGATION_REVOKED")
    history.supporting.remove(revoked)
    history.supporting.append(Told(replace(revoked.recorded, position=1), revoked.raw))


def leave_out_the_added_approver(history):
    task_id = history.one("APPROVER_ADDED", 1).facts["taskId"]
    history.entries = [entry for entry in history.entries if entry.facts.get("taskId") != task_id]


def approve_what_was_rejected(history):
    history.one("WORKFLOW_REJECTED").covered["action"] = "WORKFLOW_APPROVED"
    history.one("WORKFLOW_APPROVED").facts["mode"] = "STANDARD"


def skip_bo_as_well(history):
    history.one("TASK_APPROVED", 1).covered["action"] = "TASK_SKIPPED"


def loop_the_managers(history):
    anna, bo = history.people["anna"], history.people["bo"]
    history.plan["inputs"]["managers"] = {anna: bo, bo: anna}


SMALL = money("1.00 SEK")
FORGERIES = {
    "the task was anna's, and no delegation": ("plain", lambda h: h.by("bo", "TASK_APPROVED")),
    "the decider is a party to the document": ("plain", lambda h: h.by("sam", "TASK_APPROVED")),
    "made on other content": ("plain", lambda h: h.one("TASK_APPROVED").grounds.update(contentSha256="sha256:00")),
    "under another plan": ("plain", lambda h: h.one("TASK_APPROVED").grounds.update(snapshotSha256="sha256:00")),
    "not within their grant fia-limit": ("plain", lambda h: cover(h)["grant"].update(maximumAmount=SMALL)),
    "needs a grant of authority": ("plain", lambda h: cover(h).pop("grant")),
    "not those for which the task was given": ("plain", lambda h: cover(h)["basis"].pop("maximumAmount")),
    "step substance has 0 of the 1": ("plain", lambda h: h.drop("TASK_APPROVED")),
    "step final was not the active one": ("plain", lambda h: h.drop("STEP_ACTIVATED", 1)),
    "compiled again, asks anna in step substance and fia, filip in step final": ("plain", drop_the_last_step),
    "compiled again, in skipRepeatedApprover": ("plain", lambda h: h.plan.update(skipRepeatedApprover=True)),
    "does not show as published": ("plain", lambda h: h.supporting.pop()),
    "other than the one that was published": ("plain", lambda h: h.plan["selection"].update(configSha256="sha256:0")),
    "made for another content": ("plain", lambda h: h.plan["document"].update(contentSha256="sha256:00")),
    "stand above themselves": ("plain", loop_the_managers),
    "comes after the run had ended": ("plain", lambda h: h.entries.append(h.one("STEP_COMPLETED"))),
    "is not of the form": ("plain", lambda h: h.one("TASK_APPROVED").facts.pop("taskId")),
    "outcome attributes": ("plain", lambda h: h.one("WORKFLOW_APPROVED").facts.update(outcomeAttributes={"a": "b"})),
    "step board has 1 of the 2": ("quorum", lambda h: h.drop("TASK_APPROVED")),
    "has already decided in this step": ("quorum", count_anna_twice),
    "bo had not approved the step before": ("skips", skip_bo_as_well),
    "lacks the approval of Cecilia": ("added", lambda h: h.drop("TASK_APPROVED")),
    "Cecilia, who had been added in the run before": ("again", leave_out_the_added_approver),
    "began while run 1 still stood": ("again", lambda h: h.drop("WORKFLOW_SUPERSEDED")),
    "the run was paused": ("asked", lambda h: h.drop("WORKFLOW_RESUMED")),
    "is between other people": ("lent", lambda h: h.by("bo", "TASK_APPROVED")),
    "was not in force": ("lent", decide_after_the_revocation),
    "not in force": ("lent", lambda h: h.one("TASK_APPROVED").covered.update(occurredAt="2999-01-01T00:00:00.000Z")),
    "is not on record before it": (
        "lent",
        lambda h: h.one("TASK_APPROVED").grounds["delegation"].update(delegationId=str(uuid.uuid4())),
    ),
    "a required approver had rejected it": ("rejected", approve_what_was_rejected),
    "no required approver had rejected it": ("rejected", lambda h: h.drop("TASK_REJECTED")),
    "pass without a decision at that time": (
        "lapses",
        lambda h: h.one("STEP_ESCALATED").covered.update(occurredAt=h.one("STEP_ACTIVATED").covered["occurredAt"]),
    ),
    "not within a cap": ("lapses", lambda h: h.one("STEP_ESCALATED").facts.update(conversions=[])),
    "recorded as STANDARD": ("small", lambda h: h.one("WORKFLOW_APPROVED").facts.update(mode="STANDARD")),
    "no unused step-up proof": ("overridden", lambda h: h.drop("STEP_UP_PROVED", 1)),
    "confirmed their own request": ("overridden", lambda h: h.by("otto", "WORKFLOW_OVERRIDDEN")),
    "the first operator's request is not on record": ("overridden", lambda h: h.drop("OVERRIDE_REQUESTED")),
    "it needs a second operator": (
        "overridden",
        lambda h: (h.drop("OVERRIDE_REQUESTED"), h.one("WORKFLOW_OVERRIDDEN").facts.pop("firstOperatorMembershipId")),
    ),
    "not within the operator's grant": (
        "overridden",
        lambda h: h.one("WORKFLOW_OVERRIDDEN").facts["grant"].update(maximumAmount=SMALL),
    ),
    "not those that were bypassed": (
        "overridden",
        lambda h: h.one("WORKFLOW_OVERRIDDEN").facts["bypassedTaskIds"].pop(),
    ),
    "recorded as EMERGENCY_OVERRIDE": ("overridden", lambda h: h.drop("WORKFLOW_OVERRIDDEN")),
}


@pytest.mark.parametrize("cause", FORGERIES)
def test_a_forged_history_is_refused_for_its_cause(truth, cause):
    kind, forge = FORGERIES[cause]
    assert truth(kind).examined().faults == []
    history = truth(kind)

    forge(history)
    found = history.examined()

    assert any(cause in fault.message for fault in found.faults), found.faults
    assert {fault.code for fault in found.faults} <= {"run-invalid", "plan-invalid", "malformed"}
    assert story.sections(found)


def as_at_revision_0001(history):
    for entry in history.entries:
        entry.facts.pop("assigneeMembershipId", None)
        if entry.covered["action"] == "STEP_ESCALATED":
            entry.facts.pop("conversions", None)
    return history


@pytest.mark.parametrize("kind", ["moves", "moved twice", "added", "again", "lapses"])
def test_entries_from_before_assignees_ids_and_rates_were_recorded_are_replayed(truth, kind):
    found = as_at_revision_0001(truth(kind)).examined()

    assert (found.faults, all(run.plan for run in found.runs.values())) == ([], True)


@pytest.mark.parametrize(
    "cause",
    [
        "lacks the approval of Cecilia",
        "Cecilia, who had been added in the run before",
        "the decider is a party to the document",
    ],
)
def test_such_entries_excuse_nothing_else(truth, cause):
    kind, forge = FORGERIES[cause]
    history = as_at_revision_0001(truth("moves" if kind == "plain" else kind))

    forge(history)

    assert any(cause in fault.message for fault in history.examined().faults)


def test_a_plan_by_another_compiler_is_replayed_and_said_not_to_be_compiled_again(truth):
    history = truth("plain")
    history.plan["compilerVersion"] = 0

    found = history.examined()
    history.drop("TASK_APPROVED")

    assert found.faults == []
    assert "The plan was NOT compiled again. It was made by compiler version 0." in story.sections(found)[-1].lines
    assert history.examined().faults
