import hashlib
import socket
from functools import partial
from uuid import UUID

import pytest

from app.attachments import rules
from app.attachments.errors import StorageUnavailable
from app.attachments.model import Body, Incoming
from app.attachments.service import records, storing
from tests.attachments.files import MIB, in_pieces, kept, names, pdf, tries_to_upload, uploads, work
from tests.support.company import ok, pointers, refusal
from tests.support.policies import invoice_of
from tests.support.races import document_lock, race
from tests.support.stored import nothing_stored, tables_holding


@pytest.fixture
def draft(company):
    return company.sam.drafts(invoice_of("100.00 SEK"))


def test_an_upload_is_kept_under_the_servers_key_and_moves_the_documents_tag(company, draft):
    data, before = pdf(), draft.read()["etag"]

    answer = tries_to_upload(company.sam, draft, data, "../../etc/faktura å.png", headers={"Content-Type": "image/png"})

    file = ok(answer, 201)
    assert answer.headers["etag"] == file["etag"] == draft.read()["etag"] != before
    assert (file["scanState"], file["scannedAt"]) == ("NOT_SCANNED", None)
    assert (file["mediaType"], file["declaredMediaType"]) == ("application/pdf", "image/png")
    assert (file["sizeBytes"], file["sha256"]) == (len(data), f"sha256:{hashlib.sha256(data).hexdigest()}")
    assert names(draft.read()) == ["../../etc/faktura å.png"]
    (row,), (blob,) = company.rows("attachments"), kept(company)
    assert row.object_key == f"{company.id}/attachments/{file['attachmentId'][-2:]}/{file['attachmentId']}"
    assert blob == company.deployment.folder / row.object_key
    assert (data in blob.read_bytes(), row.sha256) == (False, None)


def test_a_files_name_is_only_in_erasable_places(acme, draft):
    uploads(acme.sam, draft, filename="sick-leave-certificate.txt")
    ok(draft.tries_to_submit(), 201)

    assert tables_holding(acme, "sick-leave") == {"contents", "idempotency_keys"}


def test_a_retry_is_replayed_and_leaves_no_second_copy(acme, draft):
    first = tries_to_upload(acme.sam, draft, key="once")
    again = tries_to_upload(acme.sam, draft, key="once")
    other_bytes = tries_to_upload(acme.sam, draft, b"Another receipt.", key="once")
    ok(draft.tries_to_submit(), 201)
    after_sealing = tries_to_upload(acme.sam, draft, key="once")

    assert ok(first, 201) == ok(again, 201) == ok(after_sealing, 201)
    assert again.headers["idempotent-replayed"] == "true"
    assert refusal(other_bytes) == (409, "idempotency-key-reused")
    assert len(kept(acme)) == len(acme.rows("attachments")) == 1


def test_an_upload_that_loses_a_race_with_submit_is_refused_and_removed(acme, draft):
    current = draft.read()
    body = {"documentVersionId": current["draftVersionId"]}
    submit = partial(acme.sam.post, f"{draft.path}/submit", body, etag=current["etag"])

    submitted, uploaded = race(
        acme.deployment, document_lock(draft), submit, partial(tries_to_upload, acme.sam, draft), in_order=True
    )

    assert (submitted.status_code, refusal(uploaded)) == (201, (409, "not-editable"))
    assert kept(acme) == acme.rows("attachments") == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda: b"", (422, "empty-file")),
        (lambda: bytes(51 * MIB), (413, "body-too-large")),
        (lambda: in_pieces(51), (413, "body-too-large")),
        (lambda: (piece for pieces in (in_pieces(50), [b"!"]) for piece in pieces), (413, "body-too-large")),
    ],
    ids=["empty", "51 MiB", "51 MiB of unknown length", "one byte too many"],
)
def test_an_empty_or_oversized_file_leaves_nothing_behind(company, draft, body, expected):
    with nothing_stored(company):
        assert refusal(tries_to_upload(company.sam, draft, body())) == expected

    assert kept(company) == []


