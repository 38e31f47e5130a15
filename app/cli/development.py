"""The settings with which to check a running `attestary dev`."""

import json
from pathlib import Path

from app.wiring import checks
from app.wiring.errors import CannotRun
from app.wiring.keys import kept_master_key
from app.wiring.settings import Settings


def settings_of_development(folder: Path) -> Settings:
    try:
        url = json.loads((folder / "dev.json").read_bytes())["operatorDatabaseUrl"]
    except (OSError, KeyError, TypeError, ValueError):
        raise CannotRun(f"No `attestary dev` is running on {folder}. Start it, or name its --data-dir.") from None
    settings = checks.for_development()
    defaults = {
        "storage_dir": settings.storage_dir or (None if settings.s3_bucket else folder / "files"),
        "master_keys": settings.master_keys or kept_master_key(folder),
    }
    return settings.model_copy(update=defaults).logged_in_as(url)
