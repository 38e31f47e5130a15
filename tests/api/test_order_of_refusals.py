from tests.support.company import ok, refusal
from tests.support.policies import invoice_of


def test_a_request_with_every_fault_is_told_of_them_in_the_contracts_order(acme, deployment, clock):
    clock.freeze()
    invoice = acme.erp.submits(invoice_of("100.00 SEK"))
    task = invoice.task_of("fia")
    acme.hires("frida")
    acme.changes("fia", roles=["reviewer"])
    # Frida has used her key on another task.
    acme.syncs(costCenters=[{"ref": "cc-420", "ownerRef": "frida"}])
    hers = acme.erp.submits(invoice_of("1.00 SEK", costCenterRef="cc-420"))
    ok(acme.frida.tries_to_reject(hers.task_of("frida"), key="used"))

    with deployment.serve(rate_limit=50) as http:
        limited = acme.through(http)
        for _ in range(50):
            limited.frida.get("/me")
        request = {"ref": "frida", "scopes": ("read",), "key": "used", "etag": None, "comment": "no"}
        headers = {"Authorization": None}

        def after(mended=None, **changes):
            request.update(changes)
            person = getattr(limited, request["ref"]).with_token(*request["scopes"])
            path, body = f"/tasks/{task['taskId']}/reject", {"comment": request["comment"]}
            return person.post(path, body, key=request["key"], etag=request["etag"], headers=headers)

        assert refusal(after())[0] == 401
        assert refusal(after(headers.clear())) == (429, "rate-limited")
        assert refusal(after(clock.advance(seconds=1))) == (428, "precondition-required")
        assert refusal(after(etag='"workflow:7"')) == (403, "missing-scope")
        assert refusal(after(scopes=("decide",))) == (404, "not-found")
        assert refusal(after(acme.changes("frida", roles=["auditor"]))) == (409, "idempotency-key-reused")
        assert refusal(after(key=None)) == (403, "missing-role")
        assert refusal(after(acme.changes("frida", roles=["auditor", "reviewer"]))) == (403, "not-your-task")
        assert refusal(after(ref="fia")) == (409, "task-not-actionable")
        assert refusal(after(acme.anna.approves(invoice))) == (403, "relationship-ended")
        assert refusal(after(acme.changes("fia", roles=["reviewer", "finance-approver"]))) == (412, "stale-version")
        assert refusal(after(etag='"workflow:1"')) == (422, "validation-failed")
        assert ok(after(comment="Not ours."))["workflowState"] == "REJECTED"


def test_a_token_is_asked_for_before_the_body_is_looked_at(shared):
    headers = {"Authorization": None, "Idempotency-Key": None, "Content-Type": "text/plain"}

    assert refusal(shared.erp.post("/documents", content=b"{", headers=headers))[0] == 401


def test_a_malformed_request_is_refused_before_its_scope_and_its_tenant(shared):
    stranger = shared.stranger.with_token("read")

    def sending(content, media_type):
        return refusal(stranger.post("/documents", content=content, headers={"Content-Type": media_type}))

    assert sending(b"{", "application/json") == (400, "malformed-body")
    assert sending(b"{}", "text/plain") == (415, "unsupported-media-type")
    assert sending(b" " * (10 * 2**20 + 1), "application/json") == (413, "body-too-large")


def test_a_document_command_asks_who_then_state_then_version_then_content(shared, invoice):
    def editing(person):
        return refusal(person.put(f"{invoice.path}/draft", {"content": {}}, etag='"document:99"'))

    assert editing(shared.carl) == (404, "not-found")
    assert editing(shared.anna) == (403, "not-your-document")
    assert editing(shared.erp) == (409, "not-editable")
    shared.anna.rejects(invoice)
    assert editing(shared.erp) == (412, "stale-version")
