import uuid

import pytest
from sqlalchemy import select

from app.authz.rules.actors import as_actor
from app.db.sql import Sql, mine
from app.directory.service import current as directory
from app.execution.service import sight
from app.intake.service import access
from app.intake.tables import documents
from app.kernel.actor import Identity
from app.queries.visible import VISIBLE, reader
from tests.support.company import ok
from tests.support.policies import claim_of, invoice_of, payslip_of, step, template
from tests.support.route_table import answer_of

OVERSEERS = {"erp", "wanda", "audrey", "rita", "cleared", "swedish"}
# Who sees each document, of all the tenant's members.
SEEN_BY = {
    "draft": OVERSEERS | {"sam"},
    "owned and sent for others": OVERSEERS | {"olle", "cecilia"},
    "in review": OVERSEERS | {"sam", "anna", "fia", "filip", "otto"},
    "approved": OVERSEERS | {"sam", "anna", "fia", "filip"},
    "of the other entity": OVERSEERS - {"swedish"} | {"german"},
    "claim": OVERSEERS | {"olle", "carl", "otto"},
    "payslip draft": {"pia", "cleared"},
    "payslip in review": {"pia", "cleared", "hanna"},
    "payslip rejected": {"pia", "cleared", "hanna"},
    "payslip approved": {"pia", "cleared", "hanna", "sam"},
}


@pytest.fixture(scope="module")
def made(shared):
    shared.hires("rita", roles=["records-manager"])
    shared.hires("otto", roles=["override-operator"])
    shared.hires("cleared", roles=["auditor"], clearances=["PAYROLL"])
    shared.hires("bystander", roles=["reviewer", "submitter"], clearances=["PAYROLL"])
    for ref, entity in (("swedish", "entity-se"), ("german", "entity-de")):
        shared.hires(ref, roles=[{"roleKey": "auditor", "legalEntityRef": entity}])
    shared.publishes(template(step("only", "carl"), key="claims", types=["EXPENSE_CLAIM"]))
    made = {
        "draft": shared.sam.drafts(invoice_of("1.00 SEK")),
        "owned and sent for others": shared.erp.drafts(
            invoice_of("1.00 SEK") | {"ownerRef": "olle", "onBehalfOfRef": "cecilia"}
        ),
        "in review": shared.sam.submits(invoice_of("1.00 SEK")),
        "approved": shared.sam.submits(invoice_of("1.00 SEK")),
        "of the other entity": shared.erp.drafts(invoice_of("1.00 EUR", legalEntityRef="entity-de")),
        "claim": shared.erp.submits(claim_of("1.00 SEK", employee="olle")),
        "payslip draft": shared.pia.drafts(payslip_of("1.00 SEK")),
        **{
            f"payslip {end}": shared.pia.submits(payslip_of("1.00 SEK"))
            for end in ("in review", "rejected", "approved")
        },
    }
    shared.anna.approves(made["approved"])
    shared.fia.approves(made["approved"])
    shared.hanna.rejects(made["payslip rejected"])
    shared.hanna.approves(made["payslip approved"])
    return made


@pytest.mark.parametrize("name", SEEN_BY)
def test_a_document_is_seen_by_those_the_rules_name_and_is_unknown_to_all_others(shared, made, name):
    paths, run = [made[name].path], made[name].read()["workflow"]
    if run:
        paths += [
            f"{made[name].path}/versions/1",
            *(f"/workflows/{run['workflowId']}{end}" for end in ("", "/history")),
        ]
    unknown = answer_of(shared.admin.get(f"/documents/{uuid.uuid4()}"))

    for path in paths:
        answers = {ref: getattr(shared, ref).get(path) for ref in shared.membership_ids()}

        assert {ref for ref, answer in answers.items() if answer.status_code == 200} == SEEN_BY[name], path
        assert all(answer_of(answer) == unknown for ref, answer in answers.items() if ref not in SEEN_BY[name])


def test_the_sql_that_narrows_lists_agrees_with_the_rule(shared, made, deployment):
    visible = Sql(select(documents.c.id).where(mine(documents), VISIBLE))
    names = {uuid.UUID(document.id): name for name, document in made.items()}

    def compare(tx):
        loaded = access.ask_documents(tx, list(names)).get()
        for member in directory.roster(tx).members.values():
            actor = as_actor(member, Identity(member.issuer, member.subject, frozenset()), tx.now)
            by_sql = {names[row.id] for row in tx.rows(visible, **reader(tx, actor)) if row.id in names}
            by_rule = {names[each.document.id] for each in sight.of_documents(tx, actor, loaded.values())}
            assert by_sql == by_rule == {name for name, refs in SEEN_BY.items() if member.ref in refs}, member.ref

    with deployment.database() as db:
        db.run(uuid.UUID(shared.id), compare)


def test_an_employee_who_was_named_by_mistake_loses_sight(shared):
    claim = shared.erp.drafts(claim_of("1.00 SEK", employee="olle"))
    ok(shared.olle.get(claim.path))

    ok(claim.tries_to_edit(employeeRef="E-sam"))

    assert (shared.olle.get(claim.path).status_code, shared.sam.get(claim.path).status_code) == (404, 200)
