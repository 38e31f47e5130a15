"""What happens to a test whose server cannot be had."""

import os
from typing import NoReturn

import pytest


def missing_server(name: str, why: str) -> NoReturn:
    """Skip, naming the server. CI installs every server, so there a skip would hide a broken set-up."""
    message = f"{name} is not available: {why}"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
