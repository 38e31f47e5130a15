"""What the schema refuses whatever the code above it does."""

import pytest
from psycopg import errors

# Each table, and a column that holds part of its record.
ON_RECORD = {
    "document_versions": "content_sha256",
    "document_participants": "relation",
    "workflow_instances": "snapshot_sha256",
    "workflow_step_snapshots": "approvals_needed",
    "workflow_task_snapshots": "assigned_membership_id",
    "workflow_decisions": "decision_type",
    "workflow_comments": "body_sha256",
    "workflow_rule_versions": "priority",
    "workflow_template_windows": "effective_from",
    "directory_revisions": "entry",
    "audit_events": "action",
    "outbox_events": "event_type",
    "contents": "document_id",
}


def broken(outcome):
    assert isinstance(outcome, errors.IntegrityError), outcome
    return outcome.diag.constraint_name


@pytest.mark.parametrize("login", ["owner", None], ids=["owner", "superuser"])
@pytest.mark.parametrize(("table", "column"), ON_RECORD.items())
def test_what_is_on_record_cannot_be_changed_even_by_its_owner(attempt, login, table, column):
    for statement in (f"update {table} set {column} = {column}", f"delete from {table}", f"truncate {table} cascade"):
        assert broken(attempt(login, statement)) == "append_only", statement


def test_no_column_has_been_added_to_a_record_without_its_guard(deployment):
    """A trigger lists its columns when it is made, so a later migration has to make it again."""
    unguarded = deployment.sql(
        """select attrelid::regclass::text, attname::text from pg_trigger join pg_attribute on attrelid = tgrelid
            where tgname = 'append_only' and attnum > 0 and not attisdropped and attnum <> all (tgattr::int2[])
              and not exists (select from unnest(array['app', 'worker', 'eraser']) role
                               where has_column_privilege('attestary_' || role, attrelid, attnum, 'update'))"""
    )

    assert unguarded == []


REWRITES = {
    "a published template": "update workflow_template_versions set source_json = '{}'",
    "a published template into a draft": "update workflow_template_versions set status = 'DRAFT'",
    "a sealed amount": "update document_versions set gross_amount = 1, currency = 'SEK'",
    "a run's outcome": "update workflow_instances set state = 'CANCELLED' where state = 'APPROVED'",
    "how a run was approved": "update workflow_instances set approval_mode = 'AUTOMATIC' where state = 'APPROVED'",
    "a task's outcome": "update workflow_task_snapshots set state = 'REJECTED' where state = 'APPROVED'",
    "who a member is": "update memberships set kind = 'HUMAN' where ref = 'erp'",
}


@pytest.mark.parametrize("statement", REWRITES.values(), ids=REWRITES)
def test_an_outcome_cannot_be_rewritten(attempt, statement):
    assert isinstance(attempt("owner", statement), errors.IntegrityConstraintViolation)


def copy_of(table, where, **changes):
    """Inserts one row again under a new id, with changes given as SQL."""
    members = ", ".join(f"'{name}', {value}" for name, value in {"id": "gen_random_uuid()", **changes}.items())
    return f"""insert into {table} select (jsonb_populate_record(t, jsonb_build_object({members}))).*
                 from {table} t where {where} limit 1"""


def next_run(of, **changes):
    return copy_of("workflow_instances", f"state = '{of}'", **{"run_no": 2, "prior_instance_id": "id"} | changes)


def next_version(**changes):
    usual = {"version_no": 2, "supersedes_version_id": "id"}
    return copy_of("document_versions", "gross_amount is not null", **usual | changes)


def decision(**changes):
    usual = {"decision_type": "'CANCEL'", "task_snapshot_id": "null"}
    return copy_of("workflow_decisions", "comment_id is not null", **usual | changes)


OF_REJECTED = "(select {} from workflow_instances where state = 'REJECTED')"
IMPOSSIBLE = {
    "workflow_instances_one_live": next_run("IN_REVIEW"),
    "workflow_instances_version_fk": next_run(
        "APPROVED", document_version_id=OF_REJECTED.format("document_version_id")
    ),
    "workflow_instances_prior_fk": next_run("APPROVED", prior_instance_id=OF_REJECTED.format("id")),
    "workflow_step_snapshots_one_active": "update workflow_step_snapshots set state = 'ACTIVE' where state = 'PENDING'",
    "document_versions_supersedes_fk": next_version(supersedes_version_id=OF_REJECTED.format("document_version_id")),
    "document_versions_amount": next_version(gross_amount="'NaN'"),
    "documents_current_fk": f"""update documents set current_version_id = {OF_REJECTED.format("document_version_id")}
                                 where state = 'APPROVED'""",
    "documents_downstream_needs_approval": "update documents set downstream_state = 'PAID' where state = 'IN_REVIEW'",
    "workflow_decisions_on_a_task": decision(decision_type="'APPROVE'"),
    "workflow_decisions_with_a_reason": decision(comment_id="null"),
    "workflow_decisions_task_fk": decision(
        task_snapshot_id="(select id from workflow_task_snapshots where state = 'ACTIONABLE')"
    ),
    "one_terminal_decision_per_task": copy_of("workflow_decisions", "true"),
    "workflow_task_snapshots_ended_for_a_reason": (
        "update workflow_task_snapshots set state = 'CANCELLED' where state = 'ACTIONABLE'"
    ),
}


@pytest.mark.parametrize("rule", IMPOSSIBLE)
def test_a_state_that_makes_no_sense_is_refused(attempt, rule):
    assert broken(attempt("app", IMPOSSIBLE[rule])) == rule


def test_the_same_rows_are_accepted_when_they_do_make_sense(attempt):
    assert [attempt("app", statement) for statement in (next_run("APPROVED"), next_version(), decision())] == [1, 1, 1]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("workflow_task_snapshots", "workflow_instance_id"),
        ("workflow_decisions", "workflow_instance_id"),
        ("workflow_instances", "document_id"),
    ],
)
def test_a_runs_parts_are_found_by_index(deployment, table, column):
    definitions = [
        row.indexdef for row in deployment.sql("select indexdef from pg_indexes where tablename = %s", table)
    ]

    assert any(f"(tenant_id, {column}" in each and "WHERE" not in each for each in definitions)
