"""The demo company of `attestary dev`, made over the API. Each part is skipped if it is there, so a start resumes."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import Literal

from app.dev.client import Client, Member
from app.dev.demo.files import EXAMPLES, examples_in, read_yaml
from app.kernel.canonical import Json
from app.kernel.clock import system_clock
from app.wiring.database import connect

SLUG = "demo"
_NAME = "Acme (demo company)"
_SYSTEM = "demo"
# Submitted last, so it tells that all the rest is there. What people have changed since is then left alone.
_LAST = "payslip"

_PROGRESS = """
    select t.display_name, array(select external_ref from documents d
                                  where d.tenant_id = t.id and external_system = %s and current_version_no > 0)
      from tenants t where slug = %s
"""


def demo_state(operator_url: str) -> Literal["absent", "partial", "complete", "taken"]:
    """`taken` means that someone has made a tenant of their own under the slug."""
    name, submitted = _progress(operator_url)
    if _LAST in submitted:
        return "complete"
    return "absent" if name is None else "partial" if name == _NAME else "taken"


def create_company(client: Client, operator_url: str) -> None:
    name, submitted = _progress(operator_url)
    if name is None:
        client.create_tenant(SLUG, _NAME, {"ref": "admin", "subject": "admin", "displayName": "Acme Administrator"})
    sign_in, today = partial(client.sign_in, SLUG), system_clock().date()
    directory = read_yaml(EXAMPLES / "directory.yaml")
    # A rate serves for only a few days. Yesterday in UTC has begun in every time zone.
    rates = [rate | {"date": str(today - timedelta(days=1))} for rate in directory.get("exchangeRates", [])]
    sign_in("admin").post("/directory/sync", directory | {"exchangeRates": rates})
    for example in examples_in("document-types"):
        sign_in("petra").put(f"/document-types/{example['typeKey']}", example["definition"])
    _publish_policies(sign_in("paula"), sign_in("petra"))
    for ref, sender, document_type, content in _documents(today):
        if ref not in submitted:
            body = {"documentType": document_type, "externalSystem": _SYSTEM, "externalRef": ref, "submit": True}
            sign_in(sender).post("/documents", body | {"content": {"legalEntityRef": "entity-se"} | content})


def _progress(operator_url: str) -> tuple[str | None, list[str]]:
    with connect(operator_url) as operator:
        name, submitted = operator.execute(_PROGRESS, [_SYSTEM, SLUG]).fetchone() or (None, [])
    return name, submitted


def _publish_policies(editor: Member, publisher: Member) -> None:
    known = {version["templateKey"]: version for version in editor.get("/templates", limit=200)["items"]}
    for definition in examples_in("policies"):
        body = {"definition": definition, "changeNote": "From the examples."}
        version = known.get(definition["templateKey"]) or editor.post("/templates", body)
        if version["status"] == "DRAFT":
            publisher.publish(version)


def _documents(today: date) -> Iterator[tuple[str, str, str, Json]]:
    """Each one's external ref, sender, type and content."""

    def day(offset: int) -> str:
        return str(today + timedelta(days=offset))

    def invoice(number: str, supplier: str, amount: str, currency: str, due_in: int, **more: object) -> Json:
        party = {"displayRef": number, "supplierRef": supplier.split()[0].lower(), "supplierName": supplier}
        return party | {"grossAmount": amount, "currency": currency, "dueDate": day(due_in), **more}

    payee = {"payeeAccounts": ["SE4550000000058398257466"]}
    shares = [
        {"amount": "2600.00", "costCenterRef": "cc-410", "description": "Server room"},
        {"amount": "3400.00", "costCenterRef": "cc-420", "description": "Offices"},
    ]
    invoices = {
        "large-invoice": invoice("F-7731", "Nordkabel AB", "18750.00", "SEK", 30, costCenterRef="cc-410", **payee),
        "split-invoice": invoice("2204", "Renfint Städ AB", "7500.00", "SEK", 14, lines=shares),
        "euro-invoice": invoice(
            "R-118", "Spreedruck GmbH", "1428.00", "EUR", 21, legalEntityRef="entity-de", costCenterRef="cc-500"
        ),
    }
    yield from ((ref, "erp", "SUPPLIER_INVOICE", content) for ref, content in invoices.items())

    sam, month = {"employeeRef": "E-12", "costCenterRef": "cc-410"}, {"periodStart": day(-29), "periodEnd": day(0)}
    trip = {"displayRef": "Conference trip", "grossAmount": "6240.00", "taxAmount": "668.57", "currency": "SEK"}
    yield "expense-claim", "sam", "EXPENSE_CLAIM", sam | trip
    yield "time-report", "sam", "TIME_REPORT", sam | month | {"projectRef": "new-office"}
    leave = {"periodStart": day(40), "periodEnd": day(44), "attributes": {"leaveType": "vacation", "days": 5}}
    yield "leave-request", "sam", "LEAVE_REQUEST", sam | leave
    yield _LAST, "pia", "PAYSLIP", sam | month | {"grossAmount": "48000.00", "currency": "SEK", "payrollDate": day(10)}
