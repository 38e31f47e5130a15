"""The production processes."""

import structlog
import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app.wiring import checks, http, telemetry
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging
from app.wiring.signals import wait_while
from app.wiring.workers import running_workers

log = structlog.get_logger()

# Within the 30 s that Kubernetes allows a pod by default.
_GRACE_SECONDS = 20
# By name, so that this process does not load the API, nor a child what only this one needs.
_API = "app.wiring.api:of_this_process"


def serve(host: str, port: int, processes: int) -> None:
    settings = checks.for_serve()
    configure_logging(settings)
    checks.warn_of_misspellings()
    config = http.server_config(_API, settings, grace_seconds=_GRACE_SECONDS, processes=processes)
    with http.bound(host, port) as listener, telemetry.measuring_api(settings, processes):
        log.info("api_listening", address=http.listen(listener), processes=processes)
        if processes == 1:
            uvicorn.Server(config).run([listener])
            return
        supervisor = Multiprocess(config, [listener])
        supervisor.run()
        if any(child.exitcode == STARTUP_FAILURE for child in supervisor.processes):
            raise CannotRun("An API process could not start. The log above says where it failed.")


def work() -> None:
    settings = checks.for_worker()
    configure_logging(settings)
    checks.warn_of_misspellings()
    with (
        telemetry.tracing(settings, "worker"),
        running_workers(settings) as workers,
        telemetry.measuring_workers(settings, workers),
    ):
        log.info("workers_started", kafka=settings.kafka_bootstrap_servers is not None)
        wait_while()
