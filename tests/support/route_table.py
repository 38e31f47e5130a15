"""Every route of the application, and a well-formed request for each, worked out from its OpenAPI description."""

import re
import uuid
from dataclasses import dataclass

from app.api.admission import AdmittingRoute
from app.api.application import create_app
from app.kernel.actor import Scope
from tests.support.invoices import ubl_invoice
from tests.support.resources import CHOSEN, NEVER_MISSING, QUALIFIERS, RESOURCES

APP = create_app(None)
ALL_SCOPES = tuple(scope.name.lower() for scope in Scope)

# By operation id, where the schema does not say enough: fields of the `json` or the `params`, or a file's `content`.
BEYOND_THE_SCHEMA = {}

_FORMATS = {
    "uuid": "019c9f47-0000-7000-8000-000000000001",
    "date": "2027-01-29",
    "date-time": "2027-01-29T08:00:00Z",
    "duration": "P1D",
    "uri": "https://receiver.example/hook",
}
_WORDS = ("sample", "SAMPLE", "SEK", "1.00", "en", "anna@acme.example", '"task:0"')


def sample(schema):
    """The least value that a schema accepts."""
    if "$ref" in schema:
        return sample(APP.openapi()["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("enum") or schema.get("examples"):
        return choices[0]
    if alternatives := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return sample(alternatives[0])
    match schema.get("type"):
        case "string" if schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        case "string":
            words = (word.ljust(schema.get("minLength", 0), word[-1])[: schema.get("maxLength")] for word in _WORDS)
            return next((word for word in words if re.search(schema.get("pattern", ""), word)), _WORDS[0])
        case "integer" | "number":
            return int(schema.get("minimum", 1))
        case "boolean":
            return False
        case "array":
            return [sample(schema["items"]) for _ in range(schema.get("minItems", 0))]
    return {name: sample(schema["properties"][name]) for name in schema.get("required", ())}


@dataclass(frozen=True)
class Operation:
    route: AdmittingRoute
    method: str

    def __str__(self):
        return f"{self.method} {self.route.path.removeprefix('/v1/tenants/{slug}')}"

    @property
    def terms(self):
        return self.route.terms

    @property
    def scopes(self):
        return tuple(scope.name.lower() for scope in self.terms.scopes)

    @property
    def described(self):
        return APP.openapi()["paths"][self.route.path_format][self.method.lower()]

    @property
    def in_tenant(self):
        return "{slug}" in self.route.path

    @property
    def path_names(self):
        return [name for name in self.route.param_convertors if name != "slug"]

    @property
    def resource_names(self):
        return [name for name in self.path_names if name not in QUALIFIERS]

    @property
    def takes_unknown_names(self):
        names = CHOSEN if self.method == "PUT" else NEVER_MISSING
        return bool(self.resource_names) and set(self.resource_names) <= names

    @property
    def query(self):
        return {each["name"]: each for each in self.described.get("parameters", ()) if each["in"] == "query"}

    @property
    def body_schema(self):
        return self.described.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")

    @property
    def ids_in_body(self):
        return [name for name in sample(self.body_schema or {}) if name in RESOURCES and name.endswith("Id")]

    def ids_in(self, own):
        missing = [name for name in self.resource_names if name not in RESOURCES]
        assert not missing, (
            f"{self} has the path parameter {missing[0]}. In tests/support/resources.py, add it to RESOURCES with a "
            "way to make one in a tenant, or to QUALIFIERS if it names nothing by itself."
        )
        return {name: RESOURCES[name](own) for name in self.resource_names}

    def send(self, http, slug, ids, token, *, headers=None, params=None, fields=None):
        """A dry run or a stale If-Match where the route takes one. A header given as None is left out."""
        more = BEYOND_THE_SCHEMA.get(self.route.operation_id, {})
        usual = {
            "Authorization": token and f"Bearer {token}",
            "Idempotency-Key": str(uuid.uuid4()) if self.terms.mutates else None,
            "If-Match": f'"{self.terms.if_match[0]}:999999"' if self.terms.if_match else None,
        }
        needed = {name: sample(each["schema"]) for name, each in self.query.items() if each.get("required")}
        if "dryRun" in self.query:
            needed["dryRun"] = "true"
        body = {}
        if self.body_schema or fields:
            body["json"] = sample(self.body_schema or {}) | more.get("json", {}) | (fields or {})
        elif self.terms.takes_file:
            body["content"] = more.get("content") or ubl_invoice()
        return http.request(
            self.method,
            self.route.path_format.format_map(QUALIFIERS | {"slug": slug} | ids),
            params=needed | more.get("params", {}) | (params or {}),
            headers={name: value for name, value in (usual | (headers or {})).items() if value is not None},
            **body,
        )


OPERATIONS = [
    Operation(route, method)
    for route in APP.routes
    if isinstance(route, AdmittingRoute)
    for method in sorted(route.methods)
]


def answer_of(response):
    """All that a caller can tell from a problem, but for what differs between any two requests."""
    headers = {name: value for name, value in response.headers.items() if name not in ("date", "x-request-id")}
    return response.status_code, headers, {**response.json(), "instance": None}
