"""Files in `attestary dev` as a process of its own, and the settings that `serve` insists on."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from app.wiring import checks
from app.wiring.errors import CannotRun
from tests.attachments.files import MIB, in_pieces, uploads
from tests.support.commands import Running, client, empty_database
from tests.support.company import company_under_dev, refusal
from tests.support.deployment import MASTER_KEY
from tests.support.policies import invoice_of
from tests.support.servers.clamav import EICAR


@contextmanager
def dev(cluster_url, folder, **settings):
    arguments = ("dev", "--port", 0, "--data-dir", folder, "--no-demo")
    with empty_database(cluster_url) as url, Running(*arguments, database_url=url, **settings) as command:
        command.until((folder / "dev.json").exists)
        with client(json.loads((folder / "dev.json").read_text())["url"]) as http:
            yield command, company_under_dev(http)


def peak_memory(command):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{command.process.pid}/status").read_text())[1]) * 1024


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="Only Linux tells a process's peak memory.")
@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_memory_does_not_grow_with_the_size_of_a_file(postgres_url, clamd, tmp_path, place, request):
    settings = {"scanner": f"unix://{clamd}" if isinstance(clamd, str) else "tcp://{}:{}".format(*clamd)}
    if place == "bucket":
        bucket = request.getfixturevalue("minio").bucket
        settings |= {"s3_bucket": bucket.name, "s3_endpoint": bucket.endpoint}
        settings |= {"s3_access_key_id": bucket.access_key_id, "s3_secret_access_key": bucket.secret_access_key}

    with dev(postgres_url, tmp_path, **settings) as (command, company):
        draft = company.sam.drafts(invoice_of("100.00 SEK"))

        def peak_after(mebibytes):
            file = uploads(company.sam, draft, in_pieces(mebibytes))
            command.until(lambda: file.state == "CLEAN")
            assert len(file.download().content) == mebibytes * MIB
            return peak_memory(command)

        small, large = peak_after(10), peak_after(50)
        infected = uploads(company.sam, draft, EICAR, "secret-name.txt")
        command.until(lambda: infected.state == "INFECTED")

        # Holding the file even once would take 40 MiB more.
        assert large - small < 20 * MIB
        assert "secret-name" not in command.stderr
        assert command.logged("attachment_withheld")


@pytest.mark.slow
def test_dev_keeps_files_in_its_folder_unscanned_and_serves_them_on_another_origin(postgres_url, tmp_path):
    with dev(postgres_url, tmp_path) as (command, company):
        file = uploads(company.sam, company.sam.drafts(invoice_of("100.00 SEK")))
        origin, _, token = file.link()["url"].partition("/files/")

        assert (file.state, file.download().content) == ("NOT_SCANNED", b"A receipt.")
        assert origin.startswith("http://localhost:")
        assert refusal(company.http.get(f"/files/{token}")) == (404, "not-found")
        assert refusal(company.http.post(f"{origin}/dev/token", json={"subject": "sam"})) == (421, "wrong-origin")
        assert [b"A receipt." in path.read_bytes() for path in (tmp_path / "files").rglob(file.id)] == [False]
        assert token not in command.stderr


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"scanner": ""}, ["SCANNER"]),
        *(({"scanner": wrong}, ["SCANNER"]) for wrong in ("off", "clamd:3310", "tcp://clamd", "tcp://clamd:99999")),
        ({"files_origin": ""}, ["FILES_ORIGIN"]),
        ({"files_origin": "https://api.example/files"}, ["FILES_ORIGIN"]),
        ({"files_origin": "https://files.example:99999"}, ["FILES_ORIGIN"]),
        ({"storage_dir": ""}, ["STORAGE_DIR"]),
        ({"storage_dir": "/no/such/folder"}, ["STORAGE_DIR"]),
        ({"s3_bucket": "files"}, ["STORAGE_DIR"]),
        ({"storage_dir": "", "s3_bucket": "files"}, ["S3_ENDPOINT", "S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY"]),
    ],
    ids=str,
)
def test_serve_needs_explicit_choices_about_files(deployment, monkeypatch, tmp_path, changes, named):
    sound = {
        "database_url": deployment.url("app"),
        "issuers": json.dumps([{"issuer": "https://id.example", "audience": "attestary"}]),
        "secret_key": "x" * 32,
        "master_keys": MASTER_KEY,
        "scanner": "none",
        "files_origin": "https://files.example",
        "storage_dir": str(tmp_path),
    }
    for name, value in (sound | changes).items():
        monkeypatch.setenv(f"ATTESTARY_{name.upper()}", value)

    with pytest.raises(CannotRun) as refused:
        checks.for_serve()

    assert [reason.split()[0].rstrip(":").removeprefix("ATTESTARY_") for reason in refused.value.reasons] == named
