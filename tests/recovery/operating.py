"""An operator's commands, run in this process, and deployments to run them on."""

import logging
import os
import secrets
import signal
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import structlog
from typer.testing import CliRunner

from app.cli.main import cli
from app.wiring.errors import CannotRun
from app.workers.supervisor import Workers
from tests.support.deployment import MASTER_KEY

BACKUP_KEY = secrets.token_hex(32)
WHY = ("--reason", "The disk failed.")
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Ran:
    code: int
    text: str
    stdout: bytes

    def ok(self):
        assert self.code == 0, self.text
        return self.text

    def refused(self):
        assert self.code == 1, self.text
        return self.text

    def after(self, option):
        """The value that it tells the operator to give."""
        return self.text.split(f"{option} ")[1].split()[0]


@contextmanager
def _process_left_as_it_is():
    """A command takes over signals and logging, which belong to the other tests as well."""
    handlers = [signal.getsignal(each) for each in _SIGNALS]
    config, root = structlog.get_config(), logging.getLogger()
    writers, level, hooks = root.handlers[:], root.level, (sys.excepthook, sys.unraisablehook, threading.excepthook)
    try:
        yield
    finally:
        structlog.configure(**config)
        root.handlers[:] = writers
        root.setLevel(level)
        sys.excepthook, sys.unraisablehook, threading.excepthook = hooks
        for number, handler in zip(_SIGNALS, handlers, strict=True):
            signal.signal(number, handler)


def run(deployment, login, *arguments, **settings):
    usual = {
        "database_url": deployment.url(login),
        "storage_dir": deployment.folder,
        "master_keys": MASTER_KEY,
        "backup_keys": BACKUP_KEY,
    }
    env = dict.fromkeys(name for name in os.environ if name.startswith("ATTESTARY_"))
    env |= {f"ATTESTARY_{name.upper()}": value and str(value) for name, value in (usual | settings).items()}
    with _process_left_as_it_is():
        result = CliRunner().invoke(cli, list(map(str, arguments)), env=env)
    if result.exception and not isinstance(result.exception, CannotRun | SystemExit):
        raise result.exception
    reasons = getattr(result.exception, "reasons", ())
    return Ran(result.exit_code, "\n".join([result.output, *reasons]), result.stdout_bytes)


def back_up(deployment, folder, *options, **settings):
    path = folder / f"{secrets.token_hex(4)}.backup"
    run(deployment, "operator", "backup", path, *options, **settings).ok()
    return path


def restore_tenant(deployment, path, company, *options, **settings):
    return run(deployment, "owner", "restore", path, "--tenant", company.slug, *WHY, *options, **settings)


def restore_over(company, path, **settings):
    preview = restore_tenant(company.deployment, path, company, **settings)
    assert preview.code == 3, preview.text
    done = restore_tenant(company.deployment, path, company, "--confirm", preview.after("--confirm"), **settings)
    done.ok()
    return done


def verify(company, *options, **settings):
    return run(
        company.deployment,
        "operator",
        "audit",
        "verify",
        "--tenant",
        company.slug,
        "--processes",
        1,
        *options,
        **settings,
    )


def work_off(deployment, **options):
    with deployment.database("worker", **options) as db:
        Workers(db, kafka=None, handlers={}).drain()


def moved(company, deployment, http=None):
    other = company.through(http or deployment.http)
    other.deployment = deployment
    return other
