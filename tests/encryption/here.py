"""Running a command in this process, which saves the seconds that a new one takes to import the product."""

import logging
import os
import sys
import threading
from contextlib import ExitStack
from subprocess import CompletedProcess
from unittest.mock import patch

import structlog
from typer.testing import CliRunner

from app.cli.main import cli
from app.wiring.errors import CannotRun
from tests.support.commands import environment


def attestary_here(*arguments, **settings):
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment(**settings), clear=True))
        # A command sets up logging for its whole process.
        stack.callback(structlog.configure, **structlog.get_config())
        stack.callback(logging.captureWarnings, False)
        stack.callback(logging.root.setLevel, logging.root.level)
        stack.enter_context(patch.object(logging.root, "handlers", []))
        for owner, hook in ((sys, "excepthook"), (sys, "unraisablehook"), (threading, "excepthook")):
            stack.callback(setattr, owner, hook, getattr(owner, hook))
        result = CliRunner().invoke(cli, list(map(str, arguments)))
    if isinstance(result.exception, CannotRun):
        return CompletedProcess(arguments, 1, result.stdout, result.stderr + "\n".join(result.exception.reasons))
    assert isinstance(result.exception, SystemExit | None), result.exception
    return CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)
