"""Arguments for each command: mostly to the point, and sometimes anything at all."""

from dataclasses import replace

from tests.model.spec.policies import HOUR, INVOICE, INVOICE_POLICIES, PAYSLIP
from tests.model.spec.state import Content, staff

# Each limit and threshold, and one krona more.
AMOUNTS = (400, 1000, 1000, 1001, 10_000, 10_001, 20_000, 20_000, 20_001, 50_000, 50_001)
CENTERS = ("cc-1", "cc-1", "cc-1", "cc-2", "cc-2", "cc-2", "cc-3")
ROLES = ("reviewer", "reviewer", "finance", "budget", "submitter", "workflow-admin", "override-operator")
# Someone must be left who sees every document, so Walter stays as he is.
STEADY = ("walter", "erp")


class Dice:
    """Has a method for each command, which gives an actor and the arguments."""

    def __init__(self, world, chance):
        self.world, self.chance, self.pick = world, chance, chance.choice
        self.runs = world.runs
        self.live = [run for run in self.runs if run.live]
        self.tasks = [task for run in self.runs for task in run.tasks]
        self.open = [task for task in self.tasks if task.open]
        self.actionable = [task for task in self.open if task.state == "ACTIONABLE"]
        self.cases = [case for run in self.runs for case in run.cases]

    def throws(self, name):
        for _ in range(24 if name == "approve" else 8):
            try:
                yield getattr(self, name)()
            except IndexError:
                # There is nothing of the kind to aim at yet.
                return

    def sometimes(self, share):
        return self.chance.random() < share

    def mostly(self, likely, possible):
        return self.pick(likely if likely and self.sometimes(0.8) else possible)

    def someone(self, *likely):
        return self.mostly([each for each in likely if each], self.world.people)

    def holding(self, *roles):
        return [each for each in self.world.people if each.roles & set(roles)]

    def stale(self):
        return {"stale": True} if self.sometimes(0.15) else {}

    def content(self, payslip):
        if payslip:
            return Content(self.pick(AMOUNTS))
        return Content(self.pick(AMOUNTS), self.pick(CENTERS), "cc-2" if self.sometimes(0.25) else None)

    def keeper(self, document):
        return self.someone(document.owner, document.creator, self.pick(self.holding("workflow-admin")))

    def handlers(self, task):
        return [task.holder, *(each.delegate for each in self.world.delegations if each.delegator is task.holder)]

    def create(self):
        payslip = self.sometimes(0.25)
        actor = self.someone(
            *(each for each in self.holding("submitter", "integration") if each.cleared or not payslip)
        )
        given = {"owner": self.mostly([actor], self.world.people), "content": self.content(payslip)}
        employee = {"employee": self.world.members[self.pick(("sam", "hanna", "anna"))]} if payslip else {}
        return actor, given | employee | {"submit": self.sometimes(0.8)}

    def on_document(self, *states):
        document = self.mostly([each for each in self.world.documents if each.state in states], self.world.documents)
        return self.keeper(document), {"document": document} | self.stale()

    def edit(self):
        actor, given = self.on_document("DRAFT", "REJECTED")
        return actor, given | {"content": self.content(given["document"].restricted)}

    def submit(self):
        return self.on_document("DRAFT", "REJECTED")

    def delete(self):
        return self.on_document("DRAFT")

    def cancel_document(self):
        return self.on_document()

    def amend(self):
        return self.on_document("APPROVED", "CANCELLED")

    def withdraw(self):
        run = self.mostly(self.live, self.runs)
        return self.keeper(run.document), {"run": run} | self.stale()

    cancel = withdraw

    def migrate(self):
        outdated = [run for run in self.live if run.policy is not self.world.policies[run.document.kind]]
        run = self.mostly(outdated or self.live, self.runs)
        return self.someone(*self.holding("workflow-admin")), {"run": run} | self.stale()

    def comment(self):
        run = self.pick(self.runs)
        return self.someone(run.document.employee), {"run": run, "restricted": self.sometimes(0.4)}

    def on_task(self, likely):
        task = self.mostly(likely, self.tasks)
        given = {"task": task, "tag": self.pick(("task", "workflow"))}
        return self.someone(*self.handlers(task)), given | self.stale()

    def approve(self):
        return self.on_task(self.actionable)

    def reject(self):
        actor, given = self.on_task(self.actionable)
        return actor, given | {"final": self.sometimes(0.3)} | ({"why": "No"} if self.sometimes(0.15) else {})

    def correct(self):
        actor, given = self.on_task(self.actionable)
        changes = ({"amount": self.pick(AMOUNTS)}, {"center": self.pick(CENTERS)}, {"wording": "Cables, corrected"})
        content = given["task"].run.content
        return actor, given | {"content": replace(content, **self.pick(changes[: 3 if content.center else 1]))}

    def reassign(self):
        actor, given = self.on_task(self.open)
        actor = self.pick([actor, *self.holding("workflow-admin")]) if self.sometimes(0.5) else actor
        return actor, given | {"to": self.someone(*self.holding("reviewer"))}

    def add_approver(self):
        task = self.mostly(self.open, self.tasks)
        actor = self.someone(*self.handlers(task), self.keeper(task.run.document))
        given = {"run": task.run, "step": task.step, "to": self.someone(*self.holding("reviewer"))}
        return actor, given | self.stale()

    def investigate(self):
        task = self.mostly(self.actionable, self.tasks)
        return self.someone(*self.handlers(task)), {"run": task.run, "to": self.someone()} | self.stale()

    def respond(self):
        case = self.mostly([run.case for run in self.live if run.case], self.cases)
        actor = self.someone(case.opener, case.investigator, self.pick(self.holding("workflow-admin")))
        return actor, {"case": case} | self.stale()

    resume = withdraw_investigation = respond

    def reassign_investigation(self):
        actor, given = self.respond()
        return actor, given | {"to": self.someone()}

    def step_up(self):
        covered = [run for run in self.live if run.content.amount <= 20_000 and not run.document.restricted]
        run = self.mostly([run for run in covered if run.override] or covered, self.runs)
        operators = self.holding("override-operator")
        others = [each for each in operators if not (run.override and each in run.override.operators)]
        able = [each for each in others if each.grant and each not in run.document.interested]
        return self.someone(*able), {"run": run, "second_factor": self.sometimes(0.9)}

    def override(self):
        proofs = [proof for run in self.runs for proof in run.proofs]
        proof = self.mostly([each for each in proofs if each.run.live and not each.used][-2:], proofs)
        run = self.mostly([proof.run], self.runs)
        tasks = self.mostly([run.outstanding], [run.outstanding[1:], run.tasks])
        actor = self.mostly([proof.operator], [*self.holding("override-operator"), self.someone()])
        return actor, {"run": run, "proof": proof, "tasks": list(tasks)} | self.stale()

    def review_override(self):
        run = self.pick([run for run in self.runs if run.override])
        return self.someone(*self.holding("auditor", "workflow-admin")), {"run": run} | self.stale()

    def acknowledge(self):
        run = self.pick([run for run in self.runs if run.acknowledgement])
        return self.someone(run.document.employee, run.document.creator), {"run": run} | self.stale()

    dispute = resolve_dispute = acknowledge

    def delegate(self):
        delegator = self.someone(*(task.holder for task in self.open))
        parties = {each for run in self.live for each in run.document.interested | run.document.coders}
        scope = self.pick(
            ({}, {}, {"limit": self.pick(AMOUNTS)}, {"center": "cc-1"}, {"kind": self.pick((INVOICE, PAYSLIP))})
        )
        given = {
            "delegator": delegator,
            "to": self.someone(
                *(each for each in self.holding("reviewer") for _ in range(4 if each in parties else 1))
            ),
            "begins": self.pick((-HOUR, 0, 0, 0, HOUR)),
            "lasts": self.pick((HOUR, 4 * HOUR, 48 * HOUR)),
        }
        return self.someone(delegator, delegator, self.pick(self.holding("workflow-admin"))), given | scope

    def revoke(self):
        delegation = self.pick(self.world.delegations)
        return self.someone(delegation.delegator, delegation.delegate), {"delegation": delegation} | self.stale()

    def bulk_approve(self):
        actor = self.someone(*self.handlers(self.mostly(self.actionable, self.tasks)))
        # The request as a whole is refused only to someone who is no longer a member.
        actor = self.mostly([actor], [each for each in self.world.people if not each.active] or [actor])
        theirs = [task for task in self.actionable if actor in self.handlers(task)]
        tasks = [*theirs[:3], self.pick(self.tasks)]
        self.chance.shuffle(tasks)
        return actor, {"items": [(task, self.sometimes(0.1)) for task in dict.fromkeys(tasks)]}

    bulk_reject = bulk_approve

    def changeable(self):
        people = [each for each in self.world.people if each.ref not in STEADY]
        awaited = [person for run in self.live if run.case for person in (run.case.opener, run.case.investigator)]
        busy = [task.holder for task in self.open] + awaited * 3
        return self.mostly([each for each in busy if each in people], people)

    def offboard(self):
        successor = None if self.sometimes(0.2) else self.someone(*self.holding("reviewer"))
        return self.someone(*self.holding("workflow-admin")), {"leaver": self.changeable(), "successor": successor}

    def configurer(self):
        return self.someone() if self.sometimes(0.2) else None

    def set_member(self):
        """Half the time someone is put back as they began, or the company would run out of approvers."""
        members = self.world.members
        altered = [(members[each.ref], each) for each in staff()]
        altered = [(now, first) for now, first in altered if not now.active or now.roles != first.roles]
        if altered and self.sometimes(0.6):
            member, first = self.pick(altered)
            changes = {"status": "ACTIVE", "roles": first.roles, "cleared": first.cleared}
        else:
            member = self.changeable()
            toggled = {"roles": member.roles ^ {self.pick(ROLES)}}
            changes = self.pick(({"status": "SUSPENDED"}, {"cleared": not member.cleared}, toggled, toggled))
        given = {"status": "ACTIVE", "roles": member.roles, "cleared": member.cleared} | changes
        return self.configurer(), given | {"member": member, "roles": sorted(given["roles"])}

    def set_owner(self):
        owner = self.pick([each for each in self.holding("reviewer") if each.active])
        return self.configurer(), {"center": self.pick(CENTERS), "member": owner}

    def set_grant(self):
        member = self.pick([each for each in self.holding("reviewer", "override-operator") if each.active])
        return self.configurer(), {"member": member, "limit": self.pick((1000, 20_000, 50_000))}

    def publish(self):
        others = [each for each in INVOICE_POLICIES if each is not self.world.policies[INVOICE]]
        return self.configurer(), {"policy": self.pick(others)}

    def wait(self):
        return None, {
            "seconds": self.pick((299, 300, HOUR, 3 * HOUR, 4 * HOUR, 24 * HOUR)),
            "timers": self.sometimes(0.8),
        }
