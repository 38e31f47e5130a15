"""A tenant and its people, who use the product over HTTP as its users do."""

import copy
import secrets
import uuid
from functools import cache
from types import SimpleNamespace

from tests.support.sealed import in_clear


def _person(ref, *roles, **more):
    return {
        "ref": ref,
        "subject": ref,
        "displayName": ref.title(),
        "employeeRef": f"E-{ref}",
        "roles": list(roles),
        **more,
    }


DIRECTORY = {
    "legalEntities": [
        {"ref": "entity-se", "name": "Acme AB", "currency": "SEK", "timeZone": "Europe/Stockholm", "holidays": "SE"},
        {"ref": "entity-de", "name": "Acme GmbH", "currency": "EUR", "timeZone": "Europe/Berlin", "holidays": "DE"},
    ],
    "members": [
        _person("paula", "policy-editor"),
        _person("petra", "policy-publisher"),
        _person("erp", "integration", kind="SERVICE", employeeRef=None),
        _person("sam", "submitter", managerRef="anna"),
        _person("anna", "reviewer", "submitter", managerRef="bo"),
        _person("carl", "reviewer", managerRef="bo"),
        _person("bo", "reviewer", groups=["budget-owners"], managerRef="cecilia"),
        _person("cecilia", "reviewer"),
        _person("fia", "reviewer", "finance-approver"),
        _person("filip", "reviewer", "finance-approver"),
        _person("pia", "submitter", clearances=["PAYROLL"]),
        _person("hanna", "reviewer", "payroll-approver", clearances=["PAYROLL"]),
        _person("wanda", "workflow-admin"),
        _person("audrey", "auditor"),
        _person("olle"),
    ],
    "costCenters": [
        {"ref": "cc-400", "name": "Operations", "ownerRef": "bo"},
        {"ref": "cc-410", "name": "IT", "ownerRef": "anna", "parentRef": "cc-400"},
        {"ref": "cc-420", "name": "Facilities", "ownerRef": "carl", "parentRef": "cc-400"},
        {"ref": "cc-490", "name": "Nobody's", "parentRef": "cc-400"},
    ],
}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refusal(response):
    """The status and code of a problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def pointers(response):
    """The places that a 422 names."""
    assert response.status_code == 422, response.text
    return {error["pointer"] for error in response.json()["errors"]}


class Person:
    def __init__(self, company, ref, scopes=None, acr=None):
        self.company, self.ref, self._scopes, self._acr = company, ref, scopes, acr

    def with_token(self, *scopes, acr=None):
        return Person(self.company, self.ref, scopes or None, acr)

    @property
    def id(self):
        return self.company.membership_ids()[self.ref]

    def request(self, method, path, json=None, *, etag=None, key=None, headers=None, **options):
        """`path` is within the tenant. A header given as None is left out."""
        usual = {
            "Authorization": f"Bearer {self.company.deployment.token(self.ref, self._scopes, self._acr)}",
            "Idempotency-Key": None if method == "GET" else key or str(uuid.uuid4()),
            "If-Match": etag,
        }
        sent = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
        return self.company.http.request(
            method, f"/v1/tenants/{self.company.slug}{path}", json=json, headers=sent, **options
        )

    def get(self, path, **params):
        return self.request("GET", path, params=params or None)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.request("PUT", path, json, **options)

    def drafts(self, body):
        return Document(self, ok(self.post("/documents", body), 201)["documentId"])

    def submits(self, body):
        return Document(self, ok(self.tries_to_submit(body), 201)["documentId"])

    def tries_to_submit(self, body):
        return self.post("/documents", body | {"submit": True})

    def inbox(self, **params):
        return ok(self.get("/inbox", limit=200, **params))["items"]

    def task_for(self, document):
        """The inbox item, as a page that is left open would hold it."""
        (item,) = (item for item in self.inbox() if item["document"]["id"] == document.id)
        return item

    def tries_to_approve(self, task, etag=None, key=None, **body):
        return self.post(f"/tasks/{task['taskId']}/approve", body, etag=etag or task["etag"], key=key)

    def tries_to_reject(self, task, etag=None, key=None, **body):
        body = {"comment": "Wrong project."} | body
        return self.post(f"/tasks/{task['taskId']}/reject", body, etag=etag or task["etag"], key=key)

    def approves(self, document, **body):
        return ok(self.tries_to_approve(self.task_for(document), **body))

    def rejects(self, document, **body):
        return ok(self.tries_to_reject(self.task_for(document), **body))


class Document:
    """Always read afresh, by whoever created it."""

    def __init__(self, reader, document_id):
        self.reader, self.id, self.path = reader, document_id, f"/documents/{document_id}"

    def read(self):
        return ok(self.reader.get(self.path))

    @property
    def state(self):
        return self.read()["state"]

    @property
    def workflow_id(self):
        return self.read()["workflow"]["workflowId"]

    @property
    def workflow(self):
        return ok(self.reader.get(f"/workflows/{self.workflow_id}"))

    @property
    def history(self):
        return ok(self.reader.get(f"/workflows/{self.workflow_id}/history", limit=200))["events"]

    @property
    def plan(self):
        """Who was asked, by step."""
        return {
            step["key"]: sorted(task["memberRef"] for task in step["tasks"])
            for step in self.workflow["snapshot"]["steps"]
        }

    @property
    def waiting_for(self):
        return sorted(task["memberRef"] for task in self.workflow["tasks"] if task["state"] == "ACTIONABLE")

    def task_of(self, ref, step=None):
        """The member's first task, whatever its state."""
        return next(t for t in self.workflow["tasks"] if t["memberRef"] == ref and step in (None, t["stepKey"]))

    def tries_to_edit(self, by=None, **changes):
        current = self.read()
        content = {name: value for name, value in (current["content"] | changes).items() if value is not None}
        return (by or self.reader).put(f"{self.path}/draft", {"content": content}, etag=current["etag"])

    def tries_to_submit(self, by=None):
        current = self.read()
        body = {"documentVersionId": current["draftVersionId"] or current["currentVersionId"]}
        return (by or self.reader).post(f"{self.path}/submit", body, etag=current["etag"])

    def resubmit(self, by=None, **changes):
        ok(self.tries_to_edit(by, **changes))
        return ok(self.tries_to_submit(by), 201)


