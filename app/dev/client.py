"""Calling the API over HTTP as the people of a demo."""

from dataclasses import dataclass
from typing import Any, Self
from uuid import uuid4

import httpx2

from app.dev.issuer import DevIssuer
from app.kernel.canonical import Json
from app.wiring.errors import CannotRun


class Refused(CannotRun):
    def __init__(self, problem: Json) -> None:
        fields = (f"  {error['pointer']}: {error['message']}" for error in problem.get("errors", [])[:20])
        super().__init__(f"Refused ({problem['code']}): {problem['detail']}", *fields)
        self.code: str = problem["code"]


class Client:
    def __init__(self, url: str, issuer: DevIssuer) -> None:
        self.url = url
        self._issuer = issuer
        # Loopback must not go through the proxy that the environment may name.
        self._http = httpx2.Client(base_url=url, timeout=120, trust_env=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def create_tenant(self, slug: str, name: str, admin: Json) -> None:
        body = {"slug": slug, "displayName": name, "admin": admin}
        self.send(self._issuer.mint("demo-platform", ["platform"]), "POST", "/v1/tenants", json=body)

    def sign_in(self, slug: str, subject: str) -> "Member":
        return Member(self, f"/v1/tenants/{slug}", self._issuer.mint(subject))

    def send(self, token: str, method: str, path: str, etag: str | None = None, **request: Any) -> Json:
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(uuid4())}
        response = self._http.request(method, path, headers=headers | ({"If-Match": etag} if etag else {}), **request)
        answer: Json = response.json()
        if response.is_error:
            raise Refused(answer)
        return answer


@dataclass(frozen=True, slots=True, repr=False)
class Member:
    client: Client
    tenant_path: str
    token: str

    def get(self, path: str, **params: object) -> Json:
        return self.client.send(self.token, "GET", self.tenant_path + path, params=params)

    def post(self, path: str, body: Json | None = None, etag: str | None = None, **request: Any) -> Json:
        return self.client.send(self.token, "POST", self.tenant_path + path, etag, json=body, **request)

    def put(self, path: str, body: Json, etag: str | None = None) -> Json:
        return self.client.send(self.token, "PUT", self.tenant_path + path, etag, json=body)

    def publish(self, draft: Json) -> None:
        self.post(f"/templates/{draft['templateKey']}/versions/{draft['versionNo']}/publish", {}, draft["etag"])
