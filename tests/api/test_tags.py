import pytest

from tests.support.company import ok, refusal
from tests.support.policies import invoice_of, step, template


def test_the_task_tag_survives_a_colleagues_approval_and_the_workflow_tag_does_not(company):
    company.publishes(template(step("board", "anna", "bo", mode="ALL_OF")))
    invoice = company.erp.submits(invoice_of("100.00 SEK"))
    page_left_open = company.bo.task_for(invoice)

    company.anna.approves(invoice)

    assert refusal(company.bo.tries_to_approve(page_left_open, '"workflow:0"')) == (412, "stale-version")
    approved = company.bo.tries_to_approve(page_left_open)
    assert approved.headers["etag"] == ok(approved)["etag"] == '"workflow:2"'


def test_a_task_tag_from_before_the_step_began_is_stale(shared, invoice):
    early = invoice.task_of("bo")
    shared.anna.approves(invoice)

    refused = shared.bo.tries_to_approve(early)

    assert refusal(refused) == (412, "stale-version")
    assert refused.headers["etag"] == refused.json()["etag"] == invoice.task_of("bo")["etag"]


def test_a_tag_of_another_kind_never_matches(shared, task):
    draft = shared.erp.drafts(invoice_of("100.00 SEK"))

    assert shared.anna.tries_to_approve(task, '"document:0"').status_code == 412
    edit = {"content": draft.read()["content"]}
    assert shared.erp.put(f"{draft.path}/draft", edit, etag='"workflow:0"').status_code == 412


def test_a_tag_that_is_not_one_strong_tag_is_malformed(shared, task):
    for tag in ("workflow:0", 'W/"workflow:0"', '"workflow:0", "workflow:1"', '"workflow:-1"', f'"task:{"9" * 5000}"'):
        assert refusal(shared.anna.tries_to_approve(task, tag)) == (400, "malformed-header"), tag


def test_each_edit_moves_the_documents_tag_by_one(shared):
    draft = shared.erp.drafts(invoice_of("100.00 SEK"))
    seen = draft.read()

    edited = draft.tries_to_edit(projectRef="p-1")

    assert (seen["etag"], edited.headers["etag"], ok(edited)["etag"]) == ('"document:0"', *['"document:1"'] * 2)
    late = shared.wanda.put(f"{draft.path}/draft", {"content": seen["content"]}, etag=seen["etag"])
    assert (refusal(late), late.json()["currentVersion"]) == ((412, "stale-version"), 1)
    assert draft.read()["content"]["projectRef"] == "p-1"


@pytest.mark.parametrize("kind", ["document", "workflow"])
def test_a_read_gives_its_tag_in_the_header_and_the_body(shared, invoice, kind):
    response = shared.erp.get(invoice.path if kind == "document" else f"/workflows/{invoice.workflow_id}")

    assert response.headers["etag"] == ok(response)["etag"] == f'"{kind}:{response.json()["version"]}"'


def test_a_refusal_moves_no_tag(shared, invoice, task):
    before = invoice.read()["etag"], invoice.workflow

    assert shared.fia.tries_to_approve(task).status_code == 403
    assert shared.anna.tries_to_reject(task, comment="no").status_code == 422

    assert (invoice.read()["etag"], invoice.workflow) == before
