"""The state machine: each step plays one move on the model and on the service, and compares them."""

import random
from dataclasses import dataclass

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.model import properties
from tests.model.moves import Chooser, Move
from tests.model.spec import asides, commands, company, offers
from tests.model.spec.people import is_admin, is_cleared, is_stuck, sees, sees_fully
from tests.model.spec.policies import HOUR, INVOICE_POLICIES
from tests.model.spec.runs import UNROUTABLE
from tests.model.spec.state import Refused, World
from tests.model.stored import Stored, assert_same
from tests.model.wire import Request, Wire, content_json
from tests.support.company import ok

# Hypothesis mixes larger constants from the source into its draws: with a wider range any edit could change a story.
SEEDS = st.integers(0, 99)
AUDITED = (403, 409, 412)
KEYS_LAST = 7 * 24 * HOUR
# A submission that cannot be routed keeps its reason with the draft, and tells of it in the document's history.
KEPT_WHEN_UNROUTABLE = {"document_drafts", "contents", "audit_events"}
# Their answers hold no document, so they are replayed whatever their sender can still see.
IMPERSONAL = ("delete", "delegate", "revoke", "bulk_approve", "bulk_reject", "offboard")


def play(world, move):
    """Carry a move out on the model. Gives its refusal, or else what it returns."""
    before, command = world.everything(), move.on(world)
    try:
        next(command)
        next(command)
    except Refused as refused:
        return refused, None
    except StopIteration as done:
        return None, done.value
    finally:
        world.commit(before)
    raise AssertionError("A command yields once.")


@dataclass
class Success:
    move: Move
    request: Request
    response: object
    at: int
    # What the answer shows, if it is a document.
    document: object
    run: object


