import json
import re
import shutil
import signal
import socket
import stat
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import httpx2
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from app.db.migrate import upgrade
from app.db.roles import DatabaseRole
from app.dev.demo.company import demo_state
from app.dev.postgres import scratch_dir
from app.dev.postgres.places import lock_file, try_lock
from tests.support.browser import check_page
from tests.support.commands import ROOT, Running, attestary, client, empty_database
from tests.support.company import Company, Person, ok, refusal
from tests.support.key_server import AUDIENCE, KeyServer
from tests.support.policies import invoice_of, standard_template

pytestmark = pytest.mark.slow


@contextmanager
def dev(folder, *options, **settings):
    """Stands in for a deployment, so that a Company can use it."""
    with Running("dev", "--port", 0, "--data-dir", folder, *options, **settings) as command:
        command.until(lambda: "Attestary is ready" in command.stdout)
        announced = json.loads((folder / "dev.json").read_text())
        with client(announced["url"]) as http:

            def token(subject, scopes=None, acr=None):
                return ok(http.post("/dev/token", json={"subject": subject, "scopes": scopes, "acr": acr}))[
                    "accessToken"
                ]

            site = SimpleNamespace(command=command, folder=folder, http=http, token=token, **announced)
            site.demo = lambda ref: Person(SimpleNamespace(deployment=site, http=http, slug="demo"), ref)
            yield site


@pytest.fixture
def folder():
    with scratch_dir() as path:
        yield path / "data"


@pytest.fixture(scope="module")
def site():
    with scratch_dir() as path, dev(path / "data") as running:
        yield running


def postgres_runs_in(folder):
    """Every process of the server holds this lock."""
    with lock_file(folder / "postgres/server.lock") as lock:
        return not try_lock(lock)


def test_dev_json_and_the_secrets_are_private(site):
    files = ("dev.json", "secrets.json", "signing-key.pem", "postgres/access.json")

    assert {stat.S_IMODE((site.folder / name).stat().st_mode) for name in files} == {0o600}
    assert re.fullmatch(r"http://127\.0\.0\.1:[1-9][0-9]*", site.url)
    assert site.operatorDatabaseUrl.startswith("postgresql://")


def test_the_demo_company_has_every_example_policy_and_varied_documents_waiting(site):
    versions = ok(site.demo("paula").get("/templates"))["items"]
    waiting = {item["document"]["type"] for ref in ("anna", "hanna") for item in site.demo(ref).inbox()}

    assert [version["status"] for version in versions] == ["PUBLISHED"] * len(list(ROOT.glob("examples/policies/*")))
    assert waiting >= {"SUPPLIER_INVOICE", "EXPENSE_CLAIM", "PAYSLIP"}
    assert site.http.get("/health/ready").status_code == 200


def test_the_demo_company_has_a_past_and_a_dozen_things_waiting_for_anna(site):
    inbox, wanda = site.demo("anna").inbox(), site.demo("wanda")
    with psycopg.connect(site.operatorDatabaseUrl) as operator:
        states = dict(operator.execute("select external_ref, state from documents").fetchall())

    assert demo_state(site.operatorDatabaseUrl) == "complete"
    assert len(inbox) == 12
    assert datetime.fromisoformat(inbox[0]["dueAt"]) < datetime.now(UTC)
    assert set(states.values()) == {"APPROVED", "REJECTED", "PAUSED", "IN_REVIEW", "DRAFT"}
    assert "NEW_PAYEE_ACCOUNT" in str(inbox)
    assert len(ok(wanda.get("/workflows", blocked="true"))["items"]) == 1
    assert [item["refusal"]["code"] for item in ok(wanda.get("/unroutable-documents"))["items"]] == ["no-exchange-rate"]


def test_anyone_is_chosen_in_a_browser_and_can_step_up(site, open_page):
    page = open_page(base_url=site.url)

    page.goto("/app/demo/my-documents")
    check_page(page, "choose-person")
    page.get_by_role("button", name="Oskar Nyström").click()
    page.wait_for_url("**/my-documents")
    page.goto("/app/demo/sign-in?step_up=1&next=/app/demo/submit")
    check_page(page, "choose-step-up")
    page.get_by_role("main").get_by_role("button").click()
    page.wait_for_url("**/submit")

    with psycopg.connect(site.operatorDatabaseUrl) as operator:
        assert operator.execute("select stepped_up from browser_sessions").fetchall() == [(True,)]


