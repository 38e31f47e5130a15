"""`attestary demo`: one invoice from upload to approval. Every outcome that it tells is read from the API's answers."""

import secrets
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

from app.api.bodies import FILE_LIMIT, MIB
from app.compiler.errors import NoEligibleApprover
from app.dev.client import Client, Member, Refused
from app.dev.demo.files import HERE, read_yaml
from app.dev.demo.stage import staged
from app.kernel.canonical import Json
from app.kernel.clock import system_clock
from app.wiring import checks
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging

Say = Callable[[str], None]
SignIn = Callable[[str], Member]


def run_demo(file: Path | None, say: Say) -> None:
    file = file or HERE / "invoice.xml"
    invoice, script = _read(file), read_yaml(HERE / "story.yaml")
    settings = checks.for_development()
    if "log_level" not in settings.model_fields_set:
        settings = settings.model_copy(update={"log_level": "error"})
    configure_logging(settings)
    where = "the database of ATTESTARY_DATABASE_URL" if settings.database_url else "a scratch PostgreSQL"
    say(f"Starting the API and the workers on {where}.")
    with staged(settings) as stage:
        sign_in = _found_company(stage.client, script, _chapter(say, "1. A company and its policy"))
        document = _upload(sign_in, file.name, invoice, script, _chapter(say, "2. The invoice arrives"))
        path = _submit(sign_in("erp"), document, _chapter(say, "3. It is submitted, and its plan is fixed"))
        state = _approve(sign_in, path, _chapter(say, "4. People approve"))
        _show_history(sign_in("erp"), path, _chapter(say, "5. The history"))
        tell = _chapter(say, "6. The events, from GET /events")
        events = stage.wait_for_feed(document["documentId"])
        for event in sign_in("erp").get("/events")["items"]:
            tell(f"{event['position']:>2}  {event['eventType']}")
        if settings.kafka_bootstrap_servers:
            stage.wait_for_kafka(document["documentId"], events)
            tell(f"Kafka has acknowledged all {events}, on the topic {settings.kafka_topic}.")
        else:
            tell("Set ATTESTARY_KAFKA_BOOTSTRAP_SERVERS to have them sent to Kafka too.")
    say("")
    say(f"Document {document['documentId']} is {state}")


def _read(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(FILE_LIMIT + 1)
    except OSError as error:
        raise CannotRun(
            f"Cannot read {file} ({error.strerror}). Name a UBL invoice, or none for the bundled one."
        ) from None
    if len(data) > FILE_LIMIT:
        raise CannotRun(f"{file} is larger than {FILE_LIMIT // MIB} MiB, the most that can be imported.")
    return data


def _chapter(say: Say, title: str) -> Say:
    say("")
    say(title)
    return lambda line: say(f"   {line}")


def _found_company(client: Client, script: Json, tell: Say) -> SignIn:
    slug = f"demo-{secrets.token_hex(4)}"
    client.create_tenant(slug, "Acme", {"ref": "admin", "subject": "admin", "displayName": "Acme Administrator"})
    sign_in = partial(client.sign_in, slug)
    sign_in("admin").post("/directory/sync", script["directory"])
    tell(f"Acme, an invented company, is the tenant {slug}.")
    draft = sign_in("paula").post("/templates", {"definition": script["template"], "changeNote": "The first policy."})
    sign_in("petra").publish(draft)
    tell("Paula drafts the policy for supplier invoices. It takes a second person, Petra, to publish it:")
    for step in draft["definition"]["steps"]:
        tell(f"- {step['key']}: {step['labels']['en']}.")
    return sign_in


def _upload(sign_in: SignIn, name: str, invoice: bytes, script: Json, tell: Say) -> Json:
    tell(f"The ERP uploads {name}, for the IT cost centre.")
    coding = {"legalEntityRef": "entity-se", "costCenterRef": "cc-410"}
    document = sign_in("erp").post("/documents/import", params=coding, content=invoice)
    content, currency = document["content"], document["content"]["currency"]
    tell(
        f"It is {'credit note' if content.get('isCredit') else 'invoice'} {content['displayRef']} "
        f"from {content.get('supplierName') or content['supplierRef']}: {_readable(content['grossAmount'])} {currency}"
        + (f", due {content['dueDate']}." if "dueDate" in content else ", with no due date.")
    )
    for warning in document["warnings"]:
        tell(f"Warning: {warning['message']}")
    if currency != "SEK":
        rate = script["illustrativeRates"].get(currency, "1")
        # Yesterday in UTC has begun in every time zone.
        day = (system_clock().date() - timedelta(days=1)).isoformat()
        rates = [{"date": day, "from": currency, "to": "SEK", "rate": rate}]
        sign_in("admin").post("/directory/sync", {"exchangeRates": rates})
        tell(
            f"The policy counts in SEK. The demo adds an illustrative rate, not a real one: 1 {currency} = {rate} SEK."
        )
    return document


def _readable(amount: str) -> str:
    """With at least two decimals, and never rounded."""
    return f"{Decimal(amount):,.{max(2, len(amount.partition('.')[2]))}f}"


def _submit(erp: Member, document: Json, tell: Say) -> str:
    """The workflow's path."""
    body = {"documentVersionId": document["draftVersionId"]}
    try:
        submitted = erp.post(f"/documents/{document['documentId']}/submit", body, document["etag"])
    except Refused as refusal:
        if refusal.code != NoEligibleApprover.code:
            raise
        raise CannotRun(
            *refusal.reasons,
            "The amount is above the 50,000 SEK that Acme's finance approvers may approve, so the invoice stays a "
            "draft. Try a smaller one.",
        ) from None
    path = f"/workflows/{submitted['workflowId']}"
    workflow = erp.get(path)
    for step in workflow["snapshot"]["steps"]:
        names = [task["displayName"] for task in workflow["tasks"] if task["stepKey"] == step["key"]]
        because = f", because {step['includedBecause']}" if step.get("includedBecause") else ""
        tell(f"- {step['key']}: {(' or ' if step['mode'] == 'ANY_OF' else ' and ').join(names)}{because}")
    for step in workflow["snapshot"]["omittedSteps"]:
        tell(f"- {step['key']} is left out, because {step['omittedBecause']}")
    tell(f"The plan's hash is {workflow['snapshotHash']}.")
    return path


def _approve(sign_in: SignIn, path: str, tell: Say) -> str:
    """The state in which the workflow ends."""
    while True:
        workflow = sign_in("erp").get(path)
        task = next((task for task in workflow["tasks"] if task["state"] == "ACTIONABLE"), None)
        if task is None:
            return str(workflow["state"])
        approver = sign_in(task["memberRef"])
        (item,) = approver.get("/inbox")["items"]
        decided = approver.post(f"/tasks/{item['taskId']}/approve", {}, item["etag"])
        then = f"The step {decided['nextStep']['key']} is next." if decided["nextStep"] else "No step is left."
        tell(f"{task['displayName']} finds it in the inbox ({item['assignmentReason']}) and approves. {then}")


def _show_history(erp: Member, path: str, tell: Say) -> None:
    for event in erp.get(f"{path}/history", limit=200)["events"]:
        facts, who = event["facts"], event["actor"]["displayName"]
        if event["type"] == "TASK_CANCELLED":
            who += f" decided, so {facts['assignee']} need not"
        tell(f"{event['occurredAt']}  {event['type']:<19} {facts.get('stepKey', ''):<14} {who}")
