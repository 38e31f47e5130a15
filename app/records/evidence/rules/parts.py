"""Opening what an entry commits to. Nothing is read before its digest has been checked."""

from app.audit.model import ERASED
from app.kernel.canonical import labelled, sha256
from app.records.evidence.model import UNREADABLE, Dossier, Fault, Part, Told

_NOUNS = {
    Part.FACTS: "record of facts",
    Part.VERSION: "document version",
    Part.SNAPSHOT: "plan",
    Part.GROUNDS: "decision",
    Part.COMMENT: "comment",
    Part.POLICY: "policy",
}
# No outcome depends on these, so a pack may leave their facts out for a reader who must not see them.
OF_COMMENTS = ("COMMENT_ADDED", "COMMENT_FILE_ATTACHED", "COMMENT_FILE_SCANNED", "SCAN_REQUESTED")


def named_by(entry: Told) -> list[tuple[Part, str, str]]:
    """The bodies that an entry commits to, each with its id and digest."""
    facts, named = entry.facts, []
    if entry.action == "VERSION_SEALED" and facts:
        named.append((Part.VERSION, entry.target_id, str(facts.get("contentSha256"))))
    elif entry.action == "WORKFLOW_SUBMITTED" and facts:
        named.append((Part.SNAPSHOT, entry.workflow_id, str(facts.get("snapshotHash"))))
    if "groundsSha256" in facts:
        named.append((Part.GROUNDS, str(facts.get("decisionId")), str(facts["groundsSha256"])))
    if "commentSha256" in facts:
        named.append((Part.COMMENT, str(facts.get("commentId")), str(facts["commentSha256"])))
    return named


class Parts:
    def __init__(self, dossier: Dossier, faults: list[Fault]) -> None:
        self._dossier, self._faults = dossier, faults
        self.erasure = next((entry for entry in reversed(dossier.chain) if entry.action == ERASED and entry.body), None)
        # By id: all that was asked for, and the bodies that were sound.
        self.asked: dict[str, Part] = {}
        self.sound: dict[str, bytes] = {}

    def is_erased(self, entry: Told) -> bool:
        return self.erasure is not None and entry.chain_no < self.erasure.chain_no

    def check_entry(self, entry: Told) -> None:
        self.check_facts(entry, excused=self.is_erased(entry))
        for part, owner_id, digest in named_by(entry):
            withheld = part is Part.COMMENT and owner_id in self._dossier.withheld
            self.open(part, owner_id, digest, entry, excused=withheld or self.is_erased(entry))

    def check_facts(self, entry: Told, *, excused: bool = False) -> None:
        self.asked[entry.id] = Part.FACTS
        withheld = entry.action in OF_COMMENTS and entry.id in self._dossier.withheld
        if entry.body is None and not (entry.raw is None and (excused or withheld)):
            self._faults.append(unsound(Part.FACTS, entry.id, str(entry), entry.raw))

    def open(self, part: Part, owner_id: str, digest: str, entry: Told, *, excused: bool = False) -> bytes | None:
        body, first = self._dossier.bodies.get(owner_id), owner_id not in self.asked
        self.asked[owner_id] = part
        if body and labelled(sha256(body)) == digest:
            self.sound[owner_id] = body
            return body
        if (first or owner_id in self.sound) and not (body is None and excused):
            self._faults.append(unsound(part, owner_id, str(entry), body))
        return None


def unsound(part: Part, owner_id: str, entry: str, body: bytes | None) -> Fault:
    if body is None:
        return Fault("content-missing", f"The {_NOUNS[part]} {owner_id} of {entry} is gone, with no erasure on record.")
    if body == UNREADABLE:
        told = "is not the one that the product wrote: it was changed or added in the database"
        return Fault("content-altered", f"The {_NOUNS[part]} {owner_id} {told}. It belongs to {entry}.")
    return Fault("content-altered", f"The {_NOUNS[part]} {owner_id} is not the one that {entry} recorded.")