def test_no_other_site_can_sign_in_as_anyone(site, deployment):
    path, form = "/app/demo/sign-in/development", {"member": "anna"}

    assert site.http.get(path, headers={"Host": "acme.example"}).status_code == 403
    assert [site.http.get("/dev/mail", headers={"Host": host}).status_code for host in ("localhost", "a.example")] == [
        200,
        403,
    ]
    assert site.http.post(path, data=form, headers={"Host": "acme.example"}).status_code == 403
    assert site.http.post(path, data=form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert deployment.http.post(path, data=form).status_code == 404


def pasted(site):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed.")
    site.command.until(lambda: site.command.stdout.endswith(("directory.\n\n", "}}'\n\n")))
    script = "\n".join(line for line in site.command.stdout.splitlines() if line.startswith("  "))
    return subprocess.run(["sh", "-ec", f"export no_proxy=127.0.0.1\n{script}"], capture_output=True, text=True).stdout


def test_what_it_suggests_works_when_pasted(site):
    answers = pasted(site)

    assert '"assignmentReason"' in answers
    assert '"taskState":"APPROVED"' in answers
    assert '"streamEpoch"' in answers
    assert "urn:attestary:problem" not in answers


def test_the_operator_reads_across_tenants_and_cannot_write(site):
    other = Company(site)

    with psycopg.connect(site.operatorDatabaseUrl, autocommit=True) as operator:
        found = operator.execute("select distinct slug from memberships m join tenants t on t.id = m.tenant_id")
        assert {slug for (slug,) in found} >= {"demo", other.slug}
        for statement in ("delete from jobs", "update documents set version = 9", "create table mine ()"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                operator.execute(statement)


def test_the_api_browser_loads_nothing_from_elsewhere(site):
    addresses = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", site.http.get("/docs").text)

    assert len(addresses) >= 3
    assert all(re.match("/[^/]", address) and site.http.get(address).status_code == 200 for address in addresses)
    assert "requestBody" in ok(site.http.get("/openapi.json"))["paths"]["/dev/token"]["post"]


def test_a_second_dev_leaves_the_first_ones_folder_alone(site):
    result = attestary("dev", "--port", 0, "--data-dir", site.folder)

    assert result.returncode == 1
    assert "Another `attestary dev` is using" in result.stderr
    assert json.loads((site.folder / "dev.json").read_text())["url"] == site.url


def test_a_busy_port_is_named_before_anything_starts(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = attestary("dev", "--port", port, "--data-dir", folder)

    assert (result.returncode, folder.exists()) == (1, False)
    assert f"Port {port} is in use" in result.stderr


def test_a_token_has_the_default_scopes_or_those_asked_for(site):
    def scopes_of(person):
        return {scope.removeprefix("attestation.") for scope in ok(person.get("/me"))["scopes"]}

    assert scopes_of(site.demo("anna")) == {"read", "submit", "decide", "admin", "audit", "integrate"}
    assert scopes_of(site.demo("anna").with_token("attestation.read", "override", acr="mfa")) == {"read", "override"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({}, {"/subject"}),
        (
            {"subject": "", "scopes": ["read", "root"], "acr": 2, "role": "x"},
            {"/subject", "/scopes/1", "/acr", "/role"},
        ),
        ({"subject": "a\x00"}, {"/subject"}),
        ([], {""}),
    ],
)
def test_a_bad_request_for_a_token_gets_a_problem_that_names_the_fields(site, body, expected):
    response = site.http.post("/dev/token", json=body)

    assert refusal(response) == (422, "validation-failed")
    assert {error["pointer"] for error in response.json()["errors"]} == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "localhost.acme.example"}, 403),
        ({"Host": "acme.example:8000"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_no_web_page_can_get_a_token(site, headers, expected):
    assert site.http.post("/dev/token", json={"subject": "anna"}, headers=headers).status_code == expected


def test_data_tokens_and_cursors_survive_sigterm_and_sigkill(folder):
    with dev(folder, "--no-demo") as first:
        acme = Company(first)
        acme.publishes(standard_template())
        for _ in range(3):
            acme.erp.submits(invoice_of("100.00 SEK"))
        anna, token = acme.anna, first.token("anna")
        ok(anna.tries_to_approve(anna.inbox()[0]))
        waiting, cursor = [item["taskId"] for item in anna.inbox()], ok(anna.get("/inbox", limit=1))["nextCursor"]
        assert first.command.stop() == 0
        assert not postgres_runs_in(folder)
        assert not (folder / "dev.json").exists()

    for ending in (signal.SIGKILL, signal.SIGINT):
        with dev(folder, "--no-demo") as later:
            page = later.http.get(
                f"/v1/tenants/{acme.slug}/inbox",
                params={"cursor": cursor, "limit": 1},
                headers={"Authorization": f"Bearer {token}"},
            )
            assert [item["taskId"] for item in ok(page)["items"]] == [waiting[1]]
            assert later.operatorDatabaseUrl == first.operatorDatabaseUrl
            later.command.stop(ending)
    assert not postgres_runs_in(folder)


@pytest.mark.parametrize("sign", ["postgres/unfinished-*", "postgres/cluster/postmaster.pid"])
def test_a_signal_during_the_start_stops_all_that_was_started(folder, sign):
    with Running("dev", "--port", 0, "--data-dir", folder) as command:
        command.until(lambda: list(folder.glob(sign)))

        assert command.stop() == 0
        assert "ready" not in command.stdout
        assert command.stderr == ""
    assert not postgres_runs_in(folder)
    assert list(folder.glob("postgres/unfinished-*")) == []


def test_an_interrupted_demo_company_is_finished_and_nothing_answers_before(folder, postgres_url):
    with empty_database(postgres_url) as url, socket.socket() as reserved:
        upgrade(url)
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        # The first stop falls between a draft and its publication, the second between two documents.
        barriers = {
            "workflow_template_windows": "true",
            "documents": "new.external_ref = 'expense-claim'",
        }
        with psycopg.connect(url, autocommit=True) as database:
            database.execute(
                "create function wait() returns trigger language plpgsql"
                " as 'begin perform pg_advisory_xact_lock(1); return new; end'"
            )
            for (table, when), ending in zip(barriers.items(), (signal.SIGKILL, signal.SIGTERM), strict=True):
                database.execute(
                    f"create trigger wait before insert on {table} for each row when ({when}) execute function wait()"
                )
                database.execute("select pg_advisory_lock(1)")
                with Running("dev", "--port", port, "--data-dir", folder, database_url=url) as command:
                    waiting = "select 1 from pg_locks where locktype = 'advisory' and objid = 1 and not granted"
                    command.until(lambda query=waiting: database.execute(query).fetchall())
                    with client(f"http://127.0.0.1:{port}") as http, pytest.raises(httpx2.ConnectError):
                        http.get("/health/ready")
                    assert not (folder / "dev.json").exists()
                    command.stop(ending)
                database.execute("select pg_advisory_unlock(1)")
                database.execute(f"drop trigger wait on {table}")

            with dev(folder, database_url=url) as site:
                assert [item["document"]["type"] for item in site.demo("hanna").inbox()] == ["PAYSLIP"]
            versions = database.execute("select distinct version_no, status from workflow_template_versions")
            assert versions.fetchall() == [(1, "PUBLISHED")]
            sealed = dict(database.execute("select external_ref, current_version_no from documents").fetchall())
            odd = {ref: versions for ref, versions in sealed.items() if versions != 1}
            assert odd == {"resubmitted-claim": 2, "unroutable-invoice": 0}
            assert database.execute("select from attachments group by document_id having count(*) > 1").fetchall() == []


def test_it_honours_the_database_issuer_kafka_and_rate_limit_variables(folder, postgres_url, kafka):
    with empty_database(postgres_url) as url, KeyServer() as keys, psycopg.connect(url, autocommit=True) as database:
        topic = database.info.dbname
        settings = {
            "database_url": url,
            "issuers": json.dumps([{"issuer": keys.url, "audience": AUDIENCE}]),
            "kafka_bootstrap_servers": kafka.bootstrap_servers,
            "kafka_topic": topic,
            "rate_limit_per_second": 3,
        }
        with dev(folder, "--no-demo", **settings) as site:
            acme = Company(site)
            acme.publishes(standard_template())
            invoice = acme.erp.submits(invoice_of("100.00 SEK"))
            acme.hires("ada", issuer=keys.url)

            assert ok(acme.ada.request("GET", "/me", headers={"Authorization": f"Bearer {keys.mint('ada')}"}))
            assert kafka.read(topic, until=bool)[0].key.decode() == invoice.id
            assert any(acme.anna.get("/me").status_code == 429 for _ in range(100))
            assert site.demo("bo").get("/me").status_code == 404
            others = "select usename from pg_stat_activity where datname = %s and pid <> pg_backend_pid()"
            logins = {name.rpartition("_")[2] for (name,) in database.execute(others, [topic]) if name}
            assert logins - {"eraser"} == {"app", "worker"}
            assert not (folder / "postgres").exists()


def test_an_owner_who_is_no_superuser_will_do_if_they_may_create_logins(folder, postgres_url, deployment):
    with empty_database(postgres_url) as url, psycopg.connect(url, autocommit=True) as database:
        name = conninfo_to_dict(url)["dbname"]
        database.execute(f"create role {name} login password 'for-a-test'")
        database.execute(f"alter database {name} owner to {name}")
        owner_url = make_conninfo(url, user=name, password="for-a-test")

        refused = attestary("dev", "--port", 0, "--data-dir", folder, database_url=owner_url)
        assert refused.returncode == 1
        assert "CREATEROLE" in refused.stderr

        database.execute(f"alter role {name} createrole")
        database.execute(f"grant {', '.join(DatabaseRole)} to {name} with admin option")
        try:
            with dev(folder, "--no-demo", database_url=owner_url) as site:
                assert '"slug":"acme"' in pasted(site)
        finally:
            # Their memberships name the owner as grantor, who could otherwise not be dropped.
            prefix = json.loads((folder / "secrets.json").read_text())["login_prefix"]
            database.execute(f"drop role if exists {prefix}_app, {prefix}_worker, {prefix}_operator, {prefix}_eraser")
