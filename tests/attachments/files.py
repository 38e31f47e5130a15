"""Files, and what people do with them, in few words."""

import io
import zipfile
from contextlib import contextmanager

from pypdf import PdfWriter

from app.attachments.service import records, storing
from app.attachments.service.storing import Storage
from app.commands.jobs import document_jobs, file_jobs
from app.execution.service import when_clean
from app.workers.job_runner import JobRunner
from tests.support.company import ok

MIB = 1024 * 1024
FILE_JOBS = [records.SCAN, records.BELATED_SCAN, storing.DISCARD, when_clean.KIND]


def pdf(pages=1, password=None):
    writer, written = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(200, 300)
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-128")
    writer.write(written)
    return written.getvalue()


def zipped(data, method=zipfile.ZIP_DEFLATED, name="member"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


def in_pieces(mebibytes):
    """A body without a Content-Length."""
    return (bytes([number]) * MIB for number in range(mebibytes))


def tries_to_upload(person, target, data=b"A receipt.", filename="receipt.txt", **options):
    """`target` is a document, or the path of a comment."""
    path = getattr(target, "path", target)
    return person.post(f"{path}/attachments", content=data, params={"filename": filename}, **options)


def uploads(person, target, data=b"A receipt.", filename="receipt.txt", **options):
    return File(person, ok(tries_to_upload(person, target, data, filename, **options), 201))


def comments_on(person, document, **fields):
    """The comment's path."""
    path = f"/workflows/{document.workflow_id}/comments"
    return f"{path}/{ok(person.post(path, {'body': 'See the file.', **fields}), 201)['commentId']}"


def names(view):
    return [file["filename"] for file in view["attachments"]]


def kept(company):
    """The tenant's files in the deployment's folder."""
    return [path for path in (company.deployment.folder / company.id).rglob("*") if path.is_file()]


class File:
    def __init__(self, sender, answer):
        self.sender, self.answer, self.id = sender, answer, answer["attachmentId"]
        self.document_path = f"/documents/{answer['documentId']}"
        self.path = f"{self.document_path}/attachments/{self.id}"

    def read(self):
        return ok(self.sender.get(self.path))

    @property
    def state(self):
        return self.read()["scanState"]

    @property
    def key(self):
        return self.sender.company.rows("attachments", "id = %s", self.id)[0].object_key

    def link(self, viewer=None):
        return ok((viewer or self.sender).get(f"{self.path}/link"))

    def download(self, viewer=None):
        return self.sender.company.http.get(self.link(viewer)["url"])

    def tries_to_remove(self, by=None):
        etag = ok(self.sender.get(self.document_path))["etag"]
        return (by or self.sender).request("DELETE", self.path, etag=etag)

    def rescan(self):
        return ok(self.sender.post(f"{self.path}/rescan"), 202)


def work(company, scanner=None, blobs=None, **later):
    """Do the file jobs that are due after that much more time."""
    deployment = company.deployment
    deployment.clock.advance(**later)
    # Other tests share the database, and their files are in other storage.
    deployment.sql("delete from jobs where tenant_id <> %s and kind = any(%s)", company.id, FILE_JOBS)
    handlers = {**file_jobs(blobs or deployment.storage.blobs, scanner), **document_jobs()}
    with deployment.database("worker") as db:
        runner = JobRunner(db, {kind: handlers[kind] for kind in FILE_JOBS if kind in handlers})
        while runner.run_due():
            pass


@contextmanager
def scanning_api(deployment, blobs=None):
    with deployment.serve(storage=Storage(blobs or deployment.storage.blobs, scanned=True)) as http:
        yield http
