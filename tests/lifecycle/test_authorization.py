# ruff: noqa: E501
"""Every role and relation against every command.

Y succeeds, - is 403, and . is 404. The second column names the situation, a function of scenes.py.

    none  no role            serv  a service account with every role
    tadm  tenant-admin       edit  policy-editor     publ  policy-publisher   subm  submitter     revw  reviewer
    wadm  workflow-admin     audt  auditor           intg  integration        recm  records-manager
    ovrd  override-operator
    ownr  the submitter who owns the document        hold  the reviewer who holds its task, and asked its question
    dele  the holder's delegate                      invs  the reviewer who was asked         empl  the employee concerned
"""

import pytest

from app.audit.service import DENIED
from app.kernel.actor import Role
from tests.lifecycle import scenes
from tests.support.route_table import OPERATIONS
from tests.support.stored import everything_of

MATRIX = """
                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
create_document               anything        -    Y    -    -    -    Y    -    -    -    Y    -    -    Y    -    -    -    -
import_document               anything        -    Y    -    -    -    Y    -    -    -    Y    -    -    Y    -    -    -    -
submit_document               draft           .    Y    .    .    .    .    .    -    -    Y    -    .    Y    .    .    .    -
retry_submission              unroutable      .    -    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
save_draft                    draft           .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
upload_attachment             draft           .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
remove_attachment             attached        .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
rescan_attachment             attached        .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
delete_document               draft           .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
cancel_document               draft           .    Y    .    .    .    .    .    Y    -    -    -    .    Y    .    .    .    -
withdraw_workflow             in_review       .    Y    .    .    .    .    .    Y    -    -    -    -    Y    -    -    -    -
cancel_workflow               in_review       .    Y    .    .    .    .    .    Y    -    -    -    -    Y    -    -    -    -
amend_document                approved        .    Y    .    .    .    .    .    Y    -    -    -    .    Y    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
approve_task                  in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
reject_task                   in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
bulk_approve                  in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
bulk_reject                   in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
correct_document              in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
open_investigation            in_review       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    Y    -    -
respond_to_investigation      asked           .    -    .    .    .    .    .    -    -    -    -    -    -    -    -    Y    -
reassign_investigation        asked           .    -    .    .    .    .    .    Y    -    -    -    -    -    Y    -    Y    -
withdraw_investigation        asked           .    -    .    .    .    .    .    Y    -    -    -    -    -    Y    -    -    -
resume_workflow               answered        .    -    .    .    .    .    .    Y    -    -    -    -    -    Y    -    -    -
reassign_task                 in_review       .    -    .    .    .    .    .    Y    -    -    -    -    -    Y    Y    -    -
add_approver                  in_review       .    -    .    .    .    .    .    Y    -    -    -    -    Y    Y    Y    -    -
add_comment                   in_review       .    Y    .    .    .    .    .    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y
upload_comment_attachment     commented       .    -    .    .    .    .    .    -    -    -    -    -    -    Y    -    -    -
create_delegation             anything        -    -    -    -    -    -    -    Y    -    -    -    -    -    Y    -    -    -
revoke_delegation             delegated       .    -    .    .    .    .    .    Y    -    .    .    .    .    Y    Y    .    .

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
migrate_workflow              in_review       .    -    .    .    .    .    .    Y    -    -    -    -    -    -    -    -    -
place_hold                    in_review       .    -    .    .    .    .    .    Y    -    -    -    -    -    -    -    -    -
lift_hold                     on_hold         .    -    .    .    .    .    .    Y    -    -    -    -    -    -    -    -    -
dismiss_duplicate             duplicate       .    -    .    .    .    .    .    Y    -    -    -    .    -    .    .    .    -
offboard_member               leaver          -    -    -    -    -    -    -    Y    -    -    -    -    -    -    -    -    -
create_step_up_proof          in_review       .    -    .    .    .    .    .    -    -    -    -    Y    -    -    -    -    -
override_approval             proved          .    -    .    .    .    .    .    -    -    -    -    Y    -    -    -    -    -
review_override               overridden      .    -    .    .    .    .    .    Y    Y    -    -    .    -    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
release_payment               payable         .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
release_lines                 proposed        .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
release_file                  proposed        .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
void_release                  released        .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
void_releases                 released        .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
acknowledge_document          payable         .    Y    .    .    .    .    .    -    -    Y    -    .    -    -    -    -    -
retry_remediation_case        failed          .    Y    .    .    .    .    .    Y    -    Y    -    .    -    -    -    -    -
close_remediation_case        failed          .    Y    .    .    .    .    .    Y    -    Y    -    .    -    -    -    -    -
amend_remediation_case        failed          .    Y    .    .    .    .    .    Y    -    -    -    .    Y    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
acknowledge_payslip           payslip         .    -    .    .    .    .    .    -    -    -    -    .    -    -    -    -    Y
dispute_payslip               payslip         .    -    .    .    .    .    .    -    -    -    -    .    -    -    -    -    Y
resolve_payslip_dispute       disputed        .    Y    .    .    .    .    .    Y    -    -    -    .    Y    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
create_webhook                anything        -    Y    -    -    -    -    -    -    -    Y    -    -    -    -    -    -    -
change_webhook                webhook         .    Y    .    .    .    .    .    .    .    Y    .    .    .    .    .    .    .
rotate_webhook_secret         webhook         .    Y    .    .    .    .    .    .    .    Y    .    .    .    .    .    .    .
resend_to_webhook             webhook         .    Y    .    .    .    .    .    .    .    Y    .    .    .    .    .    .    .
delete_webhook                webhook         .    Y    .    .    .    .    .    .    .    Y    .    .    .    .    .    .    .
replay_failed_deliveries      anything        -    Y    -    -    -    -    -    Y    -    Y    -    -    -    -    -    -    -
retry_failed_notifications    anything        -    Y    Y    -    -    -    -    Y    -    -    -    -    -    -    -    -    -
put_notification_preferences  anything        Y    -    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y
put_notification_chat         anything        Y    -    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y
delete_notification_chat      anything        Y    -    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y
send_test_notification        reachable       Y    -    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y    Y

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
start_export                  anything        -    Y    -    -    -    -    -    -    Y    -    -    -    -    -    -    -    -
delete_export                 exported        .    .    .    .    .    .    .    .    Y    .    .    .    .    .    .    .    .
set_retention_policy          builtin         -    Y    -    -    -    -    -    -    -    -    Y    -    -    -    -    -    -
retire_retention_policy       retained        .    Y    .    .    .    .    .    .    -    .    Y    .    .    .    .    .    .
place_legal_hold              anything        -    Y    -    -    -    -    -    -    -    -    Y    -    -    -    -    -    -
release_legal_hold            retained        .    Y    .    .    .    .    .    .    -    .    Y    .    .    .    .    .    .
start_erasure                 overdue         -    Y    -    -    -    -    -    -    -    -    Y    -    -    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
sync_directory                anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_member                    anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_legal_entity              anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_cost_center               anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_grant                     anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_calendar                  anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
put_settings                  anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
replace_role_members          anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
replace_group_members         anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
import_members                anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
import_cost_centers           anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
import_authority              anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
import_exchange_rates         anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
rotate_ledger_key             anything        -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -    -    -
create_tenant                 anything        -    -    -    -    -    -    -    -    -    -    -    -    -    -    -    -    -
change_tenant                 anything        -    -    -    -    -    -    -    -    -    -    -    -    -    -    -    -    -

                                             none serv tadm edit publ subm revw wadm audt intg recm ovrd ownr hold dele invs empl
define_document_type          anything        -    Y    Y    -    Y    -    -    -    -    -    -    -    -    -    -    -    -
set_selection_policy          builtin         -    Y    Y    -    Y    -    -    -    -    -    -    -    -    -    -    -    -
create_template_version       anything        -    Y    -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -
import_template               anything        -    Y    -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -
edit_template_version         policy_draft    -    Y    -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -
review_template_version       policy_draft    -    Y    -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -
start_backtest                policy_draft    -    Y    -    Y    Y    -    -    -    -    -    -    -    -    -    -    -    -
cancel_operation              backtest        .    .    .    Y    .    .    .    .    .    .    .    .    .    .    .    .    .
publish_template_version      policy_draft    -    Y    -    -    Y    -    -    -    -    -    -    -    -    -    -    -    -
roll_back_to_template_version policy_earlier  -    Y    -    -    Y    -    -    -    -    -    -    -    -    -    -    -    -
retire_template_version       policy_live     -    Y    -    -    Y    -    -    -    -    -    -    -    -    -    -    -    -
"""

