"""Starting each peer, in a database of its own on the benchmark's server."""

import math
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL

from benchmarks.contest import wait_until
from benchmarks.load import CLIENTS
from benchmarks.peers import install
from benchmarks.peers.peer import Peer
from benchmarks.production import Production, Service, started
from benchmarks.tenant import APPROVERS
from tests.support.key_server import AUDIENCE
from tests.support.servers.kafka_jars import find_java

_HERE = Path(__file__).resolve().parent


@contextmanager
def spiff(stage: Production, processes: int) -> Iterator[Peer]:
    database = stage.new_database("spiff")
    with _uvicorn(stage, "with_spiff", database, processes) as service:
        approved = "select count(*) from workflows where approved"
        yield Peer(_title("SpiffWorkflow", "spiffworkflow"), stage, database, [service], approved)


@contextmanager
def dbos(stage: Production, processes: int) -> Iterator[Peer]:
    database = stage.new_database("dbos")
    with _uvicorn(stage, "with_dbos", database, processes) as service:
        approved = "select count(*) from dbos.workflow_status where status = 'SUCCESS'"
        yield Peer(_title("DBOS", "dbos"), stage, database, [service], approved)


@contextmanager
def viewflow(stage: Production, processes: int) -> Iterator[Peer]:
    database = stage.new_database("viewflow")
    server = ["gunicorn", "django.core.wsgi:get_wsgi_application()", "--bind", "127.0.0.1:0", "--preload"]
    server += [
        "--workers",
        str(processes),
        "--worker-class",
        "gthread",
        "--threads",
        str(math.ceil(CLIENTS / processes)),
    ]
    server += ["--keep-alive", "75", "--no-control-socket"]
    with _python(stage, "with_viewflow", database, server, "Booting worker", processes) as service:
        approved = "select count(*) from viewflow_process where status = 'DONE'"
        yield Peer(_title("Viewflow", "django-viewflow"), stage, database, [service], approved)


@contextmanager
def flowable(stage: Production, processes: int) -> Iterator[Peer]:
    """Each process has a port of its own. They start in turn, since the first makes the tables."""
    command = [find_java(), "-jar", str(install.flowable()), "--server.address=127.0.0.1", "--server.port=0"]
    database = stage.new_database("flowable")
    login = conninfo_to_dict(database)
    environment = _environment(stage, database) | {
        "SPRING_DATASOURCE_URL": "jdbc:postgresql://{host}:{port}/{dbname}".format_map(login),
        "SPRING_DATASOURCE_USERNAME": str(login["user"]),
        "SPRING_DATASOURCE_PASSWORD": str(login["password"]),
        # By default it hangs up after 100 requests, and the benchmark's clients do not connect again.
        "SERVER_TOMCAT_MAXKEEPALIVEREQUESTS": "-1",
    }
    with ExitStack() as stack:
        services = []
        for number in range(processes):
            log = stage.folder / f"flowable-{number}.log"
            pid, output = stack.enter_context(started(command, environment, log, "Started Invoices"))
            services.append(Service(int(re.findall(r"Tomcat started on port (\d+)", output)[0]), pid, 1))
        version = re.findall(r"flowable-spring\S+\s+<version>([^<]+)", (_HERE / "with_flowable/pom.xml").read_text())[0]
        approved = "select count(*) from act_hi_procinst where end_act_id_ = 'approved'"
        peer = Peer(f"Flowable {version}", stage, database, services, approved)
        # Java compiles as it goes.
        peer.warm_up_turns = 8
        yield peer


@contextmanager
def _uvicorn(stage: Production, module: str, database: str, processes: int) -> Iterator[Service]:
    server = ["uvicorn", f"{__package__}.{module}:app", "--port", "0", "--workers", str(processes), "--no-access-log"]
    server += ["--timeout-keep-alive", "75", "--timeout-worker-healthcheck", "60"]
    with _python(stage, module, database, server, "Application startup complete", processes) as service:
        yield service


@contextmanager
def _python(
    stage: Production, module: str, database: str, server: Sequence[str], ready: str, processes: int
) -> Iterator[Service]:
    """Running the module makes its tables."""
    python, environment = str(install.python()), _environment(stage, database)
    setup = subprocess.run([python, "-m", f"{__package__}.{module}"], env=environment, capture_output=True, text=True)
    if setup.returncode:
        raise RuntimeError(f"{module} could not make its tables:\n{setup.stderr[-4000:]}")
    log = stage.folder / f"{module}.log"
    with started([python, "-m", *server], environment, log, ready, processes) as (pid, _):
        listening = re.compile(r"http://127\.0\.0\.1:(\d+)")
        wait_until(lambda: bool(listening.search(log.read_text())), f"{module} listens")
        yield Service(int(listening.findall(log.read_text())[0]), pid, processes)


def _environment(stage: Production, database: str) -> dict[str, str]:
    login = conninfo_to_dict(database)
    url = URL.create("postgresql", login["user"], login["password"], login["host"], login["port"], login["dbname"])
    return os.environ | {
        "PYTHONPATH": str(_HERE.parents[1]),
        "DJANGO_SETTINGS_MODULE": f"{__package__}.with_viewflow.settings",
        "PEER_DATABASE": url.render_as_string(hide_password=False),
        "PEER_APPROVERS": ",".join(APPROVERS),
        "PEER_ISSUER": stage.keys.url,
        "PEER_KEYS": stage.keys.jwks_uri,
        "PEER_AUDIENCE": AUDIENCE,
    }


def _title(name: str, package: str) -> str:
    version = re.findall(rf"^{package}==(\S+)", (_HERE / "requirements.txt").read_text(), re.MULTILINE)[0]
    return f"{name} {version}"
