"""migrate, tenant create, serve and worker, set up as docs/operations.md says."""

import json
import os
import secrets
import signal
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import namedtuple_row

from app.db.roles import DatabaseRole, ensure_login
from app.dev.issuer import DevIssuer
from app.kernel.actor import Scope
from app.kernel.clock import system_clock
from tests.support.commands import Running, attestary, client, empty_database
from tests.support.company import DIRECTORY, Company, ok, refusal
from tests.support.deployment import MASTER_KEY
from tests.support.invoices import ubl_invoice
from tests.support.key_server import AUDIENCE, KeyServer
from tests.support.monitoring import scrape
from tests.support.policies import invoice_of, standard_template

pytestmark = pytest.mark.slow

PASSWORD, SECRET_KEY = secrets.token_hex(12), secrets.token_hex(32)


@pytest.fixture(scope="module")
def site(postgres_url, tmp_path_factory):
    """A migrated database with two API processes and a worker."""
    with ExitStack() as stack:
        url, keys = stack.enter_context(empty_database(postgres_url)), stack.enter_context(KeyServer())
        migrated = attestary("migrate", database_url=url)
        assert (migrated.returncode, migrated.stdout[:20]) == (0, "Migrated to revision"), migrated.stderr
        logins = {}
        with psycopg.connect(url, autocommit=True) as owner:
            for role in (DatabaseRole.APP, DatabaseRole.WORKER):
                ensure_login(owner, login := f"{owner.info.dbname}_{role}", PASSWORD, role)
                logins[role] = make_conninfo(url, user=login, password=PASSWORD)
        files = {"storage_dir": tmp_path_factory.mktemp("files"), "scanner": "none"}
        files |= {"master_keys": MASTER_KEY}
        settings = {
            **files,
            "files_origin": "https://files.example",
            "database_url": logins[DatabaseRole.APP],
            "issuers": json.dumps([{"issuer": keys.url, "audience": AUDIENCE}]),
            "platform_issuer": keys.url,
            "secret_key": SECRET_KEY,
            "log_level": "debug",
        }
        api = stack.enter_context(Running("serve", "--port", 0, "--workers", 2, metrics_port=0, **settings))
        worker = stack.enter_context(
            Running("worker", database_url=logins[DatabaseRole.WORKER], log_level="debug", metrics_port=0, **files)
        )
        api.until(lambda: len(api.logged("api_started")) == 2)
        worker.until(lambda: worker.logged("workers_started"))
        reader = stack.enter_context(psycopg.connect(url, autocommit=True, row_factory=namedtuple_row))
        yield SimpleNamespace(
            http=stack.enter_context(client(api.logged("api_listening")[0]["address"])),
            token=lambda subject, *_: keys.mint(subject, scope=" ".join(Scope)),
            superuser_url=url,
            sql=lambda query, *params: reader.execute(query, params).fetchall(),
            settings=settings,
            api=api,
            worker=worker,
        )
        assert (api.stop(), worker.stop()) == (0, 0)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_migrating_again_changes_nothing(site):
    result = attestary("migrate", database_url=site.superuser_url)

    assert (result.returncode, result.stdout[:13]) == (0, "Nothing to do")


def test_migrating_without_the_right_to_says_whose_login_to_use(site, postgres_url):
    with empty_database(postgres_url) as url:
        unprivileged = make_conninfo(site.settings["database_url"], dbname=conninfo_to_dict(url)["dbname"])
        result = attestary("migrate", database_url=unprivileged)

    assert result.returncode == 1
    assert "Migrate with the login that owns the database" in result.stderr


def test_the_administrator_of_a_tenant_made_on_the_command_line_can_sign_in(site):
    command = ("tenant", "create", "nordic", "--name", "Nordic AB", "--admin-subject", "ada")

    created, again = attestary(*command, **site.settings), attestary(*command, **site.settings)

    me = ok(site.http.get("/v1/tenants/nordic/me", headers=bearer(site.token("ada"))))
    assert (me["membershipId"], me["roles"]) == (json.loads(created.stdout)["adminMembershipId"], ["tenant-admin"])
    assert (again.returncode, again.stdout) == (1, "")
    assert "slug" in again.stderr


def test_bad_options_of_tenant_create_are_named(site):
    result = attestary("tenant", "create", "No Slug", "--admin-subject", "ada", "--admin-email", "x", **site.settings)

    assert result.returncode == 1
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == ["SLUG", "--admin-email"]


def test_an_invoice_is_approved_and_published_and_the_logs_tell_nothing_of_it(site):
    marker, amount = "zebrafish", "13917.31"
    acme = Company(site, DIRECTORY)
    acme.publishes(standard_template())

    invoice = acme.erp.submits(invoice_of(f"{amount} SEK", supplierName=marker, displayRef=marker))
    for approver in (acme.anna, acme.bo, acme.fia):
        approver.approves(invoice, comment=f"{marker} costs {amount}")
    upload = {"params": {"legalEntityRef": "entity-se", "supplierRef": marker}, "content": ubl_invoice(marker, amount)}
    ok(acme.erp.post("/documents/import", **upload, headers={"X-Request-ID": "upload-17"}), 201)
    assert acme.erp.tries_to_submit(invoice_of(f"{amount} {marker}")).status_code == 422
    assert acme.erp.get(f"/{marker}.pdf", filename=marker).status_code == 404
    assert site.http.get(f"/v1/tenants/{acme.slug}/me", headers=bearer(marker)).status_code == 401

    site.worker.until(lambda: "attestation.workflow.approved" in acme.erp.get("/events").text)
    assert invoice.state == "APPROVED"
    (entry,) = (entry for entry in site.api.logged("request") if entry["request_id"] == "upload-17")
    assert (entry["route"], entry["status"]) == ("/v1/tenants/{slug}/documents/import", 201)
    logs = site.api.stdout + site.api.stderr + site.worker.stdout + site.worker.stderr
    assert [secret for secret in (marker, amount, PASSWORD, SECRET_KEY, MASTER_KEY, "eyJ") if secret in logs] == []


