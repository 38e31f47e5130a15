"""History in words, in English and Swedish."""

from collections import defaultdict
from typing import Literal

from app.queries.history import Happening

Language = Literal["en", "sv"]
LANGUAGES: tuple[Language, ...] = ("en", "sv")
# Who acts when nobody does.
THE_PRODUCT = "Attestary"

# Each is the English and the Swedish, filled from the entry's facts.
SENTENCES: dict[str, tuple[str, str]] = {
    "DOCUMENT_CREATED": ("{actor} created the document.", "{actor} skapade dokumentet."),
    "DRAFT_SAVED": (
        "{actor} edited the draft of version {versionNo}.",
        "{actor} ändrade utkastet till version {versionNo}.",
    ),
    "FILE_ATTACHED": ("{actor} attached {filename}.", "{actor} bifogade {filename}."),
    "FILE_REMOVED": ("{actor} removed {filename} from the draft.", "{actor} tog bort {filename} från utkastet."),
    "FILE_SCANNED": ("{filename} was scanned{scanState}.", "{filename} genomsöktes{scanState}."),
    "COMMENT_FILE_ATTACHED": (
        "{actor} added {filename} to a comment.",
        "{actor} bifogade {filename} till en kommentar.",
    ),
    "SUBMISSION_QUEUED": (
        "{actor} asked for the draft to be submitted once its files are clean.",
        "{actor} bad att utkastet skickas för attest när filerna är genomsökta.",
    ),
    "VERSION_SEALED": ("Version {versionNo} was sealed.", "Version {versionNo} låstes."),
    "SUBMISSION_REFUSED": (
        "The document could not be routed ({code}).",
        "Dokumentet kunde inte skickas för attest ({code}).",
    ),
    "DOCUMENT_AMENDED": (
        "{actor} reopened the document for a new version.",
        "{actor} öppnade dokumentet för en ny version.",
    ),
    "DOCUMENT_CANCELLED": ("{actor} cancelled the document.", "{actor} makulerade dokumentet."),
    "DOCUMENT_CORRECTED": (
        "{actor} corrected the document in step {stepKey}.",
        "{actor} rättade dokumentet i steget {stepKey}.",
    ),
    "DUPLICATE_DISMISSED": ("{actor} found that this is no duplicate.", "{actor} bedömde att det inte är en dubblett."),
    "HOLD_PLACED": ("{actor} put payment on hold.", "{actor} spärrade betalningen."),
    "HOLD_LIFTED": ("{actor} lifted the payment hold.", "{actor} hävde betalningsspärren."),
    "PAYMENT_RELEASED": ("{actor} was cleared to make a payment.", "{actor} fick klartecken för en betalning."),
    "RELEASE_VOIDED": ("{actor} voided a payment release.", "{actor} återkallade ett klartecken för betalning."),
    "DOWNSTREAM_ACKNOWLEDGED": ("{actor} reported {downstreamState}.", "{actor} rapporterade {downstreamState}."),
    "DOWNSTREAM_NOT_APPLIED": (
        "{actor} reported {downstreamState}, which left the state as it was.",
        "{actor} rapporterade {downstreamState}, vilket inte ändrade läget.",
    ),
    "REMEDIATION_OPENED": ("A remediation case was opened.", "Ett åtgärdsärende öppnades."),
    "REMEDIATION_RETRIED": ("{actor} asked for another try.", "{actor} begärde ett nytt försök."),
    "REMEDIATION_RECOVERED": ("The failure was overcome.", "Felet är avhjälpt."),
    "REMEDIATION_CLOSED": ("{actor} closed the remediation case.", "{actor} stängde åtgärdsärendet."),
    "OWNER_CHANGED": (
        "{owner} took the document over from {previousOwner}.",
        "{owner} tog över dokumentet från {previousOwner}.",
    ),
    "WORKFLOW_SUBMITTED": (
        "Version {documentVersionNo} was submitted under the template {templateKey}.",
        "Version {documentVersionNo} skickades för attest enligt mallen {templateKey}.",
    ),
    "WORKFLOW_APPROVED": ("The document was approved{mode}.", "Dokumentet attesterades{mode}."),
    "WORKFLOW_REJECTED": ("The document was rejected{disposition}.", "Dokumentet avslogs{disposition}."),
    "WORKFLOW_RESUMED": ("{actor} resumed the review.", "{actor} återupptog granskningen."),
    "WORKFLOW_WITHDRAWN": (
        "The document went back to its owner{reasonCode}.",
        "Dokumentet gick tillbaka till ägaren{reasonCode}.",
    ),
    "WORKFLOW_CANCELLED": ("{actor} cancelled the document.", "{actor} makulerade dokumentet."),
    "WORKFLOW_SUPERSEDED": ("This round of approval was superseded{reasonCode}.", "Attestrundan ersattes{reasonCode}."),
    "WORKFLOW_OVERRIDDEN": (
        "{actor} overrode the remaining approvals for incident {incidentRef}.",
        "{actor} nödattesterade förbi återstående attester för incidenten {incidentRef}.",
    ),
    "STEP_OMITTED": (
        "Step {stepKey} does not apply to this document.",
        "Steget {stepKey} gäller inte det här dokumentet.",
    ),
    "STEP_ACTIVATED": ("Step {stepKey} went to {tasks}.", "Steget {stepKey} gick till {tasks}."),
    "STEP_COMPLETED": ("Step {stepKey} was completed.", "Steget {stepKey} blev klart."),
    "STEP_SKIPPED": ("Step {stepKey} was skipped.", "Steget {stepKey} hoppades över."),
    "STEP_OVERDUE": ("Step {stepKey} passed its deadline.", "Tidsfristen för steget {stepKey} gick ut."),
    "STEP_ESCALATED": ("Step {stepKey} was escalated{action}.", "Steget {stepKey} eskalerades{action}."),
    "ESCALATION_FAILED": (
        "Step {stepKey} could not be escalated{reason}.",
        "Steget {stepKey} kunde inte eskaleras{reason}.",
    ),
    "REMINDER_DUE": ("A reminder fell due for {tasks}.", "Det blev dags att påminna {tasks}."),
    "TASK_APPROVED": (
        "{actor} approved step {stepKey}{actingFor}.",
        "{actor} attesterade steget {stepKey}{actingFor}.",
    ),
    "TASK_REJECTED": ("{actor} rejected step {stepKey}{actingFor}.", "{actor} avslog steget {stepKey}{actingFor}."),
    "TASK_SKIPPED": (
        "{assignee} was not asked again in step {stepKey}.",
        "{assignee} tillfrågades inte igen i steget {stepKey}.",
    ),
    "TASK_CANCELLED": (
        "The task of {assignee} in step {stepKey} ended{reason}.",
        "Uppgiften för {assignee} i steget {stepKey} avslutades{reason}.",
    ),
    "TASK_REASSIGNED": (
        "The task in step {stepKey} moved from {previousAssignee} to {assignee}{reason}.",
        "Uppgiften i steget {stepKey} flyttades från {previousAssignee} till {assignee}{reason}.",
    ),
    "APPROVER_ADDED": (
        "{assignee} was added to step {stepKey}{reason}.",
        "{assignee} lades till i steget {stepKey}{reason}.",
    ),
    "ADDED_APPROVER_DROPPED": (
        "{assignee}, who had been added, is not asked because no step applies.",
        "{assignee}, som hade lagts till, tillfrågas inte eftersom inget steg gäller.",
    ),
    "COMMENT_ADDED": ("{actor} commented.", "{actor} kommenterade."),
    "INVESTIGATION_OPENED": (
        "{actor} paused the review to ask {assignee}.",
        "{actor} pausade granskningen för att fråga {assignee}.",
    ),
    "INVESTIGATION_ANSWERED": ("{actor} answered the question.", "{actor} besvarade frågan."),
    "INVESTIGATION_REASSIGNED": (
        "{actor} passed the question to {assignee}.",
        "{actor} skickade frågan vidare till {assignee}.",
    ),
    "INVESTIGATION_WITHDRAWN": ("{actor} withdrew the question.", "{actor} drog tillbaka frågan."),
    "INVESTIGATION_CANCELLED": ("The question was closed{reason}.", "Frågan stängdes{reason}."),
    "OVERRIDE_REQUESTED": (
        "{actor} asked a second operator to confirm an override for incident {incidentRef}.",
        "{actor} bad en andra operatör bekräfta en nödattest för incidenten {incidentRef}.",
    ),
    "OVERRIDE_REVIEWED": ("{actor} reviewed the override{verdict}.", "{actor} granskade nödattesten{verdict}."),
    "ACKNOWLEDGEMENT_REQUESTED": (
        "{assignee} was asked to acknowledge the payslip.",
        "{assignee} ombads kvittera lönespecifikationen.",
    ),
    "PAYSLIP_ACKNOWLEDGED": ("{actor} acknowledged the payslip.", "{actor} kvitterade lönespecifikationen."),
    "PAYSLIP_DISPUTED": ("{actor} disputed the payslip.", "{actor} bestred lönespecifikationen."),
    "PAYSLIP_DISPUTE_RESOLVED": ("{actor} closed the dispute.", "{actor} avslutade bestridandet."),
}
# How a code ends a sentence. A code that is not here adds nothing.
_ENDINGS: dict[str, tuple[str, str]] = {
    "AUTOMATIC": (" automatically", " automatiskt"),
    "EMERGENCY_OVERRIDE": (" by emergency override", " genom nödattest"),
    "FINAL": (" for good", " slutgiltigt"),
    "RETURN": (" and can be corrected", " och kan rättas"),
    "DECIDED_BY_COLLEAGUE": (", since a colleague decided", " eftersom en kollega beslutade"),
    "OPTIONAL_LAPSED": (", since it was optional", " eftersom den var frivillig"),
    "TIMED_OUT": (", since time ran out", " eftersom tiden gick ut"),
    "OVERRIDDEN": (" by an emergency override", " genom en nödattest"),
    "WORKFLOW_APPROVED": (", since the document was approved", " eftersom dokumentet attesterades"),
    "WORKFLOW_REJECTED": (", since the document was rejected", " eftersom dokumentet avslogs"),
    "WORKFLOW_CANCELLED": (", since the document was cancelled", " eftersom dokumentet makulerades"),
    "WORKFLOW_WITHDRAWN": (", since the document was taken back", " eftersom dokumentet togs tillbaka"),
    "WORKFLOW_SUPERSEDED": (", since the approval started over", " eftersom attesten började om"),
    "CORRECTED": (" after a correction", " efter en rättelse"),
    "MIGRATED": (" by a move to today's policy", " genom en flytt till dagens regler"),
    "AMENDED": (" by an amendment", " genom en ändring"),
    "ESCALATED": (" by escalation", " genom eskalering"),
    "OFFBOARDED": (", since its holder has left", " eftersom innehavaren har slutat"),
    "CARRIED_OVER": (", as in the round before", ", liksom i förra rundan"),
    "REASSIGN": (" to another approver", " till en annan attestant"),
    "ADD_APPROVER": (" to one more approver", " till ytterligare en attestant"),
    "RETURN_TO_OWNER": (" back to the owner", " tillbaka till ägaren"),
    "APPROVE": (" and passed without a decision", " och passerade utan beslut"),
    "NOBODY_ELIGIBLE": (": nobody else may approve it", ": ingen annan får attestera det"),
    "ABOVE_CAP": (": the amount is above the cap", ": beloppet är över gränsen"),
    "NEVER_AUTOMATIC": (": this document always needs a person", ": dokumentet kräver alltid en person"),
    "PRECONDITION_UNMET": (": a precondition is not met", ": ett villkor är inte uppfyllt"),
    "APPROVER_ADDED": (": an added approver has yet to decide", ": en tillagd attestant har inte beslutat"),
    "UNSAFE_FILE": (": a file has failed a malware scan", ": en fil klarade inte genomsökningen"),
    "CLEAN": (" and no malware was found", " och ingen skadlig kod hittades"),
    "INFECTED": (" and malware was found", " och skadlig kod hittades"),
    "QUARANTINED": (" only in part, so it stays in quarantine", " bara delvis och ligger kvar i karantän"),
    "JUSTIFIED": (" and found it justified", " och fann den befogad"),
    "UNJUSTIFIED": (" and found it unjustified", " och fann den obefogad"),
}
_CODES = ("mode", "disposition", "reason", "reasonCode", "action", "verdict", "scanState")
_FOR = (" for {}", " för {}")


