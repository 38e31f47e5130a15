"""Logging belongs to the whole process, so these entries are written by one of their own."""

import json
import subprocess
import sys

import pytest

from tests.support.commands import environment

pytestmark = pytest.mark.slow

MARKER, AMOUNT = "zebrafish", "73917.31"
PROGRAM = """
import asyncio, logging, sys, threading, warnings
from decimal import Decimal
import psycopg, pydantic, structlog
from app.wiring.logs import configure_logging
from app.wiring.settings import Settings

settings, (marker, amount) = Settings(), sys.argv[1:]
configure_logging(settings)
log, library = structlog.get_logger(), logging.getLogger("aiokafka.producer")

def fail():
    raise ValueError(marker)

async def fail_later():
    fail()

async def forget_a_task():
    asyncio.ensure_future(fail_later())
    await asyncio.sleep(0)

with structlog.contextvars.bound_contextvars(request_id="req-1"):
    try:
        try:
            with psycopg.connect(settings.database) as connection:
                connection.execute("select cast(%s as integer)", [marker])
        except psycopg.Error as error:
            raise LookupError(marker) from error
    except LookupError:
        log.exception("failed")
    try:
        pydantic.TypeAdapter(int).validate_python(marker)
    except pydantic.ValidationError:
        library.exception("Invalid")
    log.info("careless", comment=marker, fileName=marker, access_token=marker, nested={"gross_amount": amount},
             total=Decimal(amount), error=ValueError(marker), attempt=2)
    library.warning("Node %s refused %r: %s", 7, marker, ValueError(marker))
    library.warning(f"Could not send {marker} at all")
    library.warning(ValueError(marker))
    library.debug("Record %(value)s", {"value": marker})
warnings.warn(marker)
asyncio.run(forget_a_task())
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
"""


def written(url, **settings):
    command, variables = [sys.executable, "-c", PROGRAM, MARKER, AMOUNT], environment(database_url=url, **settings)
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120).stderr


@pytest.fixture(scope="module")
def output(postgres_url):
    return written(postgres_url, log_level="debug")


@pytest.fixture(scope="module")
def entries(output):
    return [json.loads(line) for line in output.splitlines()]


def test_no_way_of_logging_lets_data_through(output, entries):
    assert MARKER not in output
    assert AMOUNT not in output
    assert {entry.get("logger") for entry in entries} >= {"aiokafka.producer", "py.warnings", "asyncio"}
    assert [entry["event"] for entry in entries].count("uncaught_error") == 2


def test_an_error_is_logged_as_the_types_and_frames_of_its_causes(entries):
    (failed,) = (entry for entry in entries if entry["event"] == "failed")

    types = [cause["type"].rpartition(".")[2] for cause in failed["exception"]]
    assert types == ["LookupError", "InvalidTextRepresentation"]
    assert failed["exception"][1]["frames"][-1].endswith(" execute")
    assert (failed["level"], failed["request_id"]) == ("error", "req-1")


def test_a_library_keeps_its_own_words_and_gets_the_request_id(entries):
    found = [entry for entry in entries if entry.get("logger") == "aiokafka.producer"]

    assert [entry["message"] for entry in found] == [
        "Invalid",
        "Node 7 refused [redacted]: ValueError",
        "Could not send [redacted]",
        "[redacted]",
        "Record [redacted]",
    ]
    assert {entry["request_id"] for entry in found} == {"req-1"}


def test_the_text_format_is_redacted_too_and_the_level_is_kept(postgres_url):
    output = written(postgres_url, log_format="text", log_level="warning")

    assert "level='error' event='failed'" in output
    assert "careless" not in output
    assert MARKER not in output
