import io
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from app import client as api
from tests.support import paying
from tests.support.invoices import ubl_invoice
from tests.support.policies import invoice_of, step, template
from tests.support.proxy import LOSE_THE_ANSWER, through_a_proxy


def content(amount="18750.00", **more):
    return invoice_of(f"{amount} SEK", **more)["content"]


def test_an_invoice_is_rejected_corrected_and_approved_without_a_header_in_sight(acme, client_of):
    erp = client_of("erp")
    draft = erp.create_document(
        "SUPPLIER_INVOICE", content() | {"grossAmount": Decimal("1.875E+4"), "dueDate": date(2999, 1, 1)}
    )
    erp.submit(erp.attach(draft.document_id, io.BytesIO(b"A note."), "note å.txt"))
    anna = client_of("anna")
    (item,) = anna.inbox()
    assert (item.document.gross_amount, anna.reject(item, "Wrong amount.").workflow_state) == (18750, "REJECTED")

    run = erp.submit(erp.save_draft(erp.document(draft.document_id), content("18000.00")))
    states = [each.approve(next(each.inbox())).workflow_state for each in map(client_of, ("anna", "bo", "fia"))]

    assert states == ["IN_REVIEW", "IN_REVIEW", "APPROVED"]
    assert [task.member_ref for task in erp.workflow(run.workflow_id).tasks if task.state == "APPROVED"] == [
        "anna",
        "bo",
        "fia",
    ]


def test_a_payment_file_is_released_whole_and_a_line_voided(company, client_of):
    company.publishes(template(step("one", "hanna"), types=["PAYMENT_PROPOSAL"]))
    proposal = paying.approved_proposal(company, paying.line(None, "10.00"), paying.line(None, "20.50"))
    erp = client_of("erp")

    first, second = erp.release_lines(proposal.id, "run-1")

    assert (first.line_no, second.amount.value) == (1, Decimal("20.50"))
    assert erp.void(second.release_id, "The bank turned it away.").state == "VOIDED"


def test_a_replayed_release_is_returned_only_while_it_stands(company, client_of):
    company.publishes(template(step("one", "hanna"), types=["SUPPLIER_INVOICE", "PAYMENT_PROPOSAL"]))
    invoice, proposal = paying.approved(company), paying.approved_proposal(company, paying.line(None, "10.00"))
    erp = client_of("erp")

    for ask in (
        lambda: erp.release(invoice.id, "10.00", "SEK", payee_account=paying.IBAN, payment_ref="run-1", key="one"),
        lambda: erp.release_lines(proposal.id, "run-1", key="all")[0],
    ):
        release = ask()
        assert (ask(), release.payee_account) == (release, paying.IBAN)
        erp.void(release.release_id, "The account is a fraud's.")
        with pytest.raises(api.ReleaseVoided) as refused:
            ask()
        assert refused.value.release_ids == [release.release_id]


def test_a_token_may_end_its_line_and_one_that_cannot_be_sent_is_never_quoted(company):
    url, token = str(company.http.base_url), company.deployment.token("erp")
    with api.Client(url, company.slug, token + "\n") as erp:
        assert erp.request("GET", "/me").json()["ref"] == "erp"
        with pytest.raises(ValueError, match="The key must be printable ASCII"):
            erp.request("POST", "/documents", {}, key="körning-7")
    with api.Client(url, company.slug, "secret\nwords") as erp, pytest.raises(ValueError, match="token") as refused:
        erp.request("GET", "/me")
    assert "secret" not in str(refused.value)


def test_a_key_of_ones_own_makes_a_repeat_harmless(acme, client_of):
    first, again = (
        client_of("erp").create_document("SUPPLIER_INVOICE", content(displayRef="F-1"), key="row-7") for _ in "12"
    )

    assert first == again
    assert len(acme.rows("documents")) == 1


def test_a_command_with_no_answer_gives_the_key_with_which_to_ask_again(acme, client_of):
    file = ubl_invoice()
    with through_a_proxy(acme, *[LOSE_THE_ANSWER] * 6) as (client, waits, keys), pytest.raises(api.Unreachable) as lost:
        client.import_file(file, legal_entity="entity-se")

    again = client_of("erp").request(
        "POST", "/documents/import", file=file, params={"legalEntityRef": "entity-se"}, key=lost.value.idempotency_key
    )

    assert (again.status, again.replayed, len(set(keys)), waits) == (201, True, 1, [0.5, 1, 2, 4, 8])


def test_problems_are_exceptions_by_status_with_their_code_fields_and_facts(acme, client_of):
    erp = client_of("erp")
    read_earlier = erp.create_document("SUPPLIER_INVOICE", content())
    erp.save_draft(read_earlier, content("1.00"))

    with pytest.raises(api.Stale, match="412 stale-version"):
        erp.submit(read_earlier)
    with pytest.raises(api.Forbidden):
        client_of("anna").events()
    with pytest.raises(api.Invalid) as invalid:
        erp.create_document("SUPPLIER_INVOICE", content() | {"grossAmount": 1.5})
    with pytest.raises(api.Invalid) as unroutable:
        erp.create_document("SUPPLIER_INVOICE", content(costCenterRef="cc-490"), submit=True)

    assert [each.pointer for each in invalid.value.errors] == ["/content/grossAmount"]
    assert invalid.value.request_id.startswith("req-")
    assert erp.document(unroutable.value.facts["documentId"]).state == "DRAFT"


@pytest.mark.parametrize("odd", ["..", "../me", "x?y=1", "å"])
def test_an_id_stays_one_segment_of_the_path(client_of, odd):
    with pytest.raises((api.NotFound, api.Invalid)):
        client_of("erp").document(odd)


def test_a_path_cannot_name_another_host(client_of, company):
    with pytest.raises(api.NotFound):
        client_of("erp").request("GET", f"{company.http.base_url}/health/live")


def test_a_list_is_read_to_its_end_with_a_fresh_token_for_each_page(company):
    asked = []

    def token():
        asked.append(1)
        return company.deployment.token(company.admin.ref)

    with api.Client(str(company.http.base_url), company.slug, token) as admin:
        refs = [member["ref"] for member in admin.pages("/members", {"limit": 5})]

    assert (sorted(refs), len(asked)) == (sorted(company.membership_ids()), 4)


def test_the_client_loads_nothing_of_the_server():
    code = "import sys, app.client; print(*{name.split('.')[1] for name in sys.modules if name.startswith('app.')})"

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "client\n"
