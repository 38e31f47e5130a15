"""The files that the demos are made from."""

from pathlib import Path
from typing import cast

from app.formats.structured import read_structured
from app.kernel.canonical import Json

HERE = Path(__file__).resolve().parent
_PACKAGE = HERE.parent.parent
# Installed, the examples travel inside the package.
EXAMPLES = _PACKAGE / "_examples" if (_PACKAGE / "_examples").is_dir() else _PACKAGE.parent / "examples"


def read_yaml(path: Path) -> Json:
    return cast(Json, read_structured(path.read_bytes()))


def examples_in(folder: str) -> list[Json]:
    return [read_yaml(path) for path in sorted((EXAMPLES / folder).glob("*.yaml"))]
