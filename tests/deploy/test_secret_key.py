"""Replacing the secret key, one process at a time."""

from tests.attachments.files import uploads
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of
from tests.web.scenes import invoice, two_steps
from tests.web.support import Visitor

OLD, NEW = b"old" * 11, b"new" * 11


def test_cursors_links_and_open_forms_outlive_a_change_of_the_secret_key(company, deployment):
    document = invoice(two_steps(company))
    draft, _ = (company.sam.drafts(invoice_of("100.00 SEK")) for _ in range(2))
    file = uploads(company.sam, draft)

    with (
        deployment.serve(secret_keys=[OLD]) as before,
        deployment.serve(secret_keys=[NEW, OLD]) as during,
        deployment.serve(secret_keys=[NEW]) as after,
    ):

        def made_by(http):
            sam = company.through(http).sam
            link = ok(sam.get(f"/documents/{draft.id}/attachments/{file.id}/link"))["url"]
            return ok(sam.get("/documents", limit=1))["nextCursor"], link

        def sent_to(http, cursor, link):
            return company.through(http).sam.get("/documents", limit=1, cursor=cursor), http.get(link)

        old = made_by(before)
        for taken in (*sent_to(during, *old), *sent_to(after, *made_by(during))):
            assert taken.status_code == 200
        assert [refusal(each) for each in sent_to(after, *old)] == [(400, "invalid-cursor"), (404, "not-found")]

        anna = Visitor(company.through(before).anna)
        _, address, fields = anna.open(document.path).filled("Approve")
        anna.company = company.through(after)
        assert anna.request("POST", address, data=fields).status == 200
    assert "anna" not in document.waiting_for
