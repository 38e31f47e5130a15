"""Everything a message can say, in English and Swedish."""

from app.notifications.model import Kind

# By kind: the subject, then the first line.
OPENINGS: dict[Kind, tuple[tuple[str, str], tuple[str, str]]] = {
    Kind.ASSIGNMENT: (
        ("To decide: {document}", "{document} is waiting for your decision."),
        ("Att attestera: {document}", "{document} väntar på ditt beslut."),
    ),
    Kind.REMINDER: (
        ("Reminder: {document}", "{document} is still waiting for your decision."),
        ("Påminnelse: {document}", "{document} väntar fortfarande på ditt beslut."),
    ),
    Kind.OVERDUE: (
        ("Overdue: {document}", "{document} has passed its deadline and is waiting for your decision."),
        ("Försenat: {document}", "Tidsfristen för {document} har gått ut, och ditt beslut saknas."),
    ),
    Kind.ESCALATION: (
        ("Escalated to you: {document}", "{document} was not decided in time, so it has come to you."),
        ("Eskalerat till dig: {document}", "{document} fick inget beslut i tid och har därför gått till dig."),
    ),
    Kind.ESCALATION_FAILED: (
        ("Escalation failed: {document}", "{document} could not be escalated, and stays where it is until you act."),
        ("Eskaleringen misslyckades: {document}", "{document} gick inte att eskalera och ligger kvar tills du agerar."),
    ),
    Kind.RETURNED: (
        ("Returned: {document}", "Nobody decided on {document} in time, so it is a draft again."),
        ("Återsänt: {document}", "Ingen beslutade om {document} i tid, så ärendet är ett utkast igen."),
    ),
    Kind.QUESTION: (
        ("A question for you: {document}", "{document} is paused until you have answered a question."),
        ("En fråga till dig: {document}", "Handläggningen av {document} är pausad tills du har svarat på en fråga."),
    ),
    Kind.ANSWER: (
        ("Answered: {document}", "Your question about {document} has an answer. The review waits for you to resume."),
        (
            "Besvarat: {document}",
            "Din fråga om {document} har fått svar. Granskningen väntar på att du återupptar den.",
        ),
    ),
    Kind.REJECTION: (
        ("Rejected: {document}", "{document} has been rejected. Open it to read why."),
        ("Avslaget: {document}", "{document} har avslagits. Öppna ärendet för att läsa varför."),
    ),
    Kind.APPROVAL: (
        ("Approved: {document}", "{document} has been approved."),
        ("Godkänt: {document}", "{document} har godkänts."),
    ),
    Kind.OVERRIDE_REQUEST: (
        ("Override to confirm: {document}", "An emergency override of {document} is waiting for a second operator."),
        ("Nödattest att bekräfta: {document}", "En nödattest av {document} väntar på en andra operatör."),
    ),
    Kind.OVERRIDE: (
        ("Emergency override: {document}", "{document} was approved by an emergency override, past its approvers."),
        ("Nödattest: {document}", "{document} godkändes med nödattest, förbi sina attestanter."),
    ),
    Kind.ACKNOWLEDGEMENT: (
        ("To acknowledge: {document}", "{document} is ready for you to read and acknowledge."),
        ("Att kvittera: {document}", "{document} finns nu att läsa och kvittera."),
    ),
    Kind.DISPUTE: (
        ("Disputed: {document}", "{document} has been disputed. Open it to read why."),
        ("Bestritt: {document}", "{document} har bestridits. Öppna ärendet för att läsa varför."),
    ),
    Kind.REMEDIATION: (
        ("To put right: {document}", "Another system has reported a problem with {document}, and a case is open."),
        ("Att åtgärda: {document}", "Ett annat system har rapporterat ett problem med {document}."),
    ),
    Kind.DIGEST: (
        ("Waiting for your decision: {count}", "These are waiting for your decision, the most urgent first."),
        ("Väntar på ditt beslut: {count}", "De här väntar på ditt beslut, med det mest brådskande först."),
    ),
    Kind.TEST: (
        ("Test message", "You asked for a test, and messages reach you here."),
        ("Testmeddelande", "Du bad om ett test, och meddelanden når dig här."),
    ),
}

PHRASES: dict[str, tuple[str, str]] = {
    "document": ("Document", "Dokument"),
    "step": ("Step: {name}", "Steg: {name}"),
    "deadline": ("Deadline: {moment}", "Tidsfrist: {moment}"),
    "due": ("{document}, due {moment}", "{document}, senast {moment}"),
    "delegated": ("You stand in for {name}.", "Du är ersättare för {name}."),
    "asked": ("Asked by {name}.", "Frågan kommer från {name}."),
    "more": ("The first {shown} are listed here.", "Här visas de första {shown}."),
    "open": ("Open in Attestary", "Öppna i Attestary"),
    "inbox": ("Open your inbox", "Öppna din inkorg"),
    "footer": ("Sent to {name} at {tenant}.", "Skickat till {name} på {tenant}."),
    "preferences": ("Choose which messages you get", "Välj vilka meddelanden du får"),
}