def sentence(happening: Happening, language: Language) -> str:
    """Names are put in as they are and never read as a format. An erased entry's facts show as an ellipsis."""
    index, facts = LANGUAGES.index(language), happening.facts
    values: dict[str, object] = defaultdict(lambda: "…", facts)
    values["actor"] = happening.actor_name or (THE_PRODUCT if happening.actor_id is None else "…")
    values["tasks"] = ", ".join(task["assignee"] for task in facts.get("tasks", ())) or "…"
    values["actingFor"] = _FOR[index].format(facts["actingFor"]) if "actingFor" in facts else ""
    values |= {name: _ENDINGS.get(facts.get(name, ""), ("", ""))[index] for name in _CODES}
    written = SENTENCES.get(happening.type)
    return written[index].format_map(values) if written else happening.type


def preferred(accept_language: str) -> Language:
    """The best of our languages by an Accept-Language header; English if it names neither."""
    weights: dict[str, float] = {}
    for part in accept_language[:500].lower().split(","):
        tag, _, weight = part.partition(";")
        try:
            weights.setdefault(tag.strip().partition("-")[0], float(weight.strip().removeprefix("q=") or 1))
        except ValueError:
            continue
    named = [tag for tag in weights if tag in LANGUAGES and weights[tag] > 0]
    return "sv" if max(named, key=weights.__getitem__, default="en") == "sv" else "en"
