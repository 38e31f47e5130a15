"""Whether a run's plan is the one that the published policy gives for the sealed version."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from app.compiler.model import COMPILER_VERSION, Snapshot
from app.compiler.rules.plan import compile_again
from app.compiler.rules.survey import NotRecorded
from app.kernel.canonical import Json
from app.kernel.refusal import Refusal
from app.policy.model.content import Content
from app.records.evidence.model import Part, Told
from app.records.evidence.rules.configuration import PUBLISHED, Configuration, template_version
from app.records.evidence.rules.parts import Parts

K = TypeVar("K")
V = TypeVar("V")


def misfits(snapshot: Snapshot, submitted: Told, sealed: Told, version: Json) -> Iterator[str]:
    """Where a plan is about something other than the entries around it say."""
    document, selection, facts = snapshot.document, snapshot.selection, submitted.facts
    pairs = {
        "tenant": (str(snapshot.tenant_id), submitted.covered["tenantId"]),
        "run": (str(snapshot.workflow_instance_id), submitted.workflow_id),
        "document": (str(document.id), submitted.covered["documentId"]),
        "version": ((str(document.version_id), document.version_no), (sealed.target_id, sealed.facts["versionNo"])),
        "content": (document.content_sha256, sealed.facts["contentSha256"]),
        "number of files": (document.attachment_count, len(version["attachments"])),
        "policy": (
            (selection.template_key, selection.template_version),
            (facts["templateKey"], facts["templateVersion"]),
        ),
    }
    return (f"Its plan was made for another {name}." for name, (own, theirs) in pairs.items() if own != theirs)


def perform_again(
    snapshot: Snapshot, submitted: Told, version: Json, configuration: Configuration, parts: Parts
) -> tuple[bool, str | None]:
    """Whether the plan was compiled again, and what is wrong with it, if anything."""
    selection, considered = snapshot.selection, []
    for version_id in selection.considered_version_ids:
        publication = configuration.before(PUBLISHED, version_id, submitted)
        if publication is None:
            return False, f"Its plan relies on the policy {version_id}, which the ledger does not show as published."
        if publication.body is None:
            return False, None
        if body := parts.open(Part.POLICY, str(version_id), publication.facts["configSha256"], publication):
            considered.append(template_version(publication, body, snapshot))
    if len(considered) < len(selection.considered_version_ids):
        return False, None
    chosen = (selection.template_version_id, selection.config_sha256.removeprefix("sha256:"))
    if chosen not in [(each.id, each.config_sha256.hex()) for each in considered]:
        return False, "Its plan names a policy other than the one that was published."
    if snapshot.compiler_version != COMPILER_VERSION:
        return False, None
    kind = configuration.document_type(snapshot.document.schema_version, submitted)
    if kind is None:
        return False, f"Its plan relies on the type {snapshot.document.schema_version}, which is not on record."
    inputs = snapshot.inputs
    if _loops(inputs.managers, lambda above: above) or _loops(inputs.cost_centers, lambda link: link.parent_ref):
        return False, "Its plan records managers or cost centres that stand above themselves."
    try:
        again = compile_again(snapshot, considered, kind, Content.model_validate(version["content"]))
    except NotRecorded:
        return True, "Compiled again, the policy asks about people whom its plan does not record."
    except Refusal as refusal:
        return True, f"Compiled again, the policy refuses the document ({refusal.code})."
    return True, _difference(snapshot, again)


def _difference(recorded: Snapshot, again: Snapshot) -> str | None:
    if recorded == again:
        return None
    theirs, ours = recorded.to_json(), again.to_json()
    if not (names := sorted(name for name in theirs | ours if theirs.get(name) != ours.get(name))):
        return None
    if _who(recorded) != _who(again):
        return f"Its plan asks {_who(recorded)}, but the policy, compiled again, asks {_who(again)}."
    return f"Its plan differs from what the policy gives when compiled again, in {', '.join(names)}."


def _who(snapshot: Snapshot) -> str:
    steps = (f"{', '.join(task.member_ref for task in step.tasks)} in step {step.key}" for step in snapshot.steps)
    return " and ".join(steps) or "nobody"


def _loops(links: Mapping[K, V], above: Callable[[V], K | None]) -> bool:
    """The directory refuses such a loop, so the compiler would follow one for ever."""
    ends: set[K | None] = set()
    for start in links:
        path: set[K | None] = set()
        key: K | None = start
        while key is not None and key in links and key not in ends:
            if key in path:
                return True
            path.add(key)
            key = above(links[key])
        ends |= path
    return False
