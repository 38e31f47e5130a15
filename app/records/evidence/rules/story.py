"""What an examination found, in plain words: who approved what, under which policy and with what authority."""

from collections.abc import Iterator, Sequence

from pydantic_core import from_json

from app.authz.model import Basis, Cover
from app.kernel.canonical import Json
from app.kernel.money import Limit
from app.queries.history import Happening
from app.queries.sentences import SENTENCES, sentence
from app.records.evidence.model import MALFORMED, Section, Told
from app.records.evidence.rules import grounds
from app.records.evidence.rules.configuration import DELEGATED, PUBLISHED
from app.records.evidence.rules.examination import Examination
from app.records.evidence.rules.state import Run

_UNTOLD = ("WORKFLOW_SUBMITTED", "VERSION_SEALED", "STEP_UP_PROVED", "SCAN_REQUESTED", "COMMENT_FILE_SCANNED")
_MODES = {"AUTOMATIC": " automatically", "EMERGENCY_OVERRIDE": " by emergency override"}
_FIELDS = {
    "displayRef": "Reference",
    "legalEntityRef": "Legal entity",
    "supplierName": "Supplier",
    "supplierRef": "Supplier reference",
    "employeeRef": "Employee",
    "grossAmount": "Gross amount",
    "payableAmount": "Payable amount",
    "periodStart": "Period from",
    "periodEnd": "Period until",
    "dueDate": "Due",
    "costCenterRef": "Cost centre",
}


def headline(found: Examination) -> str:
    name, run, erasure = _name(found), found.last_run, found.parts.erasure
    actions = {entry.action: entry.chain_no for entry in found.dossier.chain}
    if run is None:
        standing = "has not been submitted"
    elif run.outcome is None:
        standing = "is still in review, and is not approved"
    elif run.outcome == "SUPERSEDED":
        standing = "was reopened, and its approval no longer stands"
    else:
        ending = next(each for each in run.entries if each.action == f"WORKFLOW_{run.outcome}")
        standing = f"was {run.outcome.lower()}{_MODES.get(str(ending.facts.get('mode')), '')} at {_time(ending)}"
    if actions.get("DOCUMENT_CANCELLED", 0) > actions.get("WORKFLOW_SUBMITTED", 0):
        standing = "was cancelled"
    erased = f" Its contents were erased at {_time(erasure)}; only the entries remain." if erasure else ""
    return f"{name} {standing}.{erased}"


def sections(found: Examination) -> list[Section]:
    outside = [entry for entry in found.dossier.chain if entry.workflow_id not in found.runs]
    told = [Section("The document", [*_identity(found), *_events(found, outside)])]
    for number, (entry, version) in enumerate(found.versions.values(), 1):
        told.append(Section(f"Version {number}, sealed at {_time(entry)}", _safely(_version(entry, version))))
    for run in found.runs.values():
        heading = f"Run {run.number}: {(run.outcome or 'in review').lower()}"
        told.append(Section(heading, [*_safely(_policy(found, run)), *_events(found, run.entries)]))
    return told


def _safely(lines: Iterator[str]) -> list[str]:
    """The examination has named what is malformed. The rest is still worth telling."""
    told = []
    try:
        for line in lines:
            told.append(line)
    except MALFORMED:
        told.append("The rest of this cannot be read.")
    return told


def _time(entry: Told) -> str:
    return f"{entry.covered['occurredAt'][:19].replace('T', ' ')} UTC"


def _created(found: Examination) -> Json:
    return next((entry.facts for entry in found.dossier.chain if entry.action == "DOCUMENT_CREATED"), {})


def _name(found: Examination) -> str:
    kind = str(_created(found).get("documentType", "document")).replace("_", " ").lower()
    _, version = next(reversed(found.versions.values()), (None, None))
    content = (version or {}).get("content")
    content = content if isinstance(content, dict) else {}
    reference = f" {content['displayRef']}" if "displayRef" in content else ""
    amount = f" of {content['grossAmount']} {content.get('currency')}" if "grossAmount" in content else ""
    return f"The {kind}{reference}{amount}"


def _identity(found: Examination) -> Iterator[str]:
    yield f"Id: {found.dossier.document_id}"
    if "externalRef" in (created := _created(found)):
        yield f"Known to {created.get('externalSystem')} as {created['externalRef']}"


def _version(entry: Told, version: Json | None) -> Iterator[str]:
    if version is None:
        yield "Its content is not available."
        return
    content = version["content"]
    if case_number := entry.facts.get("caseNumber"):
        yield f"Case number: {case_number}"
    for field, label in _FIELDS.items():
        if field in content:
            yield f"{label}: {content[field]}{' ' + content['currency'] if field.endswith('Amount') else ''}"
    if accounts := content.get("payeeAccounts"):
        yield f"Payee accounts: {', '.join(accounts)}"
    if lines := content.get("lines"):
        yield f"Lines: {len(lines)}"
    for file in version["attachments"]:
        yield f"File: {file['filename']} ({file['sizeBytes']} bytes, {file['sha256']})"
    yield f"Content digest: {entry.facts['contentSha256']}"


