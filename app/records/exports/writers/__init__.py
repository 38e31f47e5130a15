"""The file formats. Each takes a report's rows one at a time, and keeps none."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from app.records.exports.writers.base import Writer
from app.records.exports.writers.text import Csv, JsonLines
from app.records.exports.writers.workbook import Workbook

FormatName = Literal["CSV", "XLSX", "JSONL"]


class Format(NamedTuple):
    writer: type[Writer]
    extension: str
    media_type: str


FORMATS: Mapping[str, Format] = {
    "CSV": Format(Csv, "csv", "text/csv; charset=utf-8"),
    "XLSX": Format(Workbook, "xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "JSONL": Format(JsonLines, "jsonl", "application/jsonl"),
}
