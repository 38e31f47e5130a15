"""Reading a container's variables as the product would."""

import os
from pathlib import Path
from unittest.mock import patch

from app.wiring.settings import PREFIX, Settings, variable

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
KNOWN = {variable(field) for field in Settings.model_fields}
SECRETS = ("secret_key", "master_keys", "backup_keys", "eraser_database_url", "kafka_sasl_password", "issuers")


def settings_from(environment):
    assert {name for name in environment if name.startswith(PREFIX)} <= KNOWN
    with patch.dict(os.environ, environment, clear=True):
        return Settings()


def secrets_in(settings):
    return {field for field in SECRETS if getattr(settings, field)}