def _policy(found: Examination, run: Run) -> Iterator[str]:
    if run.plan is None:
        yield f"Submitted at {_time(run.submitted)}. It could not be performed again, since a part is not available."
        return
    snapshot = run.plan.snapshot
    selection, by = snapshot.selection, run.submitted.actor_name
    yield f"Version {snapshot.document.version_no} was submitted at {_time(run.submitted)}{f' by {by}' if by else ''}."
    published = found.configuration.before(PUBLISHED, selection.template_version_id, run.submitted)
    origin = f", published by {published.actor_name} at {_time(published)}" if published else ""
    yield f"Policy: {selection.template_key}, version {selection.template_version}{origin}."
    yield f"It applied because {'; '.join(selection.explanation)}."
    for each in snapshot.conversions:
        yield f"Rate: 1 {each.from_} is {each.rate} {each.to}, as of {each.date}."
    if snapshot.document.flags:
        yield f"Flags: {', '.join(snapshot.document.flags)}."
    for step in snapshot.steps:
        asked = ", ".join(task.member_ref + ("" if task.required else " (optional)") for task in step.tasks)
        essential = [task.member_ref for task in step.tasks if any(basis.essential for basis in task.bases)]
        needs = [f"{step.approvals_needed} of them"] * bool(step.approvals_needed) + essential
        choice = f", and needs {' and '.join(needs)}" if len(step.tasks) > 1 else ""
        yield f"Step {step.key} ({step.purpose}) asks {asked}{choice}."
    if snapshot.automatic:
        yield f"No step applies, and the policy approves automatically up to {snapshot.automatic_cap}."
    if run.compiled_again:
        yield "The plan was compiled again from the policy and the sealed content."
    else:
        yield f"The plan was NOT compiled again. It was made by compiler version {snapshot.compiler_version}."


def _events(found: Examination, entries: Sequence[Told]) -> list[str]:
    return [
        f"{_time(entry)}: {' '.join(_safely(_event(found, entry)))}" for entry in entries if entry.action not in _UNTOLD
    ]


def _event(found: Examination, entry: Told) -> Iterator[str]:
    facts = {name: value for name, value in entry.facts.items() if value is not None}
    if entry.body is None or entry.action not in SENTENCES:
        by = f", by {entry.actor_name}" if entry.actor_name else ""
        yield f"{entry.action.replace('_', ' ').capitalize()}{by}."
    else:
        yield sentence(Happening(entry.chain_no, entry.action, entry.at, None, None, entry.actor_name, facts), "en")
    recorded = found.grounds.get(facts.get("decisionId", ""), {})
    if "covers" in recorded:
        yield from _authority(found, entry, recorded)
    if "grant" in facts:
        grant = facts["grant"]
        yield f"Authority: override operator, with the grant {grant['ref']} of {Limit(**grant['maximumAmount'])}."
        yield f"Required tasks bypassed: {len(facts['bypassedTaskIds'])}."
    if signed_in := recorded.get("authentication"):
        factor = ", with a second factor" if signed_in["steppedUp"] else ""
        yield f"Signed in as {signed_in['subject']} at {signed_in['issuer']}{factor}."
    if comment := found.parts.sound.get(facts.get("commentId", "")):
        yield f"Comment: “{from_json(comment)['body']}”"


def _authority(found: Examination, entry: Told, recorded: Json) -> Iterator[str]:
    held = grounds.of_task(recorded)
    if lent := held.delegation:
        given = found.configuration.before(DELEGATED, lent.delegation_id, entry)
        window = f", made by {given.actor_name} and valid until {given.facts['validUntil']}" if given else ""
        yield f"Authority: a delegation{window}, from someone who was {_capacities(lent.covers)}."
        if grants := [cover.grant for cover in held.covers if cover.grant]:
            yield f"The delegate holds the grant {grants[0].ref} of {grants[0].maximum_amount}."
    else:
        yield f"Authority: {_capacities(held.covers)}."
    if recorded.get("inBulk"):
        yield "Decided in bulk."


def _capacities(covers: Sequence[Cover]) -> str:
    told = []
    for cover in covers:
        basis, grant = cover.basis, cover.grant
        told.append(
            (f"reassigned the task of someone {_capacity(basis)}" if basis.reassigned else _capacity(basis))
            + (f", up to {basis.maximum_amount}" if basis.maximum_amount else "")
            + (f", with the grant {grant.ref} of {grant.maximum_amount}" if grant else "")
        )
    return "; and ".join(told)


def _capacity(basis: Basis) -> str:
    return {
        "MEMBERSHIP": "named in the policy",
        "ADDED": "added as an approver",
        "ROLE": f"in the role {basis.role_key}",
        "GROUP": f"in the group {basis.group_ref}",
        "MANAGER": "asked as the manager",
        "MANAGER_CHAIN": "asked as a manager in the line",
        "COST_CENTER_OWNER": f"asked as owner of cost centre {basis.cost_center_ref}",
        "PARENT_COST_CENTER_OWNER": f"asked as owner of a cost centre above {basis.cost_center_ref}",
    }.get(basis.selector, f"found by the selector {basis.selector}")
