"""`attestary import`, run as its users run it, against a real server."""

import json
import os
import pty
import socket
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.support.commands import ATTESTARY, attestary, environment
from tests.support.company import Document
from tests.support.invoices import ubl_invoice
from tests.support.payments import pain001

pytestmark = pytest.mark.slow


def settings(company, who="erp", **others):
    usual = {"url": company.http.base_url, "tenant": company.slug, "token": company.deployment.token(who)}
    usual |= {"legal_entity": "entity-se", "cost_center": "cc-410"}
    return {name: value for name, value in (usual | others).items() if value is not None}


def imported(company, *arguments, **others):
    """The exit status, and each file's result."""
    done = attestary("import", *arguments, "--format", "json", **settings(company, **others))
    return done.returncode, json.loads(done.stdout)["files"]


def outcomes(files):
    return [file["result"] for file in files]


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def two(tmp_path):
    return write(tmp_path / "in", {"a.xml": ubl_invoice("F-1"), "b.xml": ubl_invoice("F-2")})


def test_a_folder_is_sent_in_order_of_name_without_hidden_files_and_each_file_once(company, tmp_path):
    names = ["z.xml", "b/2.xml", "b/1.xml", "a.xml", ".hidden.xml", ".git/c.xml"]
    write(tmp_path, {name: ubl_invoice(name) for name in names})
    (tmp_path / "b/back").symlink_to(tmp_path)

    status, files = imported(company, tmp_path, tmp_path / "a.xml", "--supplier", "S-1")

    assert status == 0
    assert [file["displayRef"] for file in files] == ["a.xml", "b/1.xml", "b/2.xml", "z.xml"]
    document = Document(company.erp, files[1]["documentId"]).read()
    assert [file["filename"] for file in document["attachments"]] == ["1.xml"]
    content = document["content"]
    assert (content["legalEntityRef"], content["costCenterRef"], content["supplierRef"]) == (
        "entity-se",
        "cc-410",
        "S-1",
    )


def test_running_again_makes_nothing_twice_and_submits_what_is_still_a_draft(acme, two):
    _, first = imported(acme, two / "a.xml")
    _, second = imported(acme, two, "--submit")
    status, third = imported(acme, two, "--submit")

    assert outcomes(first + second + third) == ["created", *["submitted"] * 2, *["already-there"] * 2]
    assert (status, len(acme.rows("documents")), len(acme.anna.inbox())) == (0, 2, 2)


def test_a_rejected_document_is_not_submitted_again_by_a_later_run(acme, two):
    _, (file,) = imported(acme, two / "a.xml", "--submit")
    invoice = Document(acme.erp, file["documentId"])
    acme.anna.rejects(invoice)
    assert invoice.tries_to_edit(costCenterRef="cc-420").status_code == 200

    assert outcomes(imported(acme, two / "a.xml", "--submit")[1]) == ["already-there"]
    assert acme.carl.inbox() == []


def test_a_document_that_cannot_be_routed_is_kept_and_counts_as_a_failure(company, two):
    status, files = imported(company, two, "--submit")

    assert (status, outcomes(files)) == (1, ["not-submitted"] * 2)
    draft = Document(company.erp, files[0]["documentId"]).read()
    assert draft["routingRefusal"]["code"] == files[0]["problem"]["code"]


def test_bad_files_are_reported_with_their_causes_and_hold_up_no_other(company, tmp_path):
    odd = ubl_invoice(lines=["100.00"], tax="1.00")
    write(tmp_path, {"1-empty": b"", "2-date": ubl_invoice(due_date="soon"), "3-large": b"", "6-odd": odd})
    os.truncate(tmp_path / "3-large", 51 * 2**20)
    os.mkfifo(tmp_path / "4-pipe")
    (tmp_path / "5-link").symlink_to("gone")

    done = attestary("import", tmp_path, **settings(company))

    assert (done.returncode, done.stderr) == (1, "")
    for said in ("(empty-file)", "DueDate", "50 MiB", "not a regular file", "No such file", "Warning: "):
        assert said in done.stdout
    assert done.stdout.endswith("6 files: 1 created, 3 refused, 2 failed.\n")


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ({"token": "not.the.token"}, "token"),
        ({"who": "olle"}, "submitter"),
        ({"tenant": "nobody"}, "no such tenant"),
    ],
    ids=["401", "403", "404"],
)
def test_an_answer_that_every_file_would_get_stops_the_run(company, two, others, cause):
    given = settings(company, **others)

    done = attestary("import", two, **given)

    assert done.returncode == 1
    assert done.stdout.endswith("2 files: 1 refused, 1 not sent.\n")
    assert cause in done.stderr
    assert given["token"] not in done.stdout + done.stderr


