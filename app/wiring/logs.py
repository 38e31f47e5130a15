"""One redacted line on standard error for each entry, whether ours, a library's, a warning or an uncaught error."""

import logging
import sys
import threading

import structlog
from structlog.typing import Processor

from app.wiring.redaction import library_message, redact
from app.wiring.settings import Settings

log = structlog.get_logger()


def configure_logging(settings: Settings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    render: Processor = structlog.processors.JSONRenderer()
    if settings.log_format == "text":
        render = structlog.processors.KeyValueRenderer(key_order=["time", "level", "event"])
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso", key="time"),
            redact,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Below a warning, libraries tell of every connection and statement.
    logging.basicConfig(
        handlers=[_Libraries()], level=level if level == logging.DEBUG else max(level, logging.WARNING), force=True
    )
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _uncaught(error)
    threading.excepthook = lambda raised: _uncaught(raised.exc_value)
    sys.unraisablehook = lambda raised: _uncaught(raised.exc_value)


def _uncaught(error: BaseException | None) -> None:
    log.error("uncaught_error", exc_info=error)


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log.log(
            min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL),
            "library_message",
            logger=record.name,
            message=library_message(record),
            source=f"{record.filename}:{record.lineno}",
            exc_info=record.exc_info,
        )
