from collections import Counter
from functools import partial

import pytest

from tests.support.company import Document, ok, refusal
from tests.support.policies import invoice_of, step, template
from tests.support.races import document_lock, race, table_lock
from tests.support.stored import content_of, event_types

FIVE = ("anna", "bo", "carl", "cecilia", "fia")
STARTED = ["submitted", "step-activated"]


def under_review(company, *steps):
    company.publishes(template(*steps))
    return company.erp.submits(invoice_of("100.00 SEK"))


def approving(person, document, **options):
    return partial(person.tries_to_approve, person.task_for(document), **options)


def rejecting(person, document):
    return partial(person.tries_to_reject, person.task_for(document))


def decisions(company):
    refs = {member_id: ref for ref, member_id in company.membership_ids().items()}
    return sorted((refs[str(row.actor_membership_id)], row.decision_type) for row in company.rows("workflow_decisions"))


def task_states(document):
    return {task["memberRef"]: task["state"] for task in document.workflow["tasks"]}


def test_the_barrier_refuses_a_request_that_never_waits(acme, deployment):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))

    with pytest.raises(AssertionError, match="never waited"):
        race(deployment, document_lock(invoice), approving(acme.anna, invoice), lambda: acme.anna.get("/me"))


def test_the_same_task_twice_is_decided_once(company, deployment):
    invoice = under_review(company, step("first", "anna"), step("second", "bo"))
    click = approving(company.anna, invoice)

    won, lost = sorted(race(deployment, document_lock(invoice), click, click), key=lambda each: each.status_code)

    assert (ok(won)["workflowVersion"], won.headers["etag"]) == (1, '"workflow:1"')
    assert refusal(lost) == (409, "task-not-actionable")
    assert decisions(company) == [("anna", "APPROVE")]
    assert task_states(invoice) == {"anna": "APPROVED", "bo": "ACTIONABLE"}
    assert invoice.workflow["version"] == 1
    assert event_types(company, invoice) == [*STARTED, "task-decided", "step-activated"]


@pytest.mark.parametrize("etag", [None, '"workflow:0"'], ids=["task tags", "workflow tags"])
@pytest.mark.parametrize(("first", "second"), [("fia", "filip"), ("filip", "fia")])
def test_of_two_any_of_approvers_only_the_first_decides(company, deployment, first, second, etag):
    invoice = under_review(company, step("finance", "fia", "filip"))
    clicks = [approving(getattr(company, ref), invoice, etag=etag) for ref in (first, second)]

    won, lost = race(deployment, document_lock(invoice), *clicks, in_order=True)

    assert ok(won)["workflowState"] == "APPROVED"
    assert refusal(lost) == (409, "task-not-actionable")
    assert decisions(company) == [(first, "APPROVE")]
    assert task_states(invoice) == {first: "APPROVED", second: "CANCELLED"}
    assert invoice.workflow["version"] == 1
    assert event_types(company, invoice) == [*STARTED, "task-decided", "approved"]


def test_scenario_4_five_approve_an_all_of_step_at_once_fifty_times_over(company, deployment):
    company.publishes(template(step("board", *FIVE, mode="ALL_OF"), step("last", "filip")))

    for _ in range(50):
        invoice = company.erp.submits(invoice_of("100.00 SEK"))
        tasks = [task for task in invoice.workflow["tasks"] if task["stepKey"] == "board"]
        clicks = [partial(getattr(company, task["memberRef"]).tries_to_approve, task) for task in tasks]

        answers = map(ok, race(deployment, document_lock(invoice), *clicks))

        moves = sorted((answer["workflowVersion"], answer["nextStep"]["key"]) for answer in answers)
        assert moves == [(1, "board"), (2, "board"), (3, "board"), (4, "board"), (5, "last")]

    runs = company.rows("workflow_instances")
    assert Counter((run.version, run.active_step_position) for run in runs) == {(5, 2): 50}
    assert Counter(decisions(company)) == {(ref, "APPROVE"): 50 for ref in FIVE}
    assert Counter(task.state for task in company.rows("workflow_task_snapshots")) == {
        "APPROVED": 250,
        "ACTIONABLE": 50,
    }
    events = Counter(
        (row.document_event_sequence, row.event_type.rpartition(".")[2], row.aggregate_version)
        for row in company.rows("outbox_events")
    )
    story = [("submitted", 0), ("step-activated", 0), *(("task-decided", n) for n in range(1, 6))]
    assert events == {(number, *event): 50 for number, event in enumerate([*story, ("step-activated", 5)], 1)}


