"""The tenant as PostgreSQL holds it, read past the service, and its comparison with the model."""

from collections import defaultdict
from types import SimpleNamespace

from tests.support.stored import tenant_tables

_ORDER = {
    "documents": "id",
    "delegations": "id",
    "workflow_instances": "run_no",
    "workflow_step_snapshots": "position",
    "workflow_task_snapshots": "task_no",
    "workflow_decisions": "id",
    "workflow_investigations": "id",
    "workflow_overrides": "id",
    "payslip_acknowledgements": "id",
}
_EVENTS = """
    select document_id, aggregate_id, payload -> 'document' -> 'eventSequence' as in_document,
           payload -> 'aggregate' -> 'eventSequence' as in_run, aggregate_version, event_type
      from outbox_events where tenant_id = %(tenant)s order by arrival_no
"""
_ACCESS = "select id from audit_events where tenant_id = %(tenant)s and subject_type = 'ACCESS'"
_DENIALS = "select count(*) from audit_events where tenant_id = %(tenant)s and action = 'ACCESS_DENIED'"
_COMMENTS = """
    select workflow_instance_id from workflow_comments where tenant_id = %(tenant)s and comment_type = 'GENERAL'
"""


class Stored:
    def __init__(self, connection, tenant_id):
        self._connection, self._tenant = connection, {"tenant": tenant_id}
        # Any write gives a row a new xmin. Entries about access are left out: refusals and restricted reads add them.
        self._fingerprints = " union all ".join(
            f"select '{table}', count(*), sum(xmin::text::bigint) from {table} where tenant_id = %(tenant)s"
            + f" and id not in ({_ACCESS})" * (table in ("audit_events", "contents"))
            for table in tenant_tables(connection)
        )
        queries = {
            table: f"select * from {table} where tenant_id = %(tenant)s order by {order}"
            for table, order in _ORDER.items()
        } | {"events": _EVENTS, "comments": _COMMENTS}
        parts = (f"(select coalesce(json_agg(t), '[]') from ({query}) t) as {name}" for name, query in queries.items())
        self._rows = f"select {', '.join(parts)}"

    def _ask(self, query):
        return self._connection.execute(query, self._tenant, prepare=True)

    def fingerprints(self):
        return {table: rest for table, *rest in self._ask(self._fingerprints)}

    def denials(self):
        return self._ask(_DENIALS).fetchone()[0]

    def read(self):
        """Documents with their runs, runs with their steps, and steps with their tasks."""
        found = self._ask(self._rows).fetchone()._asdict()
        tables = {name: [SimpleNamespace(**row) for row in rows] for name, rows in found.items()}

        def nest(parents, name, children, key):
            by_parent = defaultdict(list)
            for child in tables[children]:
                by_parent[getattr(child, key)].append(child)
            for parent in tables[parents]:
                setattr(parent, name, by_parent[parent.id])

        nest("documents", "runs", "workflow_instances", "document_id")
        nest("documents", "events", "events", "document_id")
        nest("workflow_instances", "events", "events", "aggregate_id")
        nest("workflow_step_snapshots", "tasks", "workflow_task_snapshots", "step_snapshot_id")
        nest("workflow_task_snapshots", "decisions", "workflow_decisions", "task_snapshot_id")
        for name, children in {
            "steps": "workflow_step_snapshots",
            "cases": "workflow_investigations",
            "overrides": "workflow_overrides",
            "acknowledgements": "payslip_acknowledgements",
            "comments": "comments",
        }.items():
            nest("workflow_instances", name, children, "workflow_instance_id")
        return SimpleNamespace(
            documents=tables["documents"], runs=tables["workflow_instances"], delegations=tables["delegations"]
        )


def assert_same(world, rows, refs):
    """Every state and tag in the tenant is the model's. On the way, the model's new things learn their ids."""
    by_name = {row.external_ref: row for row in rows.documents}
    for document, row in _paired(world.documents, [by_name[each.name] for each in world.documents], "documents"):
        expected = (document.state, document.tag, document.version_no, document.final, document.owner.ref)
        found = (row.state, row.version, row.current_version_no, row.finally_rejected, refs[row.owner_membership_id])
        assert found == expected, document
        for run, run_row in _paired(document.runs, row.runs, document):
            _assert_same_run(run, run_row, refs)
    assert len(rows.documents) == len(world.documents)
    for delegation, row in _paired(world.delegations, rows.delegations, "delegations"):
        assert (bool(row.revoked_at), row.version) == (delegation.revoked, delegation.tag), delegation


def _assert_same_run(run, row, refs):
    assert (row.state, row.approval_mode, row.version) == (run.state, run.mode, run.tag), run
    assert len(row.comments) == run.comments, run
    for step, step_row in _paired(run.steps, row.steps, run):
        assert (step_row.step_key, step_row.state) == (step.rule.key, step.state), run
        tasks = sorted(step.tasks, key=lambda task: task.holder.ref)
        task_rows = sorted(step_row.tasks, key=lambda task: refs[task.assigned_membership_id])
        found = [
            (
                refs[task.assigned_membership_id],
                (task.state, task.required, task.version),
                [refs[decision.actor_membership_id] for decision in task.decisions],
            )
            for task in task_rows
        ]
        assert found == [
            (task.holder.ref, (task.state, task.required, task.tag), [task.decided_by.ref] if task.decided_by else [])
            for task in tasks
        ], f"{run}/{step}"
        _paired(tasks, task_rows, step)
    for case, case_row in _paired(run.cases, row.cases, run):
        assert (case_row.state, refs[case_row.investigator_membership_id]) == (case.state, case.investigator.ref), case
    overrides = [each for each in row.overrides if each.state != "LAPSED"]
    for override, override_row in _paired(filter(None, [run.override]), overrides, run):
        assert override_row.state == override.state, run
    for asked, asked_row in _paired(filter(None, [run.acknowledgement]), row.acknowledgements, run):
        assert (asked_row.state, asked_row.version) == (asked.state, asked.tag), run


def _paired(things, rows, where):
    things = list(things)
    assert len(rows) == len(things), f"{where}: the model has {things}"
    for thing, row in zip(things, rows, strict=True):
        assert getattr(thing, "id", None) in (None, row.id), thing
        thing.id = row.id
    return list(zip(things, rows, strict=True))
