"""What the workers do for each kind of job. A kind that is missing here is never claimed."""

from collections.abc import Mapping

from app.analysis.service import backtest
from app.commands.jobs import document_jobs, file_jobs
from app.db.jobs import Handler
from app.records.exports.handlers import export_jobs
from app.wiring import files
from app.wiring.settings import Settings


def job_handlers(settings: Settings) -> Mapping[str, Handler]:
    return {
        **document_jobs(settings.region),
        **file_jobs(files.blobs(settings), files.scanner(settings)),
        **export_jobs(files.blobs(settings)),
        backtest.KIND: backtest.run_slice,
    }
