"""Operators' queries find nothing in a healthy tenant, and each finds the fault it is for."""

import re

import pytest

from tests.support.published import specification

OWN = [
    """select tenant_id, id from workflow_instances where state = 'IN_REVIEW'
       except select tenant_id, workflow_instance_id from workflow_task_snapshots where state = 'ACTIONABLE'""",
    """select tenant_id, id from workflow_instances where state = 'APPROVED'
       except select tenant_id, aggregate_id from outbox_messages where event_type = 'attestation.workflow.approved'""",
    "select count(*) as messages from outbox_messages where published_at is null group by attempt_count",
    """select tenant_id, id from attachments
        where scan_state = any ('{PENDING,ERROR,QUARANTINED}') and now() - created_at > '30 minutes'""",
    """select tenant_id, id from workflow_task_snapshots where state = any ('{APPROVED,REJECTED}')
       except select tenant_id, task_snapshot_id from workflow_decisions
               where decision_type = any ('{APPROVE,REJECT}')""",
]
BACKLOG = 2
FAULTS = {
    "a run that waits for nobody": (
        0,
        "update workflow_task_snapshots set state = 'PENDING' where tenant_id = %s and state = 'ACTIONABLE'",
    ),
    "an approval that was never announced": (
        1,
        "delete from outbox_events where tenant_id = %s and event_type = 'attestation.workflow.approved'",
    ),
    "a file that was never scanned": (
        3,
        """insert into attachments (tenant_id, id, document_id, object_key, size_bytes, sha256, scan_state, created_at,
                                    first_version_no, detected_media_type, uploaded_by_membership_id)
           select tenant_id, id, id, 'key', 1, sha256(''), 'PENDING', now() - interval '31 minutes',
                  1, 'text/plain', owner_membership_id
             from documents where tenant_id = %s limit 1""",
    ),
    "a task that ended with no decision": (
        4,
        "delete from workflow_decisions where tenant_id = %s and decision_type = 'REJECT'",
    ),
}


@pytest.fixture(params=["own", "published"])
def queries(request):
    if request.param == "own":
        return OWN
    section = specification().partition("Reconciliation is routine")[2]
    found = re.findall(r"^select\b.*?;", section.replace("\xa0", " "), re.MULTILINE | re.DOTALL)
    assert len(found) == len(OWN)
    return found


def findings(connection, queries, company):
    """How many rows of the tenant each query finds, but for the backlog, which is not by tenant."""
    return {
        number: count
        for number, query in enumerate(queries)
        if number != BACKLOG and (count := sum(str(row.tenant_id) == company.id for row in connection.execute(query)))
    }


def test_a_healthy_tenant_has_no_findings(busy, deployment, queries):
    with deployment.connect("operator") as connection:
        assert findings(connection, queries, busy) == {}


@pytest.mark.parametrize(("number", "fault"), FAULTS.values(), ids=FAULTS)
def test_each_query_finds_its_fault(busy, deployment, queries, number, fault):
    with deployment.connect() as connection, connection.transaction(force_rollback=True):
        connection.execute("set local session_replication_role = replica")
        connection.execute(fault, [busy.id])
        connection.execute("set local role attestary_operator")

        assert findings(connection, queries, busy) == {number: 1}


def test_the_backlog_is_what_has_not_been_published(busy, deployment, queries):
    with deployment.connect() as connection, connection.transaction(force_rollback=True):

        def backlog():
            connection.execute("set local role attestary_operator")
            total = sum(row.messages for row in connection.execute(queries[BACKLOG]))
            connection.execute("reset role")
            return total

        connection.execute("insert into outbox_destinations values ('kafka', now()) on conflict do nothing")
        before = backlog()
        connection.execute(
            """insert into outbox_streams (tenant_id, destination, document_id, last_sequence, sent_sequence, sent_at)
               values (%s, 'kafka', %s, 2, 2, now())""",
            [busy.id, busy.approved.id],
        )

        assert before >= len(busy.rows("outbox_events"))
        assert backlog() == before - 2
