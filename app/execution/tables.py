from sqlalchemy import ARRAY, BigInteger, Boolean, Index, Integer, Text, UniqueConstraint, Uuid, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.schema import SchemaItem

from app.db.schema import Moment, check, digest, member, one_of, optional, refers, required, tenant_table

_LIVE = "state in ('SUBMITTED', 'IN_REVIEW', 'PAUSED')"

# The snapshot is erasable content under the same id.
workflow_instances = tenant_table(
    "workflow_instances",
    required("document_id", Uuid),
    required("document_version_id", Uuid),
    # Counts a document's runs from 1.
    required("run_no", Integer),
    required("template_version_id", Uuid),
    optional("rule_version_id", Uuid),
    required("selection_mode", Text),
    optional("prior_instance_id", Uuid),
    required("state", Text),
    optional("approval_mode", Text),
    optional("active_step_position", Integer),
    *digest("snapshot_sha256"),
    *member("submitted_by"),
    required("submitted_at", Moment),
    optional("completed_at", Moment),
    required("last_event_sequence", BigInteger),
    required("version", BigInteger),
    refers("version", "document_versions", document_version_id="id", document_id="document_id"),
    refers("template", "workflow_template_versions", template_version_id="id"),
    refers("rule", "workflow_rule_versions", rule_version_id="id", template_version_id="template_version_id"),
    refers("prior", "workflow_instances", prior_instance_id="id", document_id="document_id"),
    one_of("selection_mode", "MATCHED_RULE", "FALLBACK_TEMPLATE"),
    one_of("state", "SUBMITTED", "IN_REVIEW", "PAUSED", "REJECTED", "APPROVED", "CANCELLED", "WITHDRAWN", "SUPERSEDED"),
    one_of("approval_mode", "STANDARD", "AUTOMATIC", "EMERGENCY_OVERRIDE"),
    check("rule_or_fallback", "(selection_mode = 'MATCHED_RULE') = (rule_version_id is not null)"),
    check("linked", "run_no > 0 and (run_no = 1) = (prior_instance_id is null)"),
    check("completed_when_ended", f"({_LIVE}) = (completed_at is null)"),
    check("approved_in_a_mode", "state <> 'APPROVED' or approval_mode is not null"),
    UniqueConstraint("tenant_id", "document_id", "run_no", name="number"),
    UniqueConstraint("tenant_id", "id", "document_id", name="of_document"),
    Index("workflow_instances_one_live", "tenant_id", "document_id", unique=True, postgresql_where=text(_LIVE)),
    Index("workflow_instances_live", "tenant_id", "id", postgresql_where=text("completed_at is null")),
)

