"""One day of a company's documents, made through the API."""

import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from app.dev.demo.files import HERE, read_yaml
from benchmarks.client import Api
from benchmarks.load import closed_loop, connected
from benchmarks.production import Production, Service

PATH = "/v1/tenants/bench"
DAY = 1000
# Stands in each number where a copy has its day's.
MARK = "zzzz"

OWNERS = [f"owner{number}" for number in range(20)]
APPROVER, DELEGATORS, CLEARING = OWNERS[0], OWNERS[1:4], OWNERS[4:9]
DELEGATE, EMPLOYEE = "dana", "eva"
# So many of a day's documents wait for each. The tasks of `CLEARING` are there to be approved.
_WAITING = {APPROVER: 6} | dict.fromkeys([*DELEGATORS, *CLEARING], 3)
_REJECTED, _CLAIMS = 30, 20
# Of a day's invoices: one large supplier, one small, and 300 others.
LARGE, SMALL = "Nordisk Frakt AB", "Ekdahls Bageri AB"
_INVOICES_OF = {LARGE: 100, SMALL: 6}
_PLACES = "Berg Dal Fors Gran Hav Holm Lind Lund Mal Norr Sand Sjö Skog Sten Sund Syd Tall Vik Väst Öst"
_TRADES = "Bygg Data El Energi Fastighet Industri Juridik Kontor Livs Media Metall Resor Städ Transport Tryck"
_OTHERS = [f"{place} {trade} AB" for place in _PLACES.split() for trade in _TRADES.split()]
_SUPPLIERS = [LARGE, SMALL, *_OTHERS]


@dataclass(frozen=True, slots=True)
class Paper:
    number: str
    # None for an expense claim.
    supplier: str | None
    owner: str
    amount: float
    issued: date
    fate: str = "approve"

    def request(self) -> dict[str, Any]:
        center = f"cc-{self.owner}"
        content: dict[str, Any] = {
            "displayRef": f"F-{self.number}",
            "legalEntityRef": "entity-se",
            "costCenterRef": center,
            "grossAmount": f"{self.amount:.2f}",
            "currency": "SEK",
            "issueDate": str(self.issued),
            "dueDate": str(self.issued + timedelta(30)),
            "lines": [{"amount": f"{self.amount:.2f}", "description": "As ordered", "accountRef": "4010"}],
        }
        if self.supplier:
            account = f"BG 5050-{_SUPPLIERS.index(self.supplier):04}"
            content |= {"supplierRef": ref_of(self.supplier), "supplierName": self.supplier, "payeeAccounts": [account]}
        else:
            content["employeeRef"] = EMPLOYEE
        kind = "SUPPLIER_INVOICE" if self.supplier else "EXPENSE_CLAIM"
        return {"documentType": kind, "externalRef": self.number, "content": content, "submit": True}


def ref_of(supplier: str) -> str:
    return f"S{_SUPPLIERS.index(supplier):03}"


def papers(today: date) -> list[Paper]:
    """The same day each time, but for its date."""
    dice = random.Random(1)
    suppliers: list[str | None] = [name for name, count in _INVOICES_OF.items() for _ in range(count)]
    suppliers += [None] * _CLAIMS
    suppliers += dice.choices(_OTHERS, [1 / (rank + 10) for rank in range(len(_OTHERS))], k=DAY - len(suppliers))
    fates = [(owner, "wait") for owner, count in _WAITING.items() for _ in range(count)]
    fates += [(dice.choice(OWNERS), "reject") for _ in range(_REJECTED)]
    fates += [(dice.choice(OWNERS), "approve") for _ in range(DAY - len(fates))]
    dice.shuffle(suppliers)
    dice.shuffle(fates)
    return [
        Paper(
            f"{MARK}{number:03}",
            supplier,
            owner,
            min(dice.lognormvariate(8.7, 1.1), 49_000),
            today - timedelta(dice.randrange(4)),
            fate,
        )
        for number, (supplier, (owner, fate)) in enumerate(zip(suppliers, fates, strict=True))
    ]


class People:
    """Sends requests as a member of the company."""

    def __init__(self, stage: Production) -> None:
        names = ("admin", "paula", "petra", "erp", "bo", "fia", DELEGATE, EMPLOYEE, *OWNERS)
        self.tokens = {name: stage.token(name) for name in names}

    def get(self, api: Api, who: str, path: str) -> Any:
        return api.call(self.tokens[who], "GET", PATH + path)

    def post(self, api: Api, who: str, path: str, body: object, etag: str | None = None) -> Any:
        return api.call(self.tokens[who], "POST", PATH + path, body, etag)


def work_a_day(stage: Production, service: Service, day: Sequence[Paper]) -> None:
    people = People(stage)
    with closing(Api(service.port)) as api:
        _found(api, people)
        ((delegate,),) = stage.sql("select id::text from memberships where ref = %s", DELEGATE)
        until = datetime.now(UTC) + timedelta(days=300)
        for name in DELEGATORS:
            lending = {"delegateMembershipId": delegate, "validUntil": until.isoformat(), "reason": "On leave."}
            people.post(api, name, "/delegations", lending)
    with connected(service, 4) as clients:
        closed_loop(clients, day, lambda api, paper: _handle(api, people, paper))


def _found(api: Api, people: People) -> None:
    story = read_yaml(HERE / "story.yaml")
    directory, template = story["directory"], story["template"]
    directory["members"] += [_member(name, "reviewer") for name in (*OWNERS, DELEGATE)]
    directory["members"].append(_member(EMPLOYEE, "submitter") | {"employeeRef": EMPLOYEE})
    directory["costCenters"] = [{"ref": f"cc-{name}", "name": name, "ownerRef": name} for name in OWNERS]
    template["documentTypes"].append("EXPENSE_CLAIM")
    admin = {"ref": "admin", "subject": "admin", "displayName": "Admin"}
    api.call(people.tokens["admin"], "POST", "/v1/tenants", {"slug": "bench", "displayName": "Bench", "admin": admin})
    people.post(api, "admin", "/directory/sync", directory)
    draft = people.post(api, "paula", "/templates", {"definition": template, "changeNote": "For the benchmark."})
    people.post(api, "petra", f"/templates/{draft['templateKey']}/versions/1/publish", {}, draft["etag"])


def _member(name: str, role: str) -> dict[str, Any]:
    return {"ref": name, "subject": name, "displayName": name.title(), "roles": [role]}


def _handle(api: Api, people: People, paper: Paper) -> None:
    submitted = people.post(api, "erp" if paper.supplier else EMPLOYEE, "/documents", paper.request())
    if paper.fate == "wait":
        return
    workflow = people.get(api, "erp", f"/workflows/{submitted['workflow']['workflowId']}")
    tasks = {task["memberRef"]: task["taskId"] for task in workflow["tasks"]}
    if paper.fate == "reject":
        why = {"comment": "We did not order this."}
        people.post(api, paper.owner, f"/tasks/{tasks[paper.owner]}/reject", why, '"workflow:0"')
        return
    for version, name in enumerate(name for name in (paper.owner, "bo", "fia") if name in tasks):
        people.post(api, name, f"/tasks/{tasks[name]}/approve", {}, f'"workflow:{version}"')
