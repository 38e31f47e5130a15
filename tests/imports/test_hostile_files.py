"""Files that are broken or built to do harm, sent to the real API."""

import os
import select
import socket
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from lxml import etree

from tests.support.company import Company, ok, refusal
from tests.support.hostile import external_entity, hostile_files, with_doctype
from tests.support.invoices import sbdh, ubl_invoice
from tests.support.pdfs import hybrid_pdf

pytestmark = pytest.mark.slow

CARRIERS = {
    "as it is": lambda xml: xml,
    "as UTF-16": lambda xml: xml.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
    "in an envelope": lambda xml: sbdh(xml, binary=True),
    "in a PDF": hybrid_pdf,
}


@pytest.fixture(scope="module")
def tenant(shared_deployment):
    return Company(shared_deployment)


@pytest.fixture
def traces(tenant, tmp_path, monkeypatch):
    """Gives the tenant's rows by table, the stored files, and the temporary files, named or not."""
    deployment, scratch = tenant.deployment, tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    tables = deployment.sql(
        "select table_name from information_schema.columns where column_name = 'tenant_id' and table_schema = 'public'"
    )
    counting = " union all ".join(
        f"select '{table}' as name, count(*) as found from {table} where tenant_id = '{tenant.id}'"
        for (table,) in tables
    )

    def look():
        held = []
        for descriptor in Path("/proc/self/fd").glob("*"):
            with suppress(OSError):
                held.append(descriptor.readlink())
        return {
            "rows": dict(deployment.sql(counting)),
            "stored": sorted(path for path in deployment.folder.rglob("*") if path.is_file()),
            "temporary": [path for path in (*scratch.iterdir(), *held) if path.parent == scratch],
        }

    return look


def imports(tenant, data):
    return tenant.erp.post("/documents/import", content=data, params={"legalEntityRef": "entity-se"})


@contextmanager
def bait(folder):
    """The addresses of a listener and of a file, and a list that on leaving names those that were touched."""
    touched, file, leaving = [], folder / "bait", threading.Event()
    os.mkfifo(file)

    def watch():
        while not leaving.is_set():
            # A pipe can be opened in this way only while someone has it open to read.
            with suppress(OSError):
                os.close(os.open(file, os.O_WRONLY | os.O_NONBLOCK))
                touched.append("file")
            if select.select([listener], [], [], 0.01)[0]:
                listener.accept()[0].close()
                touched.append("listener")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield (f"http://127.0.0.1:{listener.getsockname()[1]}/bait", file.as_uri()), touched
        finally:
            leaving.set()
            watcher.join()
            touched += ["listener"] * len(select.select([listener], [], [], 0)[0])


def test_each_hostile_file_is_refused_with_its_cause_and_leaves_nothing(tenant, traces, tmp_path):
    before = traces()
    for name, file in hostile_files(tmp_path / "own.txt").items():
        response = imports(tenant, file.data)

        assert refusal(response) == (file.status, file.code), name
        assert file.cause in response.json()["detail"], name
        assert traces() == before, name


def test_an_oversized_file_that_does_not_declare_its_size_leaves_nothing(tenant, traces):
    before = traces()

    assert refusal(imports(tenant, (b" " * 2**20 for _ in range(51)))) == (413, "body-too-large")
    assert traces() == before


def test_a_readable_file_that_is_refused_in_the_end_leaves_nothing(tenant, traces):
    before = traces()

    response = tenant.erp.post("/documents/import", content=ubl_invoice(), params={"legalEntityRef": "nowhere"})

    assert refusal(response) == (422, "validation-failed")
    assert traces() == before


def test_the_search_for_traces_finds_those_of_a_good_file(tenant, traces):
    before = traces()

    ok(imports(tenant, ubl_invoice("F-good")), 201)
    with tempfile.NamedTemporaryFile():
        after = traces()

    assert [kind for kind in before if before[kind] == after[kind]] == []


@pytest.mark.parametrize("carrier", CARRIERS)
def test_external_entities_are_refused_without_being_touched(tenant, tmp_path, carrier):
    with bait(tmp_path) as (addresses, touched):
        for address in addresses:
            whole_dtd, parameter = f'SYSTEM "{address}"', f'[<!ENTITY % p SYSTEM "{address}">%p;]'
            for xml in (external_entity(address), with_doctype(whole_dtd), with_doctype(parameter)):
                response = imports(tenant, CARRIERS[carrier](xml))

                assert refusal(response) == (422, "unreadable-file")
                assert "DOCTYPE" in response.json()["detail"]

    assert touched == []


def test_references_in_a_valid_invoice_are_not_followed(tenant, tmp_path):
    with bait(tmp_path) as (addresses, touched):
        for address in addresses:
            references = (
                "<cac:AdditionalDocumentReference><cbc:ID>1</cbc:ID><cac:Attachment><cac:ExternalReference>"
                f"<cbc:URI>{address}</cbc:URI></cac:ExternalReference></cac:Attachment></cac:AdditionalDocumentReference>"
                f'<cbc:Note><include xmlns="http://www.w3.org/2001/XInclude" parse="text" href="{address}"/></cbc:Note>'
                f'<?xml-stylesheet type="text/xsl" href="{address}"?>'
            )
            ok(imports(tenant, ubl_invoice(extra=references)), 201)

    assert touched == []


def test_the_bait_notices_a_careless_reader(tmp_path):
    with bait(tmp_path) as ((listener, file), touched):
        etree.fromstring(external_entity(file), etree.XMLParser(resolve_entities=True))
        socket.create_connection(("127.0.0.1", int(listener.split(":")[2].split("/")[0]))).close()

    assert set(touched) == {"file", "listener"}
