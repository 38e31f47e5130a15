"""Playing documents.yaml over the API: the demo company's documents, and what people have done with them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from app.dev.client import Member, Refused
from app.dev.demo import papers
from app.kernel.canonical import Json

SYSTEM = "demo"
_BUYERS = {"entity-se": "Acme AB", "entity-de": "Acme GmbH"}
_DAYS = ("dueDate", "periodStart", "periodEnd", "payrollDate")


@dataclass(frozen=True, slots=True)
class Player:
    script: Json
    sign_in: Callable[[str], Member]
    today: date
    # The ids of the documents that exist, by external reference.
    ids: dict[str, str]

    def acts_left(self, done: Mapping[str, int]) -> list[tuple[Json, Json]]:
        """Each with its document, oldest first. `done` counts the acts that an earlier start got through."""
        left = []
        for entry in self.script["documents"]:
            sender = entry.get("by", "erp" if "supplier" in entry else "sam")
            acts = [{"ago": entry["ago"], "by": sender, "do": "submit"}, *entry.get("acts", [])]
            left += [(entry, act) for act in acts[done.get(entry["ref"], 0) :]]
        return sorted(left, key=lambda pair: -float(pair[1]["ago"]))

    def play(self, entry: Json, act: Json) -> None:
        person = self.sign_in(act["by"])
        if act["do"] == "submit":
            return self._submit(person, entry)
        path = f"/documents/{self.ids[entry['ref']]}"
        document = person.get(path)
        if act["do"] == "resubmit":
            content = self._content(entry | {"lines": act["lines"]})
            draft = person.put(f"{path}/draft", {"content": content}, document["etag"])
            person.post(f"{path}/submit", {"documentVersionId": draft["draftVersionId"]}, draft["etag"])
            return None
        run, tag = f"/workflows/{document['workflow']['workflowId']}", document["workflow"]["etag"]
        if act["do"] == "ask":
            asked = self.sign_in(act["of"]).get("/me")["membershipId"]
            person.post(f"{run}/investigations", {"investigatorMembershipId": asked, "question": act["question"]}, tag)
            return None
        waiting = {task["memberRef"]: task for task in person.get(run)["tasks"] if task["state"] == "ACTIONABLE"}
        said: Json = {key: act[key] for key in ("comment", "disposition") if key in act}
        person.post(f"/tasks/{waiting[act['by']]['taskId']}/{act['do']}", said, tag)
        return None

    def _submit(self, sender: Member, entry: Json) -> None:
        content, existed = self._content(entry), entry["ref"] in self.ids
        if existed:
            draft = sender.get(f"/documents/{self.ids[entry['ref']]}")
        else:
            names = {"documentType": entry.get("type", "SUPPLIER_INVOICE"), "externalSystem": SYSTEM}
            draft = sender.post("/documents", names | {"externalRef": entry["ref"], "content": content})
            self.ids[entry["ref"]] = draft["documentId"]
        path = f"/documents/{draft['documentId']}"
        if "lines" in entry and not (existed and sender.get(f"{path}/attachments")["items"]):
            name, data = _paper(entry, content)
            draft = sender.post(f"{path}/attachments", params={"filename": name}, content=data)
        try:
            sender.post(f"{path}/submit", {"documentVersionId": draft["draftVersionId"]}, draft["etag"])
        except Refused as refusal:
            if refusal.code != entry.get("refusal"):
                raise

    def _content(self, entry: Json) -> Json:
        content: Json = {"legalEntityRef": "entity-se", "costCenterRef": "cc-410"}
        if ref := entry.get("supplier"):
            supplier = self.script["suppliers"][ref]
            content |= {"supplierRef": ref, "supplierName": supplier["name"], "payeeAccounts": [supplier["account"]]}
        else:
            content["employeeRef"] = "E-12"
        if "lines" in entry:
            content |= _priced(entry["lines"], entry.get("vat", 25)) | {
                "issueDate": self._day(-int(float(entry["ago"])) - 2)
            }
        given = entry["content"]
        return content | {key: self._day(value) if key in _DAYS else value for key, value in given.items()}

    def _day(self, offset: int) -> str:
        return str(self.today + timedelta(days=offset))


def _priced(rows: list[list[str]], vat: int) -> Json:
    net = sum(Decimal(row[1]) for row in rows)
    tax = net * Decimal(vat) / 100
    fields = ("description", "amount", "accountRef", "costCenterRef")
    lines = [dict(zip(fields, row, strict=False)) | {"amount": f"{Decimal(row[1]):.2f}"} for row in rows]
    return {"lines": lines, "taxAmount": f"{tax:.2f}", "grossAmount": f"{net + tax:.2f}", "currency": "SEK"}


def _paper(entry: Json, content: Json) -> tuple[str, bytes]:
    if "shop" in entry:
        return f"{entry['shop']}.jpg", papers.receipt_photo(content, entry["shop"])
    return f"{content['displayRef']}.pdf", papers.invoice_pdf(content, _BUYERS[content["legalEntityRef"]])