def test_of_five_who_send_the_strict_tag_one_wins_and_the_others_are_told_the_new_tag(company, deployment):
    invoice = under_review(company, step("board", *FIVE, mode="ALL_OF"))
    clicks = [approving(getattr(company, ref), invoice, etag='"workflow:0"') for ref in FIVE]

    answers = race(deployment, document_lock(invoice), *clicks)

    assert Counter((each.status_code, each.headers["etag"]) for each in answers) == {
        (200, '"workflow:1"'): 1,
        (412, '"workflow:1"'): 4,
    }
    assert len(decisions(company)) == 1


def test_a_quorum_takes_no_more_approvals_than_it_needs(company, deployment):
    invoice = under_review(company, step("board", *FIVE, mode="QUORUM", quorum=2))

    answers = race(deployment, document_lock(invoice), *(approving(getattr(company, ref), invoice) for ref in FIVE))

    assert Counter(each.status_code for each in answers) == {200: 2, 409: 3}
    assert Counter(task_states(invoice).values()) == {"APPROVED": 2, "CANCELLED": 3}
    assert event_types(company, invoice) == [*STARTED, "task-decided", "task-decided", "approved"]


@pytest.mark.parametrize("mode", ["ANY_OF", "ALL_OF"])
def test_a_rejection_that_comes_first_makes_the_approval_fail(company, deployment, mode):
    invoice = under_review(company, step("finance", "fia", "filip", mode=mode))
    clicks = rejecting(company.fia, invoice), approving(company.filip, invoice)

    rejected, late = race(deployment, document_lock(invoice), *clicks, in_order=True)

    assert (ok(rejected)["workflowState"], refusal(late)) == ("REJECTED", (409, "task-not-actionable"))
    assert decisions(company) == [("fia", "REJECT")]
    assert task_states(invoice) == {"fia": "REJECTED", "filip": "CANCELLED"}
    assert (invoice.state, invoice.workflow["version"]) == ("REJECTED", 1)
    assert event_types(company, invoice) == [*STARTED, "task-decided", "rejected"]


def test_an_approval_that_ends_the_step_makes_the_rejection_fail(company, deployment):
    invoice = under_review(company, step("finance", "fia", "filip"))
    clicks = approving(company.filip, invoice), rejecting(company.fia, invoice)

    approved, late = race(deployment, document_lock(invoice), *clicks, in_order=True)

    assert (ok(approved)["workflowState"], refusal(late)) == ("APPROVED", (409, "task-not-actionable"))
    assert decisions(company) == [("filip", "APPROVE")]
    assert company.rows("workflow_comments") == []
    assert event_types(company, invoice) == [*STARTED, "task-decided", "approved"]


def test_a_rejection_wins_while_the_step_is_still_active(company, deployment):
    invoice = under_review(company, step("finance", "fia", "filip", mode="ALL_OF"))
    clicks = approving(company.filip, invoice), rejecting(company.fia, invoice)

    answers = map(ok, race(deployment, document_lock(invoice), *clicks, in_order=True))

    assert [(each["workflowState"], each["workflowVersion"]) for each in answers] == [("IN_REVIEW", 1), ("REJECTED", 2)]
    assert decisions(company) == [("fia", "REJECT"), ("filip", "APPROVE")]
    assert event_types(company, invoice) == [*STARTED, "task-decided", "task-decided", "rejected"]


@pytest.mark.parametrize("in_one_call", [False, True])
def test_scenario_22_twenty_identical_submissions_with_one_key_make_one_run(acme, deployment, in_one_call):
    body = invoice_of("100.00 SEK")
    if in_one_call:
        lock, twin = table_lock("documents"), partial(acme.erp.post, "/documents", body | {"submit": True}, key="one")
    else:
        draft = acme.erp.drafts(body)
        sent = {"documentVersionId": draft.read()["draftVersionId"]}
        lock = document_lock(draft)
        twin = partial(acme.erp.post, f"{draft.path}/submit", sent, etag='"document:0"', key="one")

    answers = race(deployment, lock, *[twin] * 20)

    assert (
        len({(each.status_code, each.content, each.headers["etag"], each.headers["location"]) for each in answers}) == 1
    )
    assert Counter(each.headers.get("idempotent-replayed") for each in answers) == {None: 1, "true": 19}
    invoice = Document(acme.erp, ok(answers[0], 201)["documentId"])
    assert [run.version for run in acme.rows("workflow_instances")] == [0]
    assert len(acme.rows("document_versions")) == 1
    assert event_types(acme, invoice) == STARTED


