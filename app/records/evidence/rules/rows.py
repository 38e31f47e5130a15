"""Whether the rows that the product acts on say what the ledger says."""

from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal

from app.db.tx import Row
from app.kernel.canonical import Json
from app.queries.evidence import Rows
from app.records.evidence.model import Fault
from app.records.evidence.rules.examination import Examination
from app.records.evidence.rules.replay import DECISIONS

# By id: the values that the ledger gives a row's columns. A set allows any of its values.
Expected = dict[str, Json]

_OPEN, _LIVE = {"PENDING", "ACTIONABLE"}, {"IN_REVIEW", "PAUSED"}
_BY_APPROVERS = ("APPROVE", "REJECT", "OVERRIDE_APPROVE")


def faults_of(found: Examination, rows: Rows) -> Iterator[Fault]:
    # An erasure takes the facts that name decisions, comments and tasks, and leaves their rows.
    whole = found.parts.erasure is None
    replayed = all(run.plan for run in found.runs.values())
    yield from _compare("document", _document(found), rows.documents, whole=True)
    yield from _compare("version", _versions(found, rows), rows.versions, whole=True)
    yield from _compare("run", _runs(found), rows.runs, whole=True)
    yield from _compare("decision", _decisions(found), rows.decisions, whole=whole)
    if not whole and _outlines_in(found) != _outlines_of(rows):
        yield Fault("row-altered", "Its stored decisions differ from the ledger in who decided what, or when.")
    yield from _compare("comment", _comments(found), rows.comments, whole=whole)
    yield from _compare("task", _tasks(found), rows.tasks, whole=whole and replayed)
    approved = found.last_run is not None and found.last_run.outcome == "APPROVED"
    for row in rows.documents.values():
        if (row.state == "APPROVED") != approved:
            told = "approved" if approved else "not approved"
            yield Fault("row-altered", f"The document is stored as {row.state}, and by the ledger it is {told}.")


def _compare(noun: str, expected: Expected, rows: Mapping[str, Row], *, whole: bool) -> Iterator[Fault]:
    for row_id, values in expected.items():
        if (row := rows.get(row_id)) is None:
            yield Fault("row-missing", f"The {noun} {row_id} is in the ledger, and its row is gone.")
        elif differing := [name for name, value in values.items() if not _fits(getattr(row, name), value)]:
            yield Fault("row-altered", f"The {noun} {row_id} differs from the ledger in {', '.join(differing)}.")
    if whole:
        for row_id in rows.keys() - expected.keys():
            yield Fault("row-unrecorded", f"The {noun} {row_id} is stored, and no entry of the ledger records it.")


def _fits(stored: object, told: object) -> bool:
    if isinstance(stored, bytes):
        return told == f"sha256:{stored.hex()}"
    return stored in told if isinstance(told, set) else stored == told


def _document(found: Examination) -> Expected:
    created = found.dossier.chain[0].facts
    columns = {"documentType": "document_type", "externalSystem": "external_system", "externalRef": "external_ref"}
    values = {column: created[fact] for fact, column in columns.items() if fact in created}
    return {found.dossier.document_id: values | {"current_version_id": next(reversed(found.versions), None)}}


def _versions(found: Examination, rows: Rows) -> Expected:
    expected: Expected = {version_id: {} for version_id in found.versions}
    for version_id, (entry, version) in found.versions.items():
        if entry.body:
            expected[version_id] = {
                "version_no": entry.facts["versionNo"],
                "content_sha256": entry.facts["contentSha256"],
            }
        row = rows.versions.get(version_id)
        # A restricted document has no plain amount.
        if version and row and row.gross_amount is not None and "grossAmount" in (content := version["content"]):
            expected[version_id] |= {"gross_amount": Decimal(content["grossAmount"]), "currency": content["currency"]}
    return expected


def _runs(found: Examination) -> Expected:
    expected: Expected = {}
    for run_id, run in found.runs.items():
        values = expected[run_id] = {"state": run.outcome or _LIVE}
        if run.plan:
            modes = (each.facts["mode"] for each in run.entries if each.action == "WORKFLOW_APPROVED")
            values |= {
                "approval_mode": next(modes, None),
                "snapshot_sha256": run.submitted.facts["snapshotHash"],
                "document_version_id": str(run.plan.snapshot.document.version_id),
            }
    return expected


def _decisions(found: Examination) -> Expected:
    expected: Expected = {}
    dispositions = {
        entry.workflow_id: entry.facts.get("disposition")
        for entry in found.dossier.chain
        if entry.action == "WORKFLOW_REJECTED" and entry.body
    }
    for entry in found.dossier.chain:
        if "groundsSha256" not in (facts := entry.facts):
            continue
        values = expected[facts["decisionId"]] = {
            "owner": entry.workflow_id,
            "decision_type": DECISIONS.get(entry.action),
            "actor_membership_id": entry.actor_id,
            "decided_at": entry.at,
            "grounds_sha256": facts["groundsSha256"],
            "comment_id": facts.get("commentId"),
            "task_snapshot_id": facts.get("taskId"),
        }
        if entry.action != "WORKFLOW_WITHDRAWN":
            values["reason_code"] = facts.get("reasonCode")
        if entry.action == "TASK_REJECTED" and facts["required"] and entry.workflow_id in dispositions:
            values["disposition"] = dispositions[entry.workflow_id]
        if grounds := found.grounds.get(facts["decisionId"]):
            values["acting_for_membership_id"] = grounds.get("delegation", {}).get("delegatorMembershipId")
    return expected


def _outlines_in(found: Examination) -> Counter[tuple[object, ...]]:
    """What the entries still tell of the decisions when their facts are erased. Reports go on showing it."""
    return Counter(
        (entry.workflow_id, DECISIONS[entry.action], entry.actor_id, entry.at)
        for entry in found.dossier.chain
        if DECISIONS.get(entry.action) in _BY_APPROVERS
    )


def _outlines_of(rows: Rows) -> Counter[tuple[object, ...]]:
    return Counter(
        (row.owner, row.decision_type, row.actor_membership_id, row.decided_at)
        for row in rows.decisions.values()
        if row.decision_type in _BY_APPROVERS
    )


def _comments(found: Examination) -> Expected:
    return {
        entry.facts["commentId"]: {"author_membership_id": entry.actor_id, "body_sha256": entry.facts["commentSha256"]}
        for entry in found.dossier.chain
        if "commentSha256" in entry.facts
    }


def _tasks(found: Examination) -> Expected:
    return {
        task_id: {
            "state": _OPEN if task.state == "OPEN" else task.state,
            "required": task.required,
            **({} if task.by_name_only else {"assigned_membership_id": task.holder}),
        }
        for run in found.runs.values()
        if run.plan
        for task_id, task in run.plan.tasks.items()
    }