class Company:
    """Any other attribute is the person of that ref: `acme.anna`. `acme.admin` is the first administrator."""

    def __init__(self, deployment, directory=DIRECTORY):
        self.deployment, self.http, self.slug = deployment, deployment.http, f"acme-{secrets.token_hex(5)}"
        admin = {"ref": "admin", "subject": "admin", "displayName": "Admin"}
        created = self.http.post(
            "/v1/tenants",
            json={"slug": self.slug, "displayName": "Acme", "admin": admin},
            headers={
                "Authorization": f"Bearer {deployment.token('platform', ('platform',))}",
                "Idempotency-Key": self.slug,
            },
        )
        self.id = ok(created, 201)["tenantId"]
        self.syncs(**directory)

    def __getattr__(self, ref):
        if ref.startswith("_"):
            raise AttributeError(ref)
        return Person(self, ref)

    def through(self, http):
        """The same tenant, reached through another API process."""
        other = copy.copy(self)
        other.http = http
        return other

    def syncs(self, **sections):
        return ok(self.admin.post("/directory/sync", sections))

    def changes(self, ref, **fields):
        return self.syncs(members=[{"ref": ref, **fields}])

    def hires(self, *refs, roles=("reviewer",), **fields):
        self.syncs(members=[_person(ref, *roles, **fields) for ref in refs])
        return [Person(self, ref) for ref in refs]

    def drafts_template(self, definition):
        return ok(self.paula.post("/templates", {"definition": definition, "changeNote": "For a test."}), 201)

    def tries_to_publish(self, version, **body):
        path = f"/templates/{version['templateKey']}/versions/{version['versionNo']}/publish"
        return self.petra.post(path, body, etag=version["etag"])

    def publishes(self, definition, **body):
        return ok(self.tries_to_publish(self.drafts_template(definition), **body))

    def membership_ids(self):
        return {row.ref: str(row.id) for row in self.rows("memberships")}

    def rows(self, table, condition="true", *params):
        """This tenant's rows of a table, as the database has them, but decrypted."""
        query = f"select * from {table} where tenant_id = %s and {condition}"
        return in_clear(self.deployment, table, self.deployment.sql(query, self.id, *params))

    def events(self, document):
        """The envelopes that were stored for a document, in order."""
        rows = self.rows("outbox_events", "document_id = %s order by document_event_sequence", document.id)
        return [row.payload for row in rows]


def company_under_dev(http):
    """A new tenant of the running `attestary dev` that `http` calls."""

    @cache
    def token(subject, scopes=None, acr=None):
        return http.post("/dev/token", json={"subject": subject, "scopes": scopes}).json()["accessToken"]

    return Company(SimpleNamespace(http=http, token=token))