@pytest.mark.parametrize(
    ("subject", "scopes", "length", "status"),
    [
        ("sam", None, 5, 100),
        (None, None, 5, 401),
        ("sam", ("read",), 5, 403),
        ("stranger", None, 5, 404),
        ("sam", None, 51 * MIB, 413),
    ],
)
def test_the_body_is_asked_for_only_once_the_caller_is_admitted(company, draft, subject, scopes, length, status):
    token = company.deployment.token(subject, scopes, None) if subject else "none"
    head = (
        f"POST /v1/tenants/{company.slug}{draft.path}/attachments?filename=a HTTP/1.1\r\nHost: api\r\n"
        f"Authorization: Bearer {token}\r\nIdempotency-Key: k\r\nContent-Length: {length}\r\n"
        "Expect: 100-continue\r\n\r\n"
    )

    with socket.create_connection((company.http.base_url.host, company.http.base_url.port), 30) as connection:
        connection.sendall(head.encode())
        assert int(connection.recv(4096).split()[1]) == status

    assert kept(company) == company.rows("attachments") == []


def test_a_name_is_required_and_cannot_disguise_its_ending(company, draft):
    assert pointers(company.sam.post(f"{draft.path}/attachments", content=b"x")) == {"/filename"}
    for name in ("", " ", "a\r\nSet-Cookie: x", "x" * 501):
        assert pointers(tries_to_upload(company.sam, draft, filename=name)) == {"/filename"}

    assert uploads(company.sam, draft, filename="photo\u202egpj.exe").answer["filename"] == "photogpj.exe"
    long = uploads(company.sam, draft, filename="x" * 400 + ".pdf").answer["filename"]
    assert (len(long), long[-5:]) == (255, "x.pdf")


def test_a_file_removed_from_a_draft_is_gone_with_its_bytes(company, draft):
    wrong, right = uploads(company.sam, draft, filename="wrong.txt"), uploads(company.sam, draft, filename="right.txt")

    stale = company.sam.request("DELETE", wrong.path, etag=wrong.answer["etag"])
    removed = ok(wrong.tries_to_remove())
    work(company)

    assert refusal(stale) == (412, "stale-version")
    assert (names(removed), removed) == (["right.txt"], draft.read())
    assert removed["etag"] != right.answer["etag"]
    assert refusal(company.sam.get(wrong.path)) == (404, "not-found")
    assert kept(company) == [company.deployment.folder / right.key]


def test_deleting_a_draft_removes_its_files(company, draft):
    file = uploads(company.sam, draft)

    ok(company.sam.request("DELETE", draft.path, etag=file.answer["etag"]), 204)
    work(company)

    assert kept(company) == company.rows("attachments") == []


def test_files_are_listed_in_pages_and_their_number_is_bounded(company, draft):
    for number in range(rules.MOST_FILES):
        uploads(company.sam, draft, filename=str(number))

    first = ok(company.sam.get(f"{draft.path}/attachments", limit=60))
    second = ok(company.sam.get(f"{draft.path}/attachments", limit=60, cursor=first["nextCursor"]))

    assert [file["filename"] for file in first["items"] + second["items"]] == [str(n) for n in range(100)]
    assert second["nextCursor"] is None
    assert refusal(tries_to_upload(company.sam, draft)) == (422, "too-many-attachments")
    assert len(kept(company)) == 100


def test_what_a_crash_leaves_in_storage_is_removed_and_what_was_acknowledged_is_not(company, draft):
    deployment, acknowledged = company.deployment, uploads(company.sam, draft)
    with (
        deployment.database() as db,
        pytest.raises(SystemExit),
        storing.store(db, deployment.storage, UUID(company.id), [Incoming(Body.of(b"Lost."), "a")]) as (orphan,),
    ):
        raise SystemExit
    (deployment.folder / f"{orphan.object_key}#1").write_bytes(b"Half wri")

    work(company, minutes=45)
    assert len(kept(company)) == 3
    with deployment.database() as db, pytest.raises(StorageUnavailable, match="took too long"):
        db.run(UUID(company.id), lambda tx: records.add_to_draft(tx, orphan, draft.id, 1, company.sam.id))
    work(company, minutes=16)

    assert kept(company) == [deployment.folder / acknowledged.key]


def test_a_folder_that_has_gone_is_not_made_anew(company, draft):
    folder = company.deployment.folder
    away = folder.rename(folder.with_name(f"{folder.name}-away"))
    try:
        refused = tries_to_upload(company.sam, draft, key="once")
        assert not folder.exists()
    finally:
        away.rename(folder)

    assert (refusal(refused), names(draft.read())) == ((503, "storage-unavailable"), [])
    assert uploads(company.sam, draft, key="once").download().content == b"A receipt."
