import hashlib
import io
from dataclasses import replace
from uuid import UUID

import pytest

from app.attachments.blobs import Blobs
from app.attachments.errors import StorageUnavailable
from app.attachments.model import Body, Incoming
from app.attachments.service import storing
from app.attachments.service.storing import Storage
from tests.attachments.files import MIB, in_pieces, names, scanning_api, tries_to_upload, uploads, work
from tests.support.company import ok, refusal
from tests.support.policies import invoice_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def blobs(shared_minio):
    return Blobs(shared_minio.bucket)


@pytest.fixture(scope="module")
def api(shared_deployment, blobs):
    with scanning_api(shared_deployment, blobs) as http:
        yield http


@pytest.fixture
def acme(acme, api, minio):
    return acme.through(api)


@pytest.fixture
def draft(acme):
    return acme.sam.drafts(invoice_of("100.00 SEK"))


def test_the_largest_file_is_stored_scanned_and_served_from_a_bucket(acme, draft, minio, blobs, clamd):
    file = uploads(acme.sam, draft, in_pieces(50), key="once")
    ok(tries_to_upload(acme.sam, draft, in_pieces(50), key="once"), 201)
    work(acme, clamd, blobs)

    assert minio.keys(acme.id) == [file.key]
    assert hashlib.sha256(file.download().content).digest() == hashlib.sha256(b"".join(in_pieces(50))).digest()

    ok(file.tries_to_remove())
    work(acme, clamd, blobs)
    assert minio.keys(acme.id) == []


def test_an_object_that_was_swapped_or_deleted_is_withheld(acme, draft, minio, blobs, clamd):
    file = uploads(acme.sam, draft, b"Pay 100")
    work(acme, clamd, blobs)

    minio.objects.put(file.key, b"Pay 900")
    assert refusal(file.download()) == (409, "attachment-damaged")
    minio.objects.delete(file.key)
    assert refusal(file.download()) == (409, "attachment-damaged")


def test_while_storage_is_down_nothing_is_acknowledged_or_lost_and_work_resumes(acme, draft, minio, blobs, clamd):
    served = uploads(acme.sam, draft, b"Served", "served")
    work(acme, clamd, blobs)
    waiting, removed = uploads(acme.sam, draft, b"Waiting", "waiting"), uploads(acme.sam, draft, b"Removed", "removed")
    in_review = acme.erp.submits(invoice_of("100.00 SEK"))

    minio.kill()
    refused = tries_to_upload(acme.sam, draft, b"Late", "late", key="once")
    ok(removed.tries_to_remove())
    work(acme, clamd, blobs)

    assert refusal(refused) == refusal(served.download()) == (503, "storage-unavailable")
    assert names(draft.read()) == ["served", "waiting"]
    assert (waiting.state, waiting.read()["scanDelay"]) == ("PENDING", "storage-unavailable")
    acme.anna.approves(in_review)

    minio.start()
    late = uploads(acme.sam, draft, b"Late", "late", key="once")
    work(acme, clamd, blobs, hours=2)

    assert [file.download().content for file in (served, waiting, late)] == [b"Served", b"Waiting", b"Late"]
    assert sorted(minio.keys(acme.id)) == sorted(file.key for file in (served, waiting, late))


def test_storage_that_dies_between_two_parts_of_a_file_keeps_none_of_it(acme, minio, blobs):
    class Fatal(io.BytesIO):
        def read(self, size=-1):
            if self.tell() >= 10 * MIB:
                minio.kill()
            return super().read(size)

    data, tenant_id = bytes(20 * MIB), UUID(acme.id)
    incoming = Incoming(replace(Body.of(data), stream=Fatal(b"%PDF-" + data[5:])), "a")

    with (
        acme.deployment.database() as db,
        pytest.raises(StorageUnavailable),
        storing.store(db, Storage(blobs, scanned=True), tenant_id, [incoming]),
    ):
        pytest.fail("Half a file was offered for attaching.")

    minio.start()
    assert minio.keys(acme.id) == []


def test_wrong_keys_or_a_missing_bucket_are_an_outage(minio):
    for wrong in ({"secret_access_key": "not the secret"}, {"name": "no-such-bucket"}):
        with pytest.raises(StorageUnavailable):
            Blobs(replace(minio.bucket, **wrong)).put("key", Body.of(b"a"), bytes(32))
