"""The metrics of `serve --workers N`. Each child counts in files of its own, which the parent adds up."""

import os
from collections.abc import Iterable
from pathlib import Path
from threading import Lock

from prometheus_client import Metric
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

# prometheus_client reads it when it is imported, so it changes the children and not their parent.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


class Children(Collector):
    """A child that has died keeps its counts, so no counter falls. Its gauges go."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files = MultiProcessCollector(None, folder)  # type: ignore[no-untyped-call]
        self._lock = Lock()

    def collect(self) -> Iterable[Metric]:
        with self._lock:
            for file in Path(self._folder).glob("gauge_live*.db"):
                if not _is_running(pid := int(file.stem.rpartition("_")[2])):
                    mark_process_dead(pid, self._folder)  # type: ignore[no-untyped-call]
            return list(self._files.collect())  # type: ignore[no-untyped-call]


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True