def test_a_twin_of_a_refused_request_is_judged_afresh(acme, deployment):
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    stale = approving(acme.anna, invoice, etag='"workflow:9"', key="one")

    refused, twin = race(
        deployment, document_lock(invoice), stale, approving(acme.anna, invoice, key="one"), in_order=True
    )

    assert (refusal(refused), ok(twin)["taskState"]) == ((412, "stale-version"), "APPROVED")
    assert "idempotent-replayed" not in twin.headers


def revoking_annas_role(company):
    return partial(company.admin.post, "/directory/sync", {"members": [{"ref": "anna", "roles": []}]})


def test_a_revocation_waits_for_the_approval_that_relies_on_the_role(company, deployment):
    invoice = under_review(company, step("only", "anna"))
    clicks = approving(company.anna, invoice), revoking_annas_role(company)

    approved, revoked = race(deployment, document_lock(invoice), *clicks, in_order=True)

    assert (ok(approved)["workflowState"], ok(revoked)["updated"]) == ("APPROVED", 1)
    (decision,) = company.rows("workflow_decisions")
    assert decision.decided_at <= max(row.recorded_at for row in company.rows("directory_revisions"))


def test_an_approval_that_waited_for_a_revocation_is_refused(company, deployment):
    invoice = under_review(company, step("only", "anna"))
    clicks = revoking_annas_role(company), approving(company.anna, invoice)

    revoked, late = race(deployment, table_lock("membership_roles"), *clicks, in_order=True)

    assert (ok(revoked)["updated"], refusal(late)) == (1, (403, "missing-role"))
    assert (decisions(company), invoice.workflow["version"], invoice.waiting_for) == ([], 0, ["anna"])
    assert event_types(company, invoice) == STARTED


def test_a_role_that_lapses_while_the_approval_waits_no_longer_counts(company, deployment, clock):
    clock.freeze("2031-03-03T10:00:00Z")
    company.changes("anna", roles=[{"roleKey": "reviewer", "validUntil": "2031-03-03T10:00:01Z"}])
    invoice = under_review(company, step("only", "anna"))

    def let_it_lapse():
        clock.advance(seconds=1)
        deployment.sql(document_lock(invoice))

    late, _ = race(deployment, document_lock(invoice), approving(company.anna, invoice), let_it_lapse, in_order=True)

    assert refusal(late) == (403, "missing-role")


@pytest.mark.parametrize(("amount", "status"), [("100.00", 200), ("999.00", 409)], ids=["same", "other content"])
def test_two_creations_of_one_external_ref_make_one_document(acme, deployment, amount, status):
    body = invoice_of("100.00 SEK")
    other = body | {"content": body["content"] | {"grossAmount": amount}}
    creations = [partial(acme.erp.tries_to_submit, each) for each in (body, other)]

    first, second = race(deployment, table_lock("documents"), *creations, in_order=True)

    invoice = Document(acme.erp, ok(first, 201)["documentId"])
    assert ok(second, status)["documentId"] == invoice.id
    assert len(acme.rows("documents")) == len(acme.rows("workflow_instances")) == 1
    assert invoice.read()["content"]["grossAmount"] == "100.00"
    assert event_types(acme, invoice) == STARTED


def submitting_and_editing(company):
    draft = company.erp.drafts(invoice_of("100.00 SEK"))
    seen = draft.read()
    submit = {"documentVersionId": seen["draftVersionId"]}
    edit = {"content": seen["content"] | {"grossAmount": "45000.00"}}
    return (
        draft,
        partial(company.erp.post, f"{draft.path}/submit", submit, etag=seen["etag"]),
        partial(company.wanda.put, f"{draft.path}/draft", edit, etag=seen["etag"]),
    )


def test_an_edit_that_waited_for_a_submission_changes_nothing(acme, deployment):
    draft, submit, edit = submitting_and_editing(acme)

    submitted, late = race(deployment, document_lock(draft), submit, edit, in_order=True)

    assert (submitted.status_code, refusal(late)) == (201, (409, "not-editable"))
    (version,) = acme.rows("document_versions")
    assert content_of(acme, version.id)["content"]["grossAmount"] == "100.00"
    assert acme.rows("document_drafts") == []


def test_a_submission_that_waited_for_an_edit_seals_nothing_unseen(acme, deployment):
    draft, submit, edit = submitting_and_editing(acme)

    edited, late = race(deployment, document_lock(draft), edit, submit, in_order=True)

    assert (ok(edited)["etag"], refusal(late)) == ('"document:1"', (412, "stale-version"))
    assert (draft.state, acme.rows("document_versions"), acme.events(draft)) == ("DRAFT", [], [])
