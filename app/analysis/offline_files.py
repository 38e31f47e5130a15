"""Finding and reading the files of a policy that is kept in a folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path

import yaml

from app.formats.structured import read_structured
from app.kernel.canonical import Json
from app.kernel.refusal import Refusal

_SUFFIXES = (".yaml", ".yml", ".json")


class UnusableInput(Exception):
    def __init__(self, *reasons: str) -> None:
        super().__init__(*reasons)
        self.reasons = reasons


class Holds(Enum):
    """What a file holds, by the fields that give it away. One is enough, so a misspelt field hides no file."""

    TEMPLATE = ("templateKey", "documentTypes", "steps")
    DOCUMENT_TYPE = ("typeKey", "definition")
    SELECTION_POLICY = ("noMatchAction", "fallbackTemplateKey")
    DIRECTORY = ("legalEntities", "members")


@dataclass(frozen=True)
class Source:
    path: Path
    data: bytes
    body: Json
    holds: Holds | None

    @cached_property
    def _root(self) -> yaml.Node | None:
        # JSON is YAML too, apart from tabs. Only positions are read from this, so a failure costs only line numbers.
        try:
            root: yaml.Node | None = yaml.compose(self.data.replace(b"\t", b" "), Loader=yaml.SafeLoader)
        except yaml.YAMLError:
            return None
        return root

    def line_of(self, pointer: str) -> int | None:
        """The line of what a pointer names, or else of the nearest thing around it."""
        node = named = self._root
        for part in pointer.split("/")[1:]:
            if (entry := _entries(node).get(part.replace("~1", "/").replace("~0", "~"))) is None:
                break
            named, node = entry
        return named.start_mark.line + 1 if named else None


def _entries(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """By name or index: the node where each entry starts, and its value."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): (key, value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return {str(index): (item, item) for index, item in enumerate(node.value)}
    return {}


@dataclass(frozen=True, slots=True)
class Files:
    sources: Sequence[Source]
    directory: Source | None

    def holding(self, what: Holds | None) -> list[Source]:
        return [source for source in self.sources if source.holds is what]


def read_files(paths: Sequence[Path], directory: Path | None) -> Files:
    """The named files and folders. A `directory.yaml` near them brings the `document-types` beside it along."""
    nearby = _distinct(found for path in paths if (found := _directory_near(path)))
    types = [folder for found in nearby if (folder := found.parent / "document-types").is_dir()]
    directories = [directory] if directory else nearby
    if len(directories) > 1:
        raise UnusableInput(f"There are several directories: {', '.join(map(str, nearby))}. Choose with --directory.")
    sources = _read_all(_distinct([*directories, *(file for path in (*paths, *types) for file in _files_in(path))]))
    chosen = sources.pop(0) if directories else None
    if chosen and chosen.holds is not Holds.DIRECTORY:
        raise UnusableInput(f"{chosen.path}: A directory file has legalEntities and members, as a directory sync does.")
    files = Files(sources, chosen)
    if strangers := [source.path for source in files.holding(None) if source.path in paths]:
        raise UnusableInput(*(f"{path}: This is no template, document type or selection policy." for path in strangers))
    if not files.holding(Holds.TEMPLATE):
        raise UnusableInput(
            f"There is no template in {', '.join(map(str, paths))}. Name a JSON or YAML file or folder."
        )
    return files


def _directory_near(path: Path) -> Path | None:
    folder = path if path.is_dir() else path.parent
    above = folder / ".." if folder.name in ("", "..") else folder.parent
    candidates = (place / f"directory{suffix}" for place in (folder, above) for suffix in _SUFFIXES)
    return next(filter(Path.is_file, candidates), None)


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.suffix.lower() in _SUFFIXES and not hidden and not file.is_dir():
            yield file


def _distinct(paths: Iterable[Path]) -> list[Path]:
    first: dict[Path, Path] = {}
    for path in paths:
        first.setdefault(path.resolve(), path)
    return list(first.values())


def _read_all(paths: Iterable[Path]) -> list[Source]:
    sources, reasons = [], []
    for path in paths:
        try:
            data = path.read_bytes()
            value = read_structured(data)
        except OSError as error:
            reasons.append(f"{path}: {error.strerror}. Check the path.")
        except Refusal as refusal:
            reasons.append(f"{path}: {'The file is empty.' if not data.strip() else refusal.detail}")
        else:
            body = value if isinstance(value, dict) else {}
            holds = next((kind for kind in Holds if body.keys() & kind.value), None)
            sources.append(Source(path, data, body, holds))
    if reasons:
        raise UnusableInput(*reasons)
    return sources