def test_one_port_adds_up_the_api_processes_and_keeps_the_counts_of_one_that_died(site):
    api, worker = (each.logged("metrics_listening")[0]["address"] for each in (site.api, site.worker))
    first, second = (entry["pid"] for entry in site.api.logged("api_started"))

    def asked():
        return scrape(api)("http_requests_total", route="/health/live")

    for resting in (first, second):
        # A stopped process accepts no connection, so the other one gets them all.
        os.kill(resting, signal.SIGSTOP)
        try:
            with client(site.http.base_url) as http:
                assert [http.get("/health/live").status_code for _ in range(3)] == [200] * 3
        finally:
            os.kill(resting, signal.SIGCONT)
    site.api.until(lambda: asked() == 6)
    assert (scrape(api)("processes", role="api"), scrape(api)("db_pool_size")) == (2, 20)

    os.kill(first, signal.SIGKILL)
    site.api.until(lambda: len(site.api.logged("api_started")) == 3 and scrape(api)("processes") == 2)

    assert (asked(), scrape(api)("db_pool_size")) == (6, 20)
    site.worker.until(lambda: scrape(worker)("db_size_bytes"))
    with client(worker) as http:
        assert http.get("/health/live").text == "ok\n"


def test_production_has_no_development_sign_in_and_trusts_none_of_its_tokens(site):
    token = DevIssuer(None, system_clock).mint("ada")

    assert site.http.post("/dev/token", json={"subject": "ada"}).status_code == 404
    assert refusal(site.http.get("/v1/tenants/nordic/me", headers=bearer(token))) == (401, "invalid-token")


@pytest.fixture(scope="module")
def behind_proxy(site):
    """One more API process. The last test to use it stops it."""
    with Running("serve", "--port", 0, **site.settings, trusted_proxies="127.0.0.1") as api:
        api.until(lambda: api.logged("api_listening"))
        yield api


def test_a_forwarded_address_counts_only_from_a_trusted_proxy(site, behind_proxy):
    def audited_through(http):
        acme = Company(site, {}).through(http)
        forwarded = {"X-Forwarded-For": "192.0.2.7"}
        ok(acme.admin.post("/directory/sync", {"costCenters": [{"ref": "cc-1", "name": "IT"}]}, headers=forwarded))
        return "192.0.2.7" in str(acme.rows("contents"))

    with client(behind_proxy.logged("api_listening")[0]["address"]) as http:
        assert (audited_through(http), audited_through(site.http)) == (True, False)


def test_a_request_under_way_is_finished_after_sigterm_and_no_new_one_is_taken(site, behind_proxy):
    acme, url = Company(site, {}), urlsplit(behind_proxy.logged("api_listening")[0]["address"])
    body = json.dumps({"costCenters": [{"ref": "cc-late", "name": "IT"}]}).encode()
    headers = {"Content-Type": "application/json", "Content-Length": len(body), "Expect": "100-continue"}

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex((url.hostname, url.port)) != 0

    with closing(HTTPConnection(url.hostname, url.port, timeout=60)) as caller:
        headers |= bearer(site.token(acme.admin.ref)) | {"Idempotency-Key": "late"}
        caller.request("POST", f"/v1/tenants/{acme.slug}/directory/sync", headers=headers)
        # It is sent when the application first reads the body.
        assert caller.sock.recv(100).startswith(b"HTTP/1.1 100")
        behind_proxy.process.terminate()
        behind_proxy.until(refuses)
        caller.send(body)

        assert caller.getresponse().status == 200
    assert behind_proxy.process.wait(60) == 0
    assert [row.ref for row in acme.rows("cost_centers")] == ["cc-late"]


def test_scenario_18_serve_refuses_a_login_that_bypasses_row_security(site):
    result = attestary("serve", "--port", 0, **site.settings | {"database_url": site.superuser_url})

    assert result.returncode == 1
    assert result.stderr.startswith("ATTESTARY_DATABASE_URL: ")
    assert "is a superuser, which bypasses row security" in result.stderr
    assert conninfo_to_dict(site.superuser_url).get("password", PASSWORD) not in result.stderr


def test_serve_with_no_settings_names_all_that_it_needs():
    result = attestary("serve", "--port", 0)

    named = [line.split()[0] for line in result.stderr.splitlines()]
    needed = ("DATABASE_URL", "ISSUERS", "SECRET_KEY", "MASTER_KEYS", "SCANNER", "FILES_ORIGIN", "STORAGE_DIR")
    assert (result.returncode, named) == (1, [f"ATTESTARY_{name}" for name in needed])


def test_serve_says_that_its_port_is_busy(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = attestary("serve", "--port", port, **site.settings)

    assert result.returncode == 1
    assert f"Port {port} is in use" in result.stderr