def test_a_server_that_is_not_there_stops_the_run(company, two):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        status, files = imported(company, two, url=f"http://127.0.0.1:{ours.getsockname()[1]}")

    assert (status, outcomes(files), files[0]["problem"]["code"]) == (1, ["failed", "not-sent"], "unreachable")


def test_the_token_can_come_from_a_file_and_the_url_from_a_development_folder(company, two, tmp_path):
    announced = json.dumps({"url": str(company.http.base_url)}).encode()
    write(tmp_path, {"dev/dev.json": announced, "token": company.deployment.token("erp").encode() + b"\r\n"})

    arguments = ("--data-dir", tmp_path / "dev", "--token-file", tmp_path / "token")
    status, files = imported(company, two, *arguments, url="overruled", token="overruled")

    assert (status, outcomes(files)) == (0, ["created"] * 2)


def test_without_a_url_no_host_is_guessed(company, two, tmp_path):
    done = attestary("import", two, "--data-dir", tmp_path, **settings(company, url=None))

    assert (done.returncode, done.stdout) == (2, "")
    assert "--url" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "others", "cause"),
    [
        (["missing.xml"], {}, "Cannot find missing.xml"),
        ([], {"token": None}, "no access token"),
        ([], {"token": "s3cret\nX-Other: 1"}, "not an access token"),
        (["--token-file", "s3cret"], {}, "Cannot read the token file"),
        ([], {"url": "s3cret"}, "server's URL"),
    ],
)
def test_options_that_cannot_be_used_send_nothing_and_show_no_secret(company, two, arguments, others, cause):
    done = attestary("import", two, *arguments, **settings(company, **others))

    assert (done.returncode, done.stdout, company.rows("documents")) == (2, "", [])
    assert cause in done.stderr
    assert "s3cret" not in done.stderr


def test_a_terminal_gets_a_progress_bar_and_names_stay_text_in_it(company, tmp_path):
    write(tmp_path, {"[red]a\x1b]0;title\x07\n\udcff.xml": ubl_invoice("[bold]F-1"), "b.xml": ubl_invoice("F-2")})
    ours, theirs = pty.openpty()
    variables = environment(**settings(company)) | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen([ATTESTARY, "import", tmp_path], env=variables, stdout=theirs, stderr=theirs) as command:
        os.close(theirs)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)

    assert command.returncode == 0, shown
    assert b"0/2" in shown
    assert b"1/2" in shown
    assert rb"[red]a\x1b]0;title\x07\n\udcff.xml  [bold]F-1" in shown
    assert b"\x07" not in shown


def test_files_that_wait_for_their_scan_are_left_for_the_server_to_submit(acme, two):
    deployment = acme.deployment
    with deployment.serve(storage=replace(deployment.storage, scanned=True)) as http:
        status, files = imported(acme.through(http), two, "--submit")

    assert (status, outcomes(files)) == (0, ["awaiting-scan"] * 2)
    assert (len(acme.rows("operations", "kind = 'submit-when-clean'")), acme.anna.inbox()) == (2, [])


def test_a_salary_file_that_the_sender_may_not_import_holds_up_no_other(company, tmp_path):
    write(tmp_path, {"a.xml": pain001(purpose="SALA"), "b.xml": pain001()})

    status, files = imported(company, tmp_path, who="sam")

    assert (status, outcomes(files), files[0]["problem"]["code"]) == (1, ["refused", "created"], "clearance-required")
