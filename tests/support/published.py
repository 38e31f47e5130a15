"""Files that others have published. They are not ours to distribute, so a test that needs one skips without it."""

import json
from pathlib import Path

import pytest

_BESIDE_THE_CHECKOUT = Path(__file__).parents[3] / "shared"
SAMPLES = _BESIDE_THE_CHECKOUT / "samples"
_SPECIFICATION = _BESIDE_THE_CHECKOUT / "reference" / "blueprint.txt"

needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="The published samples are not beside this checkout.")


def specification():
    """The text that outside programs are written against."""
    if not _SPECIFICATION.is_file():
        pytest.skip("The specification is not beside this checkout.")
    return _SPECIFICATION.read_text(encoding="utf-8")


def specified_template():
    text = specification()
    start = text.rindex("{", 0, text.index('"schemaVersion": "workflow-template/1"'))
    return json.JSONDecoder().raw_decode(text, start)[0]