workflow_step_snapshots = tenant_table(
    "workflow_step_snapshots",
    required("workflow_instance_id", Uuid),
    required("step_key", Text),
    required("position", Integer),
    required("completion_mode", Text),
    required("purpose", Text),
    # How many of the tasks that count towards the mode must approve.
    required("approvals_needed", Integer),
    required("state", Text),
    optional("due_at", Moment),
    required("late_on_arrival", Boolean),
    optional("activated_at", Moment),
    # How long the step has stood paused, which its relative clocks leave out.
    required("paused_ms", BigInteger),
    required("timers_fired", ARRAY(Text)),
    optional("completed_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
    one_of("completion_mode", "SEQUENTIAL_ONE", "ALL_OF", "ANY_OF", "QUORUM"),
    one_of("state", "PENDING", "ACTIVE", "COMPLETED", "SKIPPED", "TIMED_OUT", "REJECTED", "CANCELLED"),
    check("counts", "position > 0 and approvals_needed >= 0"),
    UniqueConstraint("tenant_id", "workflow_instance_id", "position", name="position"),
    UniqueConstraint("tenant_id", "id", "workflow_instance_id", name="of_workflow"),
    Index(
        "workflow_step_snapshots_one_active",
        "tenant_id",
        "workflow_instance_id",
        unique=True,
        postgresql_where=text("state = 'ACTIVE'"),
    ),
)

workflow_task_snapshots = tenant_table(
    "workflow_task_snapshots",
    required("workflow_instance_id", Uuid),
    required("step_snapshot_id", Uuid),
    required("task_no", Integer),
    *member("assigned"),
    # Each reason the person was asked, as a list under `bases`.
    required("assignment_basis", JSONB),
    required("required", Boolean),
    required("state", Text),
    optional("actionable_from", Moment),
    optional("due_at", Moment),
    # The inbox's sort key: `due_at`, or a far date. A `coalesce` would defeat the index under row security.
    required("sort_at", Moment),
    optional("decided_at", Moment),
    optional("cancellation_reason", Text),
    required("version", BigInteger),
    refers("step", "workflow_step_snapshots", step_snapshot_id="id", workflow_instance_id="workflow_instance_id"),
    one_of("state", "PENDING", "ACTIONABLE", "APPROVED", "REJECTED", "SKIPPED", "CANCELLED", "SUPERSEDED"),
    check("ended_for_a_reason", "(state in ('CANCELLED', 'SUPERSEDED')) = (cancellation_reason is not null)"),
    check("decided_at_a_time", "(state in ('APPROVED', 'REJECTED')) = (decided_at is not null)"),
    UniqueConstraint("tenant_id", "workflow_instance_id", "id", name="of_workflow"),
    Index(
        "one_open_task_per_assignee_and_step",
        "tenant_id",
        "step_snapshot_id",
        "assigned_membership_id",
        unique=True,
        postgresql_where=text("state in ('PENDING', 'ACTIONABLE')"),
    ),
    Index(
        "workflow_task_snapshots_pending",
        "tenant_id",
        "assigned_membership_id",
        postgresql_where=text("state = 'PENDING'"),
    ),
    Index(
        "actionable_tasks_inbox_idx",
        "tenant_id",
        "assigned_membership_id",
        "sort_at",
        "id",
        postgresql_where=text("state = 'ACTIONABLE'"),
    ),
)

# The body is erasable content under the same id.
workflow_comments = tenant_table(
    "workflow_comments",
    required("workflow_instance_id", Uuid),
    optional("task_snapshot_id", Uuid),
    *member("author"),
    required("visibility", Text),
    required("comment_type", Text),
    *digest("body_sha256"),
    required("created_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
    refers("task", "workflow_task_snapshots", workflow_instance_id="workflow_instance_id", task_snapshot_id="id"),
    one_of("visibility", "WORKFLOW_PARTICIPANTS", "ADMIN_AND_AUDIT"),
    one_of(
        "comment_type",
        "GENERAL",
        "APPROVAL",
        "REJECTION",
        "INVESTIGATION_QUESTION",
        "INVESTIGATION_RESPONSE",
        "CORRECTION_NOTE",
        "REASON",
    ),
    UniqueConstraint("tenant_id", "workflow_instance_id", "id", name="of_workflow"),
)

# The grounds are erasable content under the same id.
workflow_decisions = tenant_table(
    "workflow_decisions",
    required("workflow_instance_id", Uuid),
    optional("task_snapshot_id", Uuid),
    *member("actor"),
    *member("acting_for", nullable=True),
    required("decision_type", Text),
    optional("reason_code", Text),
    optional("disposition", Text),
    optional("comment_id", Uuid),
    *digest("grounds_sha256"),
    required("request_id", Text),
    required("decided_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
    refers("task", "workflow_task_snapshots", workflow_instance_id="workflow_instance_id", task_snapshot_id="id"),
    refers("comment", "workflow_comments", workflow_instance_id="workflow_instance_id", comment_id="id"),
    one_of(
        "decision_type",
        "APPROVE",
        "REJECT",
        "PAUSE_FOR_INVESTIGATION",
        "RESUME",
        "OVERRIDE_APPROVE",
        "CANCEL",
        "WITHDRAW",
    ),
    one_of("disposition", "RETURN", "FINAL"),
    check("on_a_task", "decision_type not in ('APPROVE', 'REJECT') or task_snapshot_id is not null"),
    check(
        "with_a_reason",
        "decision_type not in ('REJECT', 'OVERRIDE_APPROVE', 'CANCEL', 'WITHDRAW') or comment_id is not null",
    ),
    Index("workflow_decisions_of_workflow", "tenant_id", "workflow_instance_id"),
    Index(
        "one_terminal_decision_per_task",
        "tenant_id",
        "task_snapshot_id",
        unique=True,
        postgresql_where=text("decision_type in ('APPROVE', 'REJECT')"),
    ),
)


def _comment(role: str, *, nullable: bool = False) -> tuple[SchemaItem, ...]:
    column = f"{role}_comment_id"
    of_workflow = {"workflow_instance_id": "workflow_instance_id", column: "id"}
    return (optional if nullable else required)(column, Uuid), refers(
        role, "workflow_comments", deferred=False, **of_workflow
    )


_UNDER_WAY = "state in ('OPEN', 'ANSWERED')"

workflow_investigations = tenant_table(
    "workflow_investigations",
    required("workflow_instance_id", Uuid),
    required("paused_step_snapshot_id", Uuid),
    *member("opened_by"),
    *member("investigator"),
    *_comment("question"),
    *_comment("response", nullable=True),
    required("state", Text),
    required("opened_at", Moment),
    optional("answered_at", Moment),
    optional("resumed_at", Moment),
    *member("resumed_by", nullable=True),
    refers(
        "step", "workflow_step_snapshots", paused_step_snapshot_id="id", workflow_instance_id="workflow_instance_id"
    ),
    one_of("state", "OPEN", "ANSWERED", "RESUMED", "CANCELLED"),
    check("answered", "state = 'CANCELLED' or (state = 'OPEN') = (response_comment_id is null)"),
    check("resumed", "state <> 'RESUMED' or (resumed_at is not null and resumed_by_membership_id is not null)"),
    Index(
        "one_open_investigation_per_workflow",
        "tenant_id",
        "workflow_instance_id",
        unique=True,
        postgresql_where=text(_UNDER_WAY),
    ),
)

step_up_proofs = tenant_table(
    "step_up_proofs",
    required("workflow_instance_id", Uuid),
    *member("operator"),
    optional("acr", Text),
    required("authenticated_at", Moment),
    required("expires_at", Moment),
    optional("used_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
)

workflow_overrides = tenant_table(
    "workflow_overrides",
    required("workflow_instance_id", Uuid),
    required("state", Text),
    required("reason_code", Text),
    required("incident_ref", Text),
    *_comment("reason"),
    required("task_ids", ARRAY(Uuid)),
    *member("requested_by"),
    required("requested_at", Moment),
    *member("confirmed_by", nullable=True),
    optional("applied_at", Moment),
    optional("review_verdict", Text),
    *member("reviewed_by", nullable=True),
    optional("reviewed_at", Moment),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
    one_of("state", "AWAITING_CONFIRMATION", "LAPSED", "AWAITING_REVIEW", "REVIEWED"),
    one_of("review_verdict", "JUSTIFIED", "UNJUSTIFIED"),
    check("applied", "(state in ('AWAITING_REVIEW', 'REVIEWED')) = (applied_at is not null)"),
    check(
        "reviewed",
        "num_nulls(review_verdict, reviewed_by_membership_id, reviewed_at) "
        "= case state when 'REVIEWED' then 0 else 3 end",
    ),
    check("second_person", "confirmed_by_membership_id <> requested_by_membership_id"),
    check(
        "independent_review",
        "reviewed_by_membership_id not in (requested_by_membership_id, confirmed_by_membership_id)",
    ),
    Index(
        "workflow_overrides_one",
        "tenant_id",
        "workflow_instance_id",
        unique=True,
        postgresql_where=text("state <> 'LAPSED'"),
    ),
)

# The employee's task after a payslip is approved. It is no step of the run, so it can never delay the outcome.
payslip_acknowledgements = tenant_table(
    "payslip_acknowledgements",
    required("workflow_instance_id", Uuid),
    *member("employee"),
    required("state", Text),
    required("created_at", Moment),
    optional("answered_at", Moment),
    *_comment("dispute", nullable=True),
    required("version", BigInteger),
    refers("workflow", "workflow_instances", workflow_instance_id="id"),
    one_of("state", "OPEN", "ACKNOWLEDGED", "DISPUTED", "RESOLVED", "CANCELLED"),
    check("disputed_for_a_reason", "state not in ('DISPUTED', 'RESOLVED') or dispute_comment_id is not null"),
    UniqueConstraint("tenant_id", "workflow_instance_id", name="one"),
    Index("payslip_acknowledgements_of_employee", "tenant_id", "employee_membership_id", "state", "id"),
    Index("payslip_acknowledgements_by_state", "tenant_id", "state", "id"),
)
