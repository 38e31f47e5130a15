"""Slow senders, slow statements, and pages on other origins."""

import json
import socket

import pytest

from app.api import pace
from tests.support.company import ok, refusal

FRIEND = "https://erp.acme.example"


@pytest.fixture
def raw(company, monkeypatch):
    """Sends bytes, and gives all that comes back before the server hangs up."""
    monkeypatch.setattr(pace, "PATIENCE_SECONDS", 0.2)

    def exchange(data):
        with socket.create_connection(("127.0.0.1", company.http.base_url.port), timeout=60) as connection:
            connection.sendall(data)
            return b"".join(iter(lambda: connection.recv(2**16), b""))

    return exchange


@pytest.mark.parametrize("path", ["/documents", "/documents/import?legalEntityRef=entity-se"])
def test_a_body_that_stops_is_refused_and_its_connection_closed(company, raw, path):
    head = (
        f"POST /v1/tenants/{company.slug}{path} HTTP/1.1\r\nHost: x\r\nIdempotency-Key: k\r\nContent-Length: 100\r\n"
        f"Content-Type: application/json\r\nAuthorization: Bearer {company.deployment.token('erp')}\r\n\r\n{{"
    )

    answer = raw(head.encode())

    assert answer.startswith(b"HTTP/1.1 408")
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["code"] == "body-too-slow"


def test_a_head_that_stops_is_refused(raw):
    assert raw(b"GET /health/live HTTP/1.1\r\nHost: x\r\nX-").startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("line", [b"NONSENSE", b"GET /v1/tenants?q=" + b"x" * 70_000 + b" HTTP/1.1"], ids=len)
def test_what_cannot_be_read_as_http_gets_a_problem_too(raw, line):
    head, _, body = raw(line + b"\r\nHost: x\r\n\r\n").partition(b"\r\n\r\n")

    assert b"content-type: application/problem+json" in head
    assert (json.loads(body)["status"], json.loads(body)["code"]) == (400, "malformed-request")


def test_a_head_without_end_is_cut_off(company):
    with socket.create_connection(("127.0.0.1", company.http.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET /health/live HTTP/1.1\r\nHost: x\r\nX-Long: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"x" * 2**25)


def test_a_statement_that_runs_too_long_is_a_503(acme, deployment):
    with deployment.serve(statement_timeout=1) as http, deployment.connect() as other, other.transaction():
        other.execute("lock table workflow_task_snapshots")

        answer = acme.through(http).anna.get("/inbox")

    assert (refusal(answer), answer.headers["retry-after"]) == ((503, "temporarily-unavailable"), "1")


def test_only_a_named_origin_may_read_the_api_and_never_with_cookies(company, deployment):
    me = f"/v1/tenants/{company.slug}/me"

    def preflight(http, origin, path=me):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,if-match"}
        return http.options(path, headers={"Origin": origin, **asked}).headers.get("access-control-allow-origin")

    with deployment.serve(cors=[FRIEND]) as http:
        assert [preflight(http, each) for each in (FRIEND, f"{FRIEND}.evil.example", "null")] == [FRIEND, None, None]
        assert preflight(http, FRIEND, f"/app/{company.slug}") is None
        answer = company.through(http).anna.request("GET", "/me", headers={"Origin": FRIEND})
        refused = http.get(me, headers={"Origin": FRIEND})

    assert ok(answer)["ref"] == "anna"
    assert "ETag" in answer.headers["access-control-expose-headers"]
    assert "access-control-allow-credentials" not in answer.headers
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, FRIEND)
    assert preflight(company.http, FRIEND) is None
