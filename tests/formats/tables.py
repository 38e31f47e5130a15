"""A table of limits, and ways to save it."""

import io
import zipfile

from openpyxl import Workbook

from app.formats.tables import Column, TableOptions, read_table

COLUMNS = (
    Column("ref", ("cost centre",), "text", True),
    Column("displayName", ("name",)),
    Column("roles", (), "list"),
    Column("limit", (), "decimal"),
    Column("validFrom", (), "date"),
)


def read(data, **options):
    return read_table(data.encode() if isinstance(data, str) else data, COLUMNS, options=TableOptions(**options))


def values(table, key):
    assert table.problems == ()
    return [row.values[key] for row in table.rows]


def problems(table):
    return [(problem.row, problem.column, problem.code) for problem in table.problems]


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
