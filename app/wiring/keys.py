"""Master keys, from the settings or from a development folder."""

import os
from pathlib import Path

from pydantic import SecretStr

from app.db.keyring import new_master_key, parse_master_keys
from app.wiring.errors import CannotRun


def kept_master_key(folder: Path) -> SecretStr:
    """Made once. It has a file of its own, because the folder's other secrets can be deleted without loss."""
    path = folder / "master.key"
    if not path.exists():
        draft = folder / ".master.key.new"
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(new_master_key() + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    try:
        parse_master_keys(listed := path.read_text(encoding="ascii"))
    except ValueError:
        raise CannotRun(f"{path} is damaged. Restore it: the folder's data cannot be read without it.") from None
    return SecretStr(listed)
