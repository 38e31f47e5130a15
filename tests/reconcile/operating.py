"""The operator's commands, run in this process, and faults planted past the product."""

import json
import logging
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import structlog
from typer.testing import CliRunner

from app.cli.main import cli
from app.commands.jobs import document_jobs, file_jobs
from app.wiring.errors import CannotRun
from app.workers.supervisor import Workers
from tests.support.company import ok
from tests.support.deployment import MASTER_KEY
from tests.support.policies import invoice_of


@contextmanager
def _logging_put_back():
    """A command sets up logging for its process, onto a stream that is closed when it ends."""
    config, root = structlog.get_config(), logging.getLogger()
    handlers, level = root.handlers[:], root.level
    hooks = sys.excepthook, sys.unraisablehook, threading.excepthook
    yield
    sys.excepthook, sys.unraisablehook, threading.excepthook = hooks
    logging.captureWarnings(False)
    structlog.configure(**config)
    root.handlers[:] = handlers
    root.setLevel(level)


class Operator:
    def __init__(self, deployment):
        self.deployment = deployment

    def runs(self, *arguments, login="operator", **settings):
        usual = {
            "database_url": self.deployment.url(login),
            "master_keys": MASTER_KEY,
            "storage_dir": self.deployment.folder,
        }
        env = {f"ATTESTARY_{name.upper()}": value and str(value) for name, value in (usual | settings).items()}
        with _logging_put_back():
            result = CliRunner().invoke(cli, list(map(str, arguments)), env=env)
        if isinstance(result.exception, CannotRun):
            return SimpleNamespace(status=1, out="", said="\n".join(result.exception.reasons))
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return SimpleNamespace(status=result.exit_code, out=result.stdout, said=result.output)

    def reconciles(self, company, *options, **settings):
        result = self.runs("reconcile", "--tenant", company.slug, "--format", "json", *options, **settings)
        report = json.loads(result.out)
        assert result.status == {"CLEAN": 0, "FINDINGS": 1, "INCOMPLETE": 2}[report["status"]]
        return report

    def findings(self, company, *options, **settings):
        report = self.reconciles(company, *options, **settings)
        assert report["unchecked"] == []
        return report["findings"]

    def follows(self, finding, *options):
        """Runs the command that a finding names, as it is printed."""
        return self.runs(*finding["remedy"].split()[1:], *options, login="app")


def plant(company, *statements):
    """Each is given the tenant as %(tenant)s. Triggers and foreign keys are off."""
    with company.deployment.connect() as connection:
        connection.execute("set session_replication_role = replica")
        for statement in statements:
            assert connection.execute(statement, {"tenant": company.id}).rowcount, statement


def work_off(deployment):
    with deployment.database("worker") as db:
        Workers(db, kafka=None, handlers={**document_jobs(), **file_jobs(deployment.storage.blobs, None)}).drain()


def in_review(company):
    return company.erp.submits(invoice_of("4711.00 SEK"))


def approved(company):
    invoice = in_review(company)
    company.anna.approves(invoice)
    return invoice


def attached(company):
    """The id of a file on a new draft."""
    draft = company.erp.drafts(invoice_of("4711.00 SEK"))
    return ok(company.erp.post(f"{draft.path}/attachments?filename=hush.txt", content=b"Hush."), 201)["attachmentId"]