COLUMNS = list(scenes.ROLES)
COMMANDS = {each.route.operation_id: each for each in OPERATIONS if each.terms.mutates}
ROWS = [line.split() for line in MATRIX.splitlines() if line and not line.startswith(" ")]


@pytest.fixture(scope="module")
def stage(shared_deployment):
    yield scenes.Stage(shared_deployment)
    shared_deployment.clock.reset()


def mark_of(response):
    body = response.json() if response.content else {}
    # This deployment has no scanner, which only those who may ask for a scan are told.
    if body.get("code") == "no-scanner":
        return "Y"
    # A bulk command answers 200, and tells what became of its item.
    status = body["outcomes"][0]["status"] if "outcomes" in body else response.status_code
    return {200: "Y", 201: "Y", 202: "Y", 204: "Y", 403: "-", 404: "."}.get(status, response.text)


def test_every_command_is_in_the_matrix():
    assert sorted(row[0] for row in ROWS) == sorted(COMMANDS)


def test_every_built_in_role_is_a_column():
    assert {roles[0] for roles in scenes.ROLES.values() if len(roles) == 1} == set(Role)
    assert {tuple(line.split()) for line in MATRIX.splitlines() if line.startswith(" ")} == {tuple(COLUMNS)}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_a_command_is_for_those_it_names_and_a_refusal_leaves_only_its_denial(stage, row):
    name, situation, *marks = row
    operation, set_up, expected = COMMANDS[name], getattr(scenes, situation), dict(zip(COLUMNS, marks, strict=True))
    refused = {column: mark for column, mark in expected.items() if mark != "Y"}
    # Denials are recorded at a bounded rate.
    stage.deployment.clock.advance(minutes=1)
    scene = set_up(stage)
    before, known = everything_of(stage), {entry.id for entry in stage.rows("audit_events")}

    assert {column: mark_of(scenes.send(operation, scene, column)) for column in refused} == refused

    after = everything_of(stage)
    entries = [entry for entry in stage.rows("audit_events") if entry.id not in known]
    denied = [stage.ids[column] for column, mark in refused.items() if mark == "-" and operation.in_tenant]
    assert [(entry.action, str(entry.actor_membership_id)) for entry in sorted(entries, key=lambda each: each.id)] == [
        (DENIED, member_id) for member_id in denied
    ]
    changed = {table: set(before.get(table, ())) ^ set(after.get(table, ())) for table in before | after}
    allowed = {"audit_events": len(entries), "contents": len(entries)}
    allowed |= {"idempotency_keys": len(refused)} if name.startswith("bulk_") else {}
    assert {table: len(rows) for table, rows in changed.items() if rows} == {
        table: count for table, count in allowed.items() if count
    }

    # The first success is on the very state that refused the others, so nothing but the caller made the difference.
    for column in (column for column in COLUMNS if column not in refused):
        assert mark_of(scenes.send(operation, scene or set_up(stage), column)) == "Y", column
        scene = None
