"""Examining a dossier: its chain, all that its entries commit to, and every run performed again."""

from pydantic_core import from_json

from app.audit.model import ERASED, Head
from app.audit.rules import SCHEMA_VERSION
from app.compiler.model import Snapshot
from app.kernel.canonical import Json
from app.records.evidence.model import MALFORMED, Dossier, Fault, FileClaim, Told
from app.records.evidence.rules import chains, grounds, plans
from app.records.evidence.rules.configuration import Configuration
from app.records.evidence.rules.parts import Parts
from app.records.evidence.rules.replay import MOVES, Move
from app.records.evidence.rules.state import ENDINGS, UNKNOWN, Plan, Run

_UNSAFE = ("INFECTED", "QUARANTINED")


class Examination:
    """It reads no file. Whoever has the files compares them with `files`."""

    def __init__(self, dossier: Dossier) -> None:
        self.dossier = dossier
        self.faults: list[Fault] = []
        self.parts = Parts(dossier, self.faults)
        self.configuration = Configuration(dossier.supporting)
        # By id. A version is its entry, and its body if that is sound.
        self.versions: dict[str, tuple[Told, Json | None]] = {}
        self.runs: dict[str, Run] = {}
        self.files: dict[str, FileClaim] = {}
        self.grounds: dict[str, Json] = {}
        self._unsafe: set[str] = set()

        for entry in dossier.supporting:
            self._require_subject(entry, "CONFIGURATION", dossier.tenant_id)
            self.parts.check_facts(entry)
        head = Head()
        for entry in dossier.chain:
            self._require_subject(entry, "DOCUMENT", dossier.document_id)
            self.faults += chains.faults_of(entry.recorded, head)
            head = chains.after(entry.recorded)
            self.parts.check_entry(entry)
            try:
                self._follow(entry)
            except MALFORMED:
                self._fault("malformed", f"What {entry} records is not of the form that its action has.")
                if run := self.runs.get(entry.workflow_id):
                    run.plan = None

    @property
    def last_run(self) -> Run | None:
        return next(reversed(self.runs.values()), None)

    def _fault(self, code: str, message: str) -> None:
        self.faults.append(Fault(code, message))

    def _require_subject(self, entry: Told, subject_type: str, subject_id: str) -> None:
        covered = entry.covered
        found = (covered["schemaVersion"], covered["tenantId"], covered["subjectType"], covered["subjectId"])
        if found != (SCHEMA_VERSION, self.dossier.tenant_id, subject_type, subject_id):
            self._fault("foreign-entry", f"The {entry} belongs to another document or tenant.")

    def _follow(self, entry: Told) -> None:
        if entry.action == "VERSION_SEALED":
            self._seal(entry)
        elif entry.action == "WORKFLOW_SUBMITTED":
            self._start(entry)
        elif entry.action == "COMMENT_FILE_ATTACHED" and entry.body:
            self._claim(entry.facts, entry)
        elif entry.action == "FILE_SCANNED" and entry.body:
            (self._unsafe.add if entry.facts["scanState"] in _UNSAFE else self._unsafe.discard)(entry.target_id)
        elif entry.action == ERASED and self.last_run and self.last_run.outcome is None:
            self._fault("erased-while-live", f"The document was erased in {entry}, while a run was live.")
        if run := self.runs.get(entry.workflow_id):
            run.entries.append(entry)
            self._replay(run, entry)
        elif entry.action in MOVES:
            self._fault("run-invalid", f"The {entry} is about a run that was never submitted.")

    def _seal(self, entry: Told) -> None:
        raw = self.parts.sound.get(entry.target_id)
        self.versions[entry.target_id] = entry, None
        if raw:
            version = from_json(raw)
            for file in version["attachments"]:
                self._claim(file, entry)
            self.versions[entry.target_id] = entry, version

    def _claim(self, file: Json, entry: Told) -> None:
        claim = FileClaim(str(file["attachmentId"]), file["sha256"], str(file["filename"]), self.parts.is_erased(entry))
        if self.files.setdefault(claim.id, claim).sha256 != claim.sha256:
            self._fault("file-altered", f"The file {claim.id} has another digest in {entry} than it had before.")

    def _start(self, entry: Told) -> None:
        prior, run = self.last_run, Run(len(self.runs) + 1, entry)
        if entry.workflow_id in self.runs or not self.versions:
            self._fault("run-invalid", f"The {entry} starts a run that has no sealed version, or has started before.")
            return
        self.runs[entry.workflow_id] = run
        if prior and prior.outcome in (None, "APPROVED"):
            self._fault("run-invalid", f"Run {run.number} began while run {prior.number} still stood.")
        sealed, version = next(reversed(self.versions.values()))
        if version is None or (raw := self.parts.sound.get(entry.workflow_id)) is None:
            return
        snapshot = Snapshot.model_validate_json(raw)
        wrong = list(plans.misfits(snapshot, entry, sealed, version))
        run.compiled_again, difference = plans.perform_again(snapshot, entry, version, self.configuration, self.parts)
        for message in filter(None, [*wrong, difference]):
            self._fault("plan-invalid", f"Run {run.number}: {message}")
        run.plan = Plan.of(snapshot)
        if prior and prior.plan and all(each.action != "WORKFLOW_APPROVED" for each in prior.entries):
            run.plan.owed = {
                task.holder or UNKNOWN + task_id: task.name
                for task_id, task in prior.plan.tasks.items()
                if task.is_added and task.state != "SUPERSEDED"
            }

    def _replay(self, run: Run, entry: Told) -> None:
        move, ending = MOVES.get(entry.action), ENDINGS.get(entry.action)
        if run.outcome and (move or ending) and (run.outcome, ending) != ("APPROVED", "SUPERSEDED"):
            self._fault("run-invalid", f"Run {run.number}: {entry} comes after the run had ended.")
            return
        run.outcome = ending or run.outcome
        recorded: Json | None = {}
        if "groundsSha256" in entry.facts:
            raw = self.parts.sound.get(entry.facts["decisionId"])
            recorded = self.grounds.setdefault(entry.facts["decisionId"], from_json(raw)) if raw else None
        if move and (entry.body is None or recorded is None):
            # That is erased, or named as a fault. Going on without it would only name its consequences.
            run.plan = None
        if run.plan is None or recorded is None:
            return
        wrong = list(grounds.about_another(run.plan, run.submitted.facts["snapshotHash"], recorded)) if recorded else []
        if move:
            wrong += move(Move(run.plan, entry, recorded, self.configuration, self._unsafe_files(run.plan)))
        for cause in wrong:
            self._fault("run-invalid", f"Run {run.number}: {_act(entry)} in {entry} does not hold: {cause}.")

    def _unsafe_files(self, plan: Plan) -> list[str]:
        if not self._unsafe:
            return []
        _, version = self.versions[str(plan.snapshot.document.version_id)]
        return [file["filename"] for file in (version or {})["attachments"] if file["attachmentId"] in self._unsafe]


def _act(entry: Told) -> str:
    if entry.action in ("TASK_APPROVED", "TASK_REJECTED", "WORKFLOW_OVERRIDDEN"):
        return f"the decision {entry.facts.get('decisionId')} by {entry.actor_name}"
    return {"WORKFLOW_APPROVED": "the approval", "WORKFLOW_REJECTED": "the rejection"}.get(entry.action, "what is told")