class Approvals(RuleBasedStateMachine):
    """Every rule can play any command and favours a few, so the rules that Hypothesis enables give a story its bent."""

    def __init__(self, rig):
        super().__init__()
        self.rig, self.successes, self.rows, self.earlier, self.most_commands = rig, [], None, {}, 1
        self.is_sound = False

    @initialize(seed=SEEDS)
    def found_a_company(self, seed):
        rig = self.rig
        self.chance = random.Random(f"{rig.seed}/{rig.stories_told}/{seed}")
        self.world = World(self.chance.choice(INVOICE_POLICIES))
        self.chooser = Chooser(self.world, rig.seen)
        rig.story[:] = [f"under policy {INVOICE_POLICIES.index(self.world.policies['SUPPLIER_INVOICE'])}"]
        self.wire = Wire(rig.deployment, self.world)
        self.refs = {member_id: ref for ref, member_id in self.wire.ids.items()}
        self.stored = Stored(rig.connection, self.wire.company.id)
        self.rows = self.stored.read()

    @rule(seed=SEEDS)
    def decide(self, seed):
        self.step(seed, commands.approve, commands.reject, company.bulk_approve, company.bulk_reject)

    @rule(seed=SEEDS)
    def hand_over(self, seed):
        self.step(seed, company.delegate, company.revoke, commands.reassign, commands.add_approver)

    @rule(seed=SEEDS)
    def start_over(self, seed):
        self.step(seed, commands.correct, commands.migrate, commands.withdraw, commands.amend, company.publish)

    @rule(seed=SEEDS)
    def interrupt(self, seed):
        self.step(seed, asides.investigate, asides.step_up, asides.override, company.wait)

    @rule(seed=SEEDS)
    def reorganise(self, seed):
        self.step(seed, company.set_member, company.set_owner, company.set_grant, company.offboard)

    def step(self, seed, *favoured):
        self.is_sound = False
        self.chance.seed(f"{self.chance.random()}/{seed}")
        self.earlier = {run.id: run for run in self.rows.runs}
        if self.successes and self.chance.random() < 0.08:
            self.retry()
        else:
            self.perform(self.chooser.choose(self.chance, favoured))
        self.rows = self.stored.read()

    def perform(self, move):
        self.rig.story.append(str(move))
        self.most_commands = len(move.arguments.get("items", [move]))
        if move.command is company.wait:
            play(self.world, move)
            self.rig.wait(**move.arguments)
            return
        self.check_what_is_offered(move)
        request = self.wire.request(move)
        preview = self.preview(move, request)
        refused, result = play(self.world, move)
        if refused:
            self.rig.story[-1] += f" is refused: {refused.status}, {refused.why}"
            kept = KEPT_WHEN_UNROUTABLE if (move.name, refused.why) == ("submit", UNROUTABLE) else set()
            # Creating with `submit` keeps the draft, which the comparison with the model checks.
            keeps_draft = (move.name, refused.why) == ("create", UNROUTABLE)
            self.expect_refusal(move.actor, request, refused.status, None if keeps_draft else kept)
        else:
            self.expect_success(move, request, result, preview)
        self.rig.count(move.name, refused)

    def expect_success(self, move, request, result, preview):
        response = self.wire.send(move.actor, request)
        answer = ok(response, result if move.command is asides.override else request.status)
        assert "idempotent-replayed" not in response.headers
        if move.command is asides.step_up:
            move.run.proofs[-1].id = answer["stepUpProofId"]
        elif "items" in move.arguments:
            assert [each["status"] for each in answer["outcomes"]] == result
            assert [each["status"] for each in ok(preview)["outcomes"]] == result
            for status in result:
                self.rig.count(f"an item of {move.name}", status != 200)
        elif preview:
            assert ok(preview) | {"dryRun": False} == answer
        document = self.world.documents[-1] if move.command is commands.create else move.document
        if document and response.headers.get("etag", "").startswith('"workflow:'):
            named = next((run for run in document.runs if run.id == answer["workflowId"]), document.run)
            assert response.headers["etag"] == answer["etag"] == f'"workflow:{named.tag}"'
        self.successes.append(Success(move, request, response, self.world.now, document, move.run))

    def expect_refusal(self, actor, request, status, may_change):
        before, denials = self.stored.fingerprints(), self.stored.denials()
        response = self.wire.send(actor, request)
        assert response.status_code == status, response.text
        assert response.json()["code"]
        assert response.json()["detail"]
        assert self.stored.denials() - denials == (status in AUDITED)
        assert may_change is None or self.tables_changed_since(before) <= may_change

    def tables_changed_since(self, before):
        return {table for table, now in self.stored.fingerprints().items() if now != before[table]}

    def preview(self, move, request):
        if move.command not in (company.bulk_approve, company.bulk_reject, company.offboard):
            return None
        before = self.stored.fingerprints()
        response = self.wire.send(move.actor, request, "?dryRun=true")
        assert self.tables_changed_since(before) == set()
        return response

    def retry(self):
        """An idempotent replay gives the same response and changes nothing. The key serves no other request."""
        recent = [each for each in self.successes[-30:] if self.world.now - each.at < KEYS_LAST]
        if not recent:
            return
        done = self.chance.choice(recent)
        actor, request, first = done.move.actor, done.request, done.response
        self.rig.story.append(f"again with the same key: {done.move}")
        if not self.may_replay(done):
            self.expect_refusal(actor, request, 404, set())
            self.rig.count("replay", refused=True)
            return
        if request.body and "reason" in request.body and self.chance.random() < 0.5:
            other = Request(**vars(request) | {"body": request.body | {"reason": "For another reason."}})
            self.expect_refusal(actor, other, 409, set())
            self.rig.count("replay", refused=True)
        before = self.stored.fingerprints()
        again = self.wire.send(actor, request)
        assert (again.status_code, again.content) == (first.status_code, first.content)
        assert [again.headers.get(name) for name in ("etag", "location", "idempotent-replayed")] == [
            first.headers.get("etag"),
            first.headers.get("location"),
            "true",
        ]
        assert self.tables_changed_since(before) == set()
        self.rig.count("replay", refused=False)

    def may_replay(self, done):
        world, actor, name = self.world, done.move.actor, done.move.name
        if actor is None or not actor.active:
            return actor is None
        if name == "delete":
            return actor in (done.document.owner, done.document.creator) or is_admin(actor)
        if name == "revoke":
            refused = commands.refusal_of(done.move.on(world))
            return refused.status != 404
        if name == "override":
            # An override ends its operators' sight of the run, and they must still learn what became of it.
            operated = not done.run.live and actor in done.run.override.operators and is_cleared(actor, done.document)
            return operated or sees(world, actor, done.document, done.run)
        if name in IMPERSONAL:
            return True
        sight = sees if name in ("acknowledge", "dispute", "resolve_dispute") else sees_fully
        return sight(world, actor, done.document) and sight(world, actor, done.document, done.run)

    def check_what_is_offered(self, move):
        """The actor is offered exactly what the model lets them do, as the command that follows must be answered."""
        world, actor, document = self.world, move.actor, move.document
        if document is None:
            return
        response = self.wire.get(actor, f"/documents/{document.id}")
        if not sees(world, actor, document):
            assert response.status_code == 404, f"{actor} sees {document}"
            return
        view = ok(response)
        assert view["content"] == content_json(document.name, document.employee, document.draft or document.sealed)
        assert set(view["allowedActions"]) & offers.DOCUMENT_ACTIONS == offers.on_document(world, actor, document)
        if document.run:
            assert set(view["workflow"]["allowedActions"]) == offers.on_run(world, actor, document.run)
        if move.command in (commands.approve, commands.reject):
            self.check_inbox(actor)

    def check_inbox(self, member):
        names = {task.id: str(task) for run in self.world.runs for task in run.tasks}
        items = ok(self.wire.get(member, "/inbox", limit=200))["items"]
        expected = {(str(task), f'"task:{task.tag}"') for task in offers.inbox(self.world, member)}
        assert {(names[item["taskId"]], item["etag"]) for item in items} == expected, f"the inbox of {member}"

    def check_what_a_delegate_is_lent(self):
        """Looks where a delegation, standing or not, might lend too much. Few moves would try that by chance."""
        waiting = {task.holder for run in self.world.runs for task in run.tasks if task.state == "ACTIONABLE"}
        lent = [each for each in self.world.delegations[-6:] if each.delegator in waiting and each.delegate.active]
        if lent:
            self.check_inbox(self.chance.choice(lent).delegate)

    @invariant()
    def the_service_is_in_the_state_the_model_predicts(self):
        assert_same(self.world, self.rows, self.refs)
        self.check_properties()
        self.check_no_run_is_stuck_unlisted()
        self.check_what_a_delegate_is_lent()
        self.rig.note_what_was_reached(self.world)
        self.is_sound = True

    def teardown(self):
        # A story that failed leaves no trace in the steering, so that Hypothesis can tell it again.
        if self.is_sound:
            self.rig.seen, self.rig.stories_told = self.chooser.seen, self.rig.stories_told + 1

    def check_properties(self):
        world, runs = self.world, {run.id: run for run in self.world.runs}
        for document in self.rows.documents:
            properties.no_approval_outlives_its_evidence(document)
            properties.events_are_contiguous(document)
        for row in self.rows.runs:
            run, earlier = runs[row.id], self.earlier.get(row.id)
            properties.no_required_step_is_empty(row)
            properties.an_any_of_step_has_at_most_one_winner(row)
            properties.a_step_completes_only_with_the_approvals_it_needs(row)
            properties.an_ended_run_is_never_approved(row, earlier)
            properties.a_tag_rises_by_one_for_a_change(row, earlier, self.most_commands)
            # Again at its end, when the directory and the policy have moved on.
            if not earlier or earlier.completed_at != row.completed_at:
                content = content_json(run.document.name, run.document.employee, run.content)
                properties.compilation_is_deterministic(self.rig.db, self.wire.company.id, row, content)
            known = {each.id for each in _decisions(earlier)} if earlier else set()
            for decision in _decisions(row):
                if decision.id not in known and decision.acting_for_membership_id:
                    task = next(each for each in run.tasks if each.id == decision.task_snapshot_id)
                    both = (decision.actor_membership_id, decision.acting_for_membership_id)
                    people = [world.members[self.refs[each]] for each in both]
                    properties.a_delegate_stays_within_what_both_may(world, task, *people)

    def check_no_run_is_stuck_unlisted(self):
        # Wanda lacks the clearance, and must learn of a blocked payslip all the same.
        admins = [each for each in self.world.people if each.active and is_admin(each)]
        page = ok(self.wire.get(self.chance.choice(admins), "/workflows", blocked="true", limit=200))
        names = {run.id: str(run) for run in self.world.runs}
        listed = {names[item["workflowId"]] for item in page["items"] if item["reason"]}
        assert listed == {str(run) for run in self.world.runs if run.live and is_stuck(self.world, run)}
        assert page["nextCursor"] is None
        self.rig.reached.update(["a blocked run"] * len(listed))


def _decisions(run):
    return [decision for step in run.steps for task in step.tasks for decision in task.decisions]
