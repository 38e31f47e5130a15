"""Tables as people save them: CSV in any dialect, or an Excel workbook."""

from app.formats.tables.model import Column, Heading, Kind, Problem, Row, Table, TableOptions, Value
from app.formats.tables.reader import read_table

__all__ = ["Column", "Heading", "Kind", "Problem", "Row", "Table", "TableOptions", "Value", "read_table"]
