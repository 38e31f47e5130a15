"""A company whose invoices each take three approvals in sequence."""

from contextlib import closing
from dataclasses import dataclass
from itertools import count
from typing import Any

from app.dev.demo.files import HERE, read_yaml
from benchmarks.client import Api
from benchmarks.production import Production

APPROVERS = ("anna", "bo", "fia")


@dataclass(frozen=True, slots=True)
class Approval:
    """A request that is ready to send."""

    token: str
    path: str
    etag: str | None = None

    def send(self, api: Api) -> None:
        api.send(self.token, "POST", self.path, {}, self.etag)


def approve_all(api: Api, approvals: list[Approval]) -> None:
    for approval in approvals:
        approval.send(api)


def invoice(number: int) -> dict[str, str]:
    content = {"displayRef": f"F-{number}", "supplierRef": f"supplier-{number}", "legalEntityRef": "entity-se"}
    return content | {"costCenterRef": "cc-410", "grossAmount": "18750.00", "currency": "SEK"}


class Tenant:
    """Making one creates it, with its people and its policy."""

    def __init__(self, stage: Production, port: int, slug: str = "bench") -> None:
        self.slug, self.path = slug, f"/v1/tenants/{slug}"
        self.tokens = {subject: stage.token(subject) for subject in ("admin", "paula", "petra", "erp", *APPROVERS)}
        self._numbers = count()
        script, tokens = read_yaml(HERE / "story.yaml"), self.tokens
        admin = {"ref": "admin", "subject": "admin", "displayName": "Admin"}
        with closing(Api(port)) as api:
            api.call(tokens["admin"], "POST", "/v1/tenants", {"slug": slug, "displayName": "Bench", "admin": admin})
            api.call(tokens["admin"], "POST", f"{self.path}/directory/sync", script["directory"])
            body = {"definition": script["template"], "changeNote": "For the benchmark."}
            draft = api.call(tokens["paula"], "POST", f"{self.path}/templates", body)
            publish = f"{self.path}/templates/{draft['templateKey']}/versions/1/publish"
            api.call(tokens["petra"], "POST", publish, {}, draft["etag"])

    def submit(self, api: Api) -> Any:
        """Creates and submits a new invoice in one request, and gives the answer."""
        number = next(self._numbers)
        body = {"documentType": "SUPPLIER_INVOICE", "externalRef": str(number), "content": invoice(number)}
        return api.call(self.tokens["erp"], "POST", f"{self.path}/documents", body | {"submit": True})

    def approvals(self, api: Api, submitted: Any) -> list[Approval]:
        """What takes a submitted invoice to its outcome, in order."""
        workflow = self.read(api, "erp", f"/workflows/{submitted['workflow']['workflowId']}")
        tasks = {task["memberRef"]: task["taskId"] for task in workflow["tasks"]}
        return [
            Approval(self.tokens[ref], f"{self.path}/tasks/{tasks[ref]}/approve", f'"workflow:{version}"')
            for version, ref in enumerate(APPROVERS)
        ]

    def read(self, api: Api, subject: str, path: str) -> Any:
        return api.call(self.tokens[subject], "GET", self.path + path)
